"""Tests of `osgar sweep --slurm` with a mock sbatch. scripts/check_slurm.sh uses real Slurm."""

import os
import subprocess

import pytest
from support.program import read_csv_rows, run_expecting_error, run_osgar
from support.sweeps import FAST_OVERRIDES, TWO_ROWS, write_sweep_file

MOCK_SBATCH = """#!/bin/sh
case "$*" in *--partition=absent*) echo "sbatch: invalid partition" >&2; exit 1;; esac
job_id=$(($(ls "$QUEUE" | wc -l) + 100))
printf '%s\\0' "$@" >"$QUEUE/$job_id"
echo "sbatch: a warning" >&2
echo "$job_id;cluster"
"""


@pytest.fixture
def get_sbatch_calls(tmp_path, monkeypatch):
    """Installs a mock sbatch. Returns a function that lists the arguments of each call."""
    directory = tmp_path / "queue"
    directory.mkdir()
    (tmp_path / "sbatch").write_text(MOCK_SBATCH)
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("QUEUE", str(directory))
    return lambda: [
        call_path.read_text().split("\0")[:-1] for call_path in sorted(directory.iterdir())
    ]


def run_job(sbatch_arguments, **environment):
    return subprocess.run(
        ["bash", sbatch_arguments[-1]], env=os.environ | environment, cwd="/"
    ).returncode


def test_array_job_trains_and_dependent_job_tabulates(tmp_path, get_sbatch_calls):
    directory = tmp_path / "it's $(echo a) `echo b` é\n%j"
    directory.mkdir()
    write_sweep_file(directory, TWO_ROWS)
    arguments = ["sweep", "sweep.yaml", "--sbatch=--time=5", "--sbatch=--comment=a b"]
    arguments += [*FAST_OVERRIDES, "--slurm", "--jobs", "4", "--seeds", "3"]
    arguments += ["--compare-to", "by position", "-o", "out"]
    assert "Job 100 trains 2 runs" in run_osgar(*arguments, cwd=directory).stdout
    array_call, table_call = get_sbatch_calls()
    assert {"--array=0-1%4", "--time=5", "--comment=a b"} <= set(array_call)
    (output_option,) = (argument for argument in array_call if argument.startswith("--output="))
    assert "\n%%j/out/" in output_option and output_option.endswith("/train-%j.log")
    assert {"--dependency=afterany:100", "--time=5"} <= set(table_call)

    assert run_job(array_call, SLURM_ARRAY_TASK_ID="1") == 0
    assert run_job(table_call) == 2
    table = read_csv_rows(directory / "out/table.csv")
    assert [row["status"] for row in table] == ["unfinished", "finished"]

    run_osgar(*arguments, cwd=directory)
    array_call, table_call = get_sbatch_calls()[2:]
    assert "--array=0-0%4" in array_call
    assert run_job(array_call, SLURM_ARRAY_TASK_ID="0") == 0
    assert run_job(table_call) == 0
    assert "Differences from by position" in (directory / "out/table.md").read_text()

    assert "Differences from" in run_osgar(*arguments, cwd=directory).stdout
    assert len(get_sbatch_calls()) == 4


def test_task_has_several_small_trainings_and_survives_a_failure(tmp_path, get_sbatch_calls):
    sweep_path = write_sweep_file(tmp_path, "grid: {score.name: [energy, knn]}")
    arguments = ["sweep", sweep_path, "--base", "demo,recommended", "data.clips=80", "device=cpu"]
    arguments += ["data.videos=10", "train.epochs=1", "train.min_steps=0", "train.folds=2"]
    arguments += ["model.width=16", "--seeds", "0,1,2,3,4,5,6,7,8,9", "--slurm", "--out", tmp_path]
    assert "Job 100 trains 20 runs" in run_osgar(*arguments).stdout
    array_call, _ = get_sbatch_calls()
    assert "--array=0-1" in array_call
    invalid_request = next(tmp_path.glob("runs/*-seed8/request.yaml"))
    invalid_request.write_text("absent_key: 1")
    assert run_job(array_call, SLURM_ARRAY_TASK_ID="1") == 2
    assert list(tmp_path.glob("runs/*/failure.json")) == [invalid_request.with_name("failure.json")]
    assert len(list(tmp_path.glob("runs/*/metrics.json"))) == 3


@pytest.mark.parametrize(
    "allocation, expected_thread_count",
    [
        ({}, 1),
        ({"SLURM_CPUS_ON_NODE": "2"}, 2),
        ({"SLURM_CPUS_ON_NODE": "4", "SLURM_CPUS_PER_TASK": "3"}, 3),
    ],
)
def test_task_uses_allocated_cpus(tmp_path, get_sbatch_calls, allocation, expected_thread_count):
    overrides = [override for override in FAST_OVERRIDES if not override.startswith("threads=")]
    arguments = ["sweep", write_sweep_file(tmp_path, TWO_ROWS), *overrides]
    run_osgar(*arguments, "--slurm", "--out", tmp_path / "out")
    assert run_job(get_sbatch_calls()[0], SLURM_ARRAY_TASK_ID="0", **allocation) == 0
    (log_path,) = tmp_path.glob("out/runs/*/console.log")
    assert f"on {expected_thread_count} CPU thread" in log_path.read_text()


def test_local_sweep_stays_within_allocated_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "3000")
    arguments = ["sweep", write_sweep_file(tmp_path, TWO_ROWS), *FAST_OVERRIDES]
    assert "Training 1 run" in run_osgar(*arguments, "--out", tmp_path / "out").stderr


def test_sbatch_error_is_reported(tmp_path, get_sbatch_calls):
    arguments = ["sweep", write_sweep_file(tmp_path, TWO_ROWS), *FAST_OVERRIDES]
    arguments += ["--slurm", "--out", tmp_path / "out"]
    assert "invalid partition" in run_expecting_error(*arguments, "--sbatch=--partition=absent")
    assert get_sbatch_calls() == []


def test_missing_sbatch_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    arguments = ["sweep", write_sweep_file(tmp_path, TWO_ROWS), *FAST_OVERRIDES]
    arguments += ["--slurm", "--out", tmp_path / "out"]
    assert "sbatch is not on PATH" in run_expecting_error(*arguments)
