"""Tests of the calibration networks, which supply the threshold's held-out scores."""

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

ENSEMBLE_OVERRIDES = ["train.folds=2", "score.name=max_logit"]


def get_warning_codes(directory):
    return [warning["code"] for warning in read_metrics(directory)["warnings"]]


@pytest.mark.parametrize("overrides", [[], ENSEMBLE_OVERRIDES], ids=["single", "ensemble"])
def test_calibration_networks_change_only_the_threshold(tmp_path, overrides):
    for count in (0, 4):
        arguments = [*TINY_CONFIG, *overrides, f"train.calibration_networks={count}"]
        run_osgar("train", *arguments, "--out", tmp_path / str(count))
    scores = [[row["score"] for row in read_csv_rows(tmp_path / f"{n}/scores.csv")] for n in "04"]
    assert scores[0] == scores[1]
    assert read_metrics(tmp_path / "0")["threshold"] != read_metrics(tmp_path / "4")["threshold"]
    assert not (tmp_path / "0/calibration.safetensors").exists()
    assert not list((tmp_path / "4").glob("checkpoint*"))
    assert ("threshold_on_training_clips" in get_warning_codes(tmp_path / "0")) == (not overrides)
    assert "threshold_on_training_clips" not in get_warning_codes(tmp_path / "4")


def test_threshold_is_quantile_of_held_out_scores(trained_run, tmp_path):
    run_osgar("eval", trained_run, "--export", "--scores", "own", "--out", tmp_path)
    tensors, _ = read_safetensors(tmp_path / "train.safetensors")
    metrics = read_metrics(trained_run)
    clip_count = metrics["clips"]["train"]
    assert metrics["calibration"]["clips"] == clip_count
    assert 0 < metrics["held_out_accuracy"] < 1
    assert np.sort(tensors["score"])[int(0.95 * clip_count)] == metrics["threshold"]


def test_one_calibration_network_holds_out_a_fifth(tmp_path):
    run_osgar("train", *TINY_CONFIG, "train.calibration_networks=1", "--out", tmp_path)
    metrics = read_metrics(tmp_path)
    assert 0.1 < metrics["calibration"]["clips"] / metrics["clips"]["train"] < 0.35


def test_eval_recalibrates_like_train(trained_run, tmp_path):
    run_osgar("eval", trained_run, "score.name=knn", "--scores", "knn", "--out", tmp_path / "eval")
    run_osgar("train", *TINY_CONFIG, "score.name=knn", "--out", tmp_path / "run")
    model_bytes = [read_files(tmp_path / name)["model.safetensors"] for name in ("eval", "run")]
    assert model_bytes[0] == model_bytes[1]


def test_eval_without_calibration_file_warns_for_new_score(trained_run, tmp_path):
    run_directory = shutil.copytree(trained_run, tmp_path / "run")
    (run_directory / "calibration.safetensors").unlink()
    run_osgar("eval", run_directory, "--scores", "own", "--out", tmp_path / "own")
    assert read_metrics(tmp_path / "own")["threshold"] == read_metrics(trained_run)["threshold"]
    run_osgar("eval", run_directory, "score.name=energy", "--out", tmp_path / "energy")
    assert "threshold_on_training_clips" in get_warning_codes(tmp_path / "energy")


def test_calibration_file_of_other_clips_is_an_error(trained_run, tmp_path):
    run_osgar("train", *TINY_CONFIG, "data.clips=120", "--out", tmp_path)
    shutil.copy(trained_run / "calibration.safetensors", tmp_path)
    assert "has other classes or training clips" in run_expecting_error("eval", tmp_path)


def test_initialized_run_holds_out_clips_of_source_networks(trained_run, tmp_path):
    run_osgar("train", *TINY_CONFIG, f"train.init_from={trained_run}", "--out", tmp_path / "a")
    assert read_metrics(tmp_path / "a")["calibration"] == read_metrics(trained_run)["calibration"]
    model_path = shutil.copy(trained_run / "model.safetensors", tmp_path)
    run_osgar("train", *TINY_CONFIG, f"train.init_from={model_path}", "--out", tmp_path / "b")
    assert "threshold_on_training_clips" in get_warning_codes(tmp_path / "b")


def test_resume_during_calibration_matches_uninterrupted_run(tmp_path):
    arguments = ["train", *TINY_CONFIG, "train.epochs=12", "checkpoint_seconds=0", "--out"]
    run_osgar(*arguments, tmp_path / "a")
    checkpoint_path = tmp_path / "b/checkpoint-1.safetensors"
    process = start_osgar(*arguments, tmp_path / "b", until=checkpoint_path.exists)
    process.send_signal(signal.SIGTERM)
    process.wait()
    run_osgar(*arguments, tmp_path / "b")
    for name in ("model.safetensors", "calibration.safetensors", "scores.csv"):
        assert read_files(tmp_path / "a")[name] == read_files(tmp_path / "b")[name]
