"""`osgar compare`: its statistics against SciPy, and its handling of runs and score files."""

import csv
import json
import shutil

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support.program import ROOT, read_csv_rows, read_metrics, run_expecting_error, run_osgar

CLASS_NAMES = np.array(["walk", "talk", "queue", "wait"])
RANKING_METRICS = ["auroc", "aupr", "fpr95", "fpr95_unknown_positive"]
STORED_RUN = ROOT / "tests/stored/format1/osgar-ead-c807aec84ab7-seed0"


def sample_run(seed, unknown_class="wait", video_count=9, first_video=0):
    """Returns the columns of a scores.csv. Videos differ in size, and some lack a class."""
    videos = np.arange(first_video, video_count)
    videos = np.repeat(videos, 5 + videos * 7 % 11)
    frames = np.concatenate([np.arange((videos == video).sum()) for video in np.unique(videos)])
    labels = CLASS_NAMES[(videos + frames % 3) % 4]
    is_known = labels != unknown_class
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=video_count)[videos] + rng.normal(size=len(videos))
    scores += ~is_known * rng.uniform(1, 3)
    guesses = rng.choice(CLASS_NAMES[unknown_class != CLASS_NAMES], len(videos))
    return {
        "clip": np.array([f"{video}/{frame}" for video, frame in zip(videos, frames, strict=True)]),
        "video": np.array([f"{video:03}" for video in videos]),
        "label": labels,
        "known": is_known.astype(int),
        "predicted": np.where(is_known & (scores < 0.5), labels, guesses),
        "score": scores,
        "rejected": (scores > 1).astype(int),
        "confidence": rng.uniform(0.4, 1, len(videos)),
    }


def select_columns(run, *names):
    return {name: run[name] for name in names}


def select_rows(run, indices):
    return {name: column[indices] for name, column in run.items()}


@pytest.fixture
def write_run(tmp_path):
    def write_columns(columns, encoding="utf-8", title="", **dialect):
        path = tmp_path / f"run{len(list(tmp_path.iterdir()))}.csv"
        with path.open("w", newline="", encoding=encoding) as file:
            file.write(title)
            csv.writer(file, **dialect).writerows([columns, *zip(*columns.values(), strict=True)])
        return path

    return write_columns


def compare_runs(paths, baseline_paths):
    return json.loads(run_osgar("compare", *paths, "--against", *baseline_paths, "--json").stdout)


def list_metrics(result):
    return [name for name, value in result.items() if isinstance(value, dict)]


def compute_metric(name, run):
    if name == "auroc":
        return roc_auc_score(1 - run["known"], run["score"])
    return (run["predicted"] == run["label"])[run["known"] == 1].mean()


def run_jackknife(name, run, clusters):
    """Returns the metric, followed by its scaled change without each cluster of videos."""
    value = compute_metric(name, run)
    required_masks = [run["known"] == 1, run["known"] == 0][: 2 if name == "auroc" else 1]
    deviations = []
    for cluster in clusters:
        is_omitted = np.isin(run["video"], cluster)
        fractions = np.array([is_omitted[mask].mean() for mask in required_masks])
        leverage = fractions @ fractions / fractions.sum() if fractions.any() else 0
        change = compute_metric(name, select_rows(run, ~is_omitted)) - value
        deviations.append(np.sqrt(1 - leverage) * change)
    return [value, *deviations]


def compute_expected(name, splits, baseline_splits, clusters):
    """Implements the formulas of docs/compare.md."""
    total, seed_terms, interaction = 0, [], 0
    for sign, side in ((1, splits), (-1, baseline_splits)):
        for runs in side:
            results = np.array([run_jackknife(name, run, clusters) for run in runs]) / len(side)
            total += sign * results.mean(axis=0)
            if len(runs) > 1:
                variances = stats.sem(results) ** 2
                seed_terms.append((variances[0], len(runs) - 1))
                interaction += variances[1:].sum()
    terms = [(total[1:] @ total[1:], len(clusters) - 1)]
    seed_variance = sum(variance for variance, _ in seed_terms)
    if seed_variance > interaction:
        terms += [(v * (1 - interaction / seed_variance), count) for v, count in seed_terms]
    variance = sum(v for v, _ in terms)
    distribution = stats.t(variance**2 / sum(v**2 / n for v, n in terms), scale=np.sqrt(variance))
    low, high = np.clip(total[0] + np.array(distribution.interval(0.95)), -1, 1)
    p_value = 2 * distribution.sf(abs(total[0]))
    return {"difference": total[0], "low": low, "high": high, "p_value": p_value}


@pytest.mark.parametrize(
    ("seed_counts", "split_options"),
    [
        ((1, 1), [{}]),
        ((3, 1), [{}]),
        ((2, 3), [{}, {"unknown_class": "talk"}, {"unknown_class": "walk", "first_video": 2}]),
        ((1, 1), [{"video_count": 230}]),  # more videos than clusters
    ],
)
def test_statistics_match_scipy(write_run, seed_counts, split_options):
    seeds = iter(range(100))
    sides = [
        [[sample_run(next(seeds), **options) for _ in range(count)] for options in split_options]
        for count in seed_counts
    ]
    paths, baseline_paths = ([write_run(run) for runs in side for run in runs] for side in sides)
    result = compare_runs(paths, reversed(baseline_paths))
    videos = np.unique(sides[0][0][0]["video"])
    clusters = [videos[i::200] for i in range(min(len(videos), 200))]
    assert (result["splits"], result["videos"]) == (len(split_options), len(videos))
    assert result["covers_seeds"] == (min(seed_counts) > 1)
    for name in ("auroc", "accuracy"):
        expected = compute_expected(name, *sides, clusters)
        for key, side in zip(("mean", "baseline_mean"), sides, strict=True):
            expected[key] = np.mean([compute_metric(name, run) for runs in side for run in runs])
        assert result[name] == pytest.approx(expected, abs=1e-9)


def test_accuracy_on_equal_videos_is_paired_t_test(write_run):
    clips = {"clip": np.arange(80), "video": np.arange(80) // 10, "known": [1] * 80}
    clips["label"] = ["a"] * 79 + ["b"]
    predictions = np.where(np.random.default_rng(0).random((2, 80)) < [[0.9], [0.6]], "a", "b")
    paths = [write_run(clips | {"predicted": predicted}) for predicted in predictions]
    expected = stats.ttest_rel(*(predictions == clips["label"]).reshape(2, 8, 10).mean(axis=2))
    result = compare_runs(paths[:1], paths[1:])
    assert list_metrics(result) == ["accuracy"]
    assert [result["accuracy"][key] for key in ("p_value", "low", "high")] == pytest.approx(
        [expected.pvalue, *expected.confidence_interval()]
    )


def test_run_equals_its_score_file_and_reports_warnings(tmp_path):
    run_directory = shutil.copytree(STORED_RUN, tmp_path / "run")
    metrics = read_metrics(run_directory)
    metrics["warnings"] = [{"code": "underfitting", "message": "It does not fit."}]
    (run_directory / "metrics.json").write_text(json.dumps(metrics))
    result = compare_runs([run_directory], [run_directory / "scores.csv"])
    assert len(list_metrics(result)) == 10
    for name in list_metrics(result):
        assert result[name]["mean"] == pytest.approx(metrics[name])
        assert result[name]["difference"] == 0
    assert metrics["warnings"][0] | {"runs": [str(run_directory)]} in result["warnings"]
    text = run_osgar("compare", run_directory, "--against", STORED_RUN).stdout
    assert f"warning: {run_directory}: It does not fit." in text
    assert "not of training seeds" in text


def test_eval_directory_is_compared_with_its_run(trained_run, tmp_path):
    run_osgar("eval", trained_run, "score.name=max_logit", "--scores", "own", "--out", tmp_path)
    result = compare_runs([tmp_path], [trained_run])
    expected = read_metrics(tmp_path)["auroc"] - read_metrics(trained_run)["auroc"]
    assert result["auroc"]["difference"] == pytest.approx(expected)
    assert result["accuracy"]["difference"] == 0
    assert result["accuracy"]["p_value"] == 1


def test_missing_columns_come_from_other_side_or_omit_metrics(write_run):
    run, baseline_path = sample_run(0), write_run(sample_run(1))
    expected = compare_runs([write_run(run)], [baseline_path])
    for columns, metric_names in [
        (["score"], RANKING_METRICS),
        (["predicted", "confidence"], ["accuracy", "ece"]),
        (["rejected"], ["known_accepted", "unknown_rejected"]),
    ]:
        path = write_run(select_rows(select_columns(run, "clip", *columns), slice(None, None, -1)))
        result = compare_runs([path], [baseline_path])
        assert list_metrics(result) == metric_names
        assert all(result[name] == expected[name] for name in metric_names)
        assert any(f"{path} has no column" in note for note in result["notes"])


def test_no_interval_without_videos(write_run):
    paths = [write_run(select_columns(sample_run(i), "clip", "known", "score")) for i in range(2)]
    result = compare_runs(paths[:1], paths[1:])
    assert result["auroc"]["difference"] != 0
    assert result["auroc"]["p_value"] is None
    assert "require the column video" in result["notes"][0]


def test_spreadsheet_and_pandas_files_give_same_result(write_run):
    run, baseline_path = sample_run(0), write_run(sample_run(1))
    expected = compare_runs([write_run(run)], [baseline_path])
    booleans = {name: run[name] == 1 for name in ("known", "rejected")}
    spreadsheet = run | {
        "video": run["video"].astype(int),
        "label": np.where(run["known"], np.char.upper(run["label"]), "Unknown"),
        "score": [str(score).replace(".", ",") for score in run["score"]],
    }
    spreadsheet = {f"{name.title()} ": column for name, column in reversed(spreadsheet.items())}
    for path in [
        write_run({"": range(len(run["clip"]))} | run | booleans),
        write_run(run | {"known": run["known"].astype(float)}, "utf-16", delimiter="\t"),
        write_run(spreadsheet, "utf-8-sig", "Scores\r\n;;\r\n", delimiter=";"),
    ]:
        assert compare_runs([path], [baseline_path]) == expected


def test_inverted_scores_cause_warning(write_run):
    run = sample_run(0)
    result = compare_runs([write_run(run | {"score": -run["score"]})], [write_run(run)])
    assert [warning["code"] for warning in result["warnings"]] == ["inverted_scores"]


@pytest.mark.parametrize(
    ("column", "value", "expected_message"),
    [
        ("clip", "x", 'Only in the first: 1 ("x"). Only in the second: 1 ("0/1").'),
        ("clip", "0/2", 'has clip "0/2" twice'),
        ("label", "walk", 'clip "0/1" has label "walk" in'),
        ("known", 0, '1 ("0/1"), with labels "talk"'),
        ("known", "maybe", ':3: known is "maybe"'),
        ("video", "001", 'clips "0/0" and "0/1" are in one video'),
        ("score", "", ":3: score is empty"),
        ("score", "nan", ':3: score is "nan"'),
        ("confidence", 85, ":3: confidence is 85"),
    ],
)
def test_invalid_cell_is_named(write_run, column, value, expected_message):
    run = sample_run(0)
    path = write_run(run | {column: [run[column][0], value, *run[column][2:]]})
    message = run_expecting_error("compare", path, "--against", write_run(run))
    assert expected_message in message
    assert str(path) in message


def test_prediction_must_name_known_class(write_run):
    clip_ids = [row["clip"] for row in read_csv_rows(STORED_RUN / "scores.csv")]
    path = write_run({"clip": clip_ids, "predicted": [0] * len(clip_ids)})
    assert "must name a known class" in run_expecting_error(
        "compare", path, "--against", STORED_RUN
    )


def test_unpairable_runs_are_rejected(write_run, tmp_path):
    path, other_split_path = write_run(sample_run(0)), write_run(sample_run(1, "talk"))
    minimal_path = write_run(select_columns(sample_run(2), "clip", "score"))
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished/run.json").touch()
    for paths, baseline_paths, expected_message in [
        ([path], [path, other_split_path], f"{other_split_path} has no run with the same class"),
        ([minimal_path], [path, other_split_path], "its class split could be that of"),
        ([minimal_path], [minimal_path], "has no column known, nor has any other run"),
        ([path, path], [path], "twice"),
        ([tmp_path / "unfinished"], [path], "has not finished"),
        ([tmp_path / "missing"], [path], "does not exist"),
        ([tmp_path], [path], "has no scores.csv"),
    ]:
        message = run_expecting_error("compare", *paths, "--against", *baseline_paths)
        assert expected_message in message


def test_run_and_its_score_file_are_not_two_seeds(trained_run):
    arguments = [trained_run, trained_run / "scores.csv", "--against", trained_run]
    assert "on one side twice" in run_expecting_error("compare", *arguments)
