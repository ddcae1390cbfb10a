"""Tests of Volleyball from its annotation files, and of split.ignore on it."""

import json
import random

import numpy as np
import pytest
from support.program import (
    SMALL_MODEL,
    make_pyskl_clip,
    read_csv_rows,
    read_metrics,
    run_expecting_error,
    run_osgar,
    write_pyskl,
)

ACTIONS = {"set": "setting", "spike": "spiking", "pass": "digging", "winpoint": "standing"}
TINY_OVERRIDES = ["model.width=16", "train.epochs=1", "train.min_steps=0", "device=cpu"]


@pytest.fixture(scope="module")
def data_override(tmp_path_factory):
    """Writes one clip per class for each of five training videos, and for test video 4."""
    root = tmp_path_factory.mktemp("volleyball")
    generator = random.Random(0)
    clips = [(f"{side}_{name}", action) for side in "lr" for name, action in ACTIONS.items()]
    for video_id in (0, 1, 3, 4, 6, 7):
        lines = []
        for key_frame, (label, action) in enumerate(clips, start=100):
            people = [
                f"{generator.randrange(1200)} {generator.randrange(600)} 40 110 {person_action}"
                for person_action in (action, "moving", "waiting")
            ]
            lines.append(f"{key_frame}.jpg {label} {' '.join(people)}\n")
        (root / f"videos/{video_id}").mkdir(parents=True)
        (root / f"videos/{video_id}/annotations.txt").write_text("".join(lines))
    return f"data.path={root}"


def read_labels(directory, is_known):
    rows = read_csv_rows(directory / "scores.csv")
    return {row["label"] for row in rows if row["known"] == str(int(is_known))}


@pytest.mark.parametrize(
    "recipe", ["paper", "recommended", "arg", "din", "dfwsgar", "composer", "groupformer"]
)
def test_recipe_trains_on_one_frame(data_override, tmp_path, recipe):
    config_names = f"volleyball-boxes-v1,{recipe}"
    run_osgar("train", config_names, data_override, *TINY_OVERRIDES, "--out", tmp_path)
    assert read_metrics(tmp_path)["clips"] == {"train": 30, "test_known": 6, "test_unknown": 2}
    assert read_labels(tmp_path, is_known=False) == {"l_set", "r_set"}


def test_ignored_classes_are_absent_from_split_and_training(data_override, tmp_path):
    arguments = ["volleyball-boxes-v2,arg", data_override, "split.ignore=l_spike,r_spike"]
    expected_counts = {"train": 20, "test_known": 4, "test_unknown": 2}
    split_summary = json.loads(run_osgar("split", *arguments, "--json").stdout)
    assert split_summary.items() >= expected_counts.items()
    log_text = run_osgar("train", *arguments, *TINY_OVERRIDES, "--out", tmp_path).stderr
    assert "treated as unlabeled: spiking." in log_text
    assert read_metrics(tmp_path)["clips"] == expected_counts
    assert read_labels(tmp_path, is_known=True) == {"l_set", "r_set", "l_pass", "r_pass"}
    assert read_labels(tmp_path, is_known=False) == {"l_winpoint", "r_winpoint"}


def test_one_model_is_evaluated_at_several_openness_levels(data_override, tmp_path):
    run_directory = tmp_path / "run"
    arguments = ["volleyball-boxes-v1", data_override, *SMALL_MODEL, "train.epochs=1"]
    run_osgar("train", *arguments, "split.ignore=l_pass,r_pass", "--out", run_directory)

    def evaluate(output_name, *overrides):
        output_directory = tmp_path / output_name
        run_osgar("eval", run_directory, *overrides, "--scores", "own", "--out", output_directory)
        rows = read_csv_rows(output_directory / "scores.csv")
        return {row["label"]: float(row["score"]) for row in rows}

    all_scores = evaluate("four", "split.unknown=l_set,r_set,l_pass,r_pass", "split.ignore=[]")
    assert len(all_scores) == 8
    for name in ("r_set", "l_pass", "r_pass"):
        del all_scores[name]
    scores = evaluate("one", "split.unknown=l_set", "split.ignore=r_set,l_pass,r_pass")
    assert scores == pytest.approx(all_scores)
    assert read_labels(tmp_path / "one", is_known=False) == {"l_set"}

    message = run_expecting_error("eval", run_directory, "split.ignore=r_set")
    assert "To ignore it, set split.unknown=l_set." in message
    message = run_expecting_error("eval", run_directory, "split.ignore=l_pass,r_pass,l_spike")
    assert 'split.ignore has "l_spike", but the model was trained on it' in message


def test_one_frame_clips_are_refused_as_unknown_data(data_override, tmp_path):
    clips = [
        make_pyskl_clip(f"{subset}{i % 4}/{i}", i % 2, np.full((2, 10, 4, 2), 10.0 + i + offset))
        for subset, offset in (("train", 0), ("test", 0.5))
        for i in range(8)
    ]
    overrides = [*write_pyskl(tmp_path / "boxes.pkl", clips), *TINY_OVERRIDES, "train.folds=1"]
    run_osgar("train", "recommended", *overrides, "--out", tmp_path / "run")
    source = f"volleyball-boxes-v1,{data_override}"
    message = run_expecting_error("eval", tmp_path / "run", "--unknown-data", source)
    assert "the dataset has 1 frames" in message
