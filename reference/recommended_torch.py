"""One network of the recommended recipe in PyTorch: numerical reference and speed baseline.

Features are computed after augmentation, so a training step includes both.

    python -m reference.recommended_torch [--compile] [--device cuda] [--batch 32] [--infer]
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reference.osgar_torch import JOINT_COUNT, make_mlp
from reference.timing import create_argument_parser, time_steps

CHANNEL_COUNT = 12


def augment_keypoints(keypoints: Tensor, frame_size: Tensor) -> Tensor:
    """Returns `keypoints` [B, N, T, J, 2] randomly stretched and trimmed. NaN means missing."""
    clip_count, _, frame_count = keypoints.shape[:3]

    def sample_uniform(axis_count: int = 1) -> Tensor:
        return torch.rand(clip_count, 1, 1, 1, axis_count, device=keypoints.device)

    center = frame_size[:, None, None, None] / 2
    stretched_keypoints = (keypoints - center) * (0.8 + 0.4 * sample_uniform(2)) + center
    ramp = torch.linspace(0, 1, frame_count, device=stretched_keypoints.device)[:, None, None]
    sample_times = torch.lerp(0.15 * sample_uniform(), 1 - 0.15 * sample_uniform(), ramp) * (
        frame_count - 1
    )
    neighbor_indices = (sample_times.floor(), sample_times.ceil().clamp_max(frame_count - 1))
    previous_keypoints, next_keypoints = (
        stretched_keypoints.gather(2, index.long().expand_as(stretched_keypoints))
        for index in neighbor_indices
    )
    interpolated = torch.lerp(previous_keypoints, next_keypoints, sample_times.frac())
    return torch.where(interpolated.isnan(), stretched_keypoints, interpolated)


def compute_relative_features(keypoints: Tensor, frame_size: Tensor) -> Tensor:
    """Returns unstandardized features [B, N, T, J, 12], which are NaN for missing joints."""

    def compute_norm(vectors: Tensor) -> Tensor:
        return vectors.norm(dim=-1, keepdim=True)

    def compress_magnitude(vectors: Tensor) -> Tensor:
        return vectors * (compute_norm(vectors) + 1e-4).rsqrt()

    x = keypoints[..., :1]
    offset = keypoints - keypoints.nanmean((1, 2, 3), keepdim=True)
    pose = keypoints - keypoints.nanmean(3, keepdim=True)
    person_size = pose.square().sum(-1, keepdim=True).nanmean((2, 3), keepdim=True).sqrt()
    group_size = person_size.nanmean(1, keepdim=True).maximum(
        0.005 * frame_size[:, None, None, None, 1:]
    )
    person_size = person_size.maximum(group_size / 4)
    on_right = offset[..., :1].nanmean((2, 3), keepdim=True) > 0.01 * group_size
    x_sign = 1 - 2 * on_right.to(x.dtype)
    mirror_signs = F.pad(x_sign, (0, 1), value=1)

    differences = keypoints.diff(dim=2).nan_to_num()
    velocity = torch.cat([differences[:, :, :1], differences], 2) * mirror_signs / person_size
    position, motion = (
        compress_magnitude(offset * mirror_signs / group_size),
        compress_magnitude(velocity),
    )
    displacement = compress_magnitude(
        (keypoints - keypoints.nanmean(2, keepdim=True)) * mirror_signs / person_size
    )
    feature_parts = [
        position,
        compute_norm(position),
        x_sign.expand_as(x),
        motion,
        compute_norm(motion),
        displacement,
    ]
    feature_parts += [pose * mirror_signs / person_size, (-3 * compute_norm(velocity)).exp()]
    return torch.cat(feature_parts, -1).masked_fill(x.isnan(), math.nan)


class Tracks(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(
        self, class_count: int, frame_count: int = 10, dim: int = 64, pose_dim: int = 32
    ) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(CHANNEL_COUNT))
        self.register_buffer("deviation", torch.ones(CHANNEL_COUNT))
        self.pose = nn.Linear(JOINT_COUNT * CHANNEL_COUNT, pose_dim)
        self.track, self.track_norm = make_mlp(frame_count * pose_dim, dim, dim), nn.LayerNorm(dim)
        self.group, self.group_norm = make_mlp(3 * dim, dim, dim), nn.LayerNorm(dim)
        self.classifier = nn.Linear(dim, class_count)

    def forward(self, keypoints: Tensor, frame_size: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Returns the logits and the four scales."""
        present = ~keypoints.isnan().flatten(2).all(2, keepdim=True)
        joint_features = (
            compute_relative_features(keypoints, frame_size) - self.mean
        ) / self.deviation
        poses = self.pose(joint_features.nan_to_num().flatten(3)).relu()
        embeddings = self.track_norm(self.track(poses.flatten(2)))
        weight = present / present.sum(1, keepdim=True)
        mean = (embeddings * weight).sum(1)
        maximum = embeddings.masked_fill(~present, -math.inf).amax(1)
        stddev = (((embeddings - mean[:, None]).square() * weight).sum(1) + 1e-4).sqrt()
        group = self.group_norm(self.group(torch.cat([mean, maximum, stddev], 1)))
        return self.classifier(group), [mean, maximum, stddev, group]


def main() -> None:
    args = create_argument_parser(__doc__).parse_args()
    device = torch.device(args.device)
    model = Tracks(class_count=6).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.5, fused=True)
    keypoints = 600 * torch.rand(args.batch, args.people, 10, JOINT_COUNT, 2, device=device)
    frame_size = torch.full((args.batch, 2), 720.0, device=device)
    label = torch.randint(6, (args.batch,), device=device)

    def forward() -> Tensor:
        inputs = keypoints if args.infer else augment_keypoints(keypoints, frame_size)
        with torch.autocast(device.type, torch.bfloat16, args.bf16):
            logits = model(inputs, frame_size)[0]
            return logits if args.infer else F.cross_entropy(logits, label)

    time_steps(forward, model, optimizer, args)


if __name__ == "__main__":
    main()
