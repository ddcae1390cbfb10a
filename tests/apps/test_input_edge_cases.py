"""Encoding variants of an input give the same results, and inputs above a limit are rejected."""

import json
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from support.program import (
    PROGRAM,
    SMALL_MODEL,
    TINY_CONFIG,
    make_pyskl_clip,
    read_csv_rows,
    read_metrics,
    run_expecting_error,
    run_osgar,
    write_pyskl,
)

ENCODERS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
}
CONFIG_TEXT = (
    "extends: demo\ndata:\n  clips: 60\n  videos: 6\nsplit:\n  unknown: [l_pass, r_pass]\n"
)


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "my données").mkdir()
    return tmp_path / "my données"


@pytest.mark.parametrize("encoding", [*ENCODERS, "utf-16", "case"])
def test_config_and_sweep_accept_text_encodings(directory, encoding):
    encoders = ENCODERS | {
        "utf-16": lambda text: text.encode("utf-16"),
        "case": lambda text: text.upper().encode(),
    }
    sweep_text = "base: demo\nseeds: [0]\ngrid:\n  model.width: [16, 32]\n"
    encoding_results = []
    for encode in (str.encode, encoders[encoding]):
        (directory / "config 1.yaml").write_bytes(encode(CONFIG_TEXT))
        (directory / "sweep 1.yaml").write_bytes(encode(sweep_text))
        options = ["data.clips=40", "--table-only", "--out", directory]
        run_osgar("sweep", directory / "sweep 1.yaml", *options, expected_status=2)
        split_output = run_osgar("split", directory / "config 1.yaml").stdout
        encoding_results.append([split_output, read_csv_rows(directory / "runs.csv")])
    assert encoding_results[0] == encoding_results[1]


def test_latin1_config_is_rejected(directory):
    (directory / "config.yaml").write_bytes("data.path: données".encode("latin-1"))
    assert "Save it as UTF-8" in run_expecting_error("split", directory / "config.yaml")


def test_run_config_supports_non_utf8_path(real_data, tmp_path):
    data_directory = shutil.copytree(real_data / "sbu", tmp_path / os.fsdecode(b"donn\xe9es"))
    overrides = ["train.epochs=1", "train.min_steps=0", "train.folds=1"]
    run_osgar(
        "train",
        "sbu-a,recommended",
        f"data.path={data_directory}",
        *overrides,
        "--out",
        tmp_path / "run",
    )
    assert "punching" in run_osgar("split", tmp_path / "run/config.yaml").stdout


@pytest.mark.parametrize("encoding", ENCODERS)
def test_pose_json_accepts_text_encodings(trained_run, directory, encoding):
    detections = [
        {"image_id": frame_number, "keypoints": list(range(frame_number, frame_number + 51))}
        for frame_number in range(12)
    ]
    predictions = []
    for encode in (str.encode, ENCODERS[encoding]):
        (directory / "POSES 1.JSON").write_bytes(encode(json.dumps(detections, indent=1)))
        options = ["--frame-size", "640x480", "--out", directory / "predictions.csv"]
        run_osgar("predict", trained_run, directory, *options)
        predictions.append(read_csv_rows(directory / "predictions.csv"))
    assert predictions[0] == predictions[1]


def test_utf16_or_uppercase_pose_json_is_rejected(trained_run, directory):
    text = json.dumps([{"image_id": 1, "keypoints": list(range(51))}])
    arguments = ["predict", trained_run, directory / "poses.json"]
    arguments += ["--frame-size", "64x48", "--out", directory / "predictions.csv"]
    for content, expected_message in (
        (text.encode("utf-16"), "Save it as UTF-8"),
        (text.upper().encode(), "no person with keypoints"),
    ):
        (directory / "poses.json").write_bytes(content)
        assert expected_message in run_expecting_error(*arguments)


def test_missing_joints_empty_frames_and_single_clip_class(tmp_path):
    rng = np.random.default_rng(0)
    labels = [min(i % 11, 2) if i else 3 for i in range(24)]
    clips = [
        make_pyskl_clip(f"{subset}{i}/0", label, rng.uniform(1, 99, (2, 10, 4, 2)), (99, 99))
        for subset in ("train", "test")
        for i, label in enumerate(labels)
    ]
    score_tables = []
    for missing_value in (np.nan, 0):  # NaN and (0, 0) both mark a missing joint
        for clip in clips:
            clip["keypoint"][:, 3] = clip["keypoint"][0, :, 1] = missing_value
        data_overrides = [
            *write_pyskl(tmp_path / "clips.pkl", clips),
            "train.min_steps=0",
            "train.epochs=1",
        ]
        run_osgar(
            "train",
            "recommended",
            *data_overrides,
            SMALL_MODEL[0],
            "--out",
            tmp_path / str(missing_value),
        )
        score_tables.append(read_csv_rows(tmp_path / f"{missing_value}/scores.csv"))
    assert score_tables[0] == score_tables[1]
    # Every network trains on the only clip of class 3, so it is excluded from calibration.
    calibration = read_metrics(tmp_path / "0")["calibration"]
    assert calibration == {"clips": 23, "videos": 23, "too_few": True}


def test_window_duration_matches_known_clips(tmp_path):
    clips = [
        make_pyskl_clip(
            f"{subset}{i}/0", min(i, 2), np.full((1, frame_count, 4, 2), i + 1.0), (99, 99)
        )
        for subset in ("train", "test")
        for i, frame_count in enumerate([10] * 2 + [100] * 4)
    ]
    data_overrides = [*write_pyskl(tmp_path / "clips.pkl", clips), "data.fps=10", "split.unknown=2"]
    run_osgar(
        "train", "paper", *data_overrides, *SMALL_MODEL, "train.epochs=1", "--out", tmp_path / "run"
    )
    assert rb"seconds: 1\n" in (tmp_path / "run/model.safetensors").read_bytes()


def write_sparse_file(path, prefix=b""):
    with path.open("wb") as file:
        file.write(prefix)
        file.truncate(5 << 30)
    return path


def write_file(path, content):
    path.write_bytes(content)
    return path


def make_pose_json(detection_count, joint_count=17, get_frame_number=lambda _: 0):
    keypoints = [1] * 3 * joint_count
    detections = [
        {"image_id": get_frame_number(i), "keypoints": keypoints} for i in range(detection_count)
    ]
    return json.dumps(detections).encode()


NESTED_ARRAYS = b"[" * 8_000_000
NESTED_TUPLES = b"\x80\x04N" + b"\x85\x94" * 17_000_000 + b"."
OVERSIZED_INPUTS = {
    "config": lambda path, _: ["split", write_sparse_file(path)],
    "nested config": lambda path, _: ["split", write_file(path, b"a: " + NESTED_ARRAYS[:500_000])],
    "keys": lambda path, _: [
        "split",
        write_file(path, b"".join(b"k%d: 1\n" % i for i in range(60_000))),
    ],
    "values": lambda path, _: [
        *["split", "paper", "data.format=pyskl"],
        f"data.path={write_file(path, NESTED_TUPLES)}",
    ],
    "manifest": lambda path, _: [
        "split",
        "paper",
        "data.format=manifest",
        f"data.path={write_sparse_file(path)}",
    ],
    "pickle": lambda path, _: [
        "split",
        "paper",
        "data.format=pyskl",
        f"data.path={write_sparse_file(path)}",
    ],
    "model": lambda path, _: ["predict", write_sparse_file(path), path],
    "nested model": lambda path, _: [
        "predict",
        write_file(path, (2 * len(NESTED_ARRAYS)).to_bytes(8, "little") + 2 * NESTED_ARRAYS),
        path,
    ],
    "nested poses": lambda path, run_directory: [
        "predict",
        run_directory,
        write_file(path, NESTED_ARRAYS),
    ],
    "people": lambda path, run_directory: [
        "predict",
        run_directory,
        write_file(path, make_pose_json(257)),
    ],
    "joints": lambda path, run_directory: [
        "predict",
        run_directory,
        write_file(path, make_pose_json(1, 257)),
    ],
    "frames": lambda path, run_directory: [
        "predict",
        run_directory,
        write_file(path, make_pose_json(2, get_frame_number=lambda i: i * 10**7)),
    ],
    "clip frames": lambda *_: ["split", "demo", "data.frames=513"],
}


@pytest.mark.parametrize("case_name", OVERSIZED_INPUTS)
def test_oversized_input_is_rejected_within_memory_limit(trained_run, tmp_path, case_name):
    arguments = OVERSIZED_INPUTS[case_name](tmp_path / "input", trained_run)
    arguments += ["--frame-size", "64x48", "--out", tmp_path / "predictions.csv"] * (
        arguments[0] == "predict"
    )
    with subprocess.Popen([PROGRAM, *arguments], stderr=subprocess.PIPE) as process:
        message = process.stderr.read()
        _, wait_status, resource_usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(wait_status) == 2, message
    assert resource_usage.ru_maxrss < 1 << 20


@pytest.mark.parametrize(
    "spellings", [("caf\u00e9", "cafe\u0301"), ("dance floor", "dance  floor")]
)
def test_labels_that_look_identical_are_one_class(tmp_path, spellings):
    rng = np.random.default_rng(0)
    rows = ["path,label,split,video,width,height"]
    for video_index, subset in enumerate(["train", "train", "test"]):
        for label in ("walk", "talk", spellings[video_index % 2]):
            keypoints = np.c_[rng.uniform(100, 400, (17, 2)), np.ones(17)].ravel().tolist()
            pose_path = tmp_path / f"{len(rows)}.json"
            pose_path.write_text(json.dumps([{"image_id": "0.jpg", "keypoints": keypoints}]))
            rows.append(f"{pose_path.name},{label},{subset},v{video_index},640,480")
    (tmp_path / "manifest.csv").write_text("\n".join(rows), encoding="utf-8")
    arguments = ["split", "paper", "data.format=manifest", f"data.path={tmp_path}"]
    for index, spelling in enumerate(spellings):
        run_osgar(*arguments, f"split.unknown={spelling}", "--out", tmp_path / str(index))
        training_clips = (tmp_path / f"{index}/train.txt").read_text().split()
        assert [clip_id[0] for clip_id in training_clips] == ["1", "2", "4", "5"]


def test_out_of_memory_names_the_settings(tmp_path):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    arguments = ["train", *TINY_CONFIG, "model.width=4096", "model.feed_forward=16384"]
    result = run_osgar(*arguments, "--out", tmp_path, expected_status=2, preexec_fn=limit_memory)
    expected_message = (
        "out of memory. Lower train.batch_size, model.width, data.frames or data.slots"
    )
    assert expected_message in result.stderr


def test_thread_count_is_limited_to_allocated_cpus(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "1")
    for thread_count in ("1024", "null"):
        arguments = ["train", *TINY_CONFIG, f"threads={thread_count}"]
        log_text = run_osgar(*arguments, "--out", tmp_path / thread_count).stderr
        assert "on 1 CPU thread" in log_text
        assert ("warning: threads=" in log_text) == (thread_count == "1024")


def test_unknown_command_is_named():
    assert 'unknown command "trian". Did you mean "train"?' in run_expecting_error("trian", "demo")


def test_help_names_the_config_reference():
    assert "docs/config.md" in run_osgar("train", "--help").stdout
