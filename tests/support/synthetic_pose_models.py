"""Synthetic images of people, and small ONNX models that detect them by color.

A person is a box of a unique color, with a color-coded dot at each joint. The models are
independent of osgar, so an error in cropping, scaling, normalization or decoding moves the joints.
"""

import itertools
import warnings

import numpy as np
import torch

BODY_COLORS = np.array([[40, 0, 0], [0, 40, 0], [0, 0, 40]])  # RGB
JOINT_COLORS = np.array(list(itertools.product((95, 175, 255), repeat=3))[1:18])
IMAGENET_MEAN_STDDEV = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


def get_joint_positions(box):
    """Returns the integer-valued joint coordinates [17, 2] in `box` (x1, y1, x2, y2)."""
    fractions = [(0.22 + 0.28 * (j % 3), 0.12 + 0.15 * (j // 3)) for j in range(17)]
    return np.round(box[:2] + np.array(fractions) * np.subtract(box[2:], box[:2]))


def draw_people(image_size, boxes):
    """Returns a BGR image of `image_size` (width, height) with one person per non-None box."""
    image = np.zeros((image_size[1], image_size[0], 3), np.uint8)
    for body_color, box in zip(BODY_COLORS, boxes):
        if box is not None:
            image[box[1] : box[3], box[0] : box[2]] = body_color
            dot_radius = max(3, (box[3] - box[1]) // 28)
            for joint_color, (x, y) in zip(JOINT_COLORS, get_joint_positions(box).astype(int)):
                image[y - dot_radius : y + dot_radius + 1, x - dot_radius : x + dot_radius + 1] = (
                    joint_color
                )
    return image[..., ::-1]


def compute_color_masks(rgb, colors, tolerance):
    """Returns masks [N, colors, H, W] of the pixels within `tolerance` of each color."""
    differences = rgb[:, None] - torch.tensor(colors).float()[:, :, None, None]
    return (differences.abs().amax(2) < tolerance).float()


class YoloxModel(torch.nn.Module):
    """Detects each person at two strides, and a dog with a higher score than either."""

    def forward(self, rgb):
        masks = compute_color_masks(rgb, BODY_COLORS, 8)[0]
        column_mask, row_mask = (masks.sum(1) > 4).float(), (masks.sum(2) > 4).float()
        top_left = torch.stack([column_mask.argmax(1), row_mask.argmax(1)], 1).float()
        bottom_right = (
            320
            - torch.stack([column_mask.flip(1).argmax(1), row_mask.flip(1).argmax(1)], 1).float()
        )
        visible, level_outputs = column_mask.amax(1, keepdim=True), []
        for stride, objectness, shift in ((8, 0.7, 3), (16, 0, 0), (32, 0.9, 0)):
            grid_size = 320 // stride
            cell = torch.tensor([[0.0, 2], [1, 2], [2, 2]])
            center = ((top_left + bottom_right) / 2 + shift) / stride - cell
            size = ((bottom_right - top_left).clamp(min=1) / stride).log()
            person_detections = torch.cat(
                [center, size, visible * objectness, visible, torch.zeros(3, 79)], 1
            )
            dog_detection = torch.tensor([[0.5, 0.5, 1, 1, 1, 0.1, 1] + [0] * 78])
            padding = torch.zeros(grid_size * grid_size - 2 * grid_size - 4, 85)
            level_outputs += [
                torch.zeros(2 * grid_size, 85),
                person_detections,
                dog_detection,
                padding,
            ]
        return torch.cat(level_outputs)[None]


class PoseModel(torch.nn.Module):
    """Each output cell is a Gaussian window centered on the pixel that `decoding` maps it to."""

    def __init__(self, decoding, mean, stddev):
        super().__init__()
        self.is_simcc, self.mean, self.stddev = decoding == "simcc", mean, stddev
        self.windows = []
        for length in (192, 256):
            centers = {
                "quarter": torch.arange(0.0, length, 4),
                "dark": torch.linspace(0, length - 1, length // 4),
                "simcc": torch.arange(0, length, 0.5),
            }[decoding]
            self.windows.append(torch.exp(-((torch.arange(length)[:, None] - centers) ** 2) / 128))

    def forward(self, x):
        rgb = x * torch.tensor(self.stddev).view(3, 1, 1) + torch.tensor(self.mean).view(3, 1, 1)
        masks, (x_windows, y_windows) = compute_color_masks(rgb, JOINT_COLORS, 3), self.windows
        if self.is_simcc:
            return masks.sum(2) @ x_windows, masks.sum(3) @ y_windows
        return y_windows.T @ masks @ x_windows / 200


def export_onnx(model, input_shape, path, dynamic_batch=False):
    dynamic_axes = {"image": {0: "n"}} if dynamic_batch else None
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            torch.zeros(input_shape),
            path,
            input_names=["image"],
            dynamic_axes=dynamic_axes,
            dynamo=False,
        )
    return path


def write_models(directory):
    """Exports the models to `directory`. Returns the config overrides for each pose.name."""
    detector_path = export_onnx(YoloxModel(), (1, 3, 320, 320), directory / "yolox.onnx")
    pose_models = {
        "hrnet": (PoseModel("quarter", (0.0,) * 3, (255.0,) * 3), 1, False),
        "heatmaps": (PoseModel("quarter", *IMAGENET_MEAN_STDDEV), 4, False),
        "vitpose": (PoseModel("dark", *IMAGENET_MEAN_STDDEV), 1, True),
        "simcc": (PoseModel("simcc", *IMAGENET_MEAN_STDDEV), 1, True),
    }
    overrides = {"none": [f"detector.file={detector_path}", "pose.name=none"]}
    for pose_name, (model, batch_size, dynamic_batch) in pose_models.items():
        model_path = export_onnx(
            model, (batch_size, 3, 256, 192), directory / f"{pose_name}.onnx", dynamic_batch
        )
        overrides[pose_name] = [
            f"detector.file={detector_path}",
            f"pose.name={pose_name}",
            f"pose.file={model_path}",
        ]
    return overrides
