"""Times the step of a reference model, for scripts/benchmark.py.

benchmarks/torch_baseline.py has a faster baseline for GPUs.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode


def create_argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--people", type=int, default=12)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--infer", action="store_true")
    return parser


def time_steps(
    forward: Callable[[], Tensor],
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    args: argparse.Namespace,
) -> None:
    """Prints one JSON line with the median step time and the matrix multiplication FLOPs."""
    device = torch.device(args.device)
    with FlopCounterMode(display=False) as flop_counter:
        result = forward()
        if not args.infer:
            result.backward()
    if args.compile:
        forward = torch.compile(forward)

    def time_step() -> float:
        start_time = time.perf_counter()
        optimizer.zero_grad()
        with torch.set_grad_enabled(not args.infer):
            result = forward()
        if not args.infer:
            result.backward()
            optimizer.step()
        if device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start_time

    step_seconds = [time_step() for _ in range(args.steps + 3)][3:]
    print(json.dumps({
        "step_ms": round(1e3 * statistics.median(step_seconds), 2),
        "gflop": round(flop_counter.get_total_flops() / 1e9, 2),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
    }))  # fmt: skip
