"""No command overwrites a user's file, or earlier results that it cannot regenerate."""

import shutil
import subprocess

import pytest
from support.program import PROGRAM, read_csv_rows, read_files, run_expecting_error, run_osgar
from support.sweeps import FAST_OVERRIDES, TWO_ROWS, find_run_directory, write_sweep_file


@pytest.fixture(scope="module")
def finished_sweep(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep")
    arguments = ["sweep", write_sweep_file(directory, TWO_ROWS), *FAST_OVERRIDES]
    run_osgar(*arguments, "--out", directory / "out")
    return arguments, directory / "out"


@pytest.fixture
def sweep_copy(finished_sweep, tmp_path):
    output_directory = shutil.copytree(finished_sweep[1], tmp_path / "out")
    return [*finished_sweep[0], "--out", output_directory], output_directory


def test_eval_rejects_user_eval_config(trained_run, tmp_path):
    shutil.copy(trained_run / "config.yaml", tmp_path / "eval.yaml")
    (tmp_path / "scores.csv").write_text("user data")
    files_before = read_files(tmp_path)
    assert "eval.yaml" in run_expecting_error("eval", trained_run, "--out", tmp_path)
    assert read_files(tmp_path) == files_before


def test_exports_are_removed_only_when_results_change(trained_run, tmp_path):
    arguments = ["eval", trained_run, "--scores", "own", "--out", tmp_path]
    run_osgar(*arguments, "--export")
    run_osgar(*arguments)
    assert (tmp_path / "test.safetensors").exists()
    run_osgar(*arguments, "score.name=energy")
    assert [file.name for file in tmp_path.glob("*.safetensors")] == ["model.safetensors"]


def test_split_does_not_overwrite_user_list(tmp_path):
    (tmp_path / "train.txt").write_text("user data")
    assert "train.txt" in run_expecting_error("split", "demo", "data.clips=40", "--out", tmp_path)
    assert read_files(tmp_path) == {"train.txt": b"user data"}
    for _ in range(2):
        run_osgar("split", "demo", "data.clips=40", "--out", tmp_path / "lists")


def test_sweep_does_not_overwrite_user_table(finished_sweep, tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "table.tex").write_text("user data")
    assert "table.tex" in run_expecting_error(*finished_sweep[0], "--out", tmp_path)


def test_run_and_sweep_reports_are_not_overwritten(trained_run, sweep_copy):
    arguments, output_directory = sweep_copy
    assert "report" in run_expecting_error(*arguments[:-1], trained_run)
    assert "runs.csv" in run_expecting_error("eval", trained_run, "--out", output_directory)


def test_table_only_requires_runs_directory(sweep_copy):
    arguments, output_directory = sweep_copy
    (output_directory / "runs").rename(output_directory / "moved")
    files_before = read_files(output_directory)
    assert "--runs" in run_expecting_error(*arguments, "--table-only")
    assert read_files(output_directory) == files_before


def test_concurrent_table_writers_succeed(sweep_copy):
    command = [PROGRAM, *sweep_copy[0], "--table-only"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4


def test_corrupt_run_does_not_block_table(sweep_copy):
    arguments, output_directory = sweep_copy
    (find_run_directory(output_directory, "baseline", 0) / "history.csv").write_text("corrupt")
    corrupt_run = find_run_directory(output_directory, "by position", 0)
    (corrupt_run / "run.json").write_text("corrupt")
    (corrupt_run / "metrics.json").unlink()
    run_osgar(*(argument for argument in arguments if argument != "threads=1"), expected_status=2)
    run_rows = read_csv_rows(output_directory / "runs.csv")
    assert [bool(row["error"]) for row in run_rows] == [False, True]
