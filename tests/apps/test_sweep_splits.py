"""Tests of sweeps over class splits, and of best.yaml."""

import math

import numpy as np
import pytest
from support.program import (
    make_pyskl_clip,
    read_csv_rows,
    read_metrics,
    run_expecting_error,
    run_osgar,
    write_pyskl,
)
from support.sweeps import FAST_OVERRIDES, write_sweep_file
from test_compare import compute_expected

TINY_RECIPE = ["train.folds=1", "train.epochs=1", "train.min_steps=0", "model.width=16"]
TINY_RECIPE += ["device=cpu", "threads=1"]
SCORE_ROWS = (
    "rows: [{name: a}, {name: b, score.name: energy}]\ncompare_to: a\nmetrics: [auroc, accuracy]"
)


def write_dataset(directory, is_included=lambda subset, label: True):
    """Writes four classes in five videos a subset, and returns the overrides that select them."""
    rng = np.random.default_rng(0)
    clips = [
        make_pyskl_clip(
            f"{subset}{video}/{label}_{i}", label, rng.uniform(1, 30 + 20 * label, (2, 10, 4, 2))
        )
        for subset in ("train", "test")
        for video in range(5)
        for label in range(4)
        for i in range(2 + (video + label) % 3)
        if is_included(subset, label)
    ]
    return [
        *write_pyskl(directory / "clips.pkl", clips),
        "data.classes=w,x,y,z",
        "--base",
        "recommended",
    ]


def read_clip_columns(run_directory):
    rows = read_csv_rows(run_directory / "scores.csv")
    types = {"video": str, "label": str, "predicted": str, "known": int, "score": float}
    return {name: np.array([parse(row[name]) for row in rows]) for name, parse in types.items()}


def list_planned_runs(output_directory, *arguments):
    run_osgar("sweep", *arguments, "--table-only", "--out", output_directory, expected_status=2)
    return read_csv_rows(output_directory / "runs.csv")


@pytest.fixture(scope="module")
def split_sweep(tmp_path_factory):
    directory = tmp_path_factory.mktemp("splits")
    splits = "splits: {unknown_count: [1, 2], draws: 2}\nseeds: [0, 1]"
    sweep_path = write_sweep_file(directory, f"{SCORE_ROWS}\n{splits}")
    run_osgar("sweep", sweep_path, *TINY_RECIPE, *write_dataset(directory), "--out", directory)
    return directory


@pytest.mark.parametrize("metric", ["auroc", "accuracy"])
def test_statistics_over_splits_match_scipy(split_sweep, metric):
    splits = {"a": {}, "b": {}}
    for run in read_csv_rows(split_sweep / "runs.csv"):
        columns = read_clip_columns(split_sweep / "runs" / run["folder"])
        assert set(columns["label"][columns["known"] == 0]) == set(run["unknown"].split(","))
        splits[run["name"]].setdefault(run["unknown"], []).append(columns)
    assert list(splits["a"]) == list(splits["b"])
    assert [len(names.split(",")) for names in splits["a"]] == [1, 1, 2, 2]
    videos = [[video] for video in np.unique(columns["video"])]
    table = {row["name"]: row for row in read_csv_rows(split_sweep / "table.csv")}

    def read_values(name, *suffixes):
        return [float(table[name][metric + suffix]) for suffix in suffixes]

    for name, runs in splits.items():
        mean, low, high, _ = compute_expected(metric, runs.values(), [], videos).values()
        assert read_values(name, "", "_low", "_high") == pytest.approx([mean, max(low, 0), high])
        assert table[name]["splits"] == "4"
    if metric == "accuracy":  # the rows differ only in their score
        assert read_values("b", "_difference") == [0]
        return
    expected = compute_expected(metric, splits["b"].values(), splits["a"].values(), videos)
    suffixes = ["_difference", "_difference_low", "_difference_high", "_p_value"]
    assert read_values("b", *suffixes) == pytest.approx(list(expected.values()))


def test_openness_plot_and_split_table_show_run_means(split_sweep):
    runs = [run for run in read_csv_rows(split_sweep / "runs.csv") if run["name"] == "b"]
    points = read_csv_rows(split_sweep / "report_plots/openness.csv")[2:]
    for unknown_count, point in zip((1, 2), points, strict=True):
        openness = 1 - math.sqrt(2 * (4 - unknown_count) / (8 - unknown_count))
        values = [float(r["auroc"]) for r in runs if math.isclose(float(r["openness"]), openness)]
        assert len(values) == 4
        assert float(point["openness (%)"]) == pytest.approx(100 * openness)
        assert float(point["AUROC (%)"]) == pytest.approx(100 * np.mean(values))
    class_name = runs[0]["unknown"]
    values = [100 * float(run["auroc"]) for run in runs if run["unknown"] == class_name]
    lines = (split_sweep / "table.md").read_text().splitlines()
    (line,) = (line for line in lines if line.startswith(f"| {class_name}: b "))
    assert f"{np.mean(values):.1f} ± {np.std(values, ddof=1):.1f}" in line
    assert not (split_sweep / "best.yaml").exists()


def test_leave_one_out_moves_pairs_together(tmp_path):
    arguments = ["seeds", "--base", "demo", *FAST_OVERRIDES, "seed=0", "--splits", "leave_one_out"]
    runs = list_planned_runs(tmp_path, *arguments, "split.ignore=l_pass,r_pass")
    assert [run["unknown"] for run in runs] == [
        f"l_{x},r_{x}" for x in ("set", "spike", "winpoint")
    ]


def test_classes_without_training_or_test_clips_keep_their_role(tmp_path):
    overrides = write_dataset(tmp_path, lambda *key: key not in {("test", 0), ("train", 3)})
    arguments = ["seeds", "split.unknown=z", "seed=0", *overrides, "--splits", "leave_one_out"]
    assert [run["unknown"] for run in list_planned_runs(tmp_path, *arguments)] == ["x", "y", "z"]
    notes = read_csv_rows(tmp_path / "table.csv")[0]["notes"]
    assert "no clip to evaluate: w." in notes
    assert "no training clip: z." in notes


def test_pseudo_unknown_classes_are_nested_in_splits(tmp_path):
    arguments = ["seeds", "seed=0", *write_dataset(tmp_path), "--splits", "leave_one_out"]
    runs = list_planned_runs(tmp_path, *arguments, "--stand-ins")
    expected_pairs = [(a, b) for a in "wxyz" for b in "wxyz" if a != b]
    assert [(run["unknown"], run["stand_in"]) for run in runs] == expected_pairs
    assert not (tmp_path / "best.yaml").exists()  # no run has finished


def test_best_config_trains_best_row_on_real_split(tmp_path):
    sweep_path = write_sweep_file(tmp_path, SCORE_ROWS)
    arguments = ["sweep", sweep_path, *TINY_RECIPE, "split.unknown=z", *write_dataset(tmp_path)]
    arguments += ["--stand-ins", "--out", tmp_path]
    best_path = tmp_path / "best.yaml"
    best_path.write_text("user data")
    assert "best.yaml: is not from a sweep" in run_expecting_error(*arguments)
    assert not (tmp_path / "runs").exists()
    best_path.unlink()
    run_osgar(*arguments)
    run_osgar(*arguments)  # replaces its own file
    best_row = max(read_csv_rows(tmp_path / "table.csv"), key=lambda row: float(row["auroc"]))
    run_osgar("train", best_path, "--out", tmp_path / "final")
    metrics = read_metrics(tmp_path / "final")
    assert metrics["score"] == {"a": "mahalanobis", "b": "energy"}[best_row["name"]]
    assert metrics["evaluated_on"] == "test"
    assert [entry["name"] for entry in metrics["classes"] if not entry["known"]] == ["z"]
    assert metrics["calibration"]["clips"] > 0


def test_sweep_keeps_calibration_networks_for_validation(tmp_path):
    arguments = ["--base", "demo", "--seeds", "0", *FAST_OVERRIDES, "train.validate_every=1"]
    run_osgar("sweep", "seeds", *arguments, "--out", tmp_path)
    (history_path,) = tmp_path.glob("runs/*/history.csv")
    assert "held_out_loss" in read_csv_rows(history_path)[0]
