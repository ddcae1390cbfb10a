"""Compares osgar with the PyTorch reference on the CPU, and prints the tables of docs/speed.md.

scripts/benchmark.sh builds the executables and runs this script. The implementations alternate in
each round. A step time is the minimum, over rounds, of the median step time of a process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# Person counts at even quantiles of the 993 training clips of cad-boxes-v1. Their mean is 4.8.
CAD_PERSON_COUNTS = "2,3,3,4,4,4,4,4,5,5,5,5,6,6,7,10"
EPOCH_COUNT = 2  # for the end-to-end `osgar train` benchmark
REFERENCE_MODULES = {
    "paper": "reference.osgar_torch",
    "recommended": "reference.recommended_torch",
    "rgb": "reference.rgb_torch",
}
EFFICIENCY_TITLE = "dense GEMM time / step time"
BACKBONES = ["paper", "composer", "groupformer", "arg", "din", "dfwsgar"]


@dataclass(frozen=True)
class Workload:
    title: str
    batch_size: int = 128
    person_count: int = 12
    person_counts: str = ""  # osgar only: the reference's cost is independent of padding
    infer: bool = False
    bfloat16: bool = False
    recipe: str = "paper"
    image_size: tuple[int, int] | None = None

    @property
    def step_count(self) -> int:
        if self.image_size:
            return 3
        if self.recipe == "recommended":
            return 200
        total_person_count = 18_000 if self.infer else 6_000
        return max(3, min(200, total_person_count // (self.batch_size * self.person_count)))


PAPER_WORKLOADS = [
    Workload("training, 128 clips of 12 people"),
    Workload(
        "training, CAD's distribution of people per clip, padded to 13", 128, 13, CAD_PERSON_COUNTS
    ),
    Workload("inference, 128 clips", infer=True),
    Workload("inference, one clip", batch_size=1, infer=True),
    Workload("training, 16 clips", batch_size=16),
    Workload("training, 512 clips", batch_size=512),
    Workload("training, 2 people", person_count=2),
    Workload("training, 22 people", person_count=22),
]
RECOMMENDED_WORKLOADS = [
    Workload("training, 32 clips of 12 people", 32, recipe="recommended"),
    Workload("training, 2 people", 32, person_count=2, recipe="recommended"),
    Workload("inference, 128 clips", infer=True, recipe="recommended"),
    Workload("inference, one clip", 1, infer=True, recipe="recommended"),
]
RGB_WORKLOADS = [
    Workload("`dfwsgar-rgb`, 8 clips at 224x224", 8, recipe="dfwsgar-rgb", image_size=(224, 224)),
    Workload("`din-rgb`, 2 clips at 640x360", 2, recipe="din-rgb", image_size=(640, 360)),
    Workload(
        "`arg-rgb`, second stage, 8 clips at 640x360", 8, recipe="arg-rgb", image_size=(640, 360)
    ),
]


def measure_process(*command: object, prints_json: bool = True) -> dict[str, float]:
    """Runs `command`. Returns its JSON output, merged with its wall time and peak memory."""
    start_time = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, cwd=ROOT) as process:
        assert process.stdout
        stdout = process.stdout.read()
        _, wait_status, child_usage = os.wait4(process.pid, 0)
    if wait_status != 0:
        sys.exit(f"error: command failed: {' '.join(map(str, command))}")
    resource_usage = {
        "seconds": time.perf_counter() - start_time,
        "megabytes": child_usage.ru_maxrss / 1024,
    }
    return json.loads(stdout) | resource_usage if prints_json else resource_usage


def run_baseline(*arguments: object) -> dict[str, float]:
    return measure_process(sys.executable, ROOT / "benchmarks/baseline.py", *arguments)


def get_minimum(round_results: list[dict[str, float]], key: str = "step_ms") -> float:
    return min(result[key] for result in round_results)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.program = options.build / "bin/osgar_benchmark"

    def measure_osgar(self, workload: Workload, *extra_arguments: str) -> dict[str, float]:
        arguments = ["device=cpu", f"train.batch_size={workload.batch_size}"]
        arguments += [f"train.precision={'bfloat16' if workload.bfloat16 else 'float32'}"]
        arguments += [f"bench.people={workload.person_count}"]
        arguments += [f"bench.person_counts={workload.person_counts or workload.person_count}"]
        arguments += [f"bench.infer={workload.infer}", f"bench.steps={workload.step_count}"]
        if workload.image_size:
            arguments += [f"data.image_size={list(workload.image_size)}"]
        return measure_process(self.program, workload.recipe, *arguments, *extra_arguments)

    def measure_reference(self, workload: Workload, *extra_arguments: str) -> dict[str, float]:
        arguments = ["--batch", workload.batch_size, "--people", workload.person_count]
        arguments += ["--steps", workload.step_count]
        arguments += ["--infer"] * workload.infer + ["--bf16"] * workload.bfloat16
        if workload.image_size:
            arguments += ["--model", workload.recipe.removesuffix("-rgb")]
            arguments += ["--size", *workload.image_size]
        module_name = REFERENCE_MODULES["rgb" if workload.image_size else workload.recipe]
        return measure_process(sys.executable, "-m", module_name, *arguments, *extra_arguments)

    def print_step_table(self, workloads: list[Workload], peak_gflops: float) -> None:
        titles = ["PyTorch eager, ms", "`torch.compile`, ms", "osgar, ms"]
        speedup_titles = ["speedup over eager", "speedup"]  # the latter is over the faster baseline
        print_header("workload", *titles, *speedup_titles, "dense GEMM time, ms", EFFICIENCY_TITLE)
        peak_memory = None
        for workload in workloads:
            eager_results, compiled_results, osgar_results = [], [], []
            for _ in range(self.options.rounds):
                eager_results.append(self.measure_reference(workload))
                osgar_results.append(self.measure_osgar(workload))
                if not self.options.eager_only:
                    compiled_results.append(self.measure_reference(workload, "--compile"))
            gemm_ms = 1e3 * eager_results[0]["gflop"] / peak_gflops
            step_ms = get_minimum(osgar_results)
            cells = [
                f"{get_minimum(round_results):.4g}" if round_results else ""
                for round_results in (eager_results, compiled_results, osgar_results)
            ]
            cells += [
                f"{get_minimum(round_results) / step_ms:.2f}x"
                for round_results in (eager_results, eager_results + compiled_results)
            ]
            print_row(workload.title, *cells, f"{gemm_ms:.4g}", f"{gemm_ms / step_ms:.0%}")
            megabytes = [
                get_minimum(results, "megabytes") for results in (eager_results, osgar_results)
            ]
            peak_memory = peak_memory or (workload.title, megabytes)
        if peak_memory:
            title, (pytorch_mb, osgar_mb) = peak_memory
            print_header("peak memory", "PyTorch, MB", "osgar, MB", "osgar / PyTorch")
            print_row(title, f"{pytorch_mb:.0f}", f"{osgar_mb:.0f}", f"{osgar_mb / pytorch_mb:.0%}")

    def print_process_table(self) -> None:
        print_header("workload", "Python, s", "osgar, s", "speedup")

        def print_comparison(title: str, *result_lists: list[dict[str, float]]) -> None:
            durations = [get_minimum(results, "seconds") for results in result_lists]
            print_row(
                title,
                f"{durations[0]:.1f}",
                f"{durations[1]:.1f}",
                f"{durations[0] / durations[1]:.1f}x",
            )

        with tempfile.TemporaryDirectory() as directory:
            run_baseline("write_dataset", directory)
            overrides = [f"data.path={directory}", "device=cpu"]
            arguments = ["paper", *overrides, "data.format=volleyball", "bench.read=true"]
            python_results, osgar_results = [], []
            for _ in range(self.options.rounds):
                python_results.append(run_baseline("read_dataset", directory))
                osgar_results.append(measure_process(self.program, *arguments))
            title = f"reading {osgar_results[0]['clips']:,} pickles and computing features"
            print_comparison(title, python_results, osgar_results)

            run_directory = Path(directory) / "run"
            command = [self.options.build / "bin/osgar", "train", "volleyball-v1", *overrides]
            command += [f"train.epochs={EPOCH_COUNT}", "--out", run_directory]
            osgar_result = measure_process(*command, prints_json=False)
            subset_counts = json.loads((run_directory / "metrics.json").read_text())["clips"]
            clip_counts = (
                subset_counts["train"],
                subset_counts["test_known"] + subset_counts["test_unknown"],
            )
            python_result = run_baseline("train_model", directory, EPOCH_COUNT, *clip_counts)
            training_title = f"{EPOCH_COUNT} epochs of {subset_counts['train']:,} clips"
            title = f"`osgar train`: reading, {training_title}, and scoring"
            print_comparison(title, [python_result], [osgar_result])

    def measure_commands(
        self, directory: Path, clip_count: int, frame_count: int
    ) -> dict[str, dict[str, float]]:
        run_baseline("write_dataset", directory, clip_count)
        model_info: Any = run_baseline("write_video_and_models", directory, frame_count)
        (directory / "sweep.yaml").write_text("seeds: [0]\ngrid: {model.width: [32, 64]}")
        config_arguments = ["volleyball-v1,recommended", f"data.path={directory}"]
        config_arguments += ["train.epochs=1", "train.min_steps=0", "device=cpu"]
        run_directory, video_path, pose_path = (
            directory / "run",
            directory / "video.avi",
            directory / "poses.json",
        )
        commands: dict[str, list[object]] = {
            "split": [*config_arguments],
            "train": [*config_arguments, "--out", run_directory],
            "eval": [run_directory],
            "sweep": [
                directory / "sweep.yaml",
                "--base",
                *config_arguments,
                "--out",
                directory / "sweep",
            ],
            "extract": [video_path, *model_info["overrides"], "--out", pose_path],
            "predict": [run_directory, pose_path, "--out", directory / "predictions.csv"],
            "render": [
                run_directory,
                pose_path,
                "--frames",
                video_path,
                "--out",
                directory / "predictions.mp4",
            ],
        }
        program = self.options.build / "bin/osgar"
        os.sync()  # keeps the writeback of the inputs out of the first command's time
        measure_process(
            program, "split", *config_arguments, prints_json=False
        )  # fills the page cache
        return {
            command_name: measure_process(program, command_name, *arguments, prints_json=False)
            for command_name, arguments in commands.items()
        }

    def print_scaling_table(self) -> None:
        results_by_size = []
        for scale_factor in (1, 10):
            with tempfile.TemporaryDirectory() as directory:
                results_by_size.append(
                    self.measure_commands(Path(directory), 4830 * scale_factor, 300 * scale_factor)
                )
        print_header("command", "small, s", "large, s", "small, MB", "large, MB")
        for command_name in results_by_size[0]:
            durations = [f"{results[command_name]['seconds']:.1f}" for results in results_by_size]
            print_row(
                f"`{command_name}`",
                *durations,
                *(f"{results[command_name]['megabytes']:,.0f}" for results in results_by_size),
            )

    def print_backbone_table(self, peak_gflops: float) -> None:
        print_header("recipe", "parameters, M", "GFLOP", "ms", EFFICIENCY_TITLE)
        for recipe in BACKBONES:
            workload = Workload("", batch_size=32, recipe=recipe)
            gflop = self.measure_osgar(workload, "bench.count_flops=true")["gflop"]
            round_results = [
                self.measure_osgar(workload, "bench.steps=3") for _ in range(self.options.rounds)
            ]
            step_ms = get_minimum(round_results)
            cells = [
                f"{round_results[0]['parameters'] / 1e6:.2f}",
                f"{gflop:.1f}",
                f"{step_ms:.0f}",
            ]
            print_row(f"`{recipe}`", *cells, f"{1e3 * gflop / peak_gflops / step_ms:.0%}")


def main() -> None:
    table_names = ["steps", "recommended", "rgb", "processes", "scale", "backbones"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=table_names, help="print one table")
    parser.add_argument("--rows", type=int, help="time only the first ROWS workloads")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--eager-only", action="store_true", help="skip torch.compile")
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    options = parser.parse_args()
    benchmark = Benchmark(options)
    cpu_info = run_baseline("measure_cpu")
    print(f"{cpu_info['name']}: float32 GEMM throughput is {cpu_info['peak_gflops']:.0f} GFLOP/s.")

    workloads = PAPER_WORKLOADS
    if cpu_info["bfloat16"]:
        workloads = [*workloads, Workload("training in bfloat16, 128 clips", bfloat16=True)]
    if options.only in (None, "steps"):
        print("\n## The paper recipe")
        benchmark.print_step_table(workloads[: options.rows], cpu_info["peak_gflops"])
    if options.only in (None, "recommended"):
        print("\n## The recommended recipe")
        benchmark.print_step_table(RECOMMENDED_WORKLOADS[: options.rows], cpu_info["peak_gflops"])
    if options.only in (None, "rgb"):
        print("\n## RGB backbones")
        benchmark.print_step_table(RGB_WORKLOADS[: options.rows], cpu_info["peak_gflops"])
    if options.only in (None, "processes"):
        print("\n## Complete runs")
        benchmark.print_process_table()
    if options.only in (None, "scale"):
        print("\n## Scaling")
        benchmark.print_scaling_table()
    if options.only in (None, "backbones"):
        print("\n## Backbones")
        benchmark.print_backbone_table(cpu_info["peak_gflops"])


if __name__ == "__main__":
    main()
