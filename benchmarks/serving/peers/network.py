"""The TorchScript file that every peer serves. Each peer runs in its own environment, with this folder on its path."""

import os

import torch

torch.set_num_threads(1)
_module = torch.jit.load(os.environ["NETWORK"])


def outputs(rows):
    with torch.inference_mode():
        return _module(torch.as_tensor(rows, dtype=torch.float64))
