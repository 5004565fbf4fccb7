"""What every way of learning from rows has in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from surro.arrays import Indices
from surro.model.network import Layer, Member
from surro.training.run import Run
from surro.training.tables.rows import Rows

FLOPS = 3e10  # a core's nominal speed, for planning work that cannot be cut short


@dataclass(frozen=True)
class Fit:
    members: tuple[Member, ...]
    state: Any = None  # what the learner needs to carry on from here

    def weights(self, columns: int) -> int:
        """Once it has been padded to a network with this many columns."""
        hidden = sum(layer.weight.size + layer.bias.size for member in self.members for layer in member[:-1])
        return hidden + columns * sum(member[-1].weight.shape[1] + 1 for member in self.members)


@dataclass(frozen=True)
class Pace:
    """The time that one fit may take, and how it reports."""

    run: Run
    until: float  # on the run's fitting clock
    enough: float = 0.0  # a loss that there is no need to better
    best: float | None = None  # the held-out loss so far
    shortfalls: list[float] = field(default_factory=list)  # shared by a run's paces: when time shaped the work

    @property
    def left(self) -> float:
        return min(self.until - self.run.seconds, self.run.remaining)

    def share(self, fraction: float) -> "Pace":
        return replace(self, until=self.run.seconds + fraction * self.left)

    def turns(self, count: int) -> Iterator["Pace"]:
        """Equal shares, each of which also gets what those before it left over."""
        return (self.share(1 / (count - i)) for i in range(count))

    def lacks(self, seconds: float = 0.0) -> bool:
        """Whether less time is left than that. The caller then does less, which the card is to say."""
        if lacking := self.left <= seconds:
            self.shortfalls.append(self.run.seconds)
        return lacking

    def step(self, loss: float) -> None:
        self.run.step(loss, self.best)


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def varies(self) -> bool:
        """Whether its fits differ by chance, so that their mean is better than any one."""

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        """`start` is an earlier fit, to most of these rows."""


@dataclass(frozen=True)
class Narrowed:
    """A learner that sees only the features that tell most when taken one at a time."""

    learner: Learner
    count: int

    @property
    def name(self) -> str:
        return f"{self.learner.name} on {self.count} features"

    @property
    def varies(self) -> bool:
        return False  # each fit carries a first layer as wide as all the features

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        chosen, inner = start.state if start else (self._telling(rows.sample), None)
        inner = self.learner.fit(rows.seen_through(chosen), pace, inner)
        picking = np.equal.outer(chosen, np.arange(rows.features))
        members = [(Layer(a.weight @ picking, a.bias, a.activation), *rest) for a, *rest in inner.members]
        return Fit(tuple(members), (chosen, inner))

    def _telling(self, rows: Rows) -> Indices:
        """By their own correlation with the outputs and their squares', and with the outputs' squares."""
        x, z = rows.x, rows.z
        shapes = [[(v - v.mean(axis=0)) / (v.std(axis=0) + 1e-12) for v in (a, a * a)] for a in (x, z)]
        (x, xx), (z, zz) = shapes
        strength = np.square([x.T @ z, xx.T @ z, xx.T @ zz / 2]).sum(axis=(0, 2))
        return np.sort(np.argsort(-strength)[: self.count])
