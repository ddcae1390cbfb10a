"""Tests of ARG, DIN and DFWSGAR on RGB. The image encoder is random, so nothing is downloaded."""

import shutil
import signal

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.program import (
    read_csv_rows,
    read_files,
    read_metrics,
    run_expecting_error,
    run_osgar,
    start_osgar,
)
from support.video import read_video, write_frames, write_video

pytestmark = pytest.mark.usefixtures("require_vision")
SMALL_RGB_MODEL = ["model.weights=none", "model.width=16", "data.image_size=64,32", "device=cpu"]
SYNTHETIC_OVERRIDES = [
    "data.clips=24",
    "data.videos=3",
    "data.frames=4",
    "train.epochs=2",
    *SMALL_RGB_MODEL,
]
ARG_CONFIG = [
    "demo,arg-rgb",
    *SYNTHETIC_OVERRIDES,
    "model.graphs=2",
    "train.trunk_epochs=2",
    "train.batch_size=4",
]


@pytest.fixture(scope="module")
def arg_run(tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("arg")
    run_osgar("train", *ARG_CONFIG, "--out", run_directory)
    return run_directory


def test_arg_trains_in_two_stages_and_is_not_adapted(arg_run):
    history = read_csv_rows(arg_run / "history.csv")
    assert [(epoch_row["epoch"], epoch_row["stage"]) for epoch_row in history] == list(
        zip("1234", "1122")
    )
    assert not read_metrics(arg_run)["adapted"]
    assert "data:image/jpeg" in (arg_run / "report.html").read_text()


@pytest.mark.parametrize(
    "checkpoint_name", ["checkpoint-trunk-0.safetensors", "checkpoint.safetensors"]
)
def test_resume_matches_uninterrupted_run_in_both_stages(arg_run, tmp_path, checkpoint_name):
    arguments = ["train", *ARG_CONFIG, "checkpoint_seconds=0", "--out", tmp_path]
    process = start_osgar(*arguments, until=(tmp_path / checkpoint_name).exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    finetuned_tensors = load_file(tmp_path / "checkpoint-trunk-0.safetensors")
    run_osgar(*arguments)
    assert read_files(tmp_path)["model.safetensors"] == read_files(arg_run)["model.safetensors"]
    assert not list(tmp_path.glob("checkpoint*"))
    tensor_name, model_tensors = (
        "backbone.stem.trunk.conv1_weight",
        load_file(arg_run / "model.safetensors"),
    )
    is_frozen = (
        finetuned_tensors[f"network.{tensor_name}"] == model_tensors[f"networks.0.{tensor_name}"]
    ).all()
    assert is_frozen == (checkpoint_name == "checkpoint.safetensors")


def test_finetuned_encoder_is_rejected_on_another_split(arg_run, tmp_path):
    arguments = ["train", *ARG_CONFIG, "split.unknown=l_pass,r_pass", "--out", tmp_path]
    message = run_expecting_error(*arguments, f"train.init_from={arg_run}")
    assert "is an unknown class of this split" in message
    message = run_expecting_error(*arguments, f"model.weights={arg_run / 'model.safetensors'}")
    assert "set train.init_from" in message


def test_sweep_combines_rgb_and_keypoint_rows(tmp_path):
    (tmp_path / "sweep.yaml").write_text("""
        base: demo
        seeds: [0]
        rows:
          - {name: keypoints, extends: din}
          - {name: din, extends: din-rgb, method.name: dear, train.trunk_epochs: 1}
          - {name: arg, extends: arg-rgb, method.name: rpl, train.trunk_epochs: 1}
          - {name: dfwsgar, extends: dfwsgar-rgb, method.name: bnn_svi, score.name: mc_dropout}
    """)
    run_osgar(
        "sweep",
        tmp_path / "sweep.yaml",
        *SYNTHETIC_OVERRIDES,
        "train.batch_size=8",
        "--out",
        tmp_path,
    )
    table = read_csv_rows(tmp_path / "table.csv")
    assert [(row["status"], row["adapted"]) for row in table] == [
        ("finished", adapted) for adapted in "1000"
    ]


@pytest.fixture(scope="module")
def color_dataset(tmp_path_factory):
    """Videos whose frames 0-9 are red, 400-409 green and the others blue, and their overrides."""
    directory = tmp_path_factory.mktemp("colors")
    lines = ["path,label,split,video,first_frame,last_frame"]
    for intensity, subset in ((255, "train"), (225, "train"), (240, "test")):
        images = np.zeros((420, 48, 64, 3), np.uint8)
        images[10:400, ..., 0] = images[410:, ..., 0] = intensity
        images[:10, ..., 2] = images[400:410, ..., 1] = intensity
        write_video(directory / f"{intensity}.mp4", images, codec="mp4v")
        for label, first_frame in (("red", 0), ("green", 400), ("blue", 300)):
            lines.append(
                f"{intensity}.mp4,{label},{subset},{intensity},{first_frame},{first_frame + 9}"
            )
    (directory / "manifest.csv").write_text("\n".join(lines))
    data_overrides = ["data.format=manifest", f"data.path={directory / 'manifest.csv'}"]
    data_overrides += ["split.unknown=blue"]
    return directory, [*data_overrides, *SMALL_RGB_MODEL]


def test_dfwsgar_trains_and_predicts_on_videos(color_dataset, tmp_path):
    directory, data_overrides = color_dataset
    run_directory = tmp_path / "run"
    overrides = ["train.epochs=12", "augment.flip=0.5", "augment.scale=0.1"]
    run_osgar("train", "dfwsgar-rgb", *data_overrides, *overrides, "--out", run_directory)
    assert read_metrics(run_directory)["accuracy"] == 1
    # Seeking in the video must return the same frames as this sequentially decoded copy.
    frame_directory = write_frames(tmp_path / "frames", read_video(directory / "240.mp4"))
    expected_scores = [float(row["score"]) for row in read_csv_rows(run_directory / "scores.csv")]
    for input_path in (directory / "240.mp4", frame_directory):
        run_osgar(
            "predict",
            run_directory,
            input_path,
            "--fps",
            25,
            "--stride",
            100,
            "--out",
            tmp_path / "predictions.csv",
        )
        actual_scores = [float(row["score"]) for row in read_csv_rows(tmp_path / "predictions.csv")]
        assert [actual_scores[i] for i in (0, 3, 4)] == pytest.approx(expected_scores, rel=1e-4)
    run_osgar("render", run_directory, "--clip", "240.mp4:400-409", "--out", tmp_path / "a.mp4")
    assert [image[300, 480].argmax() for image in read_video(tmp_path / "a.mp4")] == [1] * 10


def test_video_manifest_sets_window_and_is_predicted(color_dataset, tmp_path):
    directory, data_overrides = color_dataset
    run_directory, output_path = tmp_path / "run", tmp_path / "predictions.csv"
    overrides = [*data_overrides, "data.frames=2", "train.epochs=1", "threads=1"]
    run_osgar("train", "dfwsgar-rgb", *overrides, "--out", run_directory)
    options = ["threads=1", "--stride", 400, "--out", output_path]
    stdout = run_osgar("predict", run_directory, directory / "240.mp4", *options).stdout
    assert "windows of 10 frames" in stdout
    run_osgar("predict", run_directory, directory / "manifest.csv", "--out", output_path)
    scores = {row["clip"]: float(row["score"]) for row in read_csv_rows(output_path)}
    assert len(scores) == 9
    for row in read_csv_rows(run_directory / "scores.csv"):
        assert scores[row["clip"]] == pytest.approx(float(row["score"]), rel=1e-4)


def test_leakage_is_detected_in_renamed_videos(color_dataset, tmp_path):
    directory, data_overrides = color_dataset
    arguments = ["train", "dfwsgar-rgb", *data_overrides, "train.epochs=1", "--out"]
    run_osgar(*arguments, tmp_path / "run")
    for intensity, file_stem in ((255, 240), (240, 255), (225, 225)):
        shutil.copy(directory / f"{intensity}.mp4", tmp_path / f"{file_stem}.mp4")
    swapped_data_override = f"data.path={shutil.copy(directory / 'manifest.csv', tmp_path)}"
    message = run_expecting_error(
        *arguments, tmp_path / "b", swapped_data_override, f"train.init_from={tmp_path / 'run'}"
    )
    assert "was trained on 2 of the clips to evaluate" in message


def test_unsupported_model_inputs_are_reported(color_dataset, tmp_path):
    message = run_expecting_error("train", "din-rgb", *color_dataset[1], "--out", tmp_path)
    assert "requires poses" in message
    assert "has no frames" in run_expecting_error("train", "sbu-a,din-rgb", "--out", tmp_path)
    message = run_expecting_error("train", *ARG_CONFIG, "augment.trim=0.1", "--out", tmp_path)
    assert "augment.trim" in message


@pytest.fixture
def volleyball_overrides(real_data, tmp_path):
    """Overrides for two real clips (720p and 1080p), duplicated as test videos 4 and 37."""
    root = shutil.copytree(
        real_data / "volleyball-sample", tmp_path / "volleyball", copy_function=shutil.copyfile
    )
    for video_id, duplicate_video_id in (("7", "4"), ("39", "37")):
        shutil.copytree(root / "videos" / video_id, root / "videos" / duplicate_video_id)
    return ["data.format=volleyball", f"data.path={root}", *SMALL_RGB_MODEL, "train.trunk_epochs=2"]


@pytest.mark.parametrize("recipe", ["arg-rgb", "din-rgb"])
def test_models_fit_real_frames_and_boxes(volleyball_overrides, tmp_path, recipe):
    arguments = ["train.epochs=15", "model.width=64", "data.frames=3", "--out", tmp_path / "run"]
    run_osgar("train", recipe, *volleyball_overrides, "train.schedule=cosine", *arguments)
    assert read_metrics(tmp_path / "run")["accuracy"] == 1


def test_corrupt_or_missing_frame_is_reported(volleyball_overrides, tmp_path):
    frame_path = tmp_path / "volleyball/videos/39/29885/29883.jpg"
    frame_path.write_bytes(frame_path.read_bytes()[:50000])
    assert "29883.jpg: corrupt" in run_expecting_error(
        "train", "din-rgb", *volleyball_overrides, "--out", tmp_path / "a"
    )
    frame_path.unlink()
    message = run_expecting_error(
        "train", "din-rgb", *volleyball_overrides, "--out", tmp_path / "b"
    )
    assert "39/29885: has no image for frame 29883" in message
