"""Writes fixtures that the C++ tests convert with to_tensor() of tensors.h."""

import pickle
import sys
from pathlib import Path

import torch


def save_fixture(name, value):
    """Pickles `value`, with tensors as NumPy arrays, to `name`.pkl in the directory sys.argv[1]."""
    (Path(sys.argv[1]) / f"{name}.pkl").write_bytes(pickle.dumps(_convert_to_numpy(value), 4))


def _convert_to_numpy(value):
    if isinstance(value, dict):
        return {key: _convert_to_numpy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_numpy(item) for item in value]
    return value.detach().numpy() if isinstance(value, torch.Tensor) else value
