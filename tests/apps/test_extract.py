"""Tests of `osgar extract`, with synthetic ONNX models and images."""

import hashlib
import http.server
import json
import pickle
import re
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from support.program import TINY_CONFIG, read_csv_rows, run_expecting_error, run_osgar, start_osgar
from support.synthetic_pose_models import draw_people, get_joint_positions
from support.video import run_ffmpeg, write_frames, write_video

FRAME_SIZE = (640, 400)
HUB_DETECTOR = "detector.file=hf:lab/yolox@v1/onnx/model.onnx"
DETECTOR_URL_PATH = "/lab/yolox/resolve/v1/onnx/model.onnx"


def get_boxes(frame_number):
    """Returns two boxes: one moves right; a wide one moves left and is absent in frames 4, 5."""
    wide_box = (
        None
        if frame_number in (4, 5)
        else (440 - 2 * frame_number, 60, 600 - 2 * frame_number, 200)
    )
    return [(30 + 3 * frame_number, 150, 130 + 3 * frame_number, 370), wide_box]


def draw_frames(frame_count):
    return [draw_people(FRAME_SIZE, get_boxes(frame_number)) for frame_number in range(frame_count)]


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "été 1.avi", draw_frames(14))


def read_keypoints(path):
    """Returns the keypoints [J, 2] in the COCO JSON `path`, by (frame number, track ID)."""
    return {
        (detection["image_id"], detection["track_id"]): np.reshape(detection["keypoints"], (-1, 3))[
            :, :2
        ]
        for detection in json.loads(path.read_text())["annotations"]
    }


def read_frame_numbers(path):
    return {frame_number for frame_number, _ in read_keypoints(path)}


@pytest.mark.parametrize("pose_name", ["hrnet", "heatmaps", "vitpose", "simcc"])
def test_keypoints_match_ground_truth(onnx_overrides, video_path, tmp_path, pose_name):
    run_osgar("extract", video_path, *onnx_overrides[pose_name], "--out", tmp_path / "poses.json")
    actual_keypoints = read_keypoints(tmp_path / "poses.json")
    expected_keypoints = {
        (frame_number, track_id): get_joint_positions(box)
        for frame_number in range(14)
        for track_id, box in enumerate(get_boxes(frame_number))
        if box
    }
    assert actual_keypoints.keys() == expected_keypoints.keys()
    errors = np.array(
        [actual_keypoints[key] - expected_keypoints[key] for key in expected_keypoints]
    )
    # HRNet's decoding rounds by up to a quarter of a cell, which is 1.1 pixels here.
    max_error, max_bias = (2, 0.5) if pose_name in ("hrnet", "heatmaps") else (1, 0.2)
    assert np.abs(errors).max() < max_error
    assert np.abs(errors.mean((0, 1))).max() < max_bias
    assert [file.name for file in tmp_path.iterdir()] == ["poses.json"]


def test_detector_only_outputs_boxes_at_frame_step(onnx_overrides, tmp_path):
    directory = write_frames(tmp_path / "frames", draw_frames(4), first_frame=9)
    run_osgar("extract", directory, *onnx_overrides["none"], "step=2", "--out", tmp_path / "out")
    actual_keypoints = read_keypoints(tmp_path / "out/frames.json")
    assert sorted(actual_keypoints) == [(9, 0), (9, 1), (11, 0), (11, 1)]
    assert actual_keypoints[11, 0][[0, 2]].ravel() == pytest.approx(get_boxes(2)[0], abs=2)


@pytest.mark.parametrize("is_rotated", [False, True])
def test_non_square_pixels_are_read_at_display_size(onnx_overrides, tmp_path, is_rotated):
    source_path = write_video(tmp_path / "source.avi", draw_frames(1))
    video_filter = "transpose=clock,scale=300:640" if is_rotated else "scale=480:400"
    stored_path, input_path = tmp_path / "stored.mov", tmp_path / "input.mov"
    run_ffmpeg("-i", source_path, "-vf", f"{video_filter},setsar=4/3", "-c:v", "png", stored_path)
    run_ffmpeg("-display_rotation", 90 * is_rotated, "-i", stored_path, "-c", "copy", input_path)
    run_osgar("extract", input_path, *onnx_overrides["none"], "--out", tmp_path / "poses.json")
    [image] = json.loads((tmp_path / "poses.json").read_text())["images"]
    assert (image["width"], image["height"]) == FRAME_SIZE
    actual_keypoints = read_keypoints(tmp_path / "poses.json")
    for track_id, box in enumerate(get_boxes(0)):
        assert actual_keypoints[0, track_id][[0, 2]].ravel() == pytest.approx(box, abs=3)


@pytest.mark.parametrize("final_fps", [60, 15])
def test_variable_frame_rate_causes_warning(onnx_overrides, tmp_path, final_fps):
    video_filter = f"select='lt(t,2)+not(mod(n,{60 // final_fps}))'"
    source_options = ["-f", "lavfi", "-i", "color=size=64x64:rate=60:duration=4"]
    run_ffmpeg(*source_options, "-vf", video_filter, "-fps_mode", "vfr", tmp_path / "a.mp4")
    overrides = [*onnx_overrides["none"], "step=1000"]
    log = run_osgar("extract", tmp_path / "a.mp4", *overrides, "--out", tmp_path / "a.json").stderr
    assert re.findall("varies from (.*?) fps", log) == ([] if final_fps == 60 else ["15 to 60"])


@pytest.mark.parametrize("output_shape", [(1, 3, 5), (1, 0, 5), (3, 7)])
def test_detector_with_nms_is_reported(onnx_overrides, video_path, tmp_path, output_shape):
    import onnx.parser

    values = ",".join(["1"] * np.prod(output_shape))
    output_type = f"float{list(output_shape)}"
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]>'
        f"detector (float[1, 3, 64, 64] images) => ({output_type} boxes)"
        f"{{ boxes = Constant<value = {output_type} {{{values}}}>() }}"
    )
    onnx.save(model, tmp_path / "nms.onnx")
    overrides = ["pose.name=none", f"detector.file={tmp_path / 'nms.onnx'}"]
    message = run_expecting_error("extract", video_path, *overrides, "--out", tmp_path / "a.json")
    assert "Export it without NMS" in message


def test_predict_on_video_matches_extracted_poses(
    onnx_overrides, trained_run, video_path, tmp_path
):
    run_osgar("extract", video_path, *onnx_overrides["hrnet"], "--out", tmp_path / "poses.json")
    run_osgar("predict", trained_run, tmp_path / "poses.json", "--out", tmp_path / "a.csv")
    run_osgar(
        "predict", trained_run, video_path, *onnx_overrides["hrnet"], "--out", tmp_path / "b.csv"
    )
    assert read_csv_rows(tmp_path / "a.csv") == read_csv_rows(tmp_path / "b.csv")
    predictions = read_csv_rows(tmp_path / "a.csv")
    assert [(row["fps"], row["people"]) for row in predictions] == [("25", "2")] * 2


def test_empty_video_has_no_predictions(onnx_overrides, trained_run, tmp_path):
    empty_video_path = write_video(tmp_path / "empty.avi", [draw_people(FRAME_SIZE, [])] * 3)
    result = run_osgar(
        "extract", empty_video_path, *onnx_overrides["hrnet"], "--out", tmp_path / "poses.json"
    )
    assert "no person was detected" in result.stderr
    run_osgar("predict", trained_run, tmp_path / "poses.json", "--out", tmp_path / "a.csv")
    assert [row["predicted"] for row in read_csv_rows(tmp_path / "a.csv")] == [""]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_resume_matches_uninterrupted_extraction(
    onnx_overrides, video_path, tmp_path, signal_number
):
    arguments = ["extract", video_path, *onnx_overrides["hrnet"], "checkpoint_seconds=0", "--out"]
    process = start_osgar(
        *arguments, tmp_path / "a.json", until=lambda: any(tmp_path.glob("*/*.json"))
    )
    process.send_signal(signal_number)
    assert process.wait() in (128 + signal_number, -signal_number)
    assert "Resuming" in run_osgar(*arguments, tmp_path / "a.json").stderr
    run_osgar(*arguments, tmp_path / "b.json")
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()


def test_output_of_other_settings_is_not_overwritten(onnx_overrides, video_path, tmp_path):
    output_path = tmp_path / "poses.json"
    run_osgar("extract", video_path, *onnx_overrides["none"], "--out", output_path)
    result = run_osgar("extract", video_path, *onnx_overrides["none"], "--out", output_path)
    assert "Inference took" not in result.stdout
    message = run_expecting_error(
        "extract", video_path, *onnx_overrides["hrnet"], "--out", output_path
    )
    assert "would be overwritten" in message


def test_invalid_models_and_inputs_are_reported(onnx_overrides, video_path, tmp_path):
    output_option, (detector_override, _, pose_override) = (
        ["--out", tmp_path / "out"],
        onnx_overrides["simcc"],
    )
    assert "requires pose.name" in run_expecting_error(
        "extract", video_path, pose_override, *output_option
    )
    assert "expected heatmaps" in run_expecting_error(
        "extract", video_path, detector_override, pose_override, "pose.name=hrnet", *output_option
    )
    assert "cannot be loaded" in run_expecting_error(
        "extract", video_path, "pose.name=none", f"detector.file={video_path}", *output_option
    )
    (tmp_path / "text.mp4").write_text("no video")
    assert "text.mp4: corrupt" in run_expecting_error(
        "extract", tmp_path / "text.mp4", *onnx_overrides["none"], *output_option
    )
    frame_directory = write_frames(tmp_path / "frames", draw_frames(1) * 3, name_format="{}.jpg")
    (frame_directory / "1.jpg").write_bytes((frame_directory / "1.jpg").read_bytes()[:4000])
    message = run_expecting_error(
        "extract", frame_directory, *onnx_overrides["none"], *output_option
    )
    assert "1.jpg: corrupt" in message


@pytest.fixture
def hub_checksums(onnx_overrides, tmp_path, monkeypatch):
    """Serves a detector from a mock Hub. Returns the reported SHA-256, by URL path."""
    content = Path(onnx_overrides["none"][0].partition("=")[2]).read_bytes()
    checksums = {DETECTOR_URL_PATH: hashlib.sha256(content).hexdigest()}

    class HubHandler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/storage":
                self.send_response(200)
                self.send_header("ETag", f'"{"f" * 64}"')
                self.end_headers()
                self.wfile.write(content)
            elif self.path in checksums:
                self.send_response(302)
                self.send_header("Location", "/storage")
                self.send_header("X-Linked-ETag", f'"{checksums[self.path]}"')
                self.end_headers()
            else:
                self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), HubHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("OSGAR_CACHE", str(tmp_path / "cache"))
        yield checksums
        server.shutdown()


def list_cached_files(tmp_path):
    return [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]


def test_hub_model_is_downloaded_once(hub_checksums, video_path, tmp_path):
    arguments = ["extract", video_path, "pose.name=none", "step=14", HUB_DETECTOR]
    log = run_osgar(*arguments, "--out", tmp_path / "a").stderr
    assert "Downloading" in log and "no checksum" not in log
    assert "Downloading" not in run_osgar(*arguments, "--out", tmp_path / "b").stderr
    message = run_expecting_error(*arguments[:-1], "--out", tmp_path / "c")
    assert "set detector.file to its path" in message
    assert len(list_cached_files(tmp_path)) == 1


def test_download_with_wrong_checksum_is_discarded(hub_checksums, video_path, tmp_path):
    arguments = ["extract", video_path, "pose.name=none", "step=14", "--out", tmp_path / "a"]
    sha256 = hub_checksums[DETECTOR_URL_PATH]
    hub_checksums[DETECTOR_URL_PATH] = "0" * 64
    message = run_expecting_error(*arguments, HUB_DETECTOR)
    assert f"has SHA-256 {sha256}; expected {'0' * 64}" in message

    # A pinned checksum takes precedence over the one that the server reports.
    revision = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
    hub_checksums[f"/timm/resnet18.a1_in1k/resolve/{revision}/model.safetensors"] = sha256
    pinned_override = "detector.file=hf:timm/resnet18.a1_in1k/model.safetensors"
    assert "expected 80c49dee" in run_expecting_error(*arguments, pinned_override)
    assert list_cached_files(tmp_path) == []

    hub_checksums[DETECTOR_URL_PATH] = "0" * 40  # the Git hash of a small file
    assert "no checksum" in run_osgar(*arguments, HUB_DETECTOR).stderr


def test_video_manifest_converts_to_pose_manifest(onnx_overrides, video_path, tmp_path):
    lines = ["path,label,split,video,first_frame,last_frame"]
    for video_name, subset in (("a", "train"), ("b", "test")):
        shutil.copy(video_path, tmp_path / f"{video_name}.avi")
        lines += [
            f"{video_name}.avi,early,{subset},{video_name},0,2",
            f"{video_name}.avi,late,{subset},{video_name},11,",
        ]
    (tmp_path / "videos.csv").write_text("\n".join(lines))
    train_arguments = ["train", "paper", *TINY_CONFIG[3:], "data.format=manifest"]
    train_arguments += ["--out", tmp_path / "run"]
    message = run_expecting_error(*train_arguments, f"data.path={tmp_path / 'videos.csv'}")
    assert "Run `osgar extract" in message
    run_osgar(
        "extract", tmp_path / "videos.csv", *onnx_overrides["hrnet"], "--out", tmp_path / "poses"
    )
    assert read_frame_numbers(tmp_path / "poses/a.avi.json") == {0, 1, 2, 11, 12, 13}
    run_osgar(*train_arguments, f"data.path={tmp_path / 'poses/manifest.csv'}")
    clip_ids = [row["clip"] for row in read_csv_rows(tmp_path / "run/scores.csv")]
    assert clip_ids == ["b.avi.json:0-2", "b.avi.json:11-13"]
    assert read_csv_rows(tmp_path / "poses/manifest.csv")[0]["frames"] == "../a.avi"

    pose_manifest_path = tmp_path / "poses/manifest.csv"
    pose_manifest_path.write_text(pose_manifest_path.read_text().replace("a,0,2", "a,0,4"))
    assert "frame 3 of a.avi.json, which was not extracted" in run_expecting_error(
        *train_arguments[:-1], tmp_path / "other", f"data.path={pose_manifest_path}"
    )
    (tmp_path / "videos.csv").write_text("\n".join(lines).replace("a,0,2", "a,0,3"))
    extract_arguments = ["extract", tmp_path / "videos.csv", *onnx_overrides["hrnet"]]
    extract_arguments += ["--out", tmp_path / "poses"]
    assert "has other rows" in run_expecting_error(*extract_arguments)
    pose_manifest_path.unlink()
    run_osgar(*extract_arguments)
    assert read_frame_numbers(tmp_path / "poses/a.avi.json") == {0, 1, 2, 3, 11, 12, 13}


def test_unlabeled_videos_are_extracted_and_predicted(onnx_overrides, trained_run, tmp_path):
    write_video(tmp_path / "a.avi", draw_frames(2))
    (tmp_path / "videos.csv").write_text("path\na.avi\n")
    output_option = ["--out", tmp_path / "predictions.csv"]
    message = run_expecting_error("predict", trained_run, tmp_path / "videos.csv", *output_option)
    assert "Run `osgar extract" in message
    pose_directory = tmp_path / "poses"
    run_osgar("extract", tmp_path / "videos.csv", *onnx_overrides["hrnet"], "-o", pose_directory)
    run_osgar("predict", trained_run, pose_directory, *output_option)
    [row] = read_csv_rows(tmp_path / "predictions.csv")
    assert (row["clip"], row["people"]) == ("a.avi.json", "2")


def test_video_directory_may_contain_images_and_symlinks(onnx_overrides, video_path, tmp_path):
    directory = write_frames(
        tmp_path / "camera", [draw_people(FRAME_SIZE, [])], name_format="DJI_{}.png"
    )
    shutil.copy(video_path, tmp_path / "blob")
    (directory / "DJI_1.avi").symlink_to(tmp_path / "blob")
    (directory / "DJI_2.avi").write_bytes(video_path.read_bytes()[: video_path.stat().st_size // 4])
    log = run_osgar("extract", directory, *onnx_overrides["none"], "--out", directory).stderr
    assert "DJI_2.avi: may be truncated; it ends after" in log
    output_names = sorted(file.name for file in directory.glob("*.json"))
    assert output_names == ["DJI_1.avi.json", "DJI_2.avi.json"]


def test_volleyball_converts_to_composer_layout(onnx_overrides, tmp_path):
    """Video 39 is 1080p and has tracks. Video 4 has boxes only for its key frames."""
    root, static_box = tmp_path / "raw", (900, 200, 1020, 460)
    moving_boxes = [(1500 + 6 * t, 500, 1680 + 6 * t, 890) for t in range(10)]
    for video_id, frame_size, boxes in (
        (39, (1920, 1080), moving_boxes),
        (4, (1280, 720), [static_box] * 10),
    ):
        x1, y1, x2, y2 = boxes[5]
        directory = root / f"videos/{video_id}"
        write_frames(
            directory / "100", [draw_people(frame_size, [box]) for box in boxes], first_frame=95
        )
        shutil.copytree(directory / "100", directory / "101")
        shutil.copy(directory / "101/104.png", directory / "101/105.png")
        person_fields = f"{x1} {y1} {x2 - x1} {y2 - y1} spiking"
        (directory / "annotations.txt").write_text(
            f"100.jpg l-pass {person_fields}\n101.jpg r_set {person_fields}"
        )
    tracks_path = root / "volleyball_tracking_annotation/39/100/100.txt"
    tracks_path.parent.mkdir(parents=True)
    lines = [
        f"0 {' '.join(map(str, box))} {t} 0 1 0 spiking \n"
        for t, box in enumerate(moving_boxes, 95)
    ]
    tracks_path.write_text("".join(lines))
    normalized_boxes = [
        np.array([[y1, x1, y2, x2], [0] * 4]) / ([1080, 1920] * 2)
        for x1, y1, x2, y2 in moving_boxes
    ]
    normalized_tracks = {
        (39, 101): dict(zip(range(96, 106), [*normalized_boxes[1:], normalized_boxes[9]]))
    }
    (root / "tracks_normalized.pkl").write_bytes(pickle.dumps(normalized_tracks))

    output_directory = tmp_path / "out"
    run_osgar("extract", root, *onnx_overrides["vitpose"], "--out", output_directory)
    keypoints_by_frame = pickle.loads((output_directory / "joints/39/100.pickle").read_bytes())
    assert list(keypoints_by_frame) == list(range(95, 105))
    for keypoints, box in zip(keypoints_by_frame.values(), moving_boxes):
        assert keypoints[0, :, :2] == pytest.approx(get_joint_positions(box) * 2 / 3, abs=1)
        assert (keypoints[1:, :, :2] == 0).all()
    last_frame_keypoints = pickle.loads((output_directory / "joints/39/101.pickle").read_bytes())[
        104
    ]
    assert last_frame_keypoints == pytest.approx(keypoints_by_frame[104], abs=0.1)
    key_frame_keypoints = pickle.loads((output_directory / "joints/4/100.pickle").read_bytes())[100]
    assert key_frame_keypoints[0, :, :2] == pytest.approx(get_joint_positions(static_box), abs=1)
    actions = pickle.loads(
        (output_directory / "tracks_normalized_with_person_action_label.pkl").read_bytes()
    )
    assert actions[39, 100][100].ravel().tolist() == [7] + [0] * 11
    overrides = ["data.format=volleyball", f"data.path={output_directory}"]
    split_summary = json.loads(run_osgar("split", "paper", *overrides, "--json").stdout)
    assert (split_summary["train"], split_summary["test_known"]) == (2, 2)
    message = run_expecting_error(
        "extract", root, *onnx_overrides["hrnet"], "--out", output_directory
    )
    assert "other models or settings" in message
    (output_directory / "extracted_with.txt").unlink()
    message = run_expecting_error(
        "extract", root, *onnx_overrides["hrnet"], "--out", output_directory
    )
    assert "joints: is not from an extraction, and would be overwritten" in message


def test_cad_converts_to_composer_layout(onnx_overrides, tmp_path):
    box = (300, 100, 400, 330)
    for sequence_name in ("seq01", "seq05"):
        directory = tmp_path / "raw" / sequence_name
        images = [draw_people((720, 480), [box])] * 20
        write_frames(directory, images, first_frame=1, name_format="frame{:04}.png")
        (directory / "annotations.txt").write_text(
            "1\t300\t100\t100\t230\t2\t1\n11\t300\t100\t100\t230\t5\t1\n"
        )
    assert "`osgar extract" in run_expecting_error(
        "split", "cad-v1", f"data.path={tmp_path / 'raw'}"
    )
    run_osgar("extract", tmp_path / "raw", *onnx_overrides["vitpose"], "--out", tmp_path / "out")
    keypoints_by_frame = pickle.loads((tmp_path / "out/joints/5/11.pickle").read_bytes())
    assert keypoints_by_frame[20][0, :, :2] == pytest.approx(get_joint_positions(box), abs=1)
    split_output = run_osgar(
        "split", "paper", "data.format=cad", f"data.path={tmp_path / 'out'}"
    ).stdout
    assert "Five classes" in split_output


def test_model_identity_depends_on_all_bytes(onnx_overrides, video_path, tmp_path):
    import onnx

    model = onnx.load(onnx_overrides["none"][0].partition("=")[2])
    arguments = [
        "extract",
        video_path,
        "pose.name=none",
        f"detector.file={tmp_path / 'detector.onnx'}",
    ]
    for producer_name, expected_status in (("a", 0), ("b", 2)):
        model.producer_name = producer_name
        onnx.save(model, tmp_path / "detector.onnx")
        run_osgar(*arguments, "--out", tmp_path / "poses.json", expected_status=expected_status)


def test_corrupt_video_does_not_block_other_videos(onnx_overrides, video_path, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.avi").write_text("no video")
    shutil.copy(video_path, tmp_path / "in/b.avi")
    message = run_expecting_error(
        "extract", tmp_path / "in", *onnx_overrides["none"], "--out", tmp_path / "out"
    )
    assert "a.avi: corrupt" in message
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["b.avi.json"]


def test_single_frame_render_reads_only_required_frames(onnx_overrides, trained_run, tmp_path):
    frame_directory = write_frames(tmp_path / "frames", draw_frames(50))
    arguments = ["render", trained_run, frame_directory, *onnx_overrides["hrnet"]]
    arguments += ["--window", "6", "--stride", "4", "--out"]
    (frame_directory / "45.png").write_text("corrupt")
    assert "frame 21" in run_osgar(*arguments, tmp_path / "frame.png", "--frame", "21").stdout
    assert "0 to 49" in run_expecting_error(*arguments, tmp_path / "frame.png", "--frame", "50")
    assert "45.png" in run_expecting_error(*arguments, tmp_path / "video.mp4")


def test_settings_conflict_blocks_new_videos(onnx_overrides, video_path, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(video_path, tmp_path / "in/b.avi")
    arguments = ["extract", tmp_path / "in", *onnx_overrides["none"]]
    run_osgar(*arguments, "--out", tmp_path / "out")
    shutil.copy(video_path, tmp_path / "in/a.avi")
    message = run_expecting_error(*arguments, "step=2", "--out", tmp_path / "out")
    assert "with these settings" in message
    assert not (tmp_path / "out/a.avi.json").exists()


def test_modified_video_does_not_block_other_videos(onnx_overrides, video_path, tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        shutil.copy(video_path, tmp_path / f"in/{name}.avi")
    arguments = ["extract", tmp_path / "in", *onnx_overrides["none"], "--out", tmp_path / "out"]
    run_osgar(*arguments)
    (tmp_path / "in/a.avi").write_bytes(video_path.read_bytes()[:-1000])
    shutil.copy(video_path, tmp_path / "in/c.avi")
    assert "2 of the 3 videos were extracted" in run_osgar(*arguments, expected_status=2).stderr
    assert (tmp_path / "out/c.avi.json").exists()


def test_added_images_are_extracted_on_rerun(onnx_overrides, tmp_path):
    frame_directory = write_frames(tmp_path / "frames", draw_frames(8))
    (frame_directory / "1.png").rename(tmp_path / "removed")
    run_osgar("extract", frame_directory, *onnx_overrides["none"], "--out", tmp_path / "poses.json")
    (tmp_path / "removed").rename(frame_directory / "1.png")
    run_osgar("extract", frame_directory, *onnx_overrides["none"], "--out", tmp_path / "poses.json")
    assert read_frame_numbers(tmp_path / "poses.json") == set(range(8))


def test_tracks_persist_across_large_frame_step(onnx_overrides, tmp_path):
    frame_directory = write_frames(
        tmp_path / "frames", [draw_people(FRAME_SIZE, get_boxes(0)[:1])] * 31
    )
    run_osgar(
        "extract",
        frame_directory,
        *onnx_overrides["none"],
        "step=30",
        "--out",
        tmp_path / "poses.json",
    )
    assert len({track_id for _, track_id in read_keypoints(tmp_path / "poses.json")}) == 1


@pytest.mark.parametrize(("frame_step", "frame_number"), [(2, 36), (12, 24)])
def test_single_frame_render_matches_full_extraction(
    onnx_overrides, trained_run, tmp_path, frame_step, frame_number
):
    frame_directory = write_frames(tmp_path / "frames", draw_frames(50))
    overrides = [*onnx_overrides["hrnet"], f"step={frame_step}"]
    run_osgar("extract", frame_directory, *overrides, "--out", tmp_path / "poses.json")
    frame_options = ["--window", "8", "--stride", "5", "--frame", frame_number, "--out"]
    run_osgar(
        "render", trained_run, frame_directory, *overrides, *frame_options, tmp_path / "partial.png"
    )
    inputs = [tmp_path / "poses.json", "--frames", frame_directory]
    run_osgar("render", trained_run, *inputs, *frame_options, tmp_path / "full.png")
    assert (tmp_path / "partial.png").read_bytes() == (tmp_path / "full.png").read_bytes()
