"""Fixtures for the end-to-end tests. ctest sets OSGAR_PROGRAM to the executable's path."""

import os
import subprocess
from pathlib import Path

import pytest
from support.program import PROGRAM, TINY_CONFIG, run_osgar


@pytest.fixture(scope="session")
def real_data():
    if "OSGAR_TEST_DATA" not in os.environ:
        pytest.skip("OSGAR_TEST_DATA is not set")
    return Path(os.environ["OSGAR_TEST_DATA"])


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """A finished run of TINY_CONFIG. Tests must not modify its files."""
    run_directory = tmp_path_factory.mktemp("finished") / "run"
    run_osgar("train", *TINY_CONFIG, "--out", run_directory)
    return run_directory


def skip_if_dependency_missing(*arguments):
    result = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)
    if "built without" in result.stderr:
        pytest.skip(result.stderr)


@pytest.fixture(scope="session")
def require_vision():
    skip_if_dependency_missing("render", "run", "--out", "frame.png")


@pytest.fixture(scope="session")
def onnx_overrides(tmp_path_factory):
    """For each pose.name, the config overrides that select a synthetic pose model and detector."""
    pytest.importorskip("onnx")
    from support.synthetic_pose_models import write_models

    directory = tmp_path_factory.mktemp("onnx")
    (directory / "a.mp4").touch()
    skip_if_dependency_missing(
        "extract", directory / "a.mp4", "detector.file=/", "--out", directory
    )
    return write_models(directory)
