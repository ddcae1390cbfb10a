"""Tests of each backend. OSGAR_EMULATED_PROGRAM runs the CUDA kernels on the CPU."""

import os
import tarfile

import pytest
from support.program import PROGRAM, TINY_CONFIG, read_csv_rows, read_files, run_command, run_osgar

EMULATED_PROGRAM = os.environ.get("OSGAR_EMULATED_PROGRAM", f"{PROGRAM}_emulated")
# Dropout and augmentation use different random numbers on each backend, so they are disabled.
CAD_RECIPES = {
    "paper": ["model.width=16", "model.feed_forward=32", "model.dropout=0"],
    "recommended": ["model.width=16", "train.folds=2", "augment.stretch=0", "augment.trim=0"],
}


@pytest.fixture(scope="module")
def cad_directory(real_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("cad")
    with tarfile.open(real_data / "cad-keypoints.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory / "cad-keypoints"


@pytest.mark.parametrize("recipe", CAD_RECIPES)
def test_emulated_cuda_losses_match_reference_on_cad(recipe, cad_directory, tmp_path):
    arguments = ["train", f"cad-v1,{recipe}", f"data.path={cad_directory}", *CAD_RECIPES[recipe]]
    arguments += ["device=cpu", "data.frames=3", "data.slots=4"]
    arguments += ["train.epochs=2", "train.min_steps=0"]
    emulated_result = run_command(EMULATED_PROGRAM, *arguments, "--out", tmp_path / "cuda")
    assert "Back end: CUDA kernels, emulated\n" in emulated_result.stderr
    reference_result = run_osgar(*arguments, "backend=reference", "--out", tmp_path / "reference")
    assert "Back end: reference\n" in reference_result.stderr

    actual_losses, expected_losses = (
        [float(row["loss"]) for row in read_csv_rows(tmp_path / run_name / "history.csv")]
        for run_name in ("cuda", "reference")
    )
    assert expected_losses[1] < expected_losses[0]
    assert actual_losses == pytest.approx(expected_losses, rel=1e-3)


def test_log_reports_backend(trained_run):
    assert "Back end: CPU kernels\n" in (trained_run / "train.log").read_text()


def test_tf32_matches_float32_on_cpu(trained_run, tmp_path):
    run_osgar("train", *TINY_CONFIG, "train.precision=tf32", "--out", tmp_path)
    assert read_files(tmp_path)["scores.csv"] == read_files(trained_run)["scores.csv"]


def test_small_ensemble_is_independent_of_parallelism(tmp_path):
    arguments = ["train", "demo,recommended", "data.clips=160", "data.videos=10", "device=cpu"]
    arguments += ["train.epochs=3", "train.min_steps=0", "model.dropout=0.1"]
    loss_histories = set()
    for index, overrides in enumerate(
        [["threads=1"], ["threads=4"], ["threads=4", "parallel_networks=2"]]
    ):
        run_osgar(*arguments, *overrides, "--out", tmp_path / str(index))
        history = read_csv_rows(tmp_path / str(index) / "history.csv")
        loss_histories.add(tuple((row["network"], row["loss"]) for row in history))
    assert len(loss_histories) == 1
    assert read_files(tmp_path / "1")["scores.csv"] == read_files(tmp_path / "2")["scores.csv"]
