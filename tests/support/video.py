"""Reads and writes video files and frame directories."""

import shutil

import pytest
from support.program import run_command

cv2 = pytest.importorskip("cv2")


def write_video(path, images, fps=25, codec="FFV1"):
    """Writes BGR `images` to `path` and returns it. The default codec is lossless."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*codec), fps, images[0].shape[1::-1])
    for image in images:
        writer.write(image)
    writer.release()
    return path


def run_ffmpeg(*arguments):
    """Runs the ffmpeg program, or skips the test if it is not installed."""
    if shutil.which("ffmpeg") is None:
        pytest.skip("ffmpeg is not installed")
    run_command("ffmpeg", "-nostdin", "-v", "error", *arguments)


def write_frames(directory, images, first_frame=0, name_format="{}.png"):
    directory.mkdir(parents=True, exist_ok=True)
    for frame_number, image in enumerate(images, first_frame):
        cv2.imwrite(directory / name_format.format(frame_number), image)
    return directory


def read_video(path):
    capture, images = cv2.VideoCapture(path), []
    while (read_result := capture.read())[0]:
        images.append(read_result[1])
    return images
