"""Tests of ensembles, their threshold, and model selection with pseudo-unknown classes."""

import signal
import statistics

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.program import (
    make_pyskl_clip,
    read_csv_rows,
    read_files,
    read_metrics,
    run_expecting_error,
    run_osgar,
    start_osgar,
    write_pyskl,
)
from support.sweeps import FAST_OVERRIDES, TWO_ROWS, write_sweep_file

SHORT_TRAINING_OVERRIDES = [
    "train.epochs=2",
    "train.min_steps=0",
    "model.width=16",
    "device=cpu",
    "threads=1",
]
ENSEMBLE_CONFIG = [
    "demo,recommended",
    "data.clips=240",
    "data.videos=12",
    *SHORT_TRAINING_OVERRIDES,
]


@pytest.fixture(scope="module")
def ensemble_run(tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("ensemble")
    run_osgar("train", *ENSEMBLE_CONFIG, "--out", run_directory)
    return run_directory


def make_clips():
    """Returns ten videos per subset, each with three clips of each of four classes."""
    rng = np.random.default_rng(0)
    return [
        make_pyskl_clip(f"{subset}{i // 12}/{i}", i % 4, rng.uniform(1, 99, (3, 10, 4, 2)))
        for subset in ("train", "test")
        for i in range(120)
    ]


def make_perturbed_clips(should_perturb):
    return [
        clip | {"keypoint": clip["keypoint"] ** 0.9} if should_perturb(clip) else clip
        for clip in make_clips()
    ]


def write_dataset(directory, clips):
    data_overrides = write_pyskl(directory / "data.pkl", clips)
    return ["recommended", *data_overrides, "split.unknown=3", *SHORT_TRAINING_OVERRIDES]


def test_each_video_is_held_out_from_exactly_one_member(tmp_path):
    model_tensors = []
    for i, clips in enumerate(
        [make_clips(), make_perturbed_clips(lambda clip: "train4/" in clip["frame_dir"])]
    ):
        run_osgar("train", *write_dataset(tmp_path, clips), "--out", tmp_path / str(i))
        model_tensors.append(load_file(tmp_path / f"{i}/model.safetensors"))
    changed_tensor_names = {
        tensor_name
        for tensor_name, value in model_tensors[0].items()
        if (value != model_tensors[1][tensor_name]).any()
    }
    for prefix in ("networks.", "score."):
        assert (
            len(
                {
                    tensor_name.split(".")[1]
                    for tensor_name in changed_tensor_names
                    if tensor_name.startswith(prefix)
                }
            )
            == 4
        )


def test_threshold_uses_held_out_scores_of_all_training_clips(ensemble_run, tmp_path):
    run_osgar("eval", ensemble_run, "--export", "--out", tmp_path)
    assert read_csv_rows(tmp_path / "scores.csv") == read_csv_rows(ensemble_run / "scores.csv")
    train_tensors, metrics = load_file(tmp_path / "train.safetensors"), read_metrics(ensemble_run)
    clip_count = metrics["clips"]["train"]
    assert metrics["calibration"] == {"clips": clip_count, "videos": 8, "too_few": False}
    assert np.sort(train_tensors["score"])[int(0.95 * clip_count)] == metrics["threshold"]
    assert train_tensors["features.group"].shape == (clip_count, 5 * 16)
    np.testing.assert_allclose(np.exp(train_tensors["logits"]).sum(1), 1, rtol=1e-5)
    assert [row["network"] for row in read_csv_rows(ensemble_run / "history.csv")] == list(
        "0011223344"
    )
    assert not list(ensemble_run.glob("checkpoint*"))


def test_eval_calibration_matches_train(ensemble_run, tmp_path):
    run_osgar("eval", ensemble_run, "score.name=knn", "--scores", "knn", "--out", tmp_path / "eval")
    run_osgar("train", *ENSEMBLE_CONFIG, "score.name=knn", "--out", tmp_path / "run")
    model_bytes = [read_files(tmp_path / name)["model.safetensors"] for name in ("eval", "run")]
    assert model_bytes[0] == model_bytes[1]


@pytest.mark.parametrize("arguments", [["data.videos=2"], ["data.videos=5"], ["data.clips=32"]])
def test_insufficient_calibration_data_is_reported(tmp_path, arguments):
    output = run_osgar("train", *ENSEMBLE_CONFIG, *arguments, "--out", tmp_path).stdout
    assert "cannot estimate the score.accept quantile" in output
    assert read_metrics(tmp_path)["calibration"]["too_few"]


def test_duplicate_videos_are_held_out_together(tmp_path):
    clips = make_clips()
    for original_clip, duplicate_clip in zip(clips[:60], clips[60:120]):
        duplicate_clip["keypoint"] = original_clip["keypoint"]
    run_osgar("train", *write_dataset(tmp_path, clips), "--out", tmp_path / "run")
    calibration = read_metrics(tmp_path / "run")["calibration"]
    assert calibration == {"clips": 90, "videos": 5, "too_few": False}
    assert read_metrics(tmp_path / "run")["known_accepted"] > 0.8


def test_single_clip_class_is_never_held_out(tmp_path):
    clips = make_clips()
    clips[3] |= {"label": 4, "frame_dir": "train_single/0"}
    run_osgar("train", *write_dataset(tmp_path, clips), "--out", tmp_path / "run")
    calibration = read_metrics(tmp_path / "run")["calibration"]
    assert calibration == {"clips": 90, "videos": 10, "too_few": True}


def test_classes_differing_only_in_direction_are_separated(tmp_path):
    clips = make_clips()
    for clip in clips:
        velocity = [(2, 0), (-2, 0), (0, 2), (0, -2)][clip["label"]]
        clip["keypoint"] = 20 + clip["keypoint"][:, :1] / 2 + np.outer(range(10), velocity)[:, None]
    run_osgar(
        "train", *write_dataset(tmp_path, clips), "train.min_steps=60", "--out", tmp_path / "run"
    )
    assert read_metrics(tmp_path / "run")["accuracy"] > 0.95


def test_pseudo_unknown_run_rejects_init_trained_on_unknowns(ensemble_run, tmp_path):
    arguments = ["split.unknown=l_pass", "split.stand_in=l_set", "data.seed=1"]
    arguments += [f"train.init_from={ensemble_run}"]
    message = run_expecting_error("train", *ENSEMBLE_CONFIG, *arguments, "--out", tmp_path)
    assert 'trained on "l_pass"' in message


def test_calibration_excludes_clips_of_initial_model(ensemble_run, tmp_path):
    run_osgar(
        "train",
        *ENSEMBLE_CONFIG,
        f"train.init_from={ensemble_run}",
        "--out",
        tmp_path / "five_folds",
    )
    assert (
        read_metrics(tmp_path / "five_folds")["calibration"]
        == read_metrics(ensemble_run)["calibration"]
    )
    run_osgar(
        "train",
        *ENSEMBLE_CONFIG,
        "train.folds=1",
        "train.calibration_networks=0",
        "--out",
        tmp_path / "one_fold",
    )
    init_override = f"train.init_from={tmp_path / 'one_fold'}"
    run_osgar("train", *ENSEMBLE_CONFIG, init_override, "--out", tmp_path / "initialized")
    calibration = read_metrics(tmp_path / "initialized")["calibration"]
    assert calibration == {"clips": 0, "videos": 0, "too_few": True}


def test_resume_in_later_member_matches_uninterrupted_run(tmp_path):
    arguments = ["train", *ENSEMBLE_CONFIG, "train.min_steps=20", "checkpoint_seconds=0", "--out"]
    run_osgar(*arguments, tmp_path / "a")
    assert len(read_csv_rows(tmp_path / "a/history.csv")) > 5 * 2
    process = start_osgar(
        *arguments, tmp_path / "b", until=(tmp_path / "b/checkpoint-2.safetensors").exists
    )
    process.kill()
    assert process.wait() == -signal.SIGKILL
    run_osgar(*arguments, tmp_path / "b")
    for file_name in ("model.safetensors", "scores.csv"):
        assert read_files(tmp_path / "a")[file_name] == read_files(tmp_path / "b")[file_name]
    assert len(read_csv_rows(tmp_path / "b/history.csv")) == len(
        read_csv_rows(tmp_path / "a/history.csv")
    )


def test_pseudo_unknown_run_ignores_test_and_unknown_clips(tmp_path):
    def is_excluded(clip):
        return clip["label"] == 3 or "test" in clip["frame_dir"]

    for name, clips in (("a", make_clips()), ("b", make_perturbed_clips(is_excluded))):
        arguments = write_dataset(tmp_path, clips)
        run_osgar("train", *arguments, "split.stand_in=0", "--out", tmp_path / name)
    for name in ("model.safetensors", "scores.csv"):
        assert read_files(tmp_path / "a")[name] == read_files(tmp_path / "b")[name]
    assert {
        row["label"] for row in read_csv_rows(tmp_path / "a/scores.csv") if row["known"] == "0"
    } == {"0"}


def test_sweep_averages_over_pseudo_unknown_classes(tmp_path):
    sweep_path = write_sweep_file(tmp_path, TWO_ROWS + "compare_to: baseline")
    arguments = ["sweep", sweep_path, *FAST_OVERRIDES, "data.clips=160"]
    arguments += ["--stand-ins", "--out", tmp_path / "out"]
    unknown_override = "split.unknown=l_set,r_set,l_pass,r_pass,l_spike"
    assert "pseudo-unknown class" in run_osgar(*arguments, unknown_override).stdout
    run_rows = [
        run for run in read_csv_rows(tmp_path / "out/runs.csv") if run["name"] == "baseline"
    ]
    assert [run["stand_in"] for run in run_rows] == ["r_spike", "r_winpoint", "l_winpoint"]
    baseline_row, other_row = read_csv_rows(tmp_path / "out/table.csv")
    assert (baseline_row["seeds"], baseline_row["on_validation"]) == ("1", "1")
    mean_auroc = statistics.mean(float(run["auroc"]) for run in run_rows)
    assert float(baseline_row["auroc"]) == pytest.approx(mean_auroc)
    assert float(other_row["auroc_difference"]) == pytest.approx(
        float(other_row["auroc"]) - mean_auroc
    )
    message = run_expecting_error(*arguments, unknown_override + ",r_spike")
    assert "require 3 known classes" in message


def test_sbu_validation_metrics_reach_minimum(real_data, tmp_path):
    data_overrides = [f"data.path={real_data / 'sbu'}", "split.stand_in=departing"]
    run_osgar("train", "sbu-a,recommended", *data_overrides, "--out", tmp_path)
    metrics = read_metrics(tmp_path)
    assert min(metrics["auroc"], metrics["accuracy"], metrics["known_accepted"]) >= 0.85


def test_ensemble_report_includes_all_fast_scores(ensemble_run):
    assert "Skipped" not in (ensemble_run / "report.html").read_text()
    roc_rows = read_csv_rows(ensemble_run / "report_plots/roc_by_score.csv")
    assert len({row["series"] for row in roc_rows}) == 10
