"""The examples of the manual, extracted from its pages. test_install.py builds predict.md's."""

import csv
import json
import re
import shlex
import sys

import pytest
from support.program import BUILD_DIRECTORY, PROGRAM, ROOT, read_csv_rows, run_command, run_osgar


def get_code_blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("heading", ["A backbone", "A method", "A data format"])
def test_extension_example_compiles_with_its_registry_row(heading, tmp_path):
    page_text = (ROOT / "docs/extending.md").read_text()
    section_text = page_text.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    (example_code,) = get_code_blocks(section_text, "cpp")
    registry_row, registry_path = re.search(r"`(\{.*?\})`\s+to\s+`(.*?)`", section_text).groups()
    registry_code = (ROOT / registry_path).read_text()
    registry_code, row_count = re.subn(
        r'(?m)^ +\{"\w+",', rf"{registry_row},\g<0>", registry_code, count=1
    )
    assert row_count == 1
    source_path = tmp_path / "example.cpp"
    source_path.write_text(example_code + registry_code)

    entries = json.loads((BUILD_DIRECTORY / "compile_commands.json").read_text())
    library_directory = f"/{registry_path.rpartition('/')[0]}/"
    entry = next(entry for entry in entries if library_directory in entry["file"])
    arguments = shlex.split(entry["command"])
    command = [*arguments[: arguments.index("-o")], "-fsyntax-only", source_path]
    run_command(*command, cwd=entry["directory"])


def get_activity_boxes(label, frame_number, x_offset):
    """Returns the boxes of two synthetic people who walk, stand or jump."""
    x = x_offset + 3 * frame_number * (label == "walking")
    y = 80 + 50 * (label == "dancing") * (frame_number // 3 % 2)
    return [(x + 20, y, x + 120, y + 220), (x + 200, y, x + 300, y + 220)]


def test_tutorial_runs_on_synthetic_videos(onnx_overrides, tmp_path):
    from support.synthetic_pose_models import draw_people
    from support.video import read_video, write_video

    page_text = (ROOT / "docs/tutorial.md").read_text()
    (tmp_path / "clips.csv").write_text(manifest_text := get_code_blocks(page_text, "csv")[0])
    (tmp_path / "mine.yaml").write_text(get_code_blocks(page_text, "yaml")[0])
    labels_by_video = {"videos/sunday.mp4": ["talking", "dancing"]}
    for row in csv.DictReader(manifest_text.splitlines()):
        labels_by_video.setdefault(row["path"], []).append(row["label"])
    for index, (video_path, video_labels) in enumerate(labels_by_video.items()):
        boxes = [
            get_activity_boxes(label, t, 9 * index) for label in video_labels for t in range(40)
        ]
        write_video(
            tmp_path / video_path,
            [draw_people((520, 400), frame_boxes) for frame_boxes in boxes],
            codec="png ",
        )

    for line in "".join(get_code_blocks(page_text, "sh")).splitlines():
        arguments = shlex.split(line)[1:]
        overrides = onnx_overrides["hrnet"] if arguments[0] == "extract" else []
        run_osgar(*arguments, *overrides, cwd=tmp_path)

    predicted_labels = [row["predicted"] for row in read_csv_rows(tmp_path / "sunday.csv")]
    assert (predicted_labels[0], predicted_labels[-1]) == ("talking", "unknown")
    assert len(read_video(tmp_path / "sunday-annotated.mp4")) == 80


def test_cli_reference_matches_parser():
    command = [sys.executable, ROOT / "scripts/cli_reference.py", PROGRAM]
    assert run_command(*command).stdout == (ROOT / "docs/cli.md").read_text()
