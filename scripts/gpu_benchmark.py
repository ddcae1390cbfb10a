"""Prints the tables of docs/gpu.md: osgar versus PyTorch on the same GPU.

gpu_benchmark.py BUILD_DIRECTORY
gpu_benchmark.py --warm-cache      only fills torch.compile's cache, so it can overlap the build
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT_SECONDS = 300
# (recipe, precision): the counts of concurrently trained networks
STEP_ROWS = {
    ("paper", "tf32"): [1],
    ("paper", "bfloat16"): [1],
    ("recommended", "tf32"): [1, 5],
}
VOLLEYBALL_SIZE_OVERRIDES = [
    "data.format=simulated",
    "data.clips=4830",
    "data.videos=55",
    "split.unknown=l_set,r_set",
]


def run_command(*command: object) -> str:
    """Returns the standard output of `command`, or exits with its standard error."""
    arguments = list(map(str, command))
    result = subprocess.run(
        arguments, capture_output=True, text=True, cwd=ROOT, timeout=TIMEOUT_SECONDS
    )
    if result.returncode != 0:
        sys.exit(f"error: {' '.join(arguments)} failed:\n{result.stderr}")
    return result.stdout


def time_pytorch(recipe: str, precision: str, model_counts: list[int]) -> list[float]:
    command_prefix = [sys.executable, "-m", "benchmarks.torch_baseline"]
    stdout = run_command(*command_prefix, recipe, precision, "compile_graph", *model_counts)
    return [json.loads(line)["step_ms"] for line in stdout.splitlines()]


def time_osgar(build_directory: Path, recipe: str, *overrides: str) -> float:
    result: dict[str, Any] = json.loads(
        run_command(build_directory / "bin/osgar_benchmark", recipe, "device=cuda", *overrides)
    )
    if result["backend"] != "CUDA kernels" or not result.get("captured", True):
        sys.exit(f"error: {recipe} did not run as a graph of the CUDA kernels: {result}")
    return result["step_ms"]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))


def print_step_table(build_directory: Path) -> None:
    print_header("training step", "PyTorch, ms", "osgar, ms", "speedup")
    for (recipe, precision), model_counts in STEP_ROWS.items():
        for model_count, baseline_ms in zip(
            model_counts, time_pytorch(recipe, precision, model_counts)
        ):
            step_ms = time_osgar(
                build_directory,
                recipe,
                f"train.precision={precision}",
                f"bench.models={model_count}",
                "bench.steps=21",
            )
            title = f"`{recipe}`, {precision}" + (
                f", each of {model_count} networks" * (model_count > 1)
            )
            print_row(
                title, f"{baseline_ms:.3f}", f"{step_ms:.3f}", f"{baseline_ms / step_ms:.2f}x"
            )


def print_run_table(build_directory: Path) -> None:
    print_header("recipe", "one clip, ms", "complete run, s")
    for recipe in ("paper", "recommended"):
        clip_ms = time_osgar(
            build_directory, recipe, "bench.infer=true", "train.batch_size=1", "bench.steps=200"
        )
        with tempfile.TemporaryDirectory() as directory:
            start_time = time.perf_counter()
            run_command(
                build_directory / "bin/osgar",
                "train",
                recipe,
                *VOLLEYBALL_SIZE_OVERRIDES,
                "device=cuda",
                "--out",
                directory,
            )
            run_seconds = time.perf_counter() - start_time
        print_row(f"`{recipe}`", f"{clip_ms:.2f}", f"{run_seconds:.1f}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--warm-cache":
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda row: time_pytorch(row[0], row[1], [1]), STEP_ROWS))
        return
    build_directory = Path(sys.argv[1]).resolve()
    print(run_command("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"))
    print_step_table(build_directory)
    print_run_table(build_directory)
    print()
    print(run_command(build_directory / "bin/osgar_kernel_benchmark", "cuda", "bfloat16"))


if __name__ == "__main__":
    main()
