"""Writes datasets in the directory layout of COMPOSER's keypoint release, with NumPy and pickle.

The keypoints are synthetic: arm positions and motion depend on the clip's class, so that a model
can learn the classes. Labels and boxes come from real annotation files if those are given.
"""

import collections
import pickle
from pathlib import Path

import numpy as np

VIDEOS_1080P = {2, 37, 38, 39, 40, 41, 44, 45}
# fmt: off
VOLLEYBALL_CLASSES = [  # spelled as on disk
    "r_set", "r_spike", "r-pass", "r_winpoint", "l_set", "l-spike", "l-pass", "l_winpoint",
]
VOLLEYBALL_ACTIONS = [
    "blocking", "digging", "falling", "jumping", "moving", "setting", "spiking", "standing",
    "waiting",
]
CAD_FRAME_COUNTS = [
    302, 347, 194, 257, 536, 401, 968, 221, 356, 302, 1813, 1084, 851, 723, 464, 1021, 905, 600,
    203, 342, 650, 361, 311, 321, 617, 734, 1804, 470, 635, 356, 690, 194, 193, 395, 707, 914,
    1049, 653, 518, 401, 707, 420, 410, 356,
]
# The COCO joints of a standing person, as fractions of the bounding box.
STANDING_POSE = np.array([
    (.50, .08), (.54, .06), (.46, .06), (.58, .08), (.42, .08), (.68, .22), (.32, .22), (.75, .38),
    (.25, .38), (.78, .52), (.22, .52), (.62, .54), (.38, .54), (.63, .76), (.37, .76), (.64, .97),
    (.36, .97),
])
# fmt: on
ARM_EXTENSION = np.array([0] * 7 + [0.5, 0.5, 1, 1] + [0] * 6)
CAD_MERGED_ACTION_IDS = {1: 0, 2: 1, 3: 2, 4: 3, 5: 1, 6: 4}  # keys: the annotation files' IDs
ACTION_FILE_NAME = "tracks_normalized_with_person_action_label.pkl"


def write_volleyball(
    root,
    video_ids=range(55),
    clip_count=440,
    annotation_paths=None,
    native_resolution=False,
    seed=0,
):
    """Writes videos/<v>/annotations.txt, joints/ and the action pickle.

    annotation_paths: maps video IDs to real annotations.txt files.
    clip_count: the total of generated clips in the other videos. The real dataset has 4,830.
    native_resolution: if false, the keypoints of the 1080p videos are scaled to 1280x720.
    """
    root, real_annotation_paths, video_ids = Path(root), annotation_paths or {}, list(video_ids)
    generated_video_ids = [
        video_id for video_id in video_ids if video_id not in real_annotation_paths
    ]
    actions = {}
    for video_id in video_ids:
        rng = np.random.default_rng([seed, video_id])
        scale = 1.5 if video_id in VIDEOS_1080P else 1.0
        if video_id in real_annotation_paths:
            text = Path(real_annotation_paths[video_id]).read_text()
        else:
            video_clip_count = len(
                range(generated_video_ids.index(video_id), clip_count, len(generated_video_ids))
            )
            text = "".join(
                _make_volleyball_line(rng, video_id, i, scale) for i in range(video_clip_count)
            )
        _write_file(root / f"videos/{video_id}/annotations.txt", text.encode())
        for image_name, class_name, *person_fields in map(str.split, text.splitlines()):
            key_frame = int(image_name.removesuffix(".jpg"))
            frame_numbers = range(key_frame - 10, key_frame + 10)
            label = [name.replace("-", "_") for name in VOLLEYBALL_CLASSES].index(
                class_name.replace("-", "_")
            )
            boxes = np.array(person_fields).reshape(-1, 5)[:, :4].astype(float) / (
                1 if native_resolution else scale
            )
            keypoints = _generate_keypoints(
                rng, boxes, label / 8, np.array(frame_numbers) - key_frame, max_person_count=12
            )
            _write_pickle(
                root / f"joints/{video_id}/{key_frame}.pickle", dict(zip(frame_numbers, keypoints))
            )
            action_ids = [VOLLEYBALL_ACTIONS.index(action) + 1 for action in person_fields[4::5]]
            actions[video_id, key_frame] = {
                frame: _make_padded_column(action_ids, 12) for frame in frame_numbers
            }
    _write_pickle(root / ACTION_FILE_NAME, actions)


def write_cad(
    root,
    sequence_ids=range(1, 45),
    clip_count=5,
    social_cad_directory=None,
    original_directory=None,
    seed=0,
):
    """Writes annotations.pkl with the four merged classes, joints/ and the action pickle.

    social_cad_directory: the real Social-CAD annotations. If None, each sequence has `clip_count`
        generated clips (at most 19).
    original_directory: the output directory for seq<nn>/annotations.txt, with the five classes.
    """
    root, merged_annotations, actions = Path(root), {}, {}
    for sequence_id in sequence_ids:
        rng = np.random.default_rng([seed, sequence_id])
        if social_cad_directory:
            rows = np.loadtxt(Path(social_cad_directory) / f"{sequence_id}_annotations.txt", int)[
                :, :6
            ]
            rows[:, 3:5] -= rows[:, 1:3]
        else:
            rows = np.concatenate([_make_cad_rows(rng, sequence_id, i) for i in range(clip_count)])
        if original_directory:
            text = "".join("\t".join(map(str, [*row, 1])) + "\n" for row in rows)
            _write_file(
                Path(original_directory) / f"seq{sequence_id:02}/annotations.txt", text.encode()
            )
        merged_annotations[sequence_id] = {}
        for first_frame in map(int, np.unique(rows[:, 0])):
            if first_frame + 9 > CAD_FRAME_COUNTS[sequence_id - 1]:
                continue
            person_rows, frame_numbers = (
                rows[rows[:, 0] == first_frame],
                range(first_frame, first_frame + 10),
            )
            majority_action_id = collections.Counter(
                action_id for action_id in person_rows[:, 5] if action_id != 1
            ).most_common(1)[0][0]
            keypoints = _generate_keypoints(
                rng,
                person_rows[:, 1:5],
                (majority_action_id - 2) / 5,
                np.arange(10),
                max_person_count=13,
            )
            _write_pickle(
                root / f"joints/{sequence_id}/{first_frame}.pickle",
                dict(zip(frame_numbers, keypoints)),
            )
            action_ids = [CAD_MERGED_ACTION_IDS[action_id] for action_id in person_rows[:, 5]]
            actions[sequence_id, first_frame] = {
                frame: _make_padded_column(action_ids, 13) for frame in frame_numbers
            }
            label = CAD_MERGED_ACTION_IDS[majority_action_id] - 1
            merged_annotations[sequence_id][first_frame] = {
                "frame_id": first_frame,
                "group_activity": label,
                "actions": action_ids,
            }
    _write_pickle(root / "annotations.pkl", merged_annotations)
    _write_pickle(root / ACTION_FILE_NAME, actions)


def _make_volleyball_line(rng, video_id, index, scale):
    boxes = rng.uniform((60, 280, 40, 100), (1160, 520, 70, 150), (rng.integers(10, 13), 4)) * scale
    person_fields = [
        f"{x} {y} {w} {h} {rng.choice(VOLLEYBALL_ACTIONS)}" for x, y, w, h in boxes.astype(int)
    ]
    class_name = VOLLEYBALL_CLASSES[(video_id + index) % 8]
    return f"{1000 + 50 * index}.jpg {class_name} {' '.join(person_fields)}\n"


def _make_cad_rows(rng, sequence_id, index):
    """Returns rows of frame, x, y, w, h, action."""
    boxes = rng.integers((20, 100, 40, 120), (600, 220, 90, 200), (rng.integers(1, 8), 4))
    return np.array([[1 + 10 * index, *box, 2 + (sequence_id + index) % 5] for box in boxes])


def _generate_keypoints(rng, boxes, heading, frame_offsets, max_person_count):
    """Returns [len(frame_offsets), max_person_count, 17, 3] for `boxes` (x, y, w, h).

    `heading`, as a fraction of 360 degrees, is the direction of arm extension and of motion.
    Padding entries are at (0, 0). The third channel is the joint index.
    """
    angle = 2 * np.pi * heading + rng.normal(0, 0.25, len(boxes))
    direction = np.stack([np.cos(angle), np.sin(angle)], -1)[:, None]
    pose = STANDING_POSE + direction * (
        0.25 * ARM_EXTENSION[:, None] + 0.02 * frame_offsets[:, None, None, None]
    )
    pose += rng.normal(0, 0.02, pose.shape)
    keypoints = np.zeros((len(frame_offsets), max_person_count, 17, 3))
    keypoints[:, : len(boxes), :, :2] = boxes[:, None, :2] + pose * boxes[:, None, 2:]
    keypoints[..., 2] = np.arange(17)
    return keypoints


def _make_padded_column(action_ids, max_person_count):
    return np.array(action_ids + [0] * (max_person_count - len(action_ids)), float)[:, None]


def _write_pickle(path, value):
    _write_file(path, pickle.dumps(value, 4))


def _write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
