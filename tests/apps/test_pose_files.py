"""The same people give the same results in every form that pose tools write."""

import copy
import hashlib
import json
import pickle

import numpy as np
import pytest
from support.program import (
    SMALL_MODEL,
    make_pyskl_clip,
    read_csv_rows,
    run_expecting_error,
    run_osgar,
)

FRAME_SIZE = (1024, 512)
# The (x, y) of each left COCO joint from the eye down, in pixels from the hip center.
LEFT_JOINTS = [(3, -75), (6, -74), (18, -53), (24, -27), (26, -3), (11, 0), (13, 40), (13, 80)]
BODY = np.array([(0, -72), *((sign * x, y) for x, y in LEFT_JOINTS for sign in (1, -1))])
SCENE = BODY + np.array([[(300 + 8 * t, 300), (800 - 8 * t, 330)] for t in range(10)])[:, :, None]
BODY_25B_INDICES = [*range(17), 5, 0, 15, 15, 15, 16, 16, 16]


def flatten_pose(pose):
    return np.c_[pose, np.full(len(pose), 0.9)].ravel().tolist()


def make_results(format_name=str, scene=SCENE):
    return [
        {"image_id": format_name(t), "track_id": track_id, "keypoints": flatten_pose(pose)}
        for t, poses in enumerate(scene)
        for track_id, pose in zip((7, 9), poses, strict=True)
    ]


def make_annotations(format_name):
    images = [
        {"id": 99 - t, "file_name": format_name(t), "width": 1024, "height": 512} for t in range(10)
    ]
    return {"images": images, "annotations": make_results(lambda t: 99 - t)}


def make_results_with_ids(get_track_id):
    results = enumerate(make_results())
    return [result | {"track_id": get_track_id(i, result)} for i, result in results]


def format_roboflow_name(t):
    return f"match_mp4-{t:04d}_jpg.rf.{hashlib.md5(bytes([t])).hexdigest()}.jpg"


def format_time_name(t):
    return f"2020-01-01T10_00_{1.85 + t / 30:09.6f}.png"


def write_input(directory, content):
    (directory / "poses.json").write_text(json.dumps(content))
    return [directory / "poses.json", "--frame-size", "1024x512", "--out", directory / "out.csv"]


def predict_scene(run_directory, directory, content, *overrides):
    """Returns the only window's prediction, and the program's output."""
    result = run_osgar("predict", run_directory, *write_input(directory, content), *overrides)
    (row,) = read_csv_rows(directory / "out.csv")
    return row, result.stdout + result.stderr


@pytest.fixture(scope="module")
def expected_row(trained_run, tmp_path_factory):
    row, output = predict_scene(trained_run, tmp_path_factory.mktemp("scene"), make_results())
    assert row["people"] == "2"
    assert "assumed to be coco17" in output
    return row


OTHER_DETECTION = {"image_id": "4", "keypoints": flatten_pose(BODY * 3 + 250)}
EQUIVALENT_INPUTS = {
    "low score": [[*make_results(), OTHER_DETECTION | {"score": 0.002}]],
    "nan": [[*make_results(), OTHER_DETECTION | {"keypoints": [np.nan, -np.inf, np.inf] * 17}]],
    "ball": [[*make_results(), OTHER_DETECTION | {"category_id": 2, "keypoints": [6, 9, 2]}]],
    "partial ids": [make_results_with_ids(lambda i, r: None if i in (8, 9) else r["track_id"])],
    "dotted ids": [make_results(lambda t: f"match1.mp4_{t:06d}")],
    "roboflow": [make_annotations(format_roboflow_name)],
    "milliseconds": [make_results(lambda t: f"{1_600_000_000_000 + t * 100 // 3}.jpg")],
    "times": [make_results(format_time_name), "data.frame_numbers=order"],
    "body25b": [make_results(scene=SCENE[:, :, BODY_25B_INDICES])],
}


@pytest.mark.parametrize("case_name", EQUIVALENT_INPUTS)
def test_equivalent_input_gives_same_prediction(trained_run, expected_row, tmp_path, case_name):
    assert predict_scene(trained_run, tmp_path, *EQUIVALENT_INPUTS[case_name])[0] == expected_row


def test_per_frame_ids_are_linked(trained_run, expected_row, tmp_path):
    row, _ = predict_scene(trained_run, tmp_path, make_results_with_ids(lambda i, _: i))
    assert (row["people"], row["score"]) == ("2", expected_row["score"])


def test_wrong_joint_order_is_reported(trained_run, tmp_path):
    content = EQUIVALENT_INPUTS["body25b"][0]
    _, output = predict_scene(trained_run, tmp_path, content, "data.input_layout=body25")
    assert "fit body25b" in output


@pytest.mark.parametrize(
    ("content", "overrides", "expected_message"),
    [
        (make_results(format_time_name), [], "data.frame_numbers=order"),
        (make_annotations(lambda t: f"{t % 5}.png"), [], "name the same frame"),
        (make_results(), ["data.input_layout=body25"], "has 17 joints, but data.input_layout"),
        (make_results(), ["data.input_layout=body52"], 'Did you mean "body25"'),
    ],
    ids=range(4),
)
def test_ambiguous_input_is_rejected(trained_run, tmp_path, content, overrides, expected_message):
    arguments = [trained_run, *write_input(tmp_path, content), *overrides]
    assert expected_message in run_expecting_error("predict", *arguments)


def make_clips():
    """Returns three clips of each of four recordings, the last of which is for testing."""
    rng = np.random.default_rng(0)
    return [
        make_pyskl_clip(
            f"match{i // 3}_{i:02d}",
            i % 3,
            (SCENE.swapaxes(0, 1) + rng.integers(-2, 3, (2, 10, 17, 2)) + 5 * i).astype("f4"),
            FRAME_SIZE[::-1],
        )
        for i in range(12)
    ]


CLIPS = make_clips()
SPLIT = {"train": [c["frame_dir"] for c in CLIPS[:9]], "test": [c["frame_dir"] for c in CLIPS[9:]]}
VIDEO_PATTERN = r"data.video_pattern=^(match\d+)_"


def write_pickles(directory, contents):
    """Writes a dict from relative paths to contents. Returns the dataset's config arguments."""
    for name, content in contents.items():
        (directory / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / "data" / name).write_bytes(pickle.dumps(content))
    return ["paper", "data.format=pyskl", f"data.path={directory / 'data'}", "split.unknown=2"]


def make_pickle(edit_clip=lambda clip: None):
    clips = copy.deepcopy(CLIPS)
    for clip in clips:
        edit_clip(clip)
    return {"a.pkl": {"split": SPLIT, "annotations": clips}}


def swap_rows(clip):
    is_swapped = np.random.default_rng(clip["label"]).random(10) < 0.5
    clip["keypoint"][:, is_swapped] = clip["keypoint"][::-1, is_swapped]


def compress_clip(clip):
    swap_rows(clip)
    rows = clip["keypoint"].swapaxes(0, 1).reshape(-1, 17, 2)
    clip["keypoint"] = np.concatenate([rows, np.ones_like(rows[..., :1])], -1)
    clip |= {"frame_inds": np.repeat(np.arange(10, dtype="i2"), 2), "total_frames": 10}


def add_low_confidence_person(clip):
    clip["keypoint"] = np.concatenate([clip["keypoint"], clip["keypoint"][:1] + 50])
    clip["keypoint_score"] = np.ones((3, 10, 17)) * np.array([1, 1, 0.003])[:, None, None]


EQUIVALENT_PICKLES = {
    "untracked rows": [make_pickle(swap_rows)],
    "compressed": [make_pickle(compress_clip)],
    "normalized": [make_pickle(lambda c: c.update(keypoint=c["keypoint"] / FRAME_SIZE))],
    "low confidence": [make_pickle(add_low_confidence_person)],
    "filename": [make_pickle(lambda c: c.update(filename=c.pop("frame_dir")))],
    "text labels": [make_pickle(lambda c: c.update(label=str(c["label"])))],
    "body25b": [
        make_pickle(lambda c: c.update(keypoint=c["keypoint"][:, :, BODY_25B_INDICES])),
        "data.input_layout=body25b",
    ],
    "bare list": [{"a.pkl": CLIPS}, "data.test_videos=match3"],
    "two lists": [{"my_train.pkl": CLIPS[:9], "my_val.pkl": CLIPS[9:]}, "data.test_split=val"],
    "one per clip": [{f"{'train' if i < 9 else 'test'}/{i}.pkl": c for i, c in enumerate(CLIPS)}],
}


def compute_fingerprint(directory, contents, *overrides):
    arguments = [*write_pickles(directory, contents), VIDEO_PATTERN, *overrides, *SMALL_MODEL]
    run_osgar("train", *arguments, "threads=1", "train.epochs=1", "--out", directory / "run")
    return json.loads((directory / "run/run.json").read_text())["data_fingerprint"]


@pytest.fixture(scope="module")
def expected_fingerprint(tmp_path_factory):
    return compute_fingerprint(tmp_path_factory.mktemp("clips"), make_pickle())


@pytest.mark.parametrize("case_name", EQUIVALENT_PICKLES)
def test_equivalent_pickles_give_same_clips(expected_fingerprint, tmp_path, case_name):
    assert compute_fingerprint(tmp_path, *EQUIVALENT_PICKLES[case_name]) == expected_fingerprint


def test_rows_can_be_kept(expected_fingerprint, tmp_path):
    fingerprint = compute_fingerprint(tmp_path, make_pickle(swap_rows), "data.tracks=keep")
    assert fingerprint != expected_fingerprint


def test_video_pattern_groups_clips(tmp_path):
    arguments = ["split", *write_pickles(tmp_path, make_pickle())]
    result = run_osgar(*arguments)
    assert "12 clips count as 12 videos" in result.stdout + result.stderr
    result = run_osgar(*arguments, VIDEO_PATTERN, "--json")
    assert len(json.loads(result.stdout)["videos"]) == 4
    assert "count as" not in result.stdout + result.stderr
    for pattern in ("match", "game", "(match"):  # leaks, finds nothing, is invalid
        message = run_expecting_error(*arguments, f"data.video_pattern={pattern}")
        assert "data.video_pattern" in message
