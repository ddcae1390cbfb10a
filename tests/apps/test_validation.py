"""Tests of train.validate_every, and of `osgar eval` on an unfinished run."""

import shutil
import signal

import numpy as np
import pytest
from support.program import (
    TINY_CONFIG,
    read_csv_rows,
    read_files,
    read_metrics,
    read_safetensors,
    run_expecting_error,
    run_osgar,
    start_osgar,
)

SINGLE_NETWORK = [*TINY_CONFIG, "train.epochs=5", "train.calibration_networks=2"]
ENSEMBLE = [*SINGLE_NETWORK, "train.folds=2", "train.calibration_networks=0"]
ON_VALIDATION_VIDEOS = [*ENSEMBLE, "train.folds=1", "split.evaluate_on=validation"]
LONG_RUN = [*SINGLE_NETWORK, "train.epochs=30", "checkpoint_seconds=0"]


def read_validated_rows(run):
    return [row for row in read_csv_rows(run / "history.csv") if row["held_out_accuracy"]]


def start_training(arguments, run, checkpoint_name="checkpoint.safetensors"):
    return start_osgar("train", *arguments, "--out", run, until=(run / checkpoint_name).exists)


def interrupt_training(process):
    process.terminate()
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 128 + signal.SIGTERM


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("long") / "run"
    run_osgar("train", *LONG_RUN, "--out", run)
    return run


@pytest.mark.parametrize("config", [SINGLE_NETWORK, ENSEMBLE, ON_VALIDATION_VIDEOS])
def test_validation_does_not_change_the_run(config, tmp_path):
    run_osgar("train", *config, "--out", tmp_path / "plain")
    run_osgar("train", *config, "train.validate_every=2", "--out", tmp_path / "run")
    expected_files, files = read_files(tmp_path / "plain"), read_files(tmp_path / "run")
    for name in expected_files:
        if name.endswith((".safetensors", ".json", "scores.csv")):
            assert files[name] == expected_files[name], name
    assert {row["epoch"] for row in read_validated_rows(tmp_path / "run")} == {"2", "4", "5"}
    for name in ("history.csv", "events.out.tfevents.osgar"):
        assert b"held_out_loss" in files[name]
        assert b"held_out_loss" not in expected_files[name]
    assert b"Held-out loss" in files["report.html"]
    curve_rows = read_csv_rows(tmp_path / "run/report_plots/held_out_accuracy.csv")
    assert [row["accuracy"] for row in curve_rows] == [
        row["held_out_accuracy"] for row in read_validated_rows(tmp_path / "run")
    ]


@pytest.mark.parametrize(
    ("config", "subset"),
    [(SINGLE_NETWORK, "train"), (ENSEMBLE, "train"), (ON_VALIDATION_VIDEOS, "test")],
)
def test_last_validation_matches_exported_outputs(config, subset, tmp_path):
    run_osgar("train", *config, "train.validate_every=1", "--out", tmp_path / "run")
    run_osgar("eval", tmp_path / "run", "--export", "--scores", "own", "--out", tmp_path / "out")
    tensors, _ = read_safetensors(tmp_path / f"out/{subset}.safetensors")
    rows = [row for row in read_validated_rows(tmp_path / "run") if row["epoch"] == "5"]
    assert len(rows) == (2 if subset == "train" else 1)
    for fold, row in enumerate(rows):
        mask = tensors["fold"] == fold if subset == "train" else tensors["label"] < 6
        logits = tensors["held_out_logits" if subset == "train" else "logits"][mask]
        labels = tensors["label"][mask]
        losses = np.logaddexp.reduce(logits, 1) - logits[np.arange(len(labels)), labels]
        assert float(row["held_out_loss"]) == pytest.approx(losses.mean(), rel=1e-5)
        assert float(row["held_out_accuracy"]) == pytest.approx((logits.argmax(1) == labels).mean())


def test_validation_requires_held_out_clips(tmp_path):
    overrides = ["train.calibration_networks=0", "train.validate_every=1"]
    message = run_expecting_error("train", *TINY_CONFIG, *overrides, "--out", tmp_path)
    assert "train.validate_every=1 requires held-out clips" in message


def test_validation_can_start_after_a_resume(long_run, tmp_path):
    interrupt_training(start_training(LONG_RUN, tmp_path, "checkpoint-1.safetensors"))
    run_osgar("train", *LONG_RUN, "train.validate_every=1", "--out", tmp_path)
    for name in ("model.safetensors", "scores.csv"):
        assert read_files(tmp_path)[name] == read_files(long_run)[name]
    assert len(read_csv_rows(tmp_path / "history.csv")) == 3 * 30
    rows = read_validated_rows(tmp_path)
    assert {(row["calibration"], row["network"]) for row in rows} == {("1", "1"), ("1", "2")}


def evaluate_unfinished_run(run, output_directory):
    """Returns the message of the warning `unfinished_run`."""
    files_before = read_files(run)
    output = run_osgar("eval", run, "--scores", "own", "--out", output_directory).stdout
    assert read_files(run) == files_before
    warning = read_metrics(output_directory)["warnings"][0]
    assert warning["code"] == "unfinished_run"
    assert warning["message"] in output
    return warning["message"]


def test_eval_reads_the_checkpoint_of_a_running_training(long_run, tmp_path):
    run = tmp_path / "run"
    process = start_training(LONG_RUN, run, "checkpoint-1.safetensors")
    process.send_signal(signal.SIGSTOP)
    try:
        shutil.copytree(run, tmp_path / "copy", ignore=shutil.ignore_patterns(".osgar-*"))
        message = evaluate_unfinished_run(run, tmp_path / "out")
    finally:
        process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    assert "step 90 of 210, with 1 of 1 networks and 0 of 2 calibration networks" in message
    # The member has finished, so only the threshold differs from that of the finished run.
    assert [row["score"] for row in read_csv_rows(tmp_path / "out/scores.csv")] == [
        row["score"] for row in read_csv_rows(long_run / "scores.csv")
    ]
    assert read_metrics(tmp_path / "out")["calibration"]["clips"] == 0
    assert read_files(run)["model.safetensors"] == read_files(long_run)["model.safetensors"]

    assert "data and the split" in run_expecting_error("eval", tmp_path / "copy", "data.clips=80")
    for path in (tmp_path / "copy").glob("checkpoint*"):
        path.unlink()
    assert "no checkpoint yet" in run_expecting_error("eval", tmp_path / "copy")


def test_eval_omits_members_that_have_not_started(tmp_path):
    config = [*ENSEMBLE, "train.epochs=100000", "checkpoint_seconds=0", "parallel_networks=1"]
    interrupt_training(start_training(config, tmp_path / "run"))
    assert "1 of 2 networks" in evaluate_unfinished_run(tmp_path / "run", tmp_path / "out")
    metrics = read_metrics(tmp_path / "out")
    assert 0 < metrics["calibration"]["clips"] < metrics["clips"]["train"]
