"""Signals, closed pipes and concurrent processes neither lose work nor leave partial files."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from support.program import PROGRAM, TINY_CONFIG, read_files, run_command, run_osgar, start_osgar
from support.sweeps import FAST_OVERRIDES, TWO_ROWS, write_sweep_file


@pytest.fixture
def closed_pipe():
    """The write end of a pipe whose reader has exited."""
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    yield write_descriptor
    os.close(write_descriptor)


@pytest.fixture
def predict_arguments(trained_run, tmp_path):
    """The arguments of a prediction, which end in --out."""
    rng = np.random.default_rng(0)
    keypoints = np.dstack([rng.uniform(100, 400, (40, 17, 2)), np.ones((40, 17))])
    detections = [
        {"image_id": f"{i}.jpg", "idx": 1, "score": 1, "keypoints": pose.ravel().tolist()}
        for i, pose in enumerate(keypoints)
    ]
    pose_path = tmp_path / "poses.json"
    pose_path.write_text(json.dumps(detections))
    return ["predict", trained_run, pose_path, "threads=1", "--frame-size", "640x480", "--out"]


def start_writing(arguments, output_path):
    """Returns the process of a command, suspended while its temporary file exists."""
    existing_paths = set(output_path.parent.glob(".osgar-*"))

    def has_temporary_file():
        return bool(set(output_path.parent.glob(".osgar-*")) - existing_paths)

    while True:
        process = subprocess.Popen([PROGRAM, *map(str, arguments), output_path])
        while process.poll() is None and not has_temporary_file():
            time.sleep(0.0005)
        process.send_signal(signal.SIGSTOP)
        if process.returncode is None:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if has_temporary_file():
            return process
        process.send_signal(signal.SIGCONT)  # it has committed its output already
        assert process.wait() == 0
        output_path.unlink()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_removes_temporary_file(predict_arguments, tmp_path, signal_number):
    process = start_writing(predict_arguments, tmp_path / "out/a.csv")
    process.send_signal(signal_number)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 128 + signal_number
    assert read_files(tmp_path / "out") == {}


def test_next_command_removes_temporary_file_of_killed_process(predict_arguments, tmp_path):
    process = start_writing(predict_arguments, tmp_path / "out/a.csv")
    process.kill()
    process.wait()
    run_osgar(*predict_arguments, tmp_path / "out/b.csv")
    assert list(read_files(tmp_path / "out")) == ["b.csv"]


def test_last_of_concurrent_writers_wins(predict_arguments, tmp_path):
    run_osgar(*predict_arguments, tmp_path / "expected/a.csv")
    process = start_writing(predict_arguments, tmp_path / "out/a.csv")
    try:
        run_osgar(*predict_arguments, tmp_path / "out/a.csv", "--stride", "1")
    finally:
        process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    assert read_files(tmp_path / "out") == read_files(tmp_path / "expected")


def test_training_survives_closed_stderr_pipe(trained_run, tmp_path, closed_pipe):
    command = [PROGRAM, "train", *TINY_CONFIG, "--out", tmp_path]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=closed_pipe, check=True)
    assert result.stdout == (trained_run / "results.txt").read_bytes()


def test_sweep_survives_closed_stderr_pipe(tmp_path, closed_pipe):
    command = [PROGRAM, "sweep", write_sweep_file(tmp_path, TWO_ROWS), *FAST_OVERRIDES]
    subprocess.run([*command, "--out", tmp_path / "out"], stderr=closed_pipe, check=True)
    assert (tmp_path / "out/table.csv").read_text().count(",finished,") == 2


def test_log_is_not_written_to_files_if_stderr_is_closed(tmp_path):
    arguments = ["train", *TINY_CONFIG, "--out", tmp_path]
    run_command("sh", "-c", 'exec "$@" 2>&-', "sh", PROGRAM, *arguments)
    assert [name for name, data in read_files(tmp_path).items() if b" CPU threads: " in data] == [
        "train.log"
    ]


@pytest.mark.parametrize("arguments", [["list"], ["split", "demo", "data.videos=400", "--json"]])
def test_closed_stdout_pipe_ends_quietly(closed_pipe, arguments):
    result = subprocess.run([PROGRAM, *arguments], stdout=closed_pipe, stderr=subprocess.PIPE)
    assert result.returncode == 128 + signal.SIGPIPE
    assert b"error" not in result.stderr


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_sighup_is_ignored_under_nohup(tmp_path, command):
    config = "demo" if command == "train" else write_sweep_file(tmp_path, "rows: [{name: a}]")
    arguments = [command, config, *FAST_OVERRIDES, "checkpoint_seconds=0", "train.epochs=20"]
    process = subprocess.Popen(
        ["nohup", PROGRAM, *arguments, "--out", tmp_path / "out"], start_new_session=True
    )
    while not any(tmp_path.glob("out/**/config.yaml")):
        assert process.poll() is None
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGHUP)
    assert process.wait() == 0
    assert any(tmp_path.glob("out/**/metrics.json"))


def test_sighup_saves_checkpoint(tmp_path):
    arguments = ["train", *TINY_CONFIG, "train.epochs=100000", "checkpoint_seconds=1"]
    checkpoint_path = tmp_path / "checkpoint.safetensors"
    process = start_osgar(*arguments, "--out", tmp_path, until=checkpoint_path.exists)
    checkpoint_path.unlink()
    process.send_signal(signal.SIGHUP)
    assert process.wait() == 128 + signal.SIGHUP
    assert checkpoint_path.exists()
    assert "Stopped after step" in (tmp_path / "train.log").read_text()
