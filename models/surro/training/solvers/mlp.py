"""One MLP as a flat vector of float64 weights, with the derivatives that second-order training needs.

Points lie along the last, contiguous axis of every tensor. A layer's weights and bias are one (units, inputs + 1)
matrix, and its input carries a row of ones, so the layer's share of the Jacobian is a single outer product.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor

from surro.arrays import Array
from surro.model.activations import ACTIVATIONS
from surro.model.network import Layer, Member


def columns(rows: Array, device: torch.device | None = None) -> Tensor:
    """(points, n) in NumPy -> (n, points) in torch."""
    return torch.from_numpy(np.array(rows.T, dtype=np.float64, order="C")).to(device)


@dataclass(frozen=True)
class Mlp:
    """A shape. The weights are passed to each method."""

    widths: tuple[int, ...]  # features, each hidden layer, outputs
    activations: tuple[str, ...]  # of each hidden layer

    @classmethod
    def of(cls, features: int, hidden: tuple[int, ...], outputs: int, activation: str) -> Self:
        return cls((features, *hidden, outputs), (activation,) * len(hidden))

    @classmethod
    def of_member(cls, member: Member) -> tuple[Self, Tensor]:
        widths = (member[0].weight.shape[1], *(len(layer.bias) for layer in member))
        flat = np.concatenate([np.column_stack([layer.weight, layer.bias]).ravel() for layer in member])
        return cls(widths, tuple(layer.activation for layer in member[:-1])), torch.from_numpy(flat)

    @cached_property
    def sizes(self) -> list[int]:
        return [units * (inputs + 1) for inputs, units in pairwise(self.widths)]

    @property
    def size(self) -> int:
        return sum(self.sizes)

    def initial(self, rng: np.random.Generator) -> Tensor:
        """Weights and biases from N(0, 1 / fan-in)."""
        fan_in = np.repeat(np.maximum(self.widths[:-1], 1), self.sizes)
        return torch.from_numpy(rng.standard_normal(self.size) / np.sqrt(fan_in))

    def widened(self, weights: Tensor, hidden: tuple[int, ...], rng: np.random.Generator) -> tuple[Self, Tensor]:
        """The same function with more units: the new ones listen to all, and nothing listens to them yet."""
        wider = replace(self, widths=(self.widths[0], *hidden, self.widths[-1]))
        more = wider.initial(rng).to(weights.device)
        for new, old in zip(wider.layers(more), self.layers(weights), strict=True):
            units, inputs = old.shape[0], old.shape[1] - 1
            new[:units] = 0
            new[:units, :inputs], new[:units, -1] = old[:, :-1], old[:, -1]
        return wider, more

    def layers(self, weights: Tensor) -> list[Tensor]:
        """Views of the weights, each (units, inputs + 1) with the bias last."""
        parts = weights.split_with_sizes(self.sizes)
        return [part.view(units, -1) for part, units in zip(parts, self.widths[1:], strict=True)]

    def member(self, weights: Tensor) -> Member:
        matrices = [matrix.numpy() for matrix in self.layers(weights.detach().cpu())]
        return tuple(
            Layer(matrix[:, :-1].copy(), matrix[:, -1].copy(), activation)
            for matrix, activation in zip(matrices, (*self.activations, "identity"), strict=True)
        )

    def __call__(self, weights: Tensor, x: Tensor) -> Tensor:
        """(features, points) -> (outputs, points). Autograd can differentiate it."""
        for matrix, activation in zip(self.layers(weights), (*self.activations, "identity"), strict=True):
            x = ACTIVATIONS[activation].value(torch, torch.addmm(matrix[:, -1:], matrix[:, :-1], x))
        return x


@dataclass(frozen=True)
class Shape:
    """A family of MLPs that differ only in size."""

    proportions: tuple[float, ...]  # of the hidden layers' widths
    first: str = "algebraic"  # the first layer's activation: `sin` suits waves, and `square` distances and products

    def mlp(self, features: int, outputs: int, weights: float) -> Mlp:
        """The widest that keeps within so many weights, or else the narrowest."""

        def at(width: int) -> Mlp:
            hidden = [max(1, round(width * proportion)) for proportion in self.proportions]
            return Mlp((features, *hidden, outputs), (self.first, *["algebraic"] * (len(hidden) - 1)))

        return at(next(width for width in count(1) if at(width + 1).size > weights))


def blocks(mlp: Mlp, points: int) -> Iterator[slice]:
    """Small enough to stay in cache, or for a wide network, large enough to be worth reading its weights."""
    units = sum(mlp.widths)
    width = max(1, (1 << 17) // units, min(128, (1 << 20) // units))
    return (slice(start, min(start + width, points)) for start in range(0, points, width))


class Linearisation:
    """An MLP's outputs at some weights and points, and their derivatives with respect to the weights.

    With J the (outputs × points, weights) Jacobian, nothing here holds more than a block of it.
    """

    def __init__(self, mlp: Mlp, weights: Tensor, x: Tensor) -> None:
        self.mlp = mlp
        self.layers = mlp.layers(weights)
        ones = x.new_ones(1, x.shape[1])
        self.inputs = [torch.cat([x, ones])]  # of each layer: (inputs + 1, points)
        self.slopes: list[Tensor] = []  # of each hidden layer: (units, points)
        self._sums: list[Tensor] = []
        for matrix, name in zip(self.layers, mlp.activations, strict=False):
            z = matrix @ self.inputs[-1]
            a = ACTIVATIONS[name].value(torch, z)
            self._sums.append(z)
            self.slopes.append(ACTIVATIONS[name].slope(torch, z, a))
            self.inputs.append(torch.cat([a, ones]))
        self.outputs = self.layers[-1] @ self.inputs[-1]  # (outputs, points)

    def deltas(self, u: Tensor) -> list[Tensor]:
        """Back-propagation of u (outputs, points) to every layer's sums, each (units, points)."""
        deltas = [u]
        for matrix, slope in zip(self.layers[:0:-1], self.slopes[::-1], strict=True):
            deltas.append((matrix[:, :-1].T @ deltas[-1]).mul_(slope))
        return deltas[::-1]

    def pull_back(self, u: Tensor) -> Tensor:
        """Jᵀu, (weights,)."""
        return torch.cat([(delta @ a.T).view(-1) for delta, a in zip(self.deltas(u), self.inputs, strict=True)])

    def write_jacobian(self, deltas: list[Tensor], points: slice, out: Tensor) -> None:
        """Fill `out` (weights, points) with each point's gradient of the sum that `deltas` came from."""
        for block, delta, a in zip(out.split_with_sizes(self.mlp.sizes), deltas, self.inputs, strict=True):
            torch.mul(delta[:, None, points], a[None, :, points], out=block.view(len(delta), len(a), -1))

    @cached_property
    def _curvatures(self) -> list[Tensor]:
        parts = zip(self.mlp.activations, self._sums, self.inputs[1:], self.slopes, strict=True)
        return [ACTIVATIONS[name].curvature(torch, z, a[:-1], slope) for name, z, a, slope in parts]

    def along(self, v: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs' first and second derivatives as the weights move along v, each (outputs, points)."""
        moves = self.mlp.layers(v)
        dz = moves[0] @ self.inputs[0]
        ddz = torch.zeros_like(dz)
        for i, (slope, curvature) in enumerate(zip(self.slopes, self._curvatures, strict=True), 1):
            da, dda = slope * dz, (curvature * dz).mul_(dz).addcmul_(slope, ddz)
            matrix, move = self.layers[i][:, :-1], moves[i]
            dz = (move @ self.inputs[i]).addmm_(matrix, da)
            ddz = (matrix @ dda).addmm_(move[:, :-1], da, alpha=2)
        return dz, ddz
