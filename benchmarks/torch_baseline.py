"""Times the PyTorch references' training step on a GPU, with and without CUDA graphs.

    python -m benchmarks.torch_baseline RECIPE PRECISION MODE [MODEL_COUNT...]

RECIPE: paper | recommended. PRECISION: float32 | tf32 | bfloat16 (paper only).
MODE: eager | graph (the eager step as one CUDA graph) | compile_graph (torch.compile inside one).
MODEL_COUNT: independent models that each replay on their own stream; the time is per model.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reference.osgar_torch import Osgar, compute_total_loss
from reference.recommended_torch import Tracks, augment_keypoints

Step = tuple[Callable[[], None], torch.cuda.Stream]


def time_replays(steps: list[Step], queue_length: int = 20) -> float:
    """Median milliseconds per step; each model queues `queue_length` between synchronizations."""
    step_seconds = []
    for _ in range(21):
        start_time = time.perf_counter()
        for _ in range(queue_length):
            for run_step, stream in steps:
                with torch.cuda.stream(stream):
                    run_step()
        torch.cuda.synchronize()
        step_seconds.append((time.perf_counter() - start_time) / queue_length / len(steps))
    return round(1e3 * statistics.median(step_seconds), 3)


def compute_paper_loss(
    model: nn.Module, features: Tensor, present: Tensor, labels: Tensor, use_bfloat16: bool
) -> Tensor:
    with torch.autocast("cuda", torch.bfloat16, use_bfloat16, cache_enabled=False):
        logits, scale_evidence, fused_evidence = model(features, present)
        return compute_total_loss(logits, scale_evidence, fused_evidence, labels)


def compute_recommended_loss(
    model: nn.Module, keypoints: Tensor, frame_size: Tensor, labels: Tensor, _: bool
) -> Tensor:
    return F.cross_entropy(model(augment_keypoints(keypoints, frame_size), frame_size)[0], labels)


def create_step(recipe: str, precision: str, mode: str) -> Step:
    model: nn.Module
    compute_loss: Callable[..., Tensor]
    with torch.device("cuda"):
        if recipe == "paper":
            model, compute_loss = Osgar(class_count=6), compute_paper_loss
            inputs = (
                torch.randn(128, 10, 12, 17, 8),
                torch.ones(128, 12, dtype=torch.bool),
                torch.randint(6, (128,)),
            )
        else:
            model, compute_loss = Tracks(class_count=6), compute_recommended_loss
            inputs = (
                600 * torch.rand(32, 12, 10, 17, 2),
                torch.full((32, 2), 720.0),
                torch.randint(6, (32,)),
            )
    optimizer = torch.optim.Adam(
        model.parameters(), 1e-4, weight_decay=1e-3, fused=True, capturable=True
    )
    compute_loss = torch.compile(compute_loss) if mode == "compile_graph" else compute_loss

    def run_step() -> None:
        optimizer.zero_grad()
        compute_loss(model, *inputs, precision == "bfloat16").backward()
        optimizer.step()

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(4):
            run_step()
    if mode == "eager":
        return run_step, stream
    with torch.cuda.graph(graph, stream=stream):
        run_step()

    def replay_graph(
        _owner: object = run_step,
    ) -> None:  # _owner keeps the model and inputs allocated
        graph.replay()

    return replay_graph, stream


def main() -> None:
    recipe, precision, mode, *model_counts = sys.argv[1:]
    torch.backends.cuda.matmul.allow_tf32 = precision != "float32"
    for model_count in map(int, model_counts or ["1"]):
        step_ms = time_replays([create_step(recipe, precision, mode) for _ in range(model_count)])
        print(
            json.dumps(
                {
                    "recipe": recipe,
                    "precision": precision,
                    "mode": mode,
                    "models": model_count,
                    "step_ms": step_ms,
                }
            ),
            flush=True,
        )


if __name__ == "__main__":
    main()
