"""Tests of the recipes person-count and input-statistics, against NumPy and scikit-learn."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from support.program import make_pyskl_clip, read_csv_rows, read_metrics, run_osgar, write_pyskl

FRAME_HEIGHT = 500
RUNTIME_OVERRIDES = ["device=cpu", "threads=1"]


def make_clips(frame_count, is_constant=False):
    """Returns boxes with missing corners. Size, speed and person count depend on the label."""
    generator = np.random.default_rng(0)
    clips = []
    for index in range(180):
        subset, label = "train" if index < 120 else "test", index % 3
        shape = (generator.integers(1, 6 - label), frame_count, 4, 2)
        corners = np.array([[0, 0], [1, 0], [0, 2], [1, 2]]) * generator.uniform(20, 40)
        keypoints = generator.uniform(100, 300, (shape[0], 1, 1, 2)) + corners * 1.4**label
        keypoints = keypoints + generator.normal(0, 1 + label, shape).cumsum(1)
        keypoints[:, :, 1:][generator.random((*shape[:2], 3)) < 0.2] = np.nan
        if is_constant:
            keypoints = np.broadcast_to([[100, 100], [150, 100], [100, 200], [150, 200]], shape)[:1]
        clip_id = f"{subset}{index // 12}/{index}"
        clips.append(
            make_pyskl_clip(clip_id, label, keypoints.astype(np.float32), (FRAME_HEIGHT, 800))
        )
    return clips


def compute_statistics(clips):
    rows = []
    for clip in clips:
        points = clip["keypoint"].astype(np.float64)  # [N, T, J, 2]
        vectors = [points - np.nanmean(points, axes, keepdims=True) for axes in ((0, 2), 2)]
        vectors += [np.diff(points, order, axis=1) for order in (1, 2)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # the mean of no frame differences
            rows.append(np.concatenate([np.nanmean(vector**2, (0, 1, 2)) for vector in vectors]))
    return np.log(np.sqrt(np.nan_to_num(rows)) / (0.02 * FRAME_HEIGHT) + 0.05)


def select_clips(clips, clip_ids):
    clips_by_id = {clip["frame_dir"]: clip for clip in clips}
    return [clips_by_id[clip_id] for clip_id in clip_ids]


def select_training_clips(clips):
    return [clip for clip in clips if clip["frame_dir"].startswith("train") and clip["label"] < 2]


def train_baseline(recipe, clips, directory, *overrides):
    """Trains with class 2 unknown. Returns the run directory, its score rows and their clips."""
    run_directory = directory / "run"
    arguments = [recipe, *write_pyskl(directory / "data.pkl", clips), "split.unknown=2"]
    arguments += [f"data.frames={clips[0]['keypoint'].shape[1]}", *RUNTIME_OVERRIDES, *overrides]
    run_osgar("train", *arguments, "--out", run_directory)
    rows = read_csv_rows(run_directory / "scores.csv")
    return run_directory, rows, select_clips(clips, [row["clip"] for row in rows])


def read_column(rows, name):
    return np.array([float(row[name]) for row in rows])


@pytest.mark.parametrize("frame_count", [1, 2, 6])
def test_input_statistics_score_matches_numpy(frame_count, tmp_path):
    clips = make_clips(frame_count)
    _, rows, test_clips = train_baseline(
        "input-statistics", clips, tmp_path, "train.folds=1", "train.min_steps=0"
    )
    training_statistics = compute_statistics(select_training_clips(clips))
    covariance = np.cov(training_statistics.T, bias=True)
    covariance = 0.9 * covariance + 0.1 * covariance.diagonal().mean() * np.eye(8)
    residuals = compute_statistics(test_clips) - training_statistics.mean(0)
    expected_scores = (residuals @ np.linalg.inv(covariance) * residuals).sum(1)
    assert read_column(rows, "score") == pytest.approx(expected_scores, rel=1e-3)


def test_classifier_matches_logistic_regression(tmp_path):
    clips = make_clips(frame_count=2)
    _, rows, test_clips = train_baseline("input-statistics", clips, tmp_path)
    training_clips = select_training_clips(clips)
    classifier = LogisticRegression(C=1e4, max_iter=1000).fit(
        compute_statistics(training_clips), [clip["label"] for clip in training_clips]
    )
    expected_labels = classifier.predict(compute_statistics(test_clips))
    assert len(set(expected_labels)) == 2
    assert np.mean(read_column(rows, "predicted") == expected_labels) >= 0.95


@pytest.mark.parametrize("fold_count", [3, 5])
def test_person_count_metrics_and_threshold_handle_ties(fold_count, tmp_path):
    clips = make_clips(frame_count=2)
    overrides = [f"train.folds={fold_count}", "score.accept=0.7", "train.min_steps=0"]
    run_directory, rows, test_clips = train_baseline("person-count", clips, tmp_path, *overrides)
    scores = np.array([-len(clip["keypoint"]) for clip in test_clips])
    is_unknown = np.array([clip["label"] == 2 for clip in test_clips])
    training_scores = [-len(clip["keypoint"]) for clip in select_training_clips(clips)]
    threshold = np.quantile(training_scores, 0.7, method="higher")
    assert threshold in scores
    assert threshold < scores.max()
    assert read_column(rows, "score").tolist() == scores.tolist()
    assert read_column(rows, "rejected").tolist() == (scores > threshold).tolist()

    metrics = read_metrics(run_directory)
    false_positive_rates, true_positive_rates, _ = roc_curve(
        ~is_unknown, -scores, drop_intermediate=False
    )
    assert metrics["threshold"] == threshold
    assert metrics["auroc"] == pytest.approx(roc_auc_score(is_unknown, scores))
    assert metrics["fpr95"] == pytest.approx(false_positive_rates[true_positive_rates >= 0.95][0])
    assert metrics["known_accepted"] == pytest.approx(np.mean(scores[~is_unknown] <= threshold))


@pytest.mark.parametrize("recipe", ["person-count", "input-statistics"])
def test_constant_input_has_chance_auroc_and_no_rejections(recipe, tmp_path):
    clips = make_clips(frame_count=3, is_constant=True)
    run_directory, _, _ = train_baseline(recipe, clips, tmp_path, "train.min_steps=0")
    metrics = read_metrics(run_directory)
    assert (metrics["auroc"], metrics["known_accepted"], metrics["unknown_rejected"]) == (0.5, 1, 0)


@pytest.mark.parametrize("recipe", ["person-count", "input-statistics"])
def test_predict_reproduces_run_scores(recipe, tmp_path):
    clips = make_clips(frame_count=6)
    run_directory, rows, _ = train_baseline(recipe, clips, tmp_path, "train.min_steps=0")
    model_path, output_path = run_directory / "model.safetensors", tmp_path / "out.csv"
    run_osgar("predict", model_path, tmp_path / "data.pkl", "--out", output_path)
    scores = {row["clip"]: float(row["score"]) for row in read_csv_rows(output_path)}
    assert [scores[row["clip"]] for row in rows] == pytest.approx(read_column(rows, "score"), 1e-3)


def test_benchmark_sweep_has_every_row_on_every_split(tmp_path):
    overrides = write_pyskl(tmp_path / "data.pkl", make_clips(frame_count=10))
    overrides += ["model.width=16", "model.feed_forward=32", "train.epochs=1", "train.min_steps=0"]
    overrides += ["train.folds=2", *RUNTIME_OVERRIDES]
    output_directory = tmp_path / "sweep"
    options = ["--base", "recommended", "--seeds", "0", "--out", output_directory]
    run_osgar("sweep", "benchmark", *overrides, *options)
    row_names = [row["name"] for row in read_csv_rows(output_directory / "table.csv")]
    assert row_names == ["recommended", "paper", "person count", "input statistics"]
    assert len(read_csv_rows(output_directory / "runs.csv")) == 4 * 3


def test_person_count_auroc_on_social_cad(real_data, tmp_path):
    data_path = real_data / "social-cad"
    overrides = [f"data.path={data_path}", "train.epochs=1", "train.min_steps=0"]
    run_osgar("train", "cad-boxes-v1,person-count", *overrides, "threads=1", "--out", tmp_path)
    assert read_metrics(tmp_path)["auroc"] == pytest.approx(0.672, abs=1e-3)
