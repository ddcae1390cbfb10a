"""Input generators and Python baselines for scripts/benchmark.py. Each command prints JSON.

baseline.py measure_cpu
baseline.py write_dataset DIRECTORY [CLIP_COUNT]
baseline.py write_video_and_models DIRECTORY FRAME_COUNT
baseline.py read_dataset DIRECTORY
baseline.py train_model DIRECTORY EPOCH_COUNT TRAINING_CLIP_COUNT TEST_CLIP_COUNT
"""

import json
import pickle
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

sys.path += [str(Path(__file__).parents[1] / directory) for directory in (".", "tests")]


def measure_cpu() -> dict[str, object]:
    """Returns the CPU's name, its float32 GEMM throughput in GFLOP/s, and its bfloat16 support."""
    matrix_size = 2048
    matrix = torch.randn(matrix_size, matrix_size)
    durations = []
    for _ in range(20):
        start_time = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        durations.append(time.perf_counter() - start_time)
    peak_gflops = 2 * matrix_size**3 / min(durations) / 1e9
    cpu_info = Path("/proc/cpuinfo").read_text()
    cpu_model = "".join(re.findall(r"model name\s*: (.*)", cpu_info)[:1])
    description = f"{cpu_model}, {torch.get_num_threads()} threads, PyTorch {torch.__version__}"
    return {"name": description, "peak_gflops": peak_gflops, "bfloat16": "avx512_bf16" in cpu_info}


def write_dataset(directory: str, clip_count: str = "4830") -> dict[str, object]:
    """Writes synthetic keypoints in COMPOSER's layout. The default size is Volleyball's."""
    from support.composer import write_volleyball

    write_volleyball(directory, clip_count=int(clip_count))
    return {}


def write_video_and_models(directory: str, frame_count: str) -> dict[str, object]:
    """Writes a 720p video of one synthetic person, and ONNX models. Returns their overrides."""
    from support.synthetic_pose_models import draw_people, write_models
    from support.video import write_video

    images = [draw_people((1280, 720), [(100 + 8 * t, 200, 260 + 8 * t, 560)]) for t in range(100)]
    write_video(Path(directory) / "video.avi", images * (int(frame_count) // len(images)))
    return {"overrides": write_models(Path(directory))["hrnet"]}


def load_features(directory: str) -> Iterator[torch.Tensor]:
    """Yields the features [B, T, N, J, 8] of the dataset, in batches of 64 clips."""
    from reference.osgar_torch import compute_joint_features

    clip_keypoints = []
    for path in Path(directory).glob("joints/*/*.pickle"):
        keypoints_by_frame, key_frame = pickle.loads(path.read_bytes()), int(path.stem)
        clip_keypoints.append(
            np.stack([keypoints_by_frame[t] for t in range(key_frame - 5, key_frame + 5)])[
                ..., :2
            ].astype("f4")
        )
    for keypoints in torch.from_numpy(np.stack(clip_keypoints)).split(64):
        frame_size = torch.tensor([[1280.0, 720.0]]).expand(len(keypoints), 2)
        yield compute_joint_features(keypoints, (keypoints != 0).any(-1), frame_size)


def read_dataset(directory: str) -> dict[str, object]:
    """Reads the dataset and computes its feature statistics."""
    clip_count, feature_sum, squared_feature_sum = 0, torch.zeros(8), torch.zeros(8)
    for batch in load_features(directory):
        clip_count += len(batch)
        feature_sum += batch.flatten(0, -2).sum(0)
        squared_feature_sum += batch.flatten(0, -2).square().sum(0)
    return {"clip_count": clip_count}


def train_model(
    directory: str, epoch_count: str, training_clip_count: str, test_clip_count: str
) -> dict[str, object]:
    """Does the work of `osgar train`, without metrics or output files, on random labels."""
    from reference.osgar_torch import Osgar, compute_total_loss, compute_uncertainty

    training_count = int(training_clip_count)
    features = torch.cat(list(load_features(directory)))[: training_count + int(test_clip_count)]
    stddev, mean = torch.std_mean(features[:training_count].flatten(0, -2), 0)
    features.sub_(mean).div_(stddev)
    present, label = (
        torch.ones(len(features), 12, dtype=torch.bool),
        torch.randint(6, (training_count,)),
    )
    model = Osgar(class_count=6)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, weight_decay=1e-3, fused=True)
    for _ in range(int(epoch_count)):
        for batch in torch.randperm(training_count).split(128):
            optimizer.zero_grad()
            logits, scale_evidence, fused_evidence = model(features[batch], present[batch])
            compute_total_loss(logits, scale_evidence, fused_evidence, label[batch]).backward()
            optimizer.step()
    model.eval()
    with torch.no_grad():
        scores = [
            compute_uncertainty(model(*batch)[2])
            for batch in zip(features.split(128), present.split(128))
        ]
    return {"clip_count": len(torch.cat(scores))}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
