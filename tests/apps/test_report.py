"""Tests of report.html, its plots, and the TensorBoard events."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from support.program import (
    SMALL_MODEL,
    TINY_CONFIG,
    make_pyskl_clip,
    read_csv_rows,
    read_files,
    read_metrics,
    run_osgar,
    write_pyskl,
)


def read_series(directory, plot_name, series_name):
    """Returns the x and y values of the series `series_name` in `plot_name`."""
    table = [
        list(row.values()) for row in read_csv_rows(directory / f"report_plots/{plot_name}.csv")
    ]
    return np.array([row[1:] for row in table if row[0] == series_name], float).T


def test_plot_data_matches_run_metrics(trained_run):
    metrics = read_metrics(trained_run)
    x, y = read_series(trained_run, "roc", "own")
    assert np.trapezoid(y, x) == pytest.approx(metrics["auroc"])
    x, y = read_series(trained_run, "precision_recall", "own")
    assert np.trapezoid(y, x) == pytest.approx(metrics["aupr"])
    x, y = read_series(trained_run, "densities", "unknown")
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.05)
    assert read_series(trained_run, "loss", "loss")[1].tolist() == [
        float(epoch_row["loss"]) for epoch_row in read_csv_rows(trained_run / "history.csv")
    ]
    confusion_rows = {
        row["label"]: row for row in read_csv_rows(trained_run / "report_plots/confusion.csv")
    }
    assert list(confusion_rows) == [row["name"] for row in metrics["classes"]]
    for row in metrics["classes"]:
        assert list(map(int, [*confusion_rows[row["name"]].values()][1:])) == row["confusion"]
    x, y = read_series(trained_run, "oscr", "OSCR")
    assert np.trapezoid(y, x) == pytest.approx(metrics["oscr"])
    confidences, accuracies = read_series(trained_run, "reliability", "accuracy")
    _, weights = read_series(trained_run, "reliability", "clips in the bin")
    assert weights @ abs(accuracies - confidences) == pytest.approx(metrics["ece"])
    roc_rows = read_csv_rows(trained_run / "report_plots/roc_by_score.csv")
    assert len({row["series"] for row in roc_rows}) == 10


def test_video_table_matches_scores(trained_run):
    score_rows = read_csv_rows(trained_run / "scores.csv")
    page_html = (trained_run / "report.html").read_text()
    for video in {row["video"] for row in score_rows}:
        rows = [row for row in score_rows if row["video"] == video]
        known_rows = [row for row in rows if row["known"] == "1"]
        correct_count = sum(
            row["rejected"] == "0" and row["label"] == row["predicted"]
            if row["known"] == "1"
            else row["rejected"] == "1"
            for row in rows
        )
        accuracy = np.mean([row["label"] == row["predicted"] for row in known_rows])
        cells = [video, len(known_rows), len(rows) - len(known_rows), len(rows) - correct_count]
        cells.append(f"{100 * accuracy:.1f}")
        assert "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) in page_html


def test_error_examples_come_from_different_videos(trained_run):
    videos = {row["clip"]: row["video"] for row in read_csv_rows(trained_run / "scores.csv")}
    categories = (trained_run / "report.html").read_text().split(" in total.")[1:]
    example_ids = [re.findall(r"<figcaption>(\S+) is ", category) for category in categories]
    assert max(map(len, example_ids)) > 1
    for clip_ids in example_ids:
        assert len({videos[clip_id] for clip_id in clip_ids}) == len(clip_ids)


def test_networks_are_numbered_as_in_log(tmp_path):
    result = run_osgar("train", *TINY_CONFIG, "train.folds=2", "train.epochs=1", "-o", tmp_path)
    assert "Network 2 of 2" in result.stderr
    assert "Score own (fused evidential uncertainty)" in result.stdout
    series_names = [row["series"] for row in read_csv_rows(tmp_path / "report_plots/loss.csv")]
    assert series_names == ["network 1", "network 2"]


def test_page_is_self_contained(trained_run):
    page_html = (trained_run / "report.html").read_text()
    assert "synthetic data" in page_html
    assert page_html.count("<svg") > 8  # the plots, and previews of misclassified clips
    assert not re.search("<script|<link|src=|href=|url\\(", page_html)


def test_class_and_clip_names_are_escaped(tmp_path):
    class_names, rng = ["<script>", 'a&b"', "=1+1"], np.random.default_rng(0)
    clips = [
        make_pyskl_clip(f"{subset}{i}/<i>", i % 3, rng.uniform(1, 99, (2, 10, 4, 2)))
        for subset in ("train", "test")
        for i in range(12)
    ]
    data_overrides = [*write_pyskl(tmp_path / "clips.pkl", clips), f"data.classes={class_names}"]
    run_osgar(
        "train", "paper", *data_overrides, *SMALL_MODEL, "train.epochs=1", "--out", tmp_path / "run"
    )
    assert not re.search("<script|<i>", (tmp_path / "run/report.html").read_text())
    svg = ElementTree.parse(tmp_path / "run/report_plots/confusion.svg")
    assert set(class_names) <= {element.text for element in svg.iter()}
    assert read_csv_rows(tmp_path / "run/report_plots/confusion.csv")[2]["label"] == "'=1+1"


def test_missing_report_is_rewritten_and_user_report_is_kept(trained_run, tmp_path):
    run_copy = shutil.copytree(trained_run, tmp_path / "run")
    (run_copy / "report.html").unlink()
    run_osgar("train", *TINY_CONFIG, "--out", run_copy)
    assert read_files(run_copy)["report.html"] == read_files(trained_run)["report.html"]
    (tmp_path / "report.html").write_text("user data")
    result = run_osgar("eval", trained_run, "--scores", "own", "--out", tmp_path)
    assert "is not osgar's" in result.stderr
    assert (tmp_path / "report.html").read_text() == "user data"


def test_sweep_report_plots_every_row(tmp_path):
    (tmp_path / "sweep.yaml").write_text(
        "base: demo\nseeds: [0, 1]\nrows: [{name: a}, {name: <b>, method.fusion: sum}]"
    )
    run_osgar("sweep", tmp_path / "sweep.yaml", *TINY_CONFIG[1:-1], "--out", tmp_path)
    assert "<td>&#60;b&#62;" in (tmp_path / "report.html").read_text()
    for row in read_csv_rows(tmp_path / "table.csv"):
        x, y = read_series(tmp_path, "roc", row["name"])
        assert np.trapezoid(y, x) == pytest.approx(float(row["auroc"]), abs=0.005)
        assert len(read_series(tmp_path, "loss", row["name"])[0]) == 2


def test_tensorboard_events_match_history(trained_run):
    event_accumulator = pytest.importorskip(
        "tensorboard.backend.event_processing.event_accumulator"
    )
    events = event_accumulator.EventAccumulator(str(trained_run)).Reload()
    history = read_csv_rows(trained_run / "history.csv")
    assert set(events.Tags()["scalars"]) == set(history[0]) - {"epoch", "seconds"}
    for tag in ("loss", "accuracy", "rate"):
        assert [event.step for event in events.Scalars(tag)] == [1, 2]
        expected_values = [float(epoch_row[tag]) for epoch_row in history]
        assert [event.value for event in events.Scalars(tag)] == pytest.approx(expected_values)
