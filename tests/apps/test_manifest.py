"""Tests of data.format=manifest with pose files."""

import json

import numpy as np
import pytest
from support.program import (
    SMALL_MODEL,
    read_csv_rows,
    read_safetensors,
    run_expecting_error,
    run_osgar,
)

HEADER = ["path", "label", "split", "video", "first_frame", "last_frame"]
MANIFEST_ROWS = [
    [f"poses/{video_id}.json", label, subset, video_id, first_frame, first_frame + 19]
    for video_id, subset in (("scene 1", "train"), ("scene 2", "train"), ("scène 3", "test"))
    for label, first_frame in (("walk, slowly", 0), ("run", 20), ("=queue", 40))
]


@pytest.fixture(scope="module")
def manifest_directory(tmp_path_factory):
    root_directory = tmp_path_factory.mktemp("manifest")
    (root_directory / "poses").mkdir()
    rng = np.random.default_rng(0)
    for pose_path in sorted({row[0] for row in MANIFEST_ROWS}):
        detections = [
            {"image_id": frame_number, "keypoints": (rng.uniform(x, x + 50, 51)).tolist()}
            for frame_number in range(60)
            for x in (50, 300)
        ]
        (root_directory / pose_path).write_text(json.dumps(detections))
    return root_directory


def format_csv(table, separator=",", line_ending="\n"):
    def format_cell(value):
        return f'"{value}"' if separator in str(value) else str(value)

    return "".join(separator.join(map(format_cell, row)) + line_ending for row in table)


def write_manifest(manifest_directory, content):
    (manifest_directory / "clips.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    data_overrides = ["data.format=manifest", f"data.path={manifest_directory / 'clips.csv'}"]
    data_overrides += ["data.frame_size=640,480"]
    return ["paper", *data_overrides, "split.unknown=[run]"]


def run_split(manifest_directory, content):
    return json.loads(
        run_osgar("split", *write_manifest(manifest_directory, content), "--json").stdout
    )


def format_csv_with_cell(row_index, column_index, value):
    table = [list(cells) for cells in MANIFEST_ROWS]
    table[row_index][column_index] = value
    return format_csv([HEADER, *table])


VALID_CSV = format_csv([HEADER, *MANIFEST_ROWS])
VARIANT_HEADER = [["Path ", "LABEL", "Split", "Video", "First Frame", "last-frame"]]
CSV_DIALECTS = {
    "excel": ("\ufeff" + format_csv([HEADER, *MANIFEST_ROWS], line_ending="\r\n")),
    "semicolons": "sep=;\n" + format_csv([HEADER, *MANIFEST_ROWS], ";"),
    "utf-16 tabs": format_csv([HEADER, *MANIFEST_ROWS], "\t", "\r\n").encode("utf-16"),
    "cr line endings": format_csv([HEADER, *MANIFEST_ROWS], line_ending="\r"),
    "title": format_csv(
        [
            ["My clips", ""],
            [""] * 6,
            *VARIANT_HEADER,
            *MANIFEST_ROWS[:4],
            [""] * 6,
            *MANIFEST_ROWS[4:],
            [],
        ]
    ),
    "columns and rows in reverse": format_csv(
        [[*row[::-1], ""] for row in [HEADER, *MANIFEST_ROWS[::-1]]]
    ),
    "backslashes": VALID_CSV.replace("poses/", ".\\poses\\"),
    "floats": VALID_CSV.replace(",19\n", ",19.0\n").replace(",test,", ", Test ,"),
    "underscores": format_csv_with_cell(3, 1, "walk,_slowly").replace(
        "train,scene 2,20", "train,scene_2,20"
    ),
}


@pytest.mark.parametrize("dialect_name", CSV_DIALECTS)
def test_csv_dialects_give_same_split(manifest_directory, dialect_name):
    expected_split = run_split(manifest_directory, VALID_CSV)
    assert (
        expected_split["train"],
        expected_split["test_known"],
        expected_split["test_unknown"],
    ) == (4, 2, 1)
    assert run_split(manifest_directory, CSV_DIALECTS[dialect_name]) == expected_split


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (VALID_CSV.encode("cp1252"), "is not UTF-8"),
        (b"PK\3\4", "Export it as a CSV file"),
        (VALID_CSV.replace("video", "scene", 1), "has no column video"),
        (VALID_CSV.replace("first_frame", "start"), "first_frame and last_frame"),
        (VALID_CSV.replace('"', ""), "clips.csv:2: has more cells"),
        (format_csv_with_cell(1, 2, "test"), 'clips.csv:3: video "scene 1" has another split'),
        (format_csv_with_cell(8, 0, "poses/scene 1.json"), "Keep each file in one split"),
        (format_csv_with_cell(1, 2, "dev"), "must be train, validation or test"),
        (format_csv_with_cell(1, 1, ""), "clips.csv:3: has no label"),
        (format_csv_with_cell(1, 0, "missing.json"), "missing.json does not exist"),
        (format_csv_with_cell(1, 5, "1,000"), "without digit grouping"),
        (format_csv_with_cell(1, 5, 3), "requests frames 20 to 3"),
        (VALID_CSV.replace("40,59", "400,590"), "has 0 to 59"),
        (VALID_CSV.replace("40,59", "40,590"), "has 0 to 59"),
        (VALID_CSV.replace("last_frame", "End Frame"), "first_frame and last_frame"),
        (
            format_csv([[*HEADER, "frames"], *([*row, "a.mp4"] for row in MANIFEST_ROWS)]),
            "Keep each file in one",
        ),
    ],
    ids=range(16),
)
def test_invalid_manifest_is_reported(manifest_directory, content, expected_message):
    assert expected_message in run_expecting_error(
        "split", *write_manifest(manifest_directory, content)
    )


def test_pose_file_without_people_is_skipped(manifest_directory):
    (manifest_directory / "empty.json").write_text("[]")
    split_output = run_osgar(
        "split", *write_manifest(manifest_directory, VALID_CSV + "empty.json,run,test,other,,")
    ).stdout
    assert "whose files contain no person: 1 (empty.json)" in split_output


def test_predict_matches_evaluation_scores(manifest_directory, tmp_path):
    arguments = [*write_manifest(manifest_directory, VALID_CSV), *SMALL_MODEL, "train.epochs=1"]
    arguments += ["data.fps=40"]
    run_osgar("train", *arguments, "--out", tmp_path / "run")
    assert "seconds: 0.5" in read_safetensors(tmp_path / "run/model.safetensors")[1]["osgar_model"]
    options = ["--frame-size", "640x480", "--fps", 40, "--out", tmp_path / "predictions.csv"]
    run_osgar("predict", tmp_path / "run", manifest_directory / "poses/scène 3.json", *options)
    expected_scores = [float(row["score"]) for row in read_csv_rows(tmp_path / "run/scores.csv")]
    assert [
        float(row["score"]) for row in read_csv_rows(tmp_path / "predictions.csv")
    ] == pytest.approx(expected_scores)


@pytest.mark.parametrize("quoted_row_indices", [[4], [1, 4]])
def test_unclosed_quote_is_reported(manifest_directory, quoted_row_indices):
    table = [
        [row[0], "run", *row[2:], '"hard case' * (i in quoted_row_indices)]
        for i, row in enumerate(MANIFEST_ROWS)
    ]
    message = run_expecting_error(
        "split", *write_manifest(manifest_directory, format_csv([[*HEADER, "notes"], *table]))
    )
    assert f"clips.csv:{quoted_row_indices[0] + 2}: has a quote" in message


def test_invisible_whitespace_in_label_is_ignored(manifest_directory):
    assert run_split(
        manifest_directory, format_csv_with_cell(1, 1, "\u200brun\u00a0")
    ) == run_split(manifest_directory, VALID_CSV)


def test_video_id_is_case_insensitive_for_accented_letters(manifest_directory):
    assert "Keep each video in one split" in run_expecting_error(
        "split", *write_manifest(manifest_directory, format_csv_with_cell(0, 3, "SCÈNE 3"))
    )


def test_overlapping_frames_across_videos_are_rejected(manifest_directory):
    disjoint_csv = format_csv_with_cell(1, 3, "scene 4")
    assert len(run_split(manifest_directory, disjoint_csv)["videos"]) == 4
    overlapping_csv = disjoint_csv.replace("scene 4,20", "scene 4,10")
    assert "shares frames" in run_expecting_error(
        "split", *write_manifest(manifest_directory, overlapping_csv)
    )
    duplicate_frame_csv = disjoint_csv.replace("scene 4,20,39", "scene 4,0,0").replace(
        ",0,19", ",0,0", 1
    )
    message = run_expecting_error("split", *write_manifest(manifest_directory, duplicate_frame_csv))
    assert "shares frames" in message
    assert (
        len(
            run_split(manifest_directory, disjoint_csv.replace("scene 4,20", "scene 4,19"))[
                "videos"
            ]
        )
        == 4
    )


def test_class_order_matches_stored_runs(manifest_directory):
    csv_text = (
        format_csv([HEADER, *MANIFEST_ROWS])
        .replace("=queue", "Бег")
        .replace("walk, slowly", "атака")
    )
    assert [row["name"] for row in run_split(manifest_directory, csv_text)["classes"]] == [
        "run",
        "Бег",
        "атака",
    ]


def test_coordinate_scaling_is_noted(manifest_directory):
    detections = [{"image_id": frame_number, "keypoints": [0.5] * 51} for frame_number in range(20)]
    (manifest_directory / "normalized.json").write_text(json.dumps(detections))
    notes = run_split(manifest_directory, format_csv_with_cell(0, 0, "normalized.json"))["notes"]
    assert any("were scaled" in note and "normalized.json:0-19" in note for note in notes)


def test_class_count_above_limit_is_rejected(manifest_directory):
    table = [[MANIFEST_ROWS[0][0], f"clip {i}", *MANIFEST_ROWS[0][2:]] for i in range(2001)]
    message = run_expecting_error(
        "split", *write_manifest(manifest_directory, format_csv([HEADER, *table]))
    )
    assert "2001 classes" in message


def test_known_class_named_unknown_is_rejected(manifest_directory, tmp_path):
    arguments = write_manifest(manifest_directory, VALID_CSV.replace("=queue", "Unknown"))
    assert "split.unknown" in run_expecting_error("train", *arguments, "--out", tmp_path)


@pytest.mark.parametrize("columns", ["frameStart,frameEnd", "tStart,b", "a,EndIdx", "a,stop (s)"])
def test_misnamed_range_column_is_rejected(manifest_directory, columns):
    content = VALID_CSV.replace("first_frame,last_frame", columns)
    message = run_expecting_error("split", *write_manifest(manifest_directory, content))
    assert "first_frame and last_frame" in message


def test_swapped_frame_size_is_reported(manifest_directory):
    sizes = [(200, 640), *[(640, 200)] * 8]
    detections = [{"image_id": t, "keypoints": [350, 99, 1] * 17} for t in range(60)]
    table = [[*HEADER, "width", "height"]]
    for row, size in zip(MANIFEST_ROWS, sizes, strict=True):
        (manifest_directory / f"{row[3]}.json").write_text(json.dumps(detections))
        table.append([f"{row[3]}.json", *row[1:], *size])
    result = run_osgar("split", *write_manifest(manifest_directory, format_csv(table)))
    assert "may be swapped. Clips: 1 (scene 1.json:0-19)" in result.stdout + result.stderr


def test_video_pattern_replaces_video_column(manifest_directory):
    content = format_csv([[*row[:3], *row[4:]] for row in [HEADER, *MANIFEST_ROWS]])
    arguments = [*write_manifest(manifest_directory, content), r"data.video_pattern=/(.+)\.json"]
    assert json.loads(run_osgar("split", *arguments, "--json").stdout) == run_split(
        manifest_directory, VALID_CSV
    )


def test_input_layout_column_names_joints(manifest_directory):
    content = format_csv([[*HEADER, "input_layout"], *([*row, "body25"] for row in MANIFEST_ROWS)])
    message = run_expecting_error("split", *write_manifest(manifest_directory, content))
    assert "has 17 joints, but data.input_layout has 25" in message
