"""Tests of `osgar eval --unknown-data`."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support.program import (
    make_pyskl_clip,
    read_csv_rows,
    read_metrics,
    run_expecting_error,
    run_osgar,
    write_pyskl,
)

DETECTION_METRICS = ["auroc", "aupr", "fpr95", "oscr", "unknown_rejected"]
JOINTS = ["left_hand", "right_hand", "neck"]


def make_clips(subset, label, clip_count, frame_count=10, joint_count=3):
    """Returns clips of two people, whose motion depends on `label`."""
    rng = np.random.default_rng(list(f"{subset}{label}".encode()))
    drift = rng.normal(0, 0.2) + ord(label) % 3 * np.linspace(0, 9, frame_count)[:, None, None]
    return [
        make_pyskl_clip(
            f"{subset}{i % 6}/{label}{i}",
            label,
            (rng.uniform(10, 70, (2, 1, joint_count, 2)) + drift).round(),
        )
        for i in range(clip_count)
    ]


def write_clips(path, clips):
    """Writes a pickle without splits."""
    path.write_bytes(pickle.dumps(clips))
    return path


def format_layout(joints):
    return f"data.layout={{joints: [{', '.join(joints)}]}}"


def train_run(directory, layout_override, joint_count):
    clips = [
        clip
        for subset in ("train", "test")
        for label in "abc"
        for clip in make_clips(subset, label, 12, joint_count=joint_count)
    ]
    data_overrides = write_pyskl(directory / "own.pkl", clips)[:2]
    overrides = ["split.unknown=c", "train.min_steps=5", "train.epochs=5", "train.folds=2"]
    arguments = [*data_overrides, layout_override, *overrides, "threads=1", "device=cpu"]
    run_osgar("train", "recommended", *arguments, "--out", directory / "run")
    return directory / "run"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train_run(tmp_path_factory.mktemp("unknown_data"), format_layout(JOINTS), 3)


def evaluate(run, output_directory, *sources):
    """Returns the metrics of an evaluation with `sources` as unknown data."""
    options = [argument for source in sources for argument in ("--unknown-data", source)]
    run_osgar("eval", run, *options, "--scores", "energy", "--out", output_directory)
    return read_metrics(output_directory)


def test_copy_of_unknown_clips_gives_the_same_metrics_for_every_score(run, tmp_path):
    path = write_clips(tmp_path / "far.pkl", make_clips("test", "c", 12))
    output = run_osgar("eval", "--unknown-data", path, run, "--out", tmp_path / "out").stdout
    metrics = read_metrics(tmp_path / "out")
    (far,) = metrics["unknown_data"]
    assert (far["name"], far["clips"]) == ("far", 12)
    assert "accuracy" not in far
    rows = read_csv_rows(tmp_path / "out/score_table.csv")
    assert len(rows) >= 8
    for name in DETECTION_METRICS:
        assert far[name] == metrics[name] == read_metrics(run)[name]
        for row in rows:
            if row["score"] == "mc_dropout":  # its samples depend on the batch
                continue
            assert (
                float(row[f"far.{name}"]) == float(row[name]) == far["scores"][row["score"]][name]
            )
    assert far["intervals"]["auroc"][0] <= far["auroc"] <= far["intervals"]["auroc"][1]
    assert "far: AUROC" in output
    assert "far: AUROC" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/report_plots/roc_unknown_data.svg").exists()


def test_auroc_matches_predicted_scores_of_resampled_clips(run, tmp_path):
    path = write_clips(tmp_path / "far.pkl", make_clips("x", "d", 20, frame_count=23))
    run_osgar("predict", run, path, "--out", tmp_path / "far.csv")
    far_scores = [float(row["score"]) for row in read_csv_rows(tmp_path / "far.csv")]
    rows = read_csv_rows(run / "scores.csv")
    known_scores = [float(row["score"]) for row in rows if row["known"] == "1"]
    expected = roc_auc_score([0] * len(known_scores) + [1] * 20, known_scores + far_scores)
    assert evaluate(run, tmp_path / "out", path)["unknown_data"][0]["auroc"] == pytest.approx(
        expected
    )


def test_config_file_and_command_line_keys_map_joints_by_synonym(run, tmp_path):
    clips = make_clips("test", "c", 12)
    for clip in clips:
        left_hand, right_hand, neck = np.moveaxis(clip["keypoint"], 2, 0)
        clip["keypoint"] = np.stack([neck + 4, right_hand, left_hand, neck - 4], 2)
    write_pyskl(tmp_path / "other.pkl", clips)
    joints = ["left_shoulder", "right_wrist", "left_wrist", "right_shoulder"]
    config_path = tmp_path / "other.yaml"
    config_path.write_text(
        f"data: {{format: pyskl, path: other.pkl, frames: 3, layout: {{joints: {joints}}}}}"
    )
    inline_source = f"{tmp_path / 'other.pkl'},{format_layout(joints)},data.fps=25"
    metrics = evaluate(run, tmp_path / "out", config_path, inline_source)
    assert [dataset["name"] for dataset in metrics["unknown_data"]] == ["other", "other-2"]
    for dataset in metrics["unknown_data"]:
        assert [dataset[name] for name in DETECTION_METRICS] == [
            metrics[name] for name in DETECTION_METRICS
        ]
    assert any("neck by the mean of" in note for note in metrics["notes"])


def test_built_in_config_is_converted_to_boxes(tmp_path):
    box_run = train_run(tmp_path, "data.layout=box", 4)
    source = "demo,recommended,data.clips=80,data.videos=10,split.ignore=l_set,r_set"
    metrics = evaluate(box_run, tmp_path / "out", source)
    assert metrics["unknown_data"][0]["name"] == "demo+recommended"
    assert 0 < metrics["unknown_data"][0]["clips"] < 80
    assert any("converted to its box" in note for note in metrics["notes"])


@pytest.mark.parametrize(
    ("new_labels", "expected_message"),
    [({"a": "A", "b": "b"}, "trained on: A, b."), ({"a": "x", "b": "y"}, "Excluded 48 clips")],
)
def test_known_classes_and_clips_are_excluded(run, tmp_path, new_labels, expected_message):
    clips = pickle.loads((run.parent / "own.pkl").read_bytes())["annotations"]
    for clip in clips:
        clip["label"] = new_labels.get(clip["label"], clip["label"])
    write_pyskl(tmp_path / "far.pkl", clips)
    metrics = evaluate(run, tmp_path / "out", tmp_path / "far.pkl")
    assert metrics["unknown_data"][0]["clips"] == 24
    messages = {warning["code"]: warning["message"] for warning in metrics["warnings"]}
    assert expected_message in messages["unknown_data_overlap"]


def test_invalid_sources_are_reported(run, tmp_path):
    known_path = write_clips(tmp_path / "known.pkl", make_clips("train", "a", 12))
    for source, expected_message in {
        "sbu-a": "--unknown-data sbu-a,data.path=",
        "sbu-z": "neither a file nor a built-in config",
        "recommended": "no `data` section",
        "demo,data.clip=80": 'unknown key "data.clip"',
        "demo,train.epochs=1": 'unknown key "train"',
        "demo,data.clips=80,split.ignore=lset": "not a class",
        f"{known_path}": "every clip is",
        f"{known_path},{format_layout('xyz')}": "do not determine the model's joints",
    }.items():
        message = run_expecting_error("eval", run, "--unknown-data", source)
        assert message.startswith("unknown data ")
        assert expected_message in message
