"""The Gauss-Newton matrix JᵀHJ, where most of training's time goes."""

from collections.abc import Callable

import torch
from scipy.linalg.blas import dsyrk
from torch import Tensor

from surro.training.mlp import Linearisation

_BLOCK = 1 << 19  # Jacobian entries at a time: 4 MiB stays in cache between being written and being multiplied


def gram(at: Linearisation, curvature: Tensor, pulse: Callable[[], None] = lambda: None) -> Tensor:
    """JᵀHJ for the diagonal H given as (outputs, points). Only the lower triangle is to be read."""
    size, points = at.mlp.size, curvature.shape[1]
    total = curvature.new_zeros(size, size)
    width = min(points, max(256, _BLOCK // size))
    buffer = curvature.new_empty(size * width)
    for output, root in enumerate(curvature.sqrt()):
        seed = torch.zeros_like(curvature)
        seed[output] = root
        deltas = at.deltas(seed)
        for start in range(0, points, width):
            pulse()
            block = buffer[: size * min(width, points - start)].view(size, -1)
            at.write_jacobian(deltas, slice(start, start + width), block)
            _add_square(total, block)
    return total


def _add_square(total: Tensor, block: Tensor) -> None:
    """total += block blockᵀ. BLAS does half the work for a symmetric product, but torch has no call for that."""
    if block.is_cpu:
        dsyrk(1.0, block.numpy().T, beta=1.0, c=total.numpy().T, trans=1, overwrite_c=1)
    else:
        total.addmm_(block, block.T)
