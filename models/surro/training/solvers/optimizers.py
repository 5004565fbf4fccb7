"""One network's optimiser: the user's settings where they are given, and otherwise the best for the problem's size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import torch
from pydantic import JsonValue
from torch import Tensor

from surro.arrays import Indices
from surro.model.settings import OptimizerSettings
from surro.training.budget import FLOPS
from surro.training.coding.examples import Examples
from surro.training.options import FIRST_ORDER, MAX_LBFGS_WEIGHTS, most_second_order_rows, optimizer_name
from surro.training.solvers import levenberg_marquardt as lm
from surro.training.solvers.losses import Loss
from surro.training.solvers.mlp import Linearisation, Mlp, blocks, columns

_SMALL_BATCH = 512  # values
_RATES = {"adam": 1e-2, "sgd": 3e-2, "adagrad": 1e-1, "rmsprop": 3e-3}  # for layers of up to 32 units
_FULL_BATCH = 20_000  # rows
_MINI_BATCH = 256
_HISTORY_VALUES = 10_000_000  # that L-BFGS may remember


@dataclass(frozen=True)
class Batches:
    """Examples in torch: (features, points), and the outputs that a network should give or the labels."""

    examples: Examples
    device: torch.device | None = None

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, points: slice | Indices) -> tuple[Tensor, Tensor]:
        if self._held is None:
            return self._encode(self.examples[points])
        x, target = self._held
        if isinstance(points, slice):
            return x[:, points], target[:, points]
        index = torch.from_numpy(points).to(self.device)
        return x.index_select(1, index), target.index_select(1, index)

    @cached_property
    def _held(self) -> tuple[Tensor, Tensor] | None:
        return self._encode(self.examples) if len(self.examples.sample) == len(self) else None

    def _encode(self, some: Examples) -> tuple[Tensor, Tensor]:
        return columns(some.x, self.device), columns(some.y if some.scaling.decoder.softmax else some.z, self.device)


@dataclass(frozen=True, eq=False)
class Objective:
    """The mean loss over a batch, plus `l2 · Σ weights²`; worked out in blocks, so that memory stays bounded."""

    mlp: Mlp
    rows: Batches
    batch: Indices | None  # None for all the rows
    loss: Callable[[Tensor], Loss]  # from the rows' targets
    l2: float
    pulse: Callable[[], None]  # called before each block; it raises to abandon the step

    def __len__(self) -> int:
        return len(self.rows if self.batch is None else self.batch)

    def penalty(self, weights: Tensor) -> float:
        return self.l2 * float(weights.dot(weights)) if self.l2 else 0.0

    def with_gradient(self, weights: Tensor) -> tuple[float, Tensor]:
        value, gradient = self.penalty(weights), weights * (2 * self.l2)
        for block in blocks(self.mlp, len(self)):
            self.pulse()
            x, target = self.rows[block if self.batch is None else self.batch[block]]
            at, loss, share = Linearisation(self.mlp, weights, x), self.loss(target), x.shape[1] / len(self)
            value += share * float(loss(at.outputs))
            gradient.add_(at.pull_back(loss.derivatives(at.outputs)[0]), alpha=2 * share)
        return value, gradient

    @cached_property
    def least_squares(self) -> lm.LeastSquares:
        """The whole batch at once, for second-order steps."""
        x, target = self.rows[slice(None) if self.batch is None else self.batch]
        return lm.LeastSquares(self.mlp, x, self.loss(target), self.l2)


@dataclass(frozen=True)
class Step:
    weights: Tensor
    objective: float  # before or after the step, whichever the method has worked out
    stalled: bool = False  # no step lowers the objective


class Optimizer(Protocol):
    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        """The given weights stay as they are. A method that finds its own step length has no use for `rate`."""


@dataclass(frozen=True)
class Schedule:
    """An optimiser, with the batch and the rate that it starts from and how far they may be refined."""

    name: str
    rows: int
    batch: int
    largest_batch: int  # to which it may grow
    rate: float = 0.0
    lowest_rate: float = 0.0  # to which it may fall
    momentum: float = 0.0

    @classmethod
    def choose(cls, options: OptimizerSettings, mlp: Mlp, rows: int, seconds: float, exact: bool) -> Self:
        """`exact` says that the values carry no noise."""
        name = optimizer_name(options) or _by_size(mlp, rows, seconds, exact)
        if name == "lbfgs":
            return cls(name, rows, rows, rows)
        if name == "lm":
            if options.batch_size:
                return cls(name, rows, min(options.batch_size, rows), 0)
            return cls(name, rows, *_second_order_batches(mlp, rows, seconds, exact))
        full = options.learning_rate is not None and rows <= _FULL_BATCH
        small = min(max(int(rows_per_second(mlp) * seconds / 3000), 32), _MINI_BATCH)  # time for 1000 steps
        batch = min(options.batch_size or (rows if full else small), rows)
        usual_momentum = 0.9 if name == "adam" or (name == "sgd" and not options.learning_rate) else 0.0
        momentum = usual_momentum if options.momentum is None else options.momentum
        rate = options.learning_rate or _RATES[name] * min(1, 32 / max(mlp.widths[1:])) ** 0.75
        return cls(name, rows, batch, batch, rate, options.learning_rate or rate / 300, momentum)

    @property
    def stall_steps(self) -> int:
        """Steps with no gain, after which this optimiser has usually stalled."""
        if self.name == "lm":
            return 25 if self.batch >= min(self.rows, 1500) else 150
        return 200 if self.name == "lbfgs" else 1000

    def refined(self) -> Self | None:
        """The same with less noise in its steps, if what was left to Surro allows that."""
        if self.batch < self.largest_batch:
            return replace(self, batch=min(2 * self.batch, self.largest_batch))
        return replace(self, rate=self.rate / 3) if self.rate > self.lowest_rate else None

    def optimizer(self, weights: Tensor) -> Optimizer:
        if self.name in FIRST_ORDER:
            return _FirstOrder(self.name, self.momentum, weights)
        return _Lbfgs(weights) if self.name == "lbfgs" else _SecondOrder()

    def used(self) -> dict[str, JsonValue]:
        first_order = {"learning_rate": self.rate, "momentum": self.momentum} if self.name in FIRST_ORDER else {}
        return {"name": self.name, "batch_size": self.batch, **first_order}


def _by_size(mlp: Mlp, rows: int, seconds: float, exact: bool) -> str:
    batch, _ = _second_order_batches(mlp, rows, seconds, exact)
    enough = _SMALL_BATCH / 2 if exact else 2 * mlp.size  # values: a step fits a smaller batch's noise exactly
    covers = batch == rows or batch * mlp.widths[-1] >= enough
    if covers and _second_order_seconds(mlp, batch) * _steps_needed(mlp, batch, rows) <= seconds:
        return "lm"
    full_gradient = 3 * rows / rows_per_second(mlp)
    return "lbfgs" if mlp.size <= MAX_LBFGS_WEIGHTS and 3000 * full_gradient <= seconds else "adam"


def _steps_needed(mlp: Mlp, batch: int, rows: int) -> int:
    """For second order to pay. With more weights than values, a batch is soon fitted, but it may be one of many."""
    if batch * mlp.widths[-1] >= mlp.size:
        return 40
    return 12 if batch == rows else 200


def _second_order_batches(mlp: Mlp, rows: int, seconds: float, exact: bool) -> tuple[int, int]:
    """The first batch, and the largest that memory and time allow.

    On exact values, many cheap steps that each fit a small new batch get further than a few that fit a large one.
    """
    outputs = mlp.widths[-1]
    most = min(rows, most_second_order_rows(mlp.widths))
    wanted = max(2048, 5 * mlp.size // outputs)
    if exact and mlp.size > 1.5 * _SMALL_BATCH and outputs <= 4:
        wanted = _SMALL_BATCH // outputs
    first = most if most <= 2 * wanted else wanted
    while first > 64 and _second_order_seconds(mlp, first) * min(_steps_needed(mlp, first, rows), 40) > seconds:
        first = first * 3 // 4
    while most > first and _second_order_seconds(mlp, most) * 10 > seconds:
        most = max(first, most * 3 // 4)
    return first, most


def rows_per_second(mlp: Mlp) -> float:
    """That the network answers. A gradient takes three times as long."""
    return FLOPS / (2 * mlp.size + 200 * sum(mlp.widths))


def _second_order_seconds(mlp: Mlp, rows: int) -> float:
    values = rows * mlp.widths[-1]
    dual_matrix = 2 * values**2 * sum(mlp.widths[1:]) + 2 * rows**2 * sum(mlp.widths)
    matrix = values * mlp.size**2 if values >= mlp.size else dual_matrix
    return (matrix + min(values, mlp.size) ** 3 + 30 * rows * mlp.size) / FLOPS


class _SecondOrder:
    """Levenberg-Marquardt, solving for whichever is fewer: weights or values."""

    def __init__(self) -> None:
        self._last: lm.State | None = None

    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        state = replace(self._last, weights=weights) if self._last else lm.State(weights)
        objective.pulse()
        by_values = len(objective) * objective.mlp.widths[-1] < len(weights)
        state = lm.step(objective.least_squares, state, objective.pulse, by_values)
        self._last = None if state.stalled else state
        return Step(state.weights, state.objective, state.stalled)


class _FirstOrder:
    def __init__(self, name: str, momentum: float, weights: Tensor) -> None:
        self._weights = weights.clone()
        rules: dict[str, Callable[[list[Tensor]], torch.optim.Optimizer]] = {
            "sgd": lambda own: torch.optim.SGD(own, momentum=momentum),
            "adam": lambda own: torch.optim.Adam(own, betas=(momentum, 0.999)),
            "adagrad": torch.optim.Adagrad,
            "rmsprop": lambda own: torch.optim.RMSprop(own, momentum=momentum),
        }
        self._rule = rules[name]([self._weights])

    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        value, self._weights.grad = objective.with_gradient(self._weights.copy_(weights))
        self._rule.param_groups[0]["lr"] = rate
        self._rule.step()
        return Step(self._weights.clone(), value)


class _Lbfgs:
    """Torch evaluates the objective again at the start of each step, so the last evaluation is kept."""

    _GAIN = 2.0**40  # torch forgets any curvature under 1e-10, which a small loss would never exceed

    def __init__(self, weights: Tensor) -> None:
        self._weights = weights.clone()
        self._last: tuple[Objective, Tensor, float, Tensor] | None = None
        self._rule = torch.optim.LBFGS(
            [self._weights],
            max_iter=1,
            max_eval=25,
            tolerance_grad=0,
            tolerance_change=0,
            history_size=min(50, _HISTORY_VALUES // len(weights)),
            line_search_fn="strong_wolfe",
        )

    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        def evaluate() -> float:
            if not (self._last and self._last[0] is objective and torch.equal(self._last[1], self._weights)):
                self._last = objective, self._weights.clone(), *objective.with_gradient(self._weights)
            self._weights.grad = self._GAIN * self._last[3]
            return self._GAIN * self._last[2]

        self._weights.copy_(weights)
        before = evaluate() / self._GAIN
        self._rule.step(evaluate)  # type: ignore[no-untyped-call]
        after = evaluate() / self._GAIN
        return Step(self._weights.clone(), after) if after < before else Step(weights, before, stalled=True)
