"""Tests of `osgar eval`."""

import re
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sklearn.metrics import roc_auc_score
from support.program import (
    SMALL_MODEL,
    TINY_CONFIG,
    make_pyskl_clip,
    read_csv_rows,
    read_files,
    read_metrics,
    read_safetensors,
    run_expecting_error,
    run_osgar,
    write_pyskl,
)

METRIC_NAMES = ["auroc", "aupr", "fpr95", "oscr", "known_accepted", "unknown_rejected", "threshold"]


def read_score_table(directory):
    return {row["score"]: row for row in read_csv_rows(directory / "score_table.csv")}


def get_metric_values(row):
    return [float(row[name]) for name in METRIC_NAMES]


@pytest.fixture(scope="module")
def knn_run(tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("knn") / "run"
    run_osgar("train", *TINY_CONFIG, "score.name=knn", "--out", run_directory)
    return run_directory


def test_eval_reproduces_run_results(trained_run, tmp_path):
    results_text, table_text = run_osgar("eval", trained_run, "--out", tmp_path).stdout.split(
        "\nscore "
    )
    assert results_text == (trained_run / "results.txt").read_text()
    assert read_csv_rows(tmp_path / "scores.csv") == read_csv_rows(trained_run / "scores.csv")
    score_lines = run_osgar("list").stdout.partition("(score.name)\n")[2].splitlines()
    assert list(read_score_table(tmp_path)) == [line.split()[0] for line in score_lines]
    assert all(f"\n{score_name} " in table_text for score_name in read_score_table(tmp_path))
    assert get_metric_values(read_score_table(tmp_path)["own"]) == get_metric_values(
        read_metrics(trained_run)
    )


def test_score_selection_matches_in_train_and_eval(trained_run, knn_run, tmp_path):
    files_before = read_files(trained_run)
    run_osgar("eval", trained_run, "score.name=knn", "--scores", "own", "--out", tmp_path / "knn")
    assert read_files(trained_run) == files_before
    actual_model_bytes = read_files(tmp_path / "knn")["model.safetensors"]
    assert actual_model_bytes == read_files(knn_run)["model.safetensors"]
    assert get_metric_values(read_score_table(tmp_path / "knn")["own"]) == get_metric_values(
        read_metrics(trained_run)
    )
    run_osgar("eval", "--scores", "knn", trained_run, "--out", tmp_path / "comparison")
    assert get_metric_values(read_score_table(tmp_path / "comparison")["knn"]) == get_metric_values(
        read_metrics(knn_run)
    )
    run_osgar("eval", knn_run, "--scores", "knn", "--out", tmp_path / "stored")
    assert read_csv_rows(tmp_path / "stored/scores.csv") == read_csv_rows(knn_run / "scores.csv")


@pytest.mark.parametrize("file_name", ["model.safetensors", "scores.csv", "test.safetensors"])
def test_existing_user_file_is_not_overwritten(trained_run, tmp_path, file_name):
    (tmp_path / file_name).write_text("user data")
    message = run_expecting_error("eval", trained_run, "score.name=knn", "--out", tmp_path)
    assert "would be overwritten" in message
    assert read_files(tmp_path) == {file_name: b"user data"}


def test_unchanged_format_override_keeps_data_keys(trained_run, tmp_path):
    run_osgar("eval", trained_run, "data.format=simulated", "--scores", "own", "--out", tmp_path)
    assert read_csv_rows(tmp_path / "scores.csv") == read_csv_rows(trained_run / "scores.csv")


def test_other_files_get_current_defaults_in_a_format_1_run(tmp_path):
    keypoints = np.random.default_rng(0).uniform(10, 90, (16, 1, 10, 4, 2))
    clips = [
        make_pyskl_clip(f"{'train' if i < 12 else 'test'}{i}", i % 2, keypoints[i])
        for i in range(16)
    ]
    data_overrides = write_pyskl(tmp_path / "clips.pkl", clips)
    overrides = ["train.epochs=1", "train.calibration_networks=0", *SMALL_MODEL]
    run_osgar("train", "paper", *data_overrides, *overrides, "--out", tmp_path / "run")
    config_path = tmp_path / "run/config.yaml"
    config_path.write_text(
        re.sub(r" *(calibration_networks|tracks): .*\n", "", config_path.read_text())
    )
    for overrides, track_mode in (([], "keep"), ([data_overrides[1]], "auto")):
        run_osgar("eval", tmp_path / "run", *overrides, "--scores", "own", "--out", tmp_path / "e")
        assert f"tracks: {track_mode}" in (tmp_path / "e/eval.yaml").read_text()


def test_invalid_score_config_is_reported(trained_run):
    assert 'Did you mean "knn"' in run_expecting_error("eval", trained_run, "--scores", "energy,kn")
    message = run_expecting_error("eval", trained_run, "score.name=knn", "score.scales=ball")
    assert "score.scales" in message
    message = run_expecting_error("eval", trained_run, "score.name=vim", "score.dimensions=16")
    assert "score.dimensions" in message


def test_mc_dropout_requires_dropout(tmp_path):
    arguments = ["train", *TINY_CONFIG, "model.dropout=0", "--out", tmp_path / "run"]
    assert "this model has none" in run_expecting_error(*arguments, "score.name=mc_dropout")
    assert not (tmp_path / "run").exists()
    run_osgar(*arguments)
    assert "Skipped mc_dropout" in run_osgar("eval", tmp_path / "run").stdout


def test_thresholds_accept_most_held_out_known_clips(real_data, tmp_path):
    data_overrides = [f"data.path={real_data / 'sbu'}", "split.evaluate_on=validation"]
    arguments = [*SMALL_MODEL, "model.width=128", "train.epochs=20", "train.batch_size=32"]
    run_osgar("train", "sbu-a", *data_overrides, *arguments, "--out", tmp_path / "run")
    run_osgar("eval", tmp_path / "run", "--out", tmp_path / "eval")
    for score_name, row in read_score_table(tmp_path / "eval").items():
        assert float(row["known_accepted"]) >= 0.7, score_name


def test_threshold_refit_does_not_modify_run(trained_run, tmp_path):
    files_before = read_files(trained_run)
    run_osgar("eval", trained_run, "score.accept=0.5", "--scores", "own")
    run_osgar("eval", trained_run, "score.accept=0.5", "--scores", "own", "--out", tmp_path)
    assert read_metrics(tmp_path)["threshold"] < read_metrics(trained_run)["threshold"]
    assert "contains a run" in run_expecting_error("eval", trained_run, "--out", trained_run)
    assert read_files(trained_run) == files_before


def test_export_is_consistent_with_results(trained_run, tmp_path):
    run_osgar("eval", trained_run, "--export", "--out", tmp_path)
    train_tensors, test_tensors = (
        load_file(tmp_path / f"{subset}.safetensors") for subset in ("train", "test")
    )
    assert list(test_tensors["score"]) == [
        float(row["score"]) for row in read_csv_rows(trained_run / "scores.csv")
    ]
    np.testing.assert_allclose(
        test_tensors["score"], 6 / (test_tensors["evidence.fused"] + 1).sum(1), rtol=1e-6
    )
    threshold = np.sort(train_tensors["score"])[int(0.95 * len(train_tensors["score"]))]
    assert threshold == read_metrics(trained_run)["threshold"]
    assert train_tensors["features.group"].shape == (
        read_metrics(trained_run)["clips"]["train"],
        16,
    )
    assert test_tensors["subgroups"].shape[1] == 12
    for score_name, row in read_score_table(tmp_path).items():
        auroc = roc_auc_score(test_tensors["label"] >= 6, test_tensors[f"scores.{score_name}"])
        assert auroc == pytest.approx(float(row["auroc"]))
        training_scores = np.sort(train_tensors[f"scores.{score_name}"])
        assert training_scores[int(0.95 * len(training_scores))] == float(row["threshold"])


@pytest.mark.parametrize(("member_count", "calibration_count"), [(1, 3), (3, 0), (3, 3)])
def test_export_has_held_out_outputs(member_count, calibration_count, tmp_path):
    overrides = [f"train.folds={member_count}", f"train.calibration_networks={calibration_count}"]
    run_osgar("train", *TINY_CONFIG, *overrides, "--out", tmp_path / "run")
    run_osgar("eval", tmp_path / "run", "--export", "--scores", "own", "--out", tmp_path / "out")
    tensors = load_file(tmp_path / "out/train.safetensors")
    folds, fold_features = tensors["fold"], tensors["fold_features.group"]
    assert set(folds) == {0, 1, 2}
    assert len(set(zip(tensors["video"], folds))) == len(set(tensors["video"]))
    assert fold_features.shape == (len(folds), 3, 16)
    np.testing.assert_array_equal(
        tensors["held_out_features.group"], fold_features[np.arange(len(folds)), folds]
    )
    if member_count > 1:
        np.testing.assert_array_equal(fold_features.reshape(-1, 48), tensors["features.group"])
    accuracy = np.mean(tensors["held_out_logits"].argmax(1) == tensors["label"])
    assert accuracy == pytest.approx(read_metrics(tmp_path / "run")["held_out_accuracy"])


def test_export_without_held_out_clips_has_no_folds(tmp_path):
    run_osgar("train", *TINY_CONFIG, "train.calibration_networks=0", "--out", tmp_path / "run")
    run_osgar("eval", tmp_path / "run", "--export", "--scores", "own", "--out", tmp_path / "out")
    tensors = load_file(tmp_path / "out/train.safetensors")
    assert set(tensors["fold"]) == {-1}
    assert "held_out_logits" not in tensors


def test_leakage_and_model_overrides_are_rejected(trained_run):
    message = run_expecting_error("eval", trained_run, "split.evaluate_on=validation")
    assert "of the clips to evaluate" in message
    message = run_expecting_error("eval", trained_run, "split.unknown=l_set,r_set,l_pass")
    assert 'trained on "l_pass"' in message
    assert "fixed by training" in run_expecting_error("eval", trained_run, "model.width=8")


def test_truncated_model_is_reported(trained_run, tmp_path):
    model_path = shutil.copytree(trained_run, tmp_path / "run") / "model.safetensors"
    model_path.write_bytes(model_path.read_bytes()[:-100])
    assert str(model_path) in run_expecting_error("eval", tmp_path / "run")


@pytest.mark.parametrize(
    "corrupt_bank", [lambda bank: bank[:, 1:].copy(), lambda bank: bank * np.nan]
)
def test_corrupt_score_state_is_reported(knn_run, tmp_path, corrupt_bank):
    model_path = shutil.copytree(knn_run, tmp_path / "run") / "model.safetensors"
    tensors, metadata = read_safetensors(model_path)
    save_file(tensors | {"score.bank": corrupt_bank(tensors["score.bank"])}, model_path, metadata)
    assert str(model_path) in run_expecting_error("eval", tmp_path / "run")
