"""Tests of the worker processes of `osgar sweep`, and of the trainings that runs share."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support.program import read_csv_rows, read_files, run_osgar, start_osgar
from support.sweeps import FAST_OVERRIDES, find_run_directory, write_sweep_file

SCORE_OVERRIDES = {
    "own": [],
    "dropout": ["score.name=mc_dropout"],
    "knn": ["score.name=knn", "score.k=3"],
    "strict": ["score.name=mahalanobis", "score.accept=0.5"],
}
SETTINGS = [*FAST_OVERRIDES, "train.calibration_networks=1"]
RESULT_FILES = ["model.safetensors", "scores.csv", "metrics.json", "results.txt"]


def write_score_sweep(directory, row_names):
    entries = (", ".join([f"name={name}", *SCORE_OVERRIDES[name]]) for name in row_names)
    rows = ", ".join("{" + entry.replace("=", ": ") + "}" for entry in entries)
    return write_sweep_file(directory, f"rows: [{rows}]")


def count_logs(sweep_directory, text):
    return sum(text in path.read_text() for path in sweep_directory.glob("runs/*/console.log"))


def assert_matches_standalone_run(run_directory, output_directory):
    run_osgar("train", run_directory / "config.yaml", "--out", output_directory)
    actual_files, expected_files = read_files(run_directory), read_files(output_directory)
    assert expected_files.keys() <= actual_files.keys()
    for name in expected_files.keys() & {*RESULT_FILES, "calibration.safetensors"}:
        assert actual_files[name] == expected_files[name], name
    assert read_score_table(run_directory) == read_score_table(output_directory)


def read_score_table(run_directory):
    tables = (run_directory / "report.html").read_text().split("<table")
    (table,) = (
        table for table in tables if "relative_mahalanobis" in table.partition("</table")[0]
    )
    return table.partition("</table")[0]


@pytest.fixture(scope="module")
def score_sweep(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scores")
    sweep_path = write_score_sweep(directory, SCORE_OVERRIDES)
    run_osgar("sweep", sweep_path, *SETTINGS, "--jobs", "2", "--out", directory / "out")
    return directory / "out"


@pytest.fixture
def own_sweep(score_sweep, tmp_path):
    """A copy of `score_sweep` in which only the row `own` has a run. Returns that directory."""
    shutil.copytree(score_sweep, tmp_path / "out")
    for name in SCORE_OVERRIDES.keys() - {"own"}:
        shutil.rmtree(find_run_directory(tmp_path / "out", name, 0))
    return find_run_directory(tmp_path / "out", "own", 0)


def test_scores_share_one_training_and_dataset(score_sweep):
    assert count_logs(score_sweep, "Reusing the networks") == len(SCORE_OVERRIDES) - 1
    assert count_logs(score_sweep, "Reading the dataset") == 1


@pytest.mark.parametrize("row_name", ["dropout", "knn", "strict"])
def test_sibling_matches_standalone_run(score_sweep, tmp_path, row_name):
    assert_matches_standalone_run(find_run_directory(score_sweep, row_name, 0), tmp_path)


def run_later_sweep(directory, *overrides):
    """Runs a sweep with a score that no earlier sweep has, and returns its run directory."""
    sweep_path = write_sweep_file(directory, "rows: [{name: later, score.name: vim}]")
    settings = [setting for setting in SETTINGS if not setting.startswith("threads=")]
    run_osgar("sweep", sweep_path, *settings, *overrides, "--out", directory / "out")
    return find_run_directory(directory / "out", "later", 0)


def test_later_sweep_reuses_finished_sibling(own_sweep, tmp_path):
    run_directory = run_later_sweep(tmp_path)
    assert own_sweep.name in (run_directory / "console.log").read_text()
    assert read_files(run_directory)["history.csv"] == read_files(own_sweep)["history.csv"]
    assert_matches_standalone_run(run_directory, tmp_path / "standalone")


@pytest.mark.parametrize("override", ["threads=2", "train.learning_rate=0.002", "data.clips=90"])
def test_other_training_is_not_reused(own_sweep, tmp_path, override):
    assert "Reusing" not in (run_later_sweep(tmp_path, override) / "console.log").read_text()


@pytest.mark.parametrize("file_name", ["calibration.safetensors", "history.csv"])
def test_incomplete_sibling_is_not_reused(own_sweep, tmp_path, file_name):
    (own_sweep / file_name).unlink()
    assert "trained again" in (run_later_sweep(tmp_path) / "console.log").read_text()


def test_results_do_not_depend_on_earlier_runs_of_worker(tmp_path):
    rows = "rows: [{name: a}, {name: b, split.unknown: [l_pass, r_pass], augment.flip: 0}]"
    arguments = [write_sweep_file(tmp_path, rows), *FAST_OVERRIDES, "--seeds", "0,1", "-j1"]
    output_directory = tmp_path / "out"
    run_osgar("sweep", *arguments, "--out", output_directory)
    assert count_logs(output_directory, "Reading the dataset") == 1
    assert_matches_standalone_run(find_run_directory(output_directory, "b", 1), tmp_path / "run")


def test_failed_and_killed_runs_do_not_lose_the_others(tmp_path):
    rows = """rows:
      - {name: killed, train.epochs: 100000}
      - {name: diverged, train.epochs: 2, train.learning_rate: 1e30}
      - {name: last, train.epochs: 1}"""
    overrides = [override for override in FAST_OVERRIDES if "epochs" not in override]
    arguments = [write_sweep_file(tmp_path, rows), *overrides, "-j1", "--out", tmp_path]
    process = start_osgar("sweep", *arguments, until=lambda: any(tmp_path.glob("runs/*/train.log")))
    worker_pid = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    os.kill(int(worker_pid), signal.SIGKILL)
    assert process.wait() == 2
    killed_error, diverged_error, last_error = (
        row["error"] for row in read_csv_rows(tmp_path / "runs.csv")
    )
    assert "signal 9" in killed_error and "diverged" in diverged_error and last_error == ""
    assert (
        diverged_error
        in read_files(find_run_directory(tmp_path, "diverged", 0))["console.log"].decode()
    )
