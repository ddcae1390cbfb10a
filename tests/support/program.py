"""Runs the osgar executable and reads its output files."""

import csv
import json
import os
import pickle
import subprocess
import time
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("OSGAR_PROGRAM", ROOT / "build/bin/osgar")
BUILD_DIRECTORY = Path(PROGRAM).parents[1]
SMALL_MODEL = ["model.width=16", "model.feed_forward=32", "device=cpu", "threads=2"]
TINY_CONFIG = ["demo", "data.clips=160", "data.videos=10", "train.epochs=2", *SMALL_MODEL]


def run_command(*command, expected_status=0, **options):
    """Returns the completed process. `options` are passed to subprocess.run()."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == expected_status, (
        f"status {result.returncode}: {result.stdout}{result.stderr}"
    )
    return result


def run_osgar(*arguments, **options):
    return run_command(PROGRAM, *arguments, **options)


def run_expecting_error(*arguments):
    """Returns the single error message of a command that must exit with status 2."""
    result = run_osgar(*arguments, expected_status=2)
    assert result.stdout == ""
    assert result.stderr.count("error: ") == 1
    return result.stderr.partition("error: ")[2]


def start_osgar(*arguments, until):
    """Starts osgar, and returns the running process as soon as `until()` is true."""
    process = subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while not until():
        assert process.poll() is None
        time.sleep(0.002)
    return process


def make_pyskl_clip(clip_id, label, keypoints, frame_shape=(100, 100)):
    return {"frame_dir": clip_id, "label": label, "img_shape": frame_shape, "keypoint": keypoints}


def write_pyskl(path, clips):
    """Writes box clips whose IDs start with their subset. Returns the file's config overrides."""
    clip_ids = [clip["frame_dir"] for clip in clips]
    split = {
        subset: [clip_id for clip_id in clip_ids if clip_id.startswith(subset)]
        for subset in ("train", "test")
    }
    path.write_bytes(pickle.dumps({"split": split, "annotations": clips}))
    return ["data.format=pyskl", f"data.path={path}", "data.layout=box"]


def read_metrics(run_directory):
    return json.loads((run_directory / "metrics.json").read_text())


def read_csv_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_safetensors(path):
    """Returns the tensors, as NumPy arrays, and the metadata without the checksum, for editing."""
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    metadata.pop("osgar_checksum", None)
    return load_file(path), metadata


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir() if file.is_file()}
