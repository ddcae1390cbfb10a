"""Tests of `osgar train`."""

import pickle
import shutil
import signal

import numpy as np
import pytest
from safetensors.numpy import load_file
from sklearn.metrics import average_precision_score, roc_auc_score
from support.program import (
    SMALL_MODEL,
    TINY_CONFIG,
    make_pyskl_clip,
    read_csv_rows,
    read_files,
    read_metrics,
    run_expecting_error,
    run_osgar,
    start_osgar,
    write_pyskl,
)

LONG_RUN_CONFIG = [
    *TINY_CONFIG,
    "train.epochs=12",
    "checkpoint_seconds=0",
    "augment.drop_person=0.1",
]


@pytest.fixture(scope="module")
def uninterrupted_run(tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("uninterrupted")
    run_osgar("train", *LONG_RUN_CONFIG, "--out", run_directory)
    return run_directory


def train_on_clips(directory, clips, *arguments):
    """Trains on a PYSKL file of `clips`, and returns the run directory."""
    directory.mkdir()
    data_overrides = write_pyskl(directory / "data.pkl", clips)
    overrides = ["split.unknown=2", "train.epochs=2", *SMALL_MODEL, *arguments]
    run_osgar("train", "paper", *data_overrides, *overrides, "--out", directory / "run")
    return directory / "run"


def make_clips():
    rng = np.random.default_rng(0)
    return [
        make_pyskl_clip(f"{subset}{i % 4}/{i}", i % 3, rng.uniform(1, 99, (1 + i % 5, 12, 4, 2)))
        for subset in ("train", "test")
        for i in range(24)
    ]


def test_metrics_are_consistent_with_scores(trained_run):
    score_rows, metrics = read_csv_rows(trained_run / "scores.csv"), read_metrics(trained_run)
    is_unknown = np.array([row["known"] == "0" for row in score_rows])
    scores = np.array([float(row["score"]) for row in score_rows])
    is_correct = np.array([row["label"] == row["predicted"] for row in score_rows])
    assert [row["rejected"] == "1" for row in score_rows] == list(scores > metrics["threshold"])
    assert metrics["auroc"] == pytest.approx(roc_auc_score(is_unknown, scores))
    assert metrics["aupr"] == pytest.approx(average_precision_score(is_unknown, scores))
    assert metrics["accuracy"] == pytest.approx(is_correct[~is_unknown].mean())
    assert metrics["known_accepted"] == pytest.approx(
        (scores <= metrics["threshold"])[~is_unknown].mean()
    )
    assert metrics["clips"]["test_unknown"] == is_unknown.sum()
    assert metrics["simulated"] and "synthetic data" in (trained_run / "results.txt").read_text()


def test_stored_config_reproduces_run(trained_run, tmp_path):
    run_osgar("train", trained_run / "config.yaml", "--out", tmp_path)
    for file_name in ("scores.csv", "model.safetensors"):
        assert (tmp_path / file_name).read_bytes() == (trained_run / file_name).read_bytes()


def test_different_seed_changes_scores(trained_run, tmp_path):
    run_osgar("train", *TINY_CONFIG, "seed=1", "--out", tmp_path)
    assert read_csv_rows(tmp_path / "scores.csv") != read_csv_rows(trained_run / "scores.csv")


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_resume_matches_uninterrupted_run(uninterrupted_run, tmp_path, signal_number):
    process = start_osgar(
        "train", *LONG_RUN_CONFIG, "--out", tmp_path, until=(tmp_path / "history.csv").exists
    )
    process.send_signal(signal_number)
    assert process.wait() == (
        -signal_number if signal_number == signal.SIGKILL else 128 + signal_number
    )
    assert "Resuming" in run_osgar("train", *LONG_RUN_CONFIG, "--out", tmp_path).stderr
    assert (tmp_path / "scores.csv").read_bytes() == (uninterrupted_run / "scores.csv").read_bytes()


def test_run_directory_is_locked(tmp_path):
    arguments = ["train", *TINY_CONFIG, "train.epochs=100000", "--out", tmp_path]
    process = start_osgar(*arguments, until=(tmp_path / "config.yaml").exists)
    try:
        assert "another" in run_expecting_error(*arguments)
    finally:
        process.kill()


def test_run_with_different_config_is_not_modified(trained_run):
    files_before = read_files(trained_run)
    message = run_expecting_error("train", *TINY_CONFIG, "train.epochs=3", "-o", trained_run)
    assert "train.epochs is 2, not 3" in message
    equivalent_config = [*TINY_CONFIG, "threads=1", "split.unknown=R-set,l_set"]
    result = run_osgar("train", *equivalent_config, "--out", trained_run)
    assert result.stdout == (trained_run / "results.txt").read_text()
    assert read_files(trained_run) | {"train.log": b""} == files_before | {"train.log": b""}


def test_dataset_may_move_but_not_change(tmp_path):
    run_directory = train_on_clips(tmp_path / "a", make_clips())
    moved_path = shutil.move(tmp_path / "a/data.pkl", tmp_path / "moved.pkl")
    run_osgar(
        "train", run_directory / "config.yaml", f"data.path={moved_path}", "--out", run_directory
    )
    dataset = pickle.loads(moved_path.read_bytes())
    dataset["annotations"][0]["keypoint"] += 1
    moved_path.write_bytes(pickle.dumps(dataset))
    assert "other data" in run_expecting_error(
        "train", run_directory / "config.yaml", "--out", run_directory
    )


def test_scores_are_invariant_to_person_order(tmp_path):
    reordered_clips = [clip | {"keypoint": clip["keypoint"][::-1].copy()} for clip in make_clips()]
    first_run = train_on_clips(tmp_path / "a", make_clips())
    second_run = train_on_clips(tmp_path / "b", reordered_clips)
    assert read_csv_rows(first_run / "scores.csv") == read_csv_rows(second_run / "scores.csv")


def test_unknown_and_test_clips_do_not_affect_model(tmp_path):
    modified_clips = make_clips()
    for clip in modified_clips:
        if clip["label"] == 2 or clip["frame_dir"].startswith("test"):
            clip["keypoint"] = 3 * clip["keypoint"]
    first_run = train_on_clips(tmp_path / "a", make_clips())
    second_run = train_on_clips(tmp_path / "b", modified_clips)
    assert (first_run / "model.safetensors").read_bytes() == (
        second_run / "model.safetensors"
    ).read_bytes()


def test_empty_unknown_list_gives_closed_set_run(tmp_path):
    result = run_osgar("train", *TINY_CONFIG, "split.unknown=[]", "--out", tmp_path)
    assert "closed-set" in result.stdout
    assert (
        read_metrics(tmp_path)["auroc"] is None and read_metrics(tmp_path)["accuracy"] is not None
    )


def test_divergence_is_reported(tmp_path):
    message = run_expecting_error(
        "train", *TINY_CONFIG, "train.learning_rate=1e20", "--out", tmp_path
    )
    assert "not finite" in message and "train.learning_rate" in message
    assert not (tmp_path / "model.safetensors").exists()


def test_init_from_loads_weights_and_rejects_leakage(trained_run, tmp_path):
    arguments = ["train", *TINY_CONFIG, f"train.init_from={trained_run}"]
    arguments += ["train.learning_rate=1e-9", "seed=5"]
    run_osgar(*arguments, "--out", tmp_path / "a")
    initial_weights, trained_weights = (
        load_file(path / "model.safetensors") for path in (trained_run, tmp_path / "a")
    )
    for tensor_name in initial_weights:
        np.testing.assert_allclose(
            trained_weights[tensor_name], initial_weights[tensor_name], atol=1e-6
        )
    message = run_expecting_error(*arguments, "split.unknown=l_pass", "-o", tmp_path / "b")
    assert 'trained on "l_pass"' in message


def test_leakage_is_detected_despite_renaming_and_resampling(tmp_path):
    closed_set_run = train_on_clips(tmp_path / "closed", make_clips(), "split.unknown=[]")
    arguments = ["train", closed_set_run / "config.yaml", f"train.init_from={closed_set_run}"]
    arguments += ["-o", tmp_path / "b"]
    message = run_expecting_error(*arguments, "data.classes=a,b,c", "split.unknown=c")
    assert "unknown classes" in message
    message = run_expecting_error(*arguments, "split.evaluate_on=validation", "data.frames=8")
    assert "clips to evaluate" in message


@pytest.mark.parametrize(
    ("override", "expected_message"),
    [
        ("train.epoch=3", 'Did you mean "epochs"'),
        ("train.epochs=many", "train.epochs"),
        ("model.dropout=1.5", "model.dropout"),
        ("model.width=33", "multiple of the 2 heads"),
        ("model.name=osgra", 'Did you mean "osgar"'),
        ("method.scales=individual", 'must include "group"'),
        ("split.unknown=l_sett", 'Did you mean "l_set"'),
        ("device=cuda:99", "device=cpu"),
        ("train.init_from=missing_run", "missing_run"),
        ("epochs", "key=value"),
    ],
)
def test_invalid_override_is_rejected_before_writing(tmp_path, override, expected_message):
    message = run_expecting_error("train", *TINY_CONFIG, override, "--out", tmp_path / "run")
    assert expected_message in message
    assert not (tmp_path / "run").exists()


def test_config_error_reports_source_location(tmp_path):
    (tmp_path / "input.yaml").write_text("extends: demo\ntrain:\n  batchsize: 8\n")
    message = run_expecting_error("train", tmp_path / "input.yaml", "--out", tmp_path / "run")
    assert "input.yaml:3" in message


def test_all_zero_loss_weights_are_rejected(tmp_path):
    weight_overrides = [f"method.{term}_loss_weight=0" for term in ("class", "scale", "fused")]
    assert "weight 0" in run_expecting_error(
        "train", *TINY_CONFIG, *weight_overrides, "--out", tmp_path
    )


def test_composer_accepts_single_feature_channel(tmp_path):
    feature_overrides = [f"features.{name}=false" for name in ("position", "motion", "pose")]
    arguments = ["demo,composer", "data.clips=40", "data.slots=2", *TINY_CONFIG[3:]]
    arguments += ["features.relative=true"]
    run_osgar("train", *arguments, *feature_overrides, "features.stillness=true", "--out", tmp_path)
    assert read_metrics(tmp_path)["clips"]["train"] > 0
