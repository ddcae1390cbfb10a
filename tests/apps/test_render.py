"""Tests of `osgar render`."""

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
    write_pyskl,
)
from support.video import cv2, read_video, write_video

pytestmark = pytest.mark.usefixtures("require_vision")
BLUE, ORANGE, KNOWN_COLOR, UNKNOWN_COLOR = (
    (233, 180, 86),
    (0, 159, 230),
    (140, 205, 90),
    (100, 105, 250),
)
INCORRECT_COLOR = (60, 200, 255)


def find_pixels(image, color):
    """Returns the x and y of each pixel of `image` that has the BGR `color`."""
    return np.argwhere((image == color).all(-1))[:, ::-1]


@pytest.fixture
def pose_path(tmp_path):
    """A pose file of two stationary pairs of people in 30 frames of 640x360."""
    base_keypoints = np.random.default_rng(0).uniform(0, 40, (17, 3))
    detections = [
        {
            "image_id": frame_number,
            "keypoints": np.add(base_keypoints, [x, 150, 1]).ravel().tolist(),
        }
        for frame_number in range(30)
        for x in (50, 110, 450, 510)
    ]
    (tmp_path / "poses.json").write_text(json.dumps(detections))
    return tmp_path / "poses.json"


def test_image_shows_skeletons_colored_by_subgroup(trained_run, pose_path, tmp_path):
    size_option = ["--frame-size", "640x360"]
    run_osgar(
        "render", trained_run, pose_path, *size_option, "--frame", 4, "--out", tmp_path / "a.png"
    )
    run_osgar("predict", trained_run, pose_path, *size_option, "--out", tmp_path / "a.jsonl")
    prediction = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])
    image = cv2.imread(tmp_path / "a.png")
    for x, subgroup in zip((50, 110, 450, 510), prediction["subgroups"]):
        color = BLUE if subgroup == prediction["subgroups"][0] else ORANGE
        assert len(find_pixels(image[300:380, 2 * x : 2 * x + 80], color)) > 100
    assert len(np.unique(image[:290].reshape(-1, 3), axis=0)) == 1
    banner_color = UNKNOWN_COLOR if prediction["rejected"] else KNOWN_COLOR
    assert len(find_pixels(image[720:], banner_color)) > 100


def test_video_overlays_every_source_frame(trained_run, pose_path, tmp_path):
    gray_frames = [np.full((360, 640, 3), 8 * frame_number, np.uint8) for frame_number in range(30)]
    source_path = write_video(tmp_path / "input.mp4", gray_frames, codec="mp4v")
    arguments = ["render", trained_run, pose_path, "--frames", source_path, "--out"]
    run_osgar(*arguments, tmp_path / "a.mp4")
    run_osgar(*arguments, tmp_path / "a.mp4")  # a rendering may be replaced
    rendered_intensities = [image[20, 20, 1] for image in read_video(tmp_path / "a.mp4")]
    assert rendered_intensities == pytest.approx(
        [image[20, 20, 1] for image in read_video(source_path)], abs=4
    )
    assert "is not a rendering" in run_expecting_error(*arguments, source_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.mp4", "input.mp4", "poses.json"]


def test_clip_prediction_matches_run(trained_run, tmp_path):
    for row in read_csv_rows(trained_run / "scores.csv")[:3]:
        result = run_osgar(
            "render", trained_run, "--clip", row["clip"], "threads=2", "--out", tmp_path / "a.mp4"
        )
        predicted_label = "unknown" if row["rejected"] == "1" else row["predicted"]
        assert result.stdout.startswith(f"{row['clip']}: {predicted_label}.")
    assert len(read_video(tmp_path / "a.mp4")) == 10
    message = run_expecting_error("render", trained_run, "--clip", "x", "--out", tmp_path / "a.png")
    assert "is not in the run's dataset" in message


@pytest.fixture(scope="module")
def pickle_run(tmp_path_factory):
    """A run on noise, so some predictions are incorrect. Its test IDs resemble formulas."""
    directory = tmp_path_factory.mktemp("pickle")
    rng = np.random.default_rng(0)
    clips = [
        make_pyskl_clip(f"{subset}{i % 4}/{i}", i % 3, rng.uniform(1, 99, (1, 10, 4, 2)))
        for subset in ("train", "test")
        for i in range(24)
    ]
    overrides = write_pyskl(directory / "clips.pkl", clips)
    content = pickle.loads((directory / "clips.pkl").read_bytes())
    content["split"]["test"] = [f"={clip_id}" for clip_id in content["split"]["test"]]
    for clip in content["annotations"][24:]:
        clip["frame_dir"] = "=" + clip["frame_dir"]
    (directory / "clips.pkl").write_bytes(pickle.dumps(content))
    overrides += ["split.unknown=2", "train.epochs=1", *SMALL_MODEL]
    run_osgar("train", "paper", *overrides, "--out", directory / "run")
    return directory / "run"


def test_incorrect_clip_prediction_has_its_own_color(pickle_run, tmp_path):
    rows_by_outcome = {}
    for row in read_csv_rows(pickle_run / "scores.csv"):
        if row["rejected"] == "0":
            rows_by_outcome[row["known"], row["predicted"] == row["label"]] = row
    assert len(rows_by_outcome) == 3
    for (_, is_correct), row in rows_by_outcome.items():
        assert row["clip"].startswith("'=")
        run_osgar("render", pickle_run, "--clip", row["clip"], "--out", tmp_path / "a.png")
        banner = cv2.imread(tmp_path / "a.png")[-96:]
        assert (len(find_pixels(banner, KNOWN_COLOR)) > 0) == is_correct
        assert (len(find_pixels(banner, INCORRECT_COLOR)) > 0) != is_correct


def test_clip_of_pickle_is_rendered(pickle_run, tmp_path):
    row = read_csv_rows(pickle_run / "scores.csv")[0]
    arguments = ["render", pickle_run / "model.safetensors", pickle_run.parent / "clips.pkl"]
    arguments += ["--out", tmp_path / "a.png"]
    message = run_expecting_error(*arguments)
    assert "has 48 clips" in message and "--clip" in message
    predicted_label = "unknown" if row["rejected"] == "1" else row["predicted"]
    stdout = run_osgar(*arguments, "--clip", row["clip"]).stdout
    assert f"{row['clip'][1:]}: {predicted_label}." in stdout
    assert len(find_pixels(cv2.imread(tmp_path / "a.png"), BLUE)) > 100


@pytest.mark.parametrize("estimator_name", ["openpose", "alphapose"])
def test_real_pose_output_is_rendered(trained_run, real_data, tmp_path, estimator_name):
    options = ["--frame-size", "1920x1080", "--out", tmp_path / "a.png"]
    run_osgar("render", trained_run, real_data / estimator_name, *options)
    assert len(find_pixels(cv2.imread(tmp_path / "a.png"), BLUE)) > 100
