"""Extracts the football clips of docs/results.md from NFL tracking data to a PYSKL pickle.

    python scripts/make_football.py PLAY_DATA_DIRECTORY football.pkl

PLAY_DATA_DIRECTORY is play_data/ of https://github.com/asonty/ngs_highlights at commit 190df5ca.
The script requires NumPy and pandas.
"""

import pickle
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# The label of an event is its index.
EVENTS = [
    "huddle_break_offense",
    "line_set",
    "man_in_motion",
    "ball_snap",
    "handoff",
    "pass_forward",
    "pass_outcome_caught",
    "tackle",
]
COLUMNS = ["gameId", "playId", "season", "frame", "nflId", "x", "y", "o", "event"]
FRAME_OFFSETS = np.arange(-5, 5) * 2  # two seconds around the event, at 10 frames per second
PIXELS_PER_YARD = 10
FIELD_SHAPE = (533, 1200)
# The hash of a game's ID selects its subset. The published results omit a fifth of the games.
SUBSETS = [None, "test", "train", "train", "train"]


def extract_keypoints(play: pd.DataFrame, event_frame: int) -> np.ndarray | None:
    """Returns the position and facing point of each player in yards, as [N, T, 2, 2].

    Returns None unless the clip has 20 to 22 players, and at least one in every frame.
    """
    frame_numbers = event_frame + FRAME_OFFSETS
    window = play[play.frame.isin(frame_numbers)]
    x, y, orientation = (
        window.pivot(index="nflId", columns="frame", values=name)
        .reindex(columns=frame_numbers)
        .to_numpy()
        for name in ("x", "y", "o")
    )
    if not 20 <= len(x) <= 22 or np.isnan(x).all(axis=0).any():
        return None
    position = np.stack([x, y], axis=-1)
    direction = np.stack(
        [np.sin(np.radians(orientation)), np.cos(np.radians(orientation))], axis=-1
    )
    return np.stack([position, position + direction], axis=2)


def extract_clips(play: pd.DataFrame, game_id: int, play_id: int) -> Iterator[dict[str, Any]]:
    """Yields a PYSKL annotation for the first occurrence of each of EVENTS in `play`."""
    season = int(play.season[0])
    play = play.dropna(subset=["nflId", "x", "y", "o"]).drop_duplicates(["frame", "nflId"])
    if season == 2017:  # In that season, the orientation column "o" is offset by -90 degrees.
        play["o"] += 90
    for event, event_frame in play[play.event.isin(EVENTS)].groupby("event").frame.min().items():
        keypoints = extract_keypoints(play, event_frame)
        if keypoints is None:
            continue
        player_order = np.random.default_rng(play_id).permutation(len(keypoints))
        keypoints = keypoints[player_order] * PIXELS_PER_YARD
        yield {
            "frame_dir": f"{game_id}/{play_id}_{event_frame}",
            "label": EVENTS.index(event),
            "total_frames": len(FRAME_OFFSETS),
            "img_shape": FIELD_SHAPE,
            "original_shape": FIELD_SHAPE,
            "keypoint": np.nan_to_num(keypoints).astype(np.float16),
            "keypoint_score": (~np.isnan(keypoints[..., 0])).astype(np.float16),
        }


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    input_directory, output_path = map(Path, sys.argv[1:])
    if output_path.exists():
        sys.exit(f"error: {output_path} already exists.")
    annotations = []
    split: dict[str, list[str]] = {"train": [], "test": []}
    visited_plays = set()
    for path in sorted(input_directory.glob("20*.tsv")):
        play = pd.read_csv(path, sep="\t", usecols=COLUMNS)
        game_id, play_id = int(play.gameId[0]), int(play.playId[0])
        subset = SUBSETS[zlib.crc32(str(game_id).encode()) % len(SUBSETS)]
        if subset is None or (game_id, play_id) in visited_plays:
            continue
        visited_plays.add((game_id, play_id))
        for clip in extract_clips(play, game_id, play_id):
            annotations.append(clip)
            split[subset].append(clip["frame_dir"])
    if not annotations:
        sys.exit(f"error: {input_directory} has no file 20*.tsv with a tagged event.")
    output_path.write_bytes(pickle.dumps({"split": split, "annotations": annotations}, protocol=4))
    print(f"{output_path}: {len(split['train'])} training and {len(split['test'])} test clips")


if __name__ == "__main__":
    main()
