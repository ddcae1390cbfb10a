"""ARG, DIN and DFWSGAR on RGB input, in PyTorch: the speed baseline and the stems' reference.

`python -m reference.rgb_torch --model din --batch 2` times a training step on random frames.
"""

import math

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import roi_align

from reference.timing import create_argument_parser, time_steps

CHANNEL_COUNT, STRIDE, ROI_SIZE, CORRELATION_SIZE = 512, 32, 5, 11


class ImageEncoder(nn.Module):
    """ResNet-18 with frozen batch normalization statistics."""

    def __init__(self) -> None:
        super().__init__()
        self.net = timm.create_model("resnet18", num_classes=0, global_pool="").eval()
        self.net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        """Maps `images` [B, K, H, W, 3] in [0, 255] to [B K, 512, H / 32, W / 32]."""
        mean, stddev = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        x = (images.flatten(0, 1) / 255 - mean.to(images.device)) / stddev.to(images.device)
        return self.net(x.permute(0, 3, 1, 2))


class BoxStem(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.image_encoder = ImageEncoder()
        self.project, self.norm = (
            nn.Linear(ROI_SIZE * ROI_SIZE * CHANNEL_COUNT, width),
            nn.LayerNorm(width),
        )

    def forward(self, images: Tensor, boxes: Tensor) -> Tensor:
        """Returns person features [B, K, N, D] for `boxes` [B, K, N, 4] in image coordinates."""
        crops = roi_align(
            self.image_encoder(images), list(boxes.flatten(0, 1)), ROI_SIZE, 1 / STRIDE, 2, True
        )
        roi_features = crops.permute(0, 2, 3, 1).reshape(*boxes.shape[:3], -1)
        return self.norm(self.project(roi_features)).relu()


class MapStem(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.image_encoder = ImageEncoder()
        self.describe = nn.Linear(CHANNEL_COUNT, 64)
        self.motion = nn.Linear(CORRELATION_SIZE * CORRELATION_SIZE, CHANNEL_COUNT)
        self.project = nn.Linear(CHANNEL_COUNT, width)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the features [B, K, H W, D] and the positional encoding [H W, D]."""
        feature_maps = self.image_encoder(images).permute(0, 2, 3, 1).unflatten(0, images.shape[:2])
        descriptors = F.normalize(self.describe(feature_maps), dim=-1)
        next_frame_features = (
            torch.cat([descriptors[:, 1:], descriptors[:, -1:]], 1)
            .flatten(0, 1)
            .permute(0, 3, 1, 2)
        )
        neighborhood = F.unfold(
            next_frame_features, CORRELATION_SIZE, padding=CORRELATION_SIZE // 2
        ).mT.reshape(*descriptors.shape, CORRELATION_SIZE, CORRELATION_SIZE)
        motion = (descriptors[..., None, None] * neighborhood).sum(4).flatten(4)
        features = self.project(feature_maps + self.motion(motion)).flatten(2, 3)
        centers = [
            (torch.arange(cell_count, device=descriptors.device) + 0.5) / cell_count
            for cell_count in descriptors.shape[2:4]
        ]
        width = features.shape[-1]
        wavelength = 1e4 ** (torch.arange(0, width, 4, device=descriptors.device) / width)
        angle = 2 * math.pi * torch.cartesian_prod(*centers).flip(1)[:, None] / wavelength[:, None]
        return features, torch.stack([angle.sin(), angle.cos()], -1).flatten(1)


class Arg(nn.Module):
    """ARG's second training stage, with the image encoder frozen."""

    frame_count = 3

    def __init__(self, class_count: int, width: int = 1024, graph_count: int = 16) -> None:
        super().__init__()
        self.stem = BoxStem(width)
        self.stem.image_encoder.requires_grad_(False)
        self.query_keys = nn.ModuleList(nn.Linear(width, width // 2) for _ in range(graph_count))
        self.values = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(graph_count))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(graph_count))
        self.action, self.classifier = nn.Linear(width, 9), nn.Linear(width, class_count)

    def forward(self, images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor | int]:
        residual_sum = x = self.stem(images, boxes).flatten(1, 2)
        centers = (boxes[..., :2] + boxes[..., 2:]).flatten(1, 2) / 2
        is_neighbor = torch.cdist(centers, centers) <= 0.2 * images.shape[3]
        for query_key, value, norm in zip(self.query_keys, self.values, self.norms):
            query, key = query_key(x).chunk(2, -1)
            scores = (query @ key.mT / math.sqrt(key.shape[-1])).masked_fill(
                ~is_neighbor, -math.inf
            )
            residual_sum = residual_sum + norm(value(scores.softmax(-1) @ x)).relu()
        person_features = F.dropout(residual_sum, 0.3).unflatten(1, boxes.shape[1:3])
        action_logits = self.action(person_features.mean(1)).flatten(0, 1)
        action_loss = F.cross_entropy(
            action_logits, action_logits.new_zeros(len(action_logits), dtype=torch.long)
        )
        return self.classifier(person_features.amax(2).mean(1)), action_loss


class Din(nn.Module):
    frame_count = 10

    def __init__(self, class_count: int, width: int = 1024) -> None:
        super().__init__()
        self.stem, self.field = BoxStem(width), nn.Conv2d(width, 27, 3, padding=1)
        self.value, self.norm = nn.Linear(width, width, bias=False), nn.LayerNorm(width)
        self.classifier = nn.Linear(width, class_count)

    def forward(self, images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor | int]:
        x = self.stem(images, boxes)
        grid = x.permute(0, 3, 1, 2)
        person_offset, time_offset, logits = self.field(grid).chunk(3, 1)  # each [B, 9, T, N]
        frame_count, person_count = x.shape[1:3]
        tap = torch.arange(9, device=x.device)[:, None, None]
        person_position = torch.arange(person_count, device=x.device) + tap // 3 - 1 + person_offset
        time_position = (
            torch.arange(frame_count, device=x.device)[:, None] + tap % 3 - 1 + time_offset
        )
        sample_points = (
            torch.stack(
                [(2 * person_position + 1) / person_count, (2 * time_position + 1) / frame_count],
                -1,
            )
            - 1
        )
        taps = F.grid_sample(grid, sample_points.flatten(1, 2), align_corners=False).unflatten(
            2, (9, -1)
        )
        aggregated = (taps * logits.softmax(1)[:, None]).sum(2).permute(0, 2, 3, 1)
        person_features = F.dropout(x + self.norm(self.value(aggregated)).relu(), 0.3)
        return self.classifier(person_features.amax(2).mean(1)), 0


class Dfwsgar(nn.Module):
    frame_count = 5

    def __init__(self, class_count: int, width: int = 256) -> None:
        super().__init__()
        self.stem, self.tokens = MapStem(width), nn.Parameter(torch.randn(12, width))
        self.attentions = nn.ModuleList(
            nn.MultiheadAttention(width, 2, 0.1, batch_first=True) for _ in range(5)
        )
        self.feed_forwards = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, 2 * width), nn.ReLU(), nn.Dropout(0.1), nn.Linear(2 * width, width)
            )
            for _ in range(2)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(9))
        convolutions = [(nn.Conv1d(width, width, 3, padding=1), nn.ReLU()) for _ in range(2)]
        self.time = nn.Sequential(*convolutions[0], *convolutions[1])
        self.classifier = nn.Linear(width, class_count)

    def forward(self, images: Tensor, _: Tensor) -> tuple[Tensor, Tensor | int]:
        features, position_encoding = self.stem(images)
        scene_features, norms, attentions = (
            features.flatten(0, 1),
            iter(self.norms),
            iter(self.attentions),
        )

        def apply_attention(x: Tensor, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            attended = next(attentions)(query, key, value, need_weights=False)[0]
            return next(norms)(x + F.dropout(attended, 0.1))

        x = scene_features.new_zeros(len(scene_features), *self.tokens.shape)
        for feed_forward in self.feed_forwards:
            x = apply_attention(x, x + self.tokens, x + self.tokens, x)
            x = apply_attention(
                x, x + self.tokens, scene_features + position_encoding, scene_features
            )
            x = next(norms)(x + F.dropout(feed_forward(x), 0.1))
        tracks = next(norms)(x).unflatten(0, features.shape[:2]).permute(0, 2, 3, 1).flatten(0, 1)
        x = next(norms)(self.time(tracks).mean(2)).unflatten(0, (len(images), -1))
        return self.classifier(apply_attention(x, x, x, x).mean(1)), 0


def main() -> None:
    models: dict[str, type[Arg | Din | Dfwsgar]] = {"arg": Arg, "din": Din, "dfwsgar": Dfwsgar}
    parser = create_argument_parser("Times a backbone on RGB input.")
    parser.add_argument("--model", choices=models, required=True)
    parser.add_argument("--size", type=int, nargs=2, default=[224, 224], help="width and height")
    args = parser.parse_args()
    model = models[args.model](class_count=6).to(args.device)
    with torch.device(args.device):
        shape = (args.batch, model.frame_count)
        images = torch.randint(256, (*shape, *args.size[::-1], 3), dtype=torch.uint8)
        top_left = 0.8 * torch.rand(*shape, args.people, 2)
        boxes = torch.cat([top_left, top_left + 0.2], -1) * torch.tensor(2 * args.size)
        label = torch.randint(6, (args.batch,))

    def forward() -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=args.bf16):
            logits, auxiliary_loss = model(images, boxes)
        return F.cross_entropy(logits.float(), label) + auxiliary_loss

    time_steps(forward, model, torch.optim.Adam(model.parameters(), 0, fused=True), args)


if __name__ == "__main__":
    main()
