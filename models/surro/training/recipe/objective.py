"""A loss over any number of rows, worked out block by block so that memory and the wait for the clock stay bounded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from surro.arrays import Indices
from surro.model.network import Decoder, Encoder
from surro.targets.source import Table
from surro.training.levenberg_marquardt import Problem
from surro.training.loss import Loss
from surro.training.mlp import Linearisation, Mlp, columns

_HELD_VALUES = 4_000_000  # up to this many are encoded once, and more as they are needed


@dataclass(frozen=True)
class Examples:
    """Rows as a network sees them: (features, points), and the outputs that it should give or the labels."""

    rows: Table
    encoder: Encoder
    decoder: Decoder
    device: torch.device

    def __len__(self) -> int:
        return len(self.rows.x)

    def __getitem__(self, points: slice | Indices) -> tuple[Tensor, Tensor]:
        if self._held is None:
            return self._encode(points)
        x, target = self._held
        if isinstance(points, slice):
            return x[:, points], target[:, points]
        index = torch.from_numpy(points).to(self.device)
        return x.index_select(1, index), target.index_select(1, index)

    @cached_property
    def _held(self) -> tuple[Tensor, Tensor] | None:
        values = len(self) * (len(self.encoder.source) + self.rows.y.shape[1])
        return self._encode(slice(None)) if values <= _HELD_VALUES else None

    def _encode(self, points: slice | Indices) -> tuple[Tensor, Tensor]:
        y = self.rows.y[points]
        target = y if self.decoder.softmax else self.decoder.inverse(y)
        return columns(self.encoder(self.rows.x[points]), self.device), columns(target, self.device)


def blocks(mlp: Mlp, points: int) -> Iterator[slice]:
    """Small enough to stay in cache, or for a wide network, large enough to be worth reading its weights."""
    units = sum(mlp.widths)
    width = max(1, (1 << 17) // units, min(128, (1 << 20) // units))
    return (slice(start, min(start + width, points)) for start in range(0, points, width))


@dataclass(frozen=True, eq=False)
class Objective:
    """The mean loss over a batch, plus `l2 · Σ weights²`."""

    mlp: Mlp
    examples: Examples
    batch: Indices | None  # None for all the rows
    loss: Callable[[Tensor], Loss]  # from the examples' targets
    l2: float
    pulse: Callable[[], None]  # called before each block; it raises to abandon the step

    def __len__(self) -> int:
        return len(self.examples if self.batch is None else self.batch)

    def penalty(self, weights: Tensor) -> float:
        return self.l2 * float(weights.dot(weights)) if self.l2 else 0.0

    def with_gradient(self, weights: Tensor) -> tuple[float, Tensor]:
        value, gradient = self.penalty(weights), weights * (2 * self.l2)
        for block in blocks(self.mlp, len(self)):
            self.pulse()
            x, target = self.examples[block if self.batch is None else self.batch[block]]
            at, loss, share = Linearisation(self.mlp, weights, x), self.loss(target), x.shape[1] / len(self)
            value += share * float(loss(at.outputs))
            gradient.add_(at.pull_back(loss.derivatives(at.outputs)[0]), alpha=2 * share)
        return value, gradient

    @cached_property
    def problem(self) -> Problem:
        """The whole batch at once, for second-order steps."""
        x, target = self.examples[slice(None) if self.batch is None else self.batch]
        return Problem(self.mlp, x, self.loss(target), self.l2)


@dataclass(frozen=True)
class Step:
    weights: Tensor
    objective: float  # before or after the step, whichever the method has worked out
    stalled: bool = False  # no step lowers the objective


class Optimizer(Protocol):
    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        """The given weights stay as they are. A method that finds its own step length has no use for `rate`."""
