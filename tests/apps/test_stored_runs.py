"""Runs of earlier releases must stay readable. tests/stored/ has a sweep run of each format."""

import shutil
from pathlib import Path

import pytest
from support.program import read_csv_rows, read_files, read_metrics, run_expecting_error, run_osgar

STORED_RUNS = sorted(Path(__file__).parents[1].glob("stored/*/*"))


@pytest.fixture(params=STORED_RUNS, ids=lambda path: path.parent.name)
def stored_run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "runs" / request.param.name)


def test_stored_model_reproduces_scores(stored_run, tmp_path):
    run_osgar("eval", stored_run, "--out", tmp_path / "eval")
    expected_rows = read_csv_rows(stored_run / "scores.csv")
    actual_rows = read_csv_rows(tmp_path / "eval/scores.csv")
    assert [row["predicted"] for row in actual_rows] == [row["predicted"] for row in expected_rows]
    expected_scores = [float(row["score"]) for row in expected_rows]
    assert [float(row["score"]) for row in actual_rows] == pytest.approx(expected_scores, rel=1e-2)
    assert read_metrics(tmp_path / "eval")["threshold"] == read_metrics(stored_run)["threshold"]


def test_train_and_sweep_detect_finished_run(stored_run, tmp_path):
    model_bytes = read_files(stored_run)["model.safetensors"]
    (tmp_path / "sweep.yaml").write_text(f"base: {stored_run / 'config.yaml'}")
    assert "1 are finished" in run_osgar("sweep", tmp_path / "sweep.yaml", "--out", tmp_path).stderr
    result = run_osgar("train", stored_run / "config.yaml", "--out", stored_run)
    assert "already complete" in result.stderr
    assert read_files(stored_run)["model.safetensors"] == model_bytes


def test_command_without_changed_defaults_resumes_stored_run(stored_run, tmp_path):
    # Without `checkpoint_seconds`, the file is an ordinary config, which gets the current defaults.
    lines = (stored_run / "config.yaml").read_text().splitlines()
    config_path = tmp_path / "config.yaml"
    config_path.write_text("\n".join(x for x in lines if not x.startswith("checkpoint_seconds")))
    for _ in range(2):
        assert "already complete" in run_osgar("train", config_path, "--out", stored_run).stderr
    arguments = ["train.calibration_networks=3", "--out", stored_run]
    message = run_expecting_error("train", config_path, *arguments)
    assert "train.calibration_networks is 0, not 3" in message
