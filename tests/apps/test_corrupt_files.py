"""A corrupt model or checkpoint causes an error message, never a prediction."""

import json
import shutil
import signal

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from support.program import (
    TINY_CONFIG,
    read_safetensors,
    run_expecting_error,
    run_osgar,
    start_osgar,
)


def corrupt_weight(tensors, _):
    tensors["networks.0.method.classifier.weight"][0, 0] = np.nan


def remove_threshold(_, metadata):
    metadata["osgar_model"] = metadata["osgar_model"].replace("\nthreshold:", "\n#")


def add_extra_network(tensors, _):
    tensors["networks.1.weight"] = np.zeros(1)


def enlarge_network(_, metadata):
    description = metadata["osgar_model"].replace("  width: 16\n", "  width: 4096\n")
    metadata["osgar_model"] = description.replace("feed_forward: 32", "feed_forward: 16384")


@pytest.mark.parametrize(
    ("corrupt_model", "expected_message"),
    [
        (corrupt_weight, "not finite"),
        (remove_threshold, "threshold"),
        (add_extra_network, "more networks"),
        (enlarge_network, "describes a larger network than its tensors"),
    ],
)
def test_corrupt_model_is_rejected(trained_run, tmp_path, corrupt_model, expected_message):
    tensors, metadata = read_safetensors(trained_run / "model.safetensors")
    corrupt_model(tensors, metadata)
    save_file(tensors, tmp_path / "model.safetensors", metadata)
    message = run_expecting_error(
        "predict", tmp_path, "poses.json", "--out", tmp_path / "predictions.csv"
    )
    assert expected_message in message
    assert "model.safetensors" in message


def zero_last_tenth(data):
    return data[: -len(data) // 10].ljust(len(data), b"\0")


def test_checksum_detects_corrupt_model(trained_run, tmp_path):
    model_path = shutil.copytree(trained_run, tmp_path / "run") / "model.safetensors"
    model_path.write_bytes(zero_last_tenth(model_path.read_bytes()))
    assert "does not match its checksum" in run_expecting_error("eval", tmp_path / "run")


def test_edited_model_opens_without_its_checksum(trained_run, tmp_path):
    model_path = shutil.copytree(trained_run, tmp_path / "run") / "model.safetensors"
    tensors, metadata = read_safetensors(model_path)
    with safe_open(model_path, "np") as file:
        original_metadata = file.metadata()
    arguments = ["eval", tmp_path / "run", "--scores", "energy"]
    save_file(tensors, model_path, original_metadata)  # changes the layout, but not the content
    run_osgar(*arguments)

    tensors["networks.0.method.classifier.weight"][0, 0] += 1
    save_file(tensors, model_path, original_metadata)
    assert 'delete its metadata key "osgar_checksum"' in run_expecting_error(*arguments)
    save_file(tensors, model_path, metadata)
    run_osgar(*arguments)


def test_corrupt_checkpoint_is_rejected(tmp_path):
    arguments = ["train", *TINY_CONFIG, "train.epochs=500", "checkpoint_seconds=0"]
    arguments += ["--out", tmp_path]
    checkpoint_path = tmp_path / "checkpoint.safetensors"
    process = start_osgar(*arguments, until=checkpoint_path.exists)
    process.send_signal(signal.SIGINT)
    process.wait()
    valid_bytes = checkpoint_path.read_bytes()
    tensors, metadata = read_safetensors(checkpoint_path)
    history = json.loads(metadata["history"])
    for history_override in (
        {"step": -1},
        {"step": 10**9, "epochs": []},
        {"epochs": [{}], "sums": {}},
    ):
        save_file(tensors, checkpoint_path, {"history": json.dumps(history | history_override)})
        assert "is corrupt" in run_expecting_error(*arguments)

    save_file({"x": np.zeros(1)}, checkpoint_path, metadata)
    other_model_bytes = checkpoint_path.read_bytes()
    for data in (b"", valid_bytes[:-1], zero_last_tenth(valid_bytes), other_model_bytes):
        checkpoint_path.write_bytes(data)
        message = run_expecting_error(*arguments)
        assert message.startswith(str(checkpoint_path))
        assert "Remove it" in message and "Copy" not in message
