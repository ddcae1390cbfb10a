"""Tests of `osgar sweep` with local processes."""

import os
import signal
import statistics
import time
from pathlib import Path

import pytest
from support.program import (
    read_csv_rows,
    read_files,
    read_metrics,
    run_expecting_error,
    run_osgar,
    start_osgar,
)
from support.sweeps import FAST_OVERRIDES, TWO_ROWS, find_run_directory, write_sweep_file


@pytest.fixture(scope="module")
def table6_sweep(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("sweep")
    arguments = ["sweep", "table6", "--base", "demo", *FAST_OVERRIDES, "--seeds", "0,1"]
    result = run_osgar(*arguments, "--out", output_directory)
    return output_directory, result.stdout


def test_every_table3_row_trains(tmp_path):
    arguments = ["--base", "demo", *FAST_OVERRIDES, "data.slots=4"]
    arguments += ["--seeds", "0", "--out", tmp_path]
    assert "recipe replaced the base's" in run_osgar("sweep", "table3", *arguments).stdout
    assert [run["error"] for run in read_csv_rows(tmp_path / "runs.csv")] == [""] * 21


def test_table_aggregates_run_metrics(table6_sweep):
    output_directory, stdout = table6_sweep
    table = read_csv_rows(output_directory / "table.csv")
    assert [row["name"] for row in table] == ["Max", "Sum", "Attention"]
    for row in table:
        run_metrics = [
            read_metrics(find_run_directory(output_directory, row["name"], seed)) for seed in (0, 1)
        ]
        for metric_name in ("auroc", "aupr", "fpr95", "accuracy", "oscr", "open_macro_f1", "ece"):
            values = [metrics[metric_name] for metrics in run_metrics]
            assert float(row[metric_name]) == pytest.approx(statistics.mean(values))
            assert float(row[f"{metric_name}_std"]) == pytest.approx(statistics.stdev(values))
        assert (row["simulated"], row["auroc_paper"]) == ("1", "")
    lower_bound, difference, upper_bound = (
        float(table[0][f"auroc_difference{suffix}"]) for suffix in ("_low", "", "_high")
    )
    assert difference == pytest.approx(float(table[0]["auroc"]) - float(table[2]["auroc"]))
    assert lower_bound < upper_bound
    for text in (
        stdout,
        (output_directory / "table.md").read_text(),
        (output_directory / "table.tex").read_text(),
    ):
        assert "Differences from Attention" in text
        assert "Synthetic data" in text
        assert "89.21" not in text


def test_sweep_run_matches_standalone_train(table6_sweep, tmp_path):
    overrides = [*FAST_OVERRIDES, "method.fusion=sum", "seed=1", "train.calibration_networks=0"]
    run_osgar("train", "demo", *overrides, "--out", tmp_path)
    sweep_run = find_run_directory(table6_sweep[0], "Sum", 1)
    assert read_files(tmp_path)["scores.csv"] == read_files(sweep_run)["scores.csv"]


def test_sweeps_reuse_runs_and_keep_tables(tmp_path):
    sweep_path = write_sweep_file(
        tmp_path, TWO_ROWS + "  - {name: duplicate, model.division: similarity}\n"
    )
    output_directory = tmp_path / "out"
    result = run_osgar("sweep", sweep_path, *FAST_OVERRIDES, "--out", output_directory)
    assert "3 rows define 2 distinct runs" in result.stderr
    first_table_text = (output_directory / "table.md").read_text()
    table4_arguments = ["sweep", "table4", "--base", "demo", *FAST_OVERRIDES, "seed=0"]
    assert run_osgar(*table4_arguments, "--out", output_directory).stderr.count("Started") == 1
    table_texts = {
        table_path.read_text() for table_path in output_directory.glob("tables/*/table.md")
    }
    assert table_texts == {first_table_text, (output_directory / "table.md").read_text()}
    result = run_osgar(
        *table4_arguments, "--out", tmp_path / "b", "--runs", output_directory / "runs"
    )
    assert "Started" not in result.stderr
    result = run_osgar("sweep", sweep_path, *FAST_OVERRIDES, "seeds=0,5", "--out", output_directory)
    assert result.stderr.count("Started") == 2


def test_rows_on_different_data_are_not_paired(real_data, tmp_path):
    sbu_directory = real_data / "sbu"
    (tmp_path / "moved").symlink_to(sbu_directory)
    partial_copy = tmp_path / "partial"
    for path in sorted(sbu_directory.rglob("*.txt")):
        if path.parent.name != "002":
            (partial_copy / path.relative_to(sbu_directory)).parent.mkdir(
                parents=True, exist_ok=True
            )
            (partial_copy / path.relative_to(sbu_directory)).write_bytes(path.read_bytes())
    path = write_sweep_file(
        tmp_path, "grid: {data.path: [moved, partial]}\ncompare_to: data.path=partial"
    )
    arguments = [argument for argument in FAST_OVERRIDES if not argument.startswith("data.")]
    arguments += ["--base", "sbu-a", "split.evaluate_on=validation", "--out", tmp_path / "out"]
    result = run_osgar("sweep", path, *arguments)
    assert "2 distinct runs" in result.stderr
    assert "cannot be paired" in result.stdout


def test_failed_row_does_not_block_other_rows(tmp_path):
    text = (
        "rows: [{name: divergent, train.learning_rate: 1e30}, {name: stable}]\ncompare_to: stable"
    )
    sweep_path = write_sweep_file(tmp_path, text)
    result = run_osgar(
        "sweep", sweep_path, *FAST_OVERRIDES, "-j1", "-o", tmp_path, expected_status=2
    )
    assert "1 of 2 runs have no result" in result.stderr
    assert "Seed 0 failed: training diverged" in result.stdout
    table = read_csv_rows(tmp_path / "table.csv")
    assert [row["status"] for row in table] == ["failed", "finished"]


@pytest.mark.parametrize(
    ("row_yaml", "arguments", "expected_message"),
    [
        ("model.widht: 8", [], 'row "last": '),
        ("split.unknown: [dancing]", [], "dancing"),
        ("train.init_from: absent", [], "absent"),
        ("device: 'cuda:99'\n    model.width: 8", [], "cuda:99"),
        ("model.dropout: 0\n    score.name: mc_dropout", [], "this model has none"),
        ("seed: 1", [], "cannot differ by row"),
        ("", ["model.widht=8"], 'Did you mean "width"'),
        ("", ["--seeds", "1,1"], "each seed once"),
        ("", ["--seeds", "1", "seed=2"], "Keep one"),
        ("split.unknown: [l_pass]", ["--splits", "leave_one_out"], "would replace the row's"),
        ("", ["--splits", "{unknown_count: 4}"], "fewer than 2 known classes"),
        ("", ["--splits", "{unknown_count: 5}"], "only 4 classes or left/right pairs"),
        ("", ["--splits", "leave_one_out", "split.stand_in=l_pass"], "conflicts"),
        ("", ["--compare-to", "lost"], 'Did you mean "last"'),
    ],
)
def test_invalid_row_is_rejected_before_training(tmp_path, row_yaml, arguments, expected_message):
    sweep_path = write_sweep_file(tmp_path, f"{TWO_ROWS}  - name: last\n    {row_yaml}\n")
    assert expected_message in run_expecting_error(
        "sweep", sweep_path, "data.clips=80", *arguments, "--out", tmp_path / "out"
    )
    assert not (tmp_path / "out").exists()


def test_unused_threshold_is_not_calibrated(table6_sweep):
    output_directory, stdout = table6_sweep
    assert "threshold" not in stdout
    config_text = (find_run_directory(output_directory, "Sum", 0) / "config.yaml").read_text()
    assert "calibration_networks: 0" in config_text
    for file_name in ("table.csv", "runs.csv"):
        for row in read_csv_rows(output_directory / file_name):
            assert row["calibration_skipped"] == "1"
            assert "threshold" not in row["warnings"]


def test_user_table_is_not_overwritten(tmp_path):
    (tmp_path / "table.tex").write_text("user data")
    sweep_path = write_sweep_file(tmp_path, TWO_ROWS)
    message = run_expecting_error("sweep", sweep_path, *FAST_OVERRIDES, "--out", tmp_path)
    assert "would be overwritten" in message
    assert (tmp_path / "table.tex").read_text() == "user data"


def test_sweep_and_run_cannot_use_same_directory(table6_sweep, tmp_path):
    output_directory, _ = table6_sweep
    files_before = read_files(output_directory)
    message = run_expecting_error("train", "demo", *FAST_OVERRIDES, "--out", output_directory)
    assert "contains a sweep" in message
    assert read_files(output_directory) == files_before

    sweep_path = write_sweep_file(tmp_path, TWO_ROWS)
    started_sweep = tmp_path / "started"
    arguments = ["sweep", sweep_path, *FAST_OVERRIDES, "--out", started_sweep]
    process = start_osgar(*arguments, until=(started_sweep / "runs").exists)
    process.kill()
    process.wait()
    message = run_expecting_error("train", "demo", *FAST_OVERRIDES, "--out", started_sweep)
    assert "contains a sweep" in message

    unfinished_run = tmp_path / "run"
    unfinished_run.mkdir()
    (unfinished_run / "runs.csv").write_text("user data")
    run_osgar("train", "demo", *FAST_OVERRIDES, "--out", unfinished_run)
    (unfinished_run / "metrics.json").unlink()
    message = run_expecting_error("sweep", sweep_path, *FAST_OVERRIDES, "--out", unfinished_run)
    assert "contains a run" in message


@pytest.mark.parametrize(
    ("clip_count", "arguments", "is_shown"),
    [
        (80, [], True),
        (80, ["split.unknown=R-set,l_set"], True),
        (160, [], False),
        (80, ["split.unknown=l_pass,r_pass"], False),
        (80, ["split.evaluate_on=validation"], False),
        (80, ["split.ignore=l_pass"], False),
        (80, ["--splits", "leave_one_out"], False),
        (80, ["data.frames=6"], False),
        (80, ["model.division=feature"], False),
    ],
)
def test_published_value_requires_matching_data(tmp_path, clip_count, arguments, is_shown):
    (tmp_path / "published.yaml").write_text("extends: demo\ndata: {clips: 80, videos: 10}")
    sweep_path = write_sweep_file(
        tmp_path,
        f"paper: {{sim: {{config: published.yaml, videos: 10, clips: {clip_count}}}}}\n"
        "rows: [{name: a, model.division: position, paper: {sim: [12.34]}}]",
    )
    options = ["--table-only", "--out", tmp_path]
    result = run_osgar(
        "sweep", sweep_path, *FAST_OVERRIDES, *arguments, *options, expected_status=2
    )
    assert ("unfinished (12.34)" in result.stdout) == is_shown
    assert read_csv_rows(tmp_path / "table.csv")[0]["auroc_paper"] == ("0.1234" if is_shown else "")


def get_child_pids(process):
    children_path = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return [int(pid) for pid in children_path.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def start_long_sweep(directory):
    """Returns the sweep's process, once both of its runs are training, and its arguments."""
    arguments = ["sweep", write_sweep_file(directory, TWO_ROWS), *FAST_OVERRIDES]
    arguments += ["train.epochs=100000", "-j2"]
    arguments += ["checkpoint_seconds=0", "--out", directory]
    process = start_osgar(
        *arguments, until=lambda: len(list(directory.glob("runs/*/history.csv"))) == 2
    )
    return process, arguments


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_stops_runs_gracefully(tmp_path, signal_number):
    process, _ = start_long_sweep(tmp_path)
    process.send_signal(signal_number)
    assert process.wait() == 128 + signal_number
    for console_log in tmp_path.glob("runs/*/console.log"):
        assert "Stopped after step" in console_log.read_text()


def test_sweep_is_exclusive_and_children_terminate_with_it(tmp_path):
    process, arguments = start_long_sweep(tmp_path)
    child_pids = get_child_pids(process)
    try:
        assert "another osgar process" in run_expecting_error(*arguments)
    finally:
        process.kill()
        process.wait()
    assert len(child_pids) == 2
    deadline = time.monotonic() + 30
    while any(map(is_running, child_pids)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_killed_run_is_reported_and_resumes_bitwise_identically(tmp_path):
    arguments = [*FAST_OVERRIDES, "train.epochs=20", "checkpoint_seconds=0"]
    arguments += ["train.calibration_networks=0"]
    sweep_arguments = ["sweep", write_sweep_file(tmp_path, ""), *arguments, "--out", tmp_path]
    process = start_osgar(*sweep_arguments, until=lambda: any(tmp_path.glob("runs/*/history.csv")))
    os.kill(get_child_pids(process)[0], signal.SIGKILL)
    assert process.wait() == 2
    assert "signal 9" in read_csv_rows(tmp_path / "runs.csv")[0]["error"]
    run_osgar(*sweep_arguments)
    run_directory = find_run_directory(tmp_path, "sweep", 0)
    assert "Resuming" in (run_directory / "console.log").read_text()
    run_osgar(
        "train", "demo", *arguments, "checkpoint_seconds=99", "--out", tmp_path / "uninterrupted"
    )
    assert (
        read_files(run_directory)["scores.csv"]
        == read_files(tmp_path / "uninterrupted")["scores.csv"]
    )


def test_list_includes_sweeps():
    assert "table7" in run_osgar("list").stdout.partition("Sweeps")[2]


def test_grid_cannot_override_row_key(tmp_path):
    sweep_path = write_sweep_file(
        tmp_path, "rows: [{name: big, model.width: 64}]\ngrid: {model.width: [16]}"
    )
    assert "model.width" in run_expecting_error("sweep", sweep_path, "--out", tmp_path / "out")
