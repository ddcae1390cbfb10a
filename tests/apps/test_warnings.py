"""A run stores its warnings, and every output that uses the run shows them."""

import json
import re
import shutil

import numpy as np
import pytest
from support.program import (
    SMALL_MODEL,
    TINY_CONFIG,
    make_pyskl_clip,
    read_csv_rows,
    read_files,
    read_metrics,
    run_expecting_error,
    run_osgar,
    write_pyskl,
)
from support.sweeps import FAST_OVERRIDES, TWO_ROWS, find_run_directory, write_sweep_file

FAST_ENSEMBLE = ["train.folds=2", "train.min_steps=40", "device=cpu", "threads=1"]
FAST_NETWORK = [*SMALL_MODEL, "train.epochs=1", "threads=1"]


def make_separable_clips():
    """Returns clips of three classes, each of which moves in its own direction."""
    rng = np.random.default_rng(0)
    velocities = np.array([[0, 3], [0, -3], [3, 0]])
    times = np.arange(10)[:, None, None]
    return [
        make_pyskl_clip(
            f"{subset}{i % 4}/{i}",
            i % 3,
            rng.uniform(35, 65, (2, 1, 4, 2)) + times * velocities[i % 3],
        )
        for subset in ("train", "test")
        for i in range(48)
    ]


def read_warnings(directory):
    return {entry["code"]: entry["message"] for entry in read_metrics(directory)["warnings"]}


def test_healthy_run_has_held_out_accuracy_and_no_warning(tmp_path):
    arguments = [*write_pyskl(tmp_path / "data.pkl", make_separable_clips()), "split.unknown=2"]
    result = run_osgar("train", "recommended", *arguments, *FAST_ENSEMBLE, "-o", tmp_path / "run")
    assert "train.min_steps=40 raises the epoch count from train.epochs=20 to 40" in result.stderr
    assert "Held-out accuracy: 100.0%" in result.stdout
    assert "warning" not in (result.stdout + result.stderr).replace(str(tmp_path), "").lower()
    assert "held-out accuracy" in (tmp_path / "run/report.html").read_text()
    run_osgar("eval", tmp_path / "run", "--scores", "mahalanobis", "-o", tmp_path / "eval")
    for metrics in (read_metrics(tmp_path / "run"), read_metrics(tmp_path / "eval")):
        assert (metrics["warnings"], metrics["held_out_accuracy"]) == ([], 1)
        assert [row["held_out_accuracy"] for row in metrics["classes"]] == [1, 1, None]


def test_warnings_and_notes_are_in_every_output(tmp_path):
    clips = make_separable_clips()
    clips[48]["keypoint"] = clips[0]["keypoint"]
    clips[1]["keypoint"] = np.full_like(clips[1]["keypoint"], np.nan)
    arguments = [*write_pyskl(tmp_path / "data.pkl", clips), "split.unknown=2", "data.slots=1"]
    (tmp_path / "sweep.yaml").write_text("base: paper")
    run_osgar("sweep", tmp_path / "sweep.yaml", *arguments, *FAST_NETWORK, "-o", tmp_path / "out")
    run_directory = find_run_directory(tmp_path / "out", "sweep", 0)
    run_osgar("eval", run_directory, "--scores", "own", "-o", tmp_path / "eval")
    assert {"duplicate_clips", "truncated_people"} <= set(read_warnings(run_directory))
    assert read_warnings(tmp_path / "eval") == read_warnings(run_directory)
    result_names = ["metrics.json", "results.txt", "report.html"]
    paths = [run_directory / name for name in [*result_names, "train.log"]]
    paths += [tmp_path / "eval" / name for name in result_names]
    paths += [tmp_path / "out" / f"table.{suffix}" for suffix in ("md", "tex", "csv")]
    for path in [*paths, tmp_path / "out/report.html"]:
        for text in ("identical to a training clip", "most visible", "no visible person: 1"):
            assert path.read_text().count(text) == 1, (path, text)


def test_underfitting_is_reported_by_train_and_eval(trained_run, tmp_path):
    assert "underfitting" in read_warnings(trained_run)
    run_osgar("eval", trained_run, "--scores", "own", "-o", tmp_path)
    assert read_warnings(tmp_path) == read_warnings(trained_run)


@pytest.mark.parametrize(("arguments", "has_warning"), [([], 1), (["split.stand_in=l_pass"], 0)])
def test_validation_on_real_unknown_classes_has_footnote(tmp_path, arguments, has_warning):
    arguments = [*FAST_OVERRIDES, "data.clips=160", "split.evaluate_on=validation", *arguments]
    result = run_osgar("sweep", write_sweep_file(tmp_path, ""), *arguments, "-o", tmp_path)
    assert result.stdout.count("--stand-ins") == has_warning


@pytest.mark.parametrize("file_name", ["scores.csv", "results.txt", "metrics.json", "report.html"])
@pytest.mark.parametrize("line_count", [0, 5])
def test_truncated_result_is_rewritten(trained_run, tmp_path, file_name, line_count):
    run_copy = shutil.copytree(trained_run, tmp_path / "run")
    expected_bytes = (run_copy / file_name).read_bytes()
    (run_copy / file_name).write_bytes(b"".join(expected_bytes.splitlines(True)[:line_count]))
    result = run_osgar("train", *TINY_CONFIG, "--out", run_copy)
    assert ("already complete" in result.stderr) == (file_name == "report.html")
    assert (run_copy / file_name).read_bytes() == expected_bytes


def test_changed_manifest_fps_is_refused_on_resume(tmp_path):
    rng = np.random.default_rng(0)
    rows = []
    for i in range(6):
        detections = [
            {"image_id": frame, "idx": 1, "keypoints": rng.uniform(1, 99, 51).tolist()}
            for frame in range(10)
        ]
        (tmp_path / f"{i}.json").write_text(json.dumps(detections))
        rows.append(f"{i}.json,{i},{'ab'[i % 2]},{'train' if i < 4 else 'test'},100,100,FPS\n")
    manifest_text = "path,video,label,split,width,height,fps\n" + "".join(rows)
    arguments = ["train", "paper", "data.format=manifest", f"data.path={tmp_path}/clips.csv"]
    arguments += [*FAST_NETWORK, "--out", tmp_path / "run"]
    (tmp_path / "clips.csv").write_text(manifest_text.replace("FPS", "25"))
    run_osgar(*arguments)
    (tmp_path / "clips.csv").write_text(manifest_text.replace("FPS", "30"))
    assert "the fps or the clip duration has changed" in run_expecting_error(*arguments)


def test_split_prints_tables_before_error():
    result = run_osgar("split", *TINY_CONFIG, "split.unknown=l_sett", expected_status=2)
    assert re.search(r"^l_set +known +\d+", result.stdout, re.MULTILINE)
    assert 'Did you mean "l_set"' in result.stderr


def test_planned_run_refuses_changed_data(tmp_path):
    clips = make_separable_clips()
    arguments = [*write_pyskl(tmp_path / "data.pkl", clips), *FAST_NETWORK]
    (tmp_path / "sweep.yaml").write_text("base: paper")
    sweep_arguments = ["sweep", tmp_path / "sweep.yaml", *arguments, "-o", tmp_path / "out"]
    # Without sbatch, the submission fails after the run has been planned.
    run_osgar(*sweep_arguments, "--slurm", expected_status=2, env={"PATH": str(tmp_path)})
    (run_directory,) = tmp_path.glob("out/runs/*-seed0")
    clips[0]["label"] = 1
    write_pyskl(tmp_path / "data.pkl", clips)
    message = run_expecting_error("train", run_directory / "request.yaml", "-o", run_directory)
    assert "was planned on other data" in message
    assert not (run_directory / "config.yaml").exists()


def test_finished_run_on_other_data_is_not_tabulated_or_reused(tmp_path):
    arguments = ["sweep", write_sweep_file(tmp_path, TWO_ROWS), *FAST_OVERRIDES, "-o", tmp_path]
    run_osgar(*arguments)
    expected_table = read_files(tmp_path)["table.csv"]
    record_path = find_run_directory(tmp_path, "baseline", 0) / "run.json"
    record = json.loads(record_path.read_text())
    record_path.write_text(json.dumps(record | {"data_fingerprint": "0" * 16}))
    result = run_osgar(*arguments, "--table-only", expected_status=2)
    assert "was trained on other data" in result.stdout
    assert [row["auroc"] == "" for row in read_csv_rows(tmp_path / "table.csv")] == [True, False]
    assert run_osgar(*arguments).stderr.count("Started") == 1
    assert read_files(tmp_path)["table.csv"] == expected_table
    assert len(list(tmp_path.glob("runs/*-other-data-*/metrics.json"))) == 1
