"""Helpers for sweeps that finish in about a second."""

from support.program import read_csv_rows

FAST_OVERRIDES = ["data.clips=80", "data.videos=10", "train.epochs=1", "model.width=16"]
FAST_OVERRIDES += ["model.feed_forward=32", "device=cpu", "threads=1"]
TWO_ROWS = "rows:\n  - {name: baseline}\n  - {name: by position, model.division: position}\n"


def write_sweep_file(directory, text):
    path = directory / "sweep.yaml"
    path.write_text(f"base: demo\n{text}\n")
    return path


def find_run_directory(sweep_directory, row_name, seed):
    run_rows = read_csv_rows(sweep_directory / "runs.csv")
    (run_row,) = (row for row in run_rows if (row["name"], row["seed"]) == (row_name, str(seed)))
    return sweep_directory / "runs" / run_row["folder"]
