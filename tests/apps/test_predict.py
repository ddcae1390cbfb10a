"""Tests of `osgar predict` on the JSON of each pose estimator, and on lists of clips."""

import json
import pickle
import random

import numpy as np
import pytest
from support.program import (
    SMALL_MODEL,
    make_pyskl_clip,
    read_csv_rows,
    run_expecting_error,
    run_osgar,
    write_pyskl,
)

FRAME_SIZE_OPTION = ["--frame-size", "1000x500"]
# The OpenPose index of each COCO joint.
BODY25_JOINT_INDICES = [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11]
COCO18_JOINT_INDICES = [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]
RNG = np.random.default_rng(0)


def sample_keypoints():
    positions = np.array([[100, 100], [400, 200], [800, 100]])[:, None, None]
    poses = positions + RNG.uniform(0, 100, (3, 1, 17, 2))
    return (poses + RNG.normal(0, 2, (3, 10, 17, 2)).cumsum(1)).astype("f4")


CLIPS = [
    make_pyskl_clip(f"{subset}{i % 6}/{i}", i // 8, sample_keypoints(), (500, 1000))
    for subset in ("train", "test")
    for i in range(24)
]
TEST_CLIPS = CLIPS[24:]
VIDEO_KEYPOINTS = np.concatenate([clip["keypoint"] for clip in TEST_CLIPS], 1).swapaxes(
    0, 1
)  # [frames, N, J, 2]


@pytest.fixture(scope="module", params=["recommended", "paper"])
def model_run(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    arguments = [
        *write_pyskl(directory / "data.pkl", CLIPS),
        "data.layout=coco17",
        "split.unknown=2",
    ]
    arguments += ["train.epochs=1", "train.min_steps=0", "model.width=16"]
    run_osgar("train", request.param, *arguments, "--out", directory / "run")
    return directory / "run"


def flatten_pose(pose, joint_indices=range(17), joint_count=17):
    values = np.zeros((joint_count, 3))
    values[joint_indices] = np.c_[pose, np.full(17, 0.9)]
    return values.ravel().tolist()


def write_alphapose(directory, video_keypoints=VIDEO_KEYPOINTS):
    detections = [
        {"image_id": f"f{t}.jpg", "keypoints": flatten_pose(pose), "idx": track_id}
        for t, frame_poses in enumerate(video_keypoints)
        for track_id, pose in enumerate(frame_poses)
    ]
    (directory / "poses.json").write_text(
        "\ufeff" + json.dumps(detections, indent=1), newline="\r\n"
    )
    return [directory / "poses.json", *FRAME_SIZE_OPTION]


def write_coco(directory):
    detections = [
        {"image_id": 999 - t, "keypoints": flatten_pose(pose)}
        for t, frame_poses in enumerate(VIDEO_KEYPOINTS)
        for pose in frame_poses
    ]
    random.Random(0).shuffle(detections)
    images = [
        {"id": 999 - t, "file_name": f"{t}.png", "width": 1000, "height": 500}
        for t in range(len(VIDEO_KEYPOINTS))
    ]
    detections.append({"id": 5000, "image_id": 999, "width": 9, "height": 9})  # a ball
    (directory / "coco.json").write_text(json.dumps({"annotations": detections, "images": images}))
    return [directory / "coco.json"]


def write_frame_files(directory, make_content):
    for t, frame_poses in enumerate(VIDEO_KEYPOINTS):
        poses = random.Random(t).sample(list(frame_poses), len(frame_poses))
        (directory / f"v2_{t}_keypoints.json").write_text(json.dumps(make_content(poses)))
    return [directory, *FRAME_SIZE_OPTION]


def write_openpose(directory, joint_indices=BODY25_JOINT_INDICES, joint_count=25, divisor=1):
    def make_detection(pose):
        return {
            "person_id": [-1],
            "pose_keypoints_2d": flatten_pose(pose / divisor, joint_indices, joint_count),
        }

    return write_frame_files(
        directory, lambda poses: {"people": [make_detection(pose) for pose in poses]}
    )


def write_normalized_openpose18(directory):
    return write_openpose(directory, COCO18_JOINT_INDICES, 18, np.array([1000, 500]))


def write_ultralytics(directory):
    def make_detection(pose):
        keypoints = {"x": pose[:, 0].tolist(), "y": pose[:, 1].tolist(), "visible": [1] * 17}
        return {"name": "person", "box": {"x1": 0}, "keypoints": keypoints}

    return write_frame_files(directory, lambda poses: [make_detection(pose) for pose in poses])


@pytest.mark.parametrize(
    "write_poses",
    [write_alphapose, write_coco, write_openpose, write_normalized_openpose18, write_ultralytics],
)
def test_exported_test_clips_reproduce_run_scores(model_run, tmp_path, write_poses):
    output_path = tmp_path / "out.csv"
    stdout = run_osgar(
        "predict", model_run / "model.safetensors", *write_poses(tmp_path), "--out", output_path
    ).stdout
    assert "assuming 30 fps" in stdout
    assert ("linked into 3 tracks" in stdout) == (write_poses is not write_alphapose)
    expected_rows = {row["clip"]: row for row in read_csv_rows(model_run / "scores.csv")}
    for i, (row, clip) in enumerate(zip(read_csv_rows(output_path), TEST_CLIPS, strict=True)):
        expected_row = expected_rows[clip["frame_dir"]]
        assert (row["first_frame"], row["last_frame"]) == (str(10 * i), str(10 * i + 9))
        assert float(row["score"]) == pytest.approx(float(expected_row["score"]), rel=1e-3)
        assert row["predicted"] == (
            "unknown" if expected_row["rejected"] == "1" else expected_row["predicted"]
        )


def assert_rows_match_run(rows, run_directory, clip_ids):
    """Checks that `rows` are the run's predictions for `clip_ids`."""
    expected_rows = {row["clip"]: row for row in read_csv_rows(run_directory / "scores.csv")}
    for row, clip_id in zip(rows, clip_ids, strict=True):
        expected_row = expected_rows[clip_id]
        assert float(row["score"]) == pytest.approx(float(expected_row["score"]), rel=1e-5)
        assert row["likeliest"] == expected_row["predicted"]
        assert str(row["rejected"]) == expected_row["rejected"]


def test_labeled_pickle_has_one_prediction_per_clip(model_run, tmp_path):
    arguments = ["predict", model_run, model_run.parent / "data.pkl", "-o", tmp_path / "out.csv"]
    run_osgar(*arguments)
    run_osgar(*arguments, *FRAME_SIZE_OPTION)  # an earlier prediction may be replaced
    rows = {row["clip"]: row for row in read_csv_rows(tmp_path / "out.csv")}
    assert rows.keys() == {clip["frame_dir"] for clip in CLIPS}
    test_ids = [clip["frame_dir"] for clip in TEST_CLIPS]
    assert_rows_match_run([rows[clip_id] for clip_id in test_ids], model_run, test_ids)
    assert "Omit --window" in run_expecting_error(*arguments, "--window", 5)
    assert "1000x500, not 9x9" in run_expecting_error(*arguments, "--frame-size", "9x9")
    assert "data.trcks" in run_expecting_error(*arguments, "data.trcks=keep")
    assert "overwritten" in run_expecting_error(*arguments[:-1], model_run / "scores.csv")


def test_clips_are_read_with_thresholds_of_run(tmp_path):
    scores = np.broadcast_to(np.linspace(0.1, 1, 17), (3, 10, 17))
    arguments = write_pyskl(tmp_path / "data.pkl", [c | {"keypoint_score": scores} for c in CLIPS])
    arguments += ["data.layout=coco17", "data.min_joint_confidence=0.3", "split.unknown=2"]
    arguments += [*SMALL_MODEL, "threads=1", "train.epochs=1"]
    run_osgar("train", "paper", *arguments, "--out", tmp_path / "run")
    arguments = ["predict", tmp_path / "run", tmp_path / "data.pkl", "-o", tmp_path / "out.csv"]
    assert "data.min_joint_confidence=0.3" in run_osgar(*arguments).stdout
    rows = {row["clip"]: row for row in read_csv_rows(tmp_path / "out.csv")}
    test_ids = [clip["frame_dir"] for clip in TEST_CLIPS]
    assert_rows_match_run([rows[clip_id] for clip_id in test_ids], tmp_path / "run", test_ids)
    assert "Dropped" not in run_osgar(*arguments, "data.min_joint_confidence=0").stdout


def test_unlabeled_list_has_one_prediction_per_clip(model_run, tmp_path):
    clips = [{key: clip[key] for key in clip.keys() - {"label"}} for clip in TEST_CLIPS]
    (tmp_path / "clips.pkl").write_bytes(pickle.dumps(clips))
    for _ in range(2):  # an earlier prediction may be replaced
        run_osgar("predict", model_run, tmp_path / "clips.pkl", "-o", tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert len(rows) == len(clips)
    assert_rows_match_run(rows, model_run, [row["clip"] for row in rows])


@pytest.mark.parametrize(
    ("file_name", "encoding"), [("manifest.csv", "utf-8"), ("clips.txt", "utf-16")]
)
def test_unlabeled_manifest_has_one_prediction_per_row(model_run, tmp_path, file_name, encoding):
    write_alphapose(tmp_path)
    lines = ["My clips", "Path\tfirst_frame\tlast_frame"]
    lines += [f"poses.json\t{10 * i}\t{10 * i + 9}" for i in range(len(TEST_CLIPS))]
    (tmp_path / file_name).write_text("\n".join(lines), encoding)
    input_path = tmp_path if file_name == "manifest.csv" else tmp_path / file_name
    run_osgar("predict", model_run, input_path, *FRAME_SIZE_OPTION, "-o", tmp_path / "out.csv")
    rows = read_csv_rows(tmp_path / "out.csv")
    assert rows[1]["clip"] == "poses.json:10-19"
    assert_rows_match_run(rows, model_run, [clip["frame_dir"] for clip in TEST_CLIPS])


def test_window_has_training_frame_count_without_fps(tmp_path):
    """Neither the unknown class nor the test clips count toward the median."""
    clips = [
        make_pyskl_clip(f"{subset}{i}/0", min(i, 2), np.full((1, frame_count, 4, 2), i + 9.0))
        for subset, frame_counts in (("train", [23] * 2 + [50] * 4), ("test", [50] * 6))
        for i, frame_count in enumerate(frame_counts)
    ]
    overrides = [*write_pyskl(tmp_path / "clips.pkl", clips), "split.unknown=2", "train.epochs=1"]
    run_osgar("train", "paper", *overrides, *SMALL_MODEL, "--out", tmp_path / "run")
    options = [*write_alphapose(tmp_path), "--fps", 50, "-o", tmp_path / "out.csv"]
    assert "windows of 23 frames" in run_osgar("predict", tmp_path / "run", *options).stdout


def test_pose_options_and_warnings_reach_pose_files(model_run, tmp_path):
    arguments = ["predict", model_run, write_alphapose(tmp_path)[0], "-o", tmp_path / "out.csv"]
    assert "warning" not in run_osgar(*arguments, *FRAME_SIZE_OPTION).stderr
    assert "outside" in run_osgar(*arguments, "--frame-size", "500x1000").stderr
    message = run_expecting_error(*arguments, *FRAME_SIZE_OPTION, "data.min_joint_confidence=0.95")
    assert "data.min_joint_confidence" in message


def test_track_mode_selects_source_of_ids(model_run, tmp_path):
    arguments = write_alphapose(tmp_path, VIDEO_KEYPOINTS[:10, ::-1])
    for mode, expected_tracks in (("keep", "[2,1,0]"), ("link", "[0,1,2]")):
        run_osgar("predict", model_run, *arguments, f"data.tracks={mode}", "-o", tmp_path / "a.csv")
        assert read_csv_rows(tmp_path / "a.csv")[0]["tracks"] == expected_tracks


def test_empty_windows_and_person_overflow_are_reported(model_run, tmp_path):
    poses = VIDEO_KEYPOINTS[0]
    video_keypoints = [poses] * 10 + [[]] * 10 + [[poses[0][:, ::-1] / 2, *poses]] * 13
    output_path = tmp_path / "out.jsonl"
    result = run_osgar(
        "predict", model_run, *write_alphapose(tmp_path, video_keypoints), "-o", output_path
    )
    assert "2 windows have over 3" in result.stdout
    first_window, empty_window, overflow_window, last_window = map(
        json.loads, output_path.read_text().splitlines()
    )
    assert (empty_window["people"], empty_window["predicted"], empty_window["score"]) == (
        0,
        None,
        None,
    )
    assert (
        overflow_window["people"],
        overflow_window["people_used"],
        overflow_window["tracks"],
    ) == (
        4,
        3,
        [1, 2, 3],
    )
    assert (last_window["first_frame"], last_window["last_frame"]) == (23, 32)
    is_paper_recipe = "recipe: paper" in (model_run / "config.yaml").read_text()
    assert (len(first_window["subgroups"]), len(first_window["evidence"])) == (
        (3, 4) if is_paper_recipe else (0, 0)
    )


def test_window_length_scales_with_fps(trained_run, tmp_path):
    window_lengths = []
    for fps in (50, 100):
        options = ["--fps", fps, "-o", tmp_path / "out.csv"]
        run_osgar("predict", trained_run, *write_alphapose(tmp_path), *options)
        window_lengths.append(int(read_csv_rows(tmp_path / "out.csv")[0]["last_frame"]) + 1)
    assert window_lengths == [20, 40]


@pytest.mark.parametrize(
    ("content", "arguments", "expected_message"),
    [
        ([{"image_id": 1, "keypoints": [5] * 51}], [], "--frame-size"),
        ([{"image_id": 1, "keypoints": [5] * 51}], ["--frame-size", "big"], "1920x1080"),
        ([{"image_id": 1, "keypoints": [5000] * 51}], FRAME_SIZE_OPTION, "far outside"),
        ([{"image_id": 1, "keypoints": [5] * 50}], FRAME_SIZE_OPTION, "50 values"),
        ([{"image_id": 1, "keypoints": [5] * 45}], FRAME_SIZE_OPTION, "15 joints"),
        ([{"image_id": 1, "keypoints": [5, "a", 1]}], FRAME_SIZE_OPTION, "invalid OpenPose"),
        ([{"image_id": 1, "keypoints": [5] * 51}] * 257, FRAME_SIZE_OPTION, "limit of 256 people"),
        ([{"image_id": t, "keypoints": [5] * 51} for t in (0, 10**9)], FRAME_SIZE_OPTION, "limit"),
        (
            [{"image_id": t, "keypoints": [5] * 51} for t in ("a1", "b1")],
            FRAME_SIZE_OPTION,
            "several videos",
        ),
        (
            {"people": [{"pose_keypoints_2d": [5] * 75}]},
            FRAME_SIZE_OPTION,
            "provide their directory",
        ),
        (
            {"c": [{"keypoints": ["nose"]}], "a": [{"image_id": 1, "keypoints": [5] * 3}]},
            FRAME_SIZE_OPTION,
            "left_eye",
        ),
        ([], FRAME_SIZE_OPTION, "no person"),
        ([{"image_id": 1, "keypoints": [-0.9, 0.5, 1] * 17}], FRAME_SIZE_OPTION, "neither pixels"),
        ([], ["--fps", "nan"], "fps is nan"),
    ],
)
def test_invalid_input_is_reported(trained_run, tmp_path, content, arguments, expected_message):
    (tmp_path / "in.json").write_text(json.dumps(content))
    assert expected_message in run_expecting_error(
        "predict", trained_run, tmp_path / "in.json", *arguments, "-o", tmp_path / "predictions.csv"
    )
    assert not (tmp_path / "predictions.csv").exists()


@pytest.mark.parametrize("text", ["\nuser data", "first_frame,last_frame,evidence,my label\n"])
def test_user_file_is_not_overwritten(trained_run, tmp_path, text):
    (tmp_path / "predictions.csv").write_text(text)
    assert "overwritten" in run_expecting_error(
        "predict", trained_run, *write_alphapose(tmp_path), "-o", tmp_path / "predictions.csv"
    )


def test_directory_of_multi_frame_files_is_rejected(trained_run, tmp_path):
    for file_name in ("1.json", "2.json"):
        write_alphapose(tmp_path, VIDEO_KEYPOINTS[:5])[0].rename(tmp_path / file_name)
    assert "multi-frame files" in run_expecting_error(
        "predict", trained_run, tmp_path, *FRAME_SIZE_OPTION, "-o", tmp_path / "predictions.csv"
    )


def test_subsampled_poses_fill_every_window(trained_run, tmp_path):
    arguments = write_alphapose(
        tmp_path,
        [frame_poses if t % 2 == 0 else [] for t, frame_poses in enumerate(VIDEO_KEYPOINTS)],
    )
    result = run_osgar(
        "predict", trained_run, *arguments, "--window", 19, "-o", tmp_path / "predictions.csv"
    )
    assert "stride of 15" in result.stdout
    assert {row["people"] for row in read_csv_rows(tmp_path / "predictions.csv")} == {"3"}


@pytest.mark.parametrize(
    ("estimator_name", "last_frame"), [("openpose", "149"), ("alphapose", "130")]
)
def test_real_pose_output_is_classified(
    trained_run, real_data, tmp_path, estimator_name, last_frame
):
    options = ["--frame-size", "1920x1080", "-o", tmp_path / "predictions.csv"]
    run_osgar("predict", trained_run, real_data / estimator_name, *options)
    predictions = read_csv_rows(tmp_path / "predictions.csv")
    assert predictions[-1]["last_frame"] == last_frame
    assert all(row["predicted"] and int(row["people"]) > 0 for row in predictions)


def test_two_detections_do_not_imply_frame_step(model_run, tmp_path):
    detections = [
        {"image_id": t, "keypoints": flatten_pose(VIDEO_KEYPOINTS[0, 0])} for t in (0, 99)
    ]
    (tmp_path / "poses.json").write_text(json.dumps(detections))
    run_osgar(
        "predict",
        model_run,
        tmp_path / "poses.json",
        *FRAME_SIZE_OPTION,
        "--out",
        tmp_path / "predictions.csv",
    )
    assert [row["people"] for row in read_csv_rows(tmp_path / "predictions.csv")] == [
        "1",
        *["0"] * 8,
        "1",
    ]


def test_evenly_spaced_detections_imply_frame_step(model_run, tmp_path):
    detections = [
        {"image_id": t, "keypoints": flatten_pose(VIDEO_KEYPOINTS[0, 0])} for t in range(0, 100, 33)
    ]
    (tmp_path / "poses.json").write_text(json.dumps(detections))
    run_osgar(
        "predict",
        model_run,
        tmp_path / "poses.json",
        *FRAME_SIZE_OPTION,
        "--out",
        tmp_path / "predictions.csv",
    )
    assert {row["people"] for row in read_csv_rows(tmp_path / "predictions.csv")} == {"1"}
