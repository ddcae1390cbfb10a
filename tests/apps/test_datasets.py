"""Tests of the built-in dataset configs."""

import json

import pytest
from support.composer import write_cad, write_volleyball
from support.program import SMALL_MODEL, read_csv_rows, read_metrics, run_expecting_error, run_osgar

ONE_EPOCH_OVERRIDES = [*SMALL_MODEL, "train.epochs=1"]


@pytest.mark.parametrize(
    ("config_name", "data_path", "clip_counts"),
    [
        ("sbu-a", "sbu", (140, 86, 21)),
        ("sbu-b", "sbu", (126, 76, 31)),
        ("football-near", "football/football.pkl", (1182, 300, 59)),
        ("football-far", "football/football.pkl", (1094, 285, 74)),
        ("cad-boxes-v1", "social-cad", (993, 451, 314)),
    ],
)
def test_benchmark_split_has_expected_counts_and_trains(
    real_data, tmp_path, config_name, data_path, clip_counts
):
    arguments = [config_name, f"data.path={real_data / data_path}"]
    expected_counts = dict(zip(("train", "test_known", "test_unknown"), clip_counts))
    assert (
        json.loads(run_osgar("split", *arguments, "--json").stdout).items()
        >= expected_counts.items()
    )
    run_osgar("train", *arguments, *ONE_EPOCH_OVERRIDES, "--out", tmp_path)
    assert read_metrics(tmp_path)["clips"] == expected_counts


def test_sbu_reaches_minimum_accuracy(real_data, tmp_path):
    arguments = ["model.width=32", "model.feed_forward=64", "train.batch_size=16"]
    arguments += ["train.epochs=30"]
    arguments += ["train.schedule=cosine", "split.evaluate_on=validation"]
    run_osgar("train", "sbu-a", f"data.path={real_data / 'sbu'}", *arguments, "--out", tmp_path)
    assert read_metrics(tmp_path)["evaluated_on"] == "validation"
    assert read_metrics(tmp_path)["accuracy"] > 0.75


@pytest.fixture(scope="module")
def volleyball_directory(real_data, tmp_path_factory):
    root = tmp_path_factory.mktemp("volleyball")
    annotation_paths = (real_data / "volleyball-sample").glob("**/annotations.txt")
    annotation_paths_by_video = {int(file.parent.name): file for file in annotation_paths}
    assert 7 in annotation_paths_by_video
    write_volleyball(root, annotation_paths=annotation_paths_by_video)
    return root


@pytest.mark.parametrize(
    ("config_name", "unknown_activity"), [("volleyball-v1", "set"), ("volleyball-v2", "winpoint")]
)
def test_volleyball_trains_on_composer_layout(
    volleyball_directory, tmp_path, config_name, unknown_activity
):
    run_osgar(
        "train",
        config_name,
        f"data.path={volleyball_directory}",
        *ONE_EPOCH_OVERRIDES,
        "--out",
        tmp_path,
    )
    unknown_labels = {
        row["label"] for row in read_csv_rows(tmp_path / "scores.csv") if row["known"] == "0"
    }
    assert unknown_labels == {f"l_{unknown_activity}", f"r_{unknown_activity}"}


def test_cad_v1_requires_five_class_labels(real_data, tmp_path):
    write_cad(tmp_path / "cad", social_cad_directory=real_data / "social-cad")
    arguments = ["train", "cad-v1", f"data.path={tmp_path / 'cad'}", *ONE_EPOCH_OVERRIDES]
    arguments += ["-o", tmp_path / "run"]
    assert "Social-CAD" in run_expecting_error(*arguments)
    run_osgar(*arguments, f"data.labels={real_data / 'social-cad'}")
    expected_counts = {"train": 993, "test_known": 451, "test_unknown": 314}
    assert read_metrics(tmp_path / "run")["clips"] == expected_counts


def test_corrupt_file_is_reported_before_training(tmp_path):
    write_volleyball(tmp_path / "data", video_ids=range(6), clip_count=48)
    pickle_path = tmp_path / "data/joints/4/1000.pickle"
    pickle_path.write_bytes(pickle_path.read_bytes()[:500])
    arguments = ["volleyball-v1", f"data.path={tmp_path / 'data'}"]
    assert str(pickle_path) in run_expecting_error("train", *arguments, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()
    run_osgar("split", *arguments, "split.evaluate_on=validation")  # does not open test video 4


def test_list_includes_builtin_names():
    list_output = run_osgar("list").stdout
    assert all(name in list_output for name in ("demo", "paper", "cad-v1", "pyskl", "osgar", "ead"))
