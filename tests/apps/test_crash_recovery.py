"""Rerunning an interrupted command gives the correct result, and earlier results stay intact."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest
from support.program import PROGRAM, TINY_CONFIG, read_files, run_command, run_osgar

ENSEMBLE_CONFIG = [
    "demo,recommended",
    "data.clips=80",
    "data.videos=8",
    "train.min_steps=0",
    "threads=1",
]
TRAIN_ARGUMENTS = [
    "train",
    *ENSEMBLE_CONFIG,
    "train.epochs=3",
    "train.folds=2",
    "checkpoint_seconds=0",
]
SWEEP_ARGUMENTS = ["sweep", "seeds", "--base", *TRAIN_ARGUMENTS[1:], "seeds=0,1"]
RESULT_FILES = {
    "train": ["model.safetensors", "scores.csv", "metrics.json"],
    "sweep": ["table.csv"],
}


def read_results(arguments, directory):
    return [(directory / file_name).read_bytes() for file_name in RESULT_FILES[arguments[0]]]


@pytest.fixture(
    scope="module", params=[TRAIN_ARGUMENTS, SWEEP_ARGUMENTS], ids=lambda arguments: arguments[0]
)
def uninterrupted_run(request, tmp_path_factory):
    """The arguments, the results, and the seconds from output directory creation to exit."""
    directory = tmp_path_factory.mktemp("uninterrupted") / "out"
    process = start_and_wait_for_output(request.param, directory)
    start_time = time.monotonic()
    assert process.wait() == 0
    return request.param, read_results(request.param, directory), time.monotonic() - start_time


def start_and_wait_for_output(arguments, directory):
    command = [PROGRAM, *arguments, "--out", directory]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    while not directory.exists() and process.poll() is None:
        time.sleep(0.001)
    return process


def test_resume_after_sigkill_matches_uninterrupted_run(uninterrupted_run, tmp_path):
    arguments, expected_results, duration_seconds = uninterrupted_run
    rng = random.Random(0)
    for attempt in range(int(os.environ.get("OSGAR_TEST_KILL_COUNT", "4"))):
        directory = tmp_path / str(attempt)
        process = start_and_wait_for_output(arguments, directory)
        time.sleep(rng.uniform(0, duration_seconds))
        process.kill()
        process.wait()
        time.sleep(0.05)  # a sweep's child processes terminate with it
        run_osgar(*arguments, "--out", directory)
        assert read_results(arguments, directory) == expected_results
        assert list(directory.rglob("*.partial")) == []


def run_with_file_size_limit(size_limit, arguments):
    """Runs osgar so that writes beyond `size_limit` bytes fail, and expects exit status 2."""

    def set_file_size_limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))

    return run_osgar(*arguments, expected_status=2, preexec_fn=set_file_size_limit)


@pytest.mark.parametrize("size_limit", [0, 500, 20_000])
def test_write_failure_is_reported_and_recoverable(uninterrupted_run, tmp_path, size_limit):
    arguments, expected_results, _ = uninterrupted_run
    result = run_with_file_size_limit(size_limit, [*arguments, "--out", tmp_path])
    assert "cannot be written" in result.stdout + result.stderr
    run_osgar(*arguments, "--out", tmp_path)
    assert read_results(arguments, tmp_path) == expected_results


def test_write_failure_does_not_modify_finished_run(trained_run, tmp_path):
    run_copy = shutil.copytree(trained_run, tmp_path / "run")
    for arguments in (
        ["train", *TINY_CONFIG, "--out", run_copy],
        ["eval", run_copy, "score.name=knn"],
    ):
        run_with_file_size_limit(100, arguments)
        assert read_files(run_copy) == read_files(trained_run)


@pytest.mark.parametrize(
    "arguments", [TRAIN_ARGUMENTS, SWEEP_ARGUMENTS], ids=lambda arguments: arguments[0]
)
def test_read_only_directory_is_reported(arguments, tmp_path):
    tmp_path.chmod(0o555)
    # Root bypasses permission checks unless CAP_DAC_OVERRIDE is dropped.
    command_prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (
        os.geteuid() == 0
    )
    result = run_command(*command_prefix, PROGRAM, *arguments, "--out", tmp_path, expected_status=2)
    assert f"{tmp_path}: cannot be written: Permission denied" in result.stderr
