"""The optimiser and its settings: the user's where they are given, and otherwise the best for the problem's size."""

from dataclasses import dataclass, replace
from typing import Self

from pydantic import JsonValue
from torch import Tensor

from surro.model.settings import OptimizerSettings
from surro.training import dual, levenberg_marquardt
from surro.training.mlp import Mlp
from surro.training.recipe.first_order import RULES, FirstOrder
from surro.training.recipe.lbfgs import Lbfgs
from surro.training.recipe.objective import Objective, Optimizer, Step
from surro.training.recipe.sizes import MAX_LBFGS_WEIGHTS, most_second_order_rows

_FLOPS = 3e10  # a core's nominal speed: choices rest on it and not on the clock, so that they can be repeated
_SMALL_BATCH = 512  # values
_RATES = {"adam": 1e-2, "sgd": 3e-2, "adagrad": 1e-1, "rmsprop": 3e-3}  # for layers of up to 32 units
_FULL_BATCH = 20_000
_MINI_BATCH = 256


@dataclass(frozen=True)
class Method:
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
        name = named(options) or _by_size(mlp, rows, seconds, exact)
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
    def patience(self) -> int:
        """Steps with no gain, after which this method has usually stalled."""
        if self.name == "lm":
            return 25 if self.batch >= min(self.rows, 1500) else 150
        return 200 if self.name == "lbfgs" else 1000

    def refined(self) -> Self | None:
        """The same with less noise in its steps, if what was left to Surro allows that."""
        if self.batch < self.largest_batch:
            return replace(self, batch=min(2 * self.batch, self.largest_batch))
        return replace(self, rate=self.rate / 3) if self.rate > self.lowest_rate else None

    def optimizer(self, weights: Tensor) -> Optimizer:
        if self.name in RULES:
            return FirstOrder(self.name, self.momentum, weights)
        return Lbfgs(len(weights)) if self.name == "lbfgs" else _SecondOrder()

    def used(self) -> dict[str, JsonValue]:
        first_order = {"learning_rate": self.rate, "momentum": self.momentum} if self.name in RULES else {}
        return {"name": self.name, "batch_size": self.batch, **first_order}


def named(options: OptimizerSettings) -> str | None:
    """The optimiser that the options name, or that they imply by setting what only some have."""
    if options.name or options.momentum:
        return options.name or "sgd"
    return "adam" if options.learning_rate or options.decay or options.batch_size else None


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
    return _FLOPS / (2 * mlp.size + 200 * sum(mlp.widths))


def _second_order_seconds(mlp: Mlp, rows: int) -> float:
    values = rows * mlp.widths[-1]
    dual_matrix = 2 * values**2 * sum(mlp.widths[1:]) + 2 * rows**2 * sum(mlp.widths)
    matrix = values * mlp.size**2 if values >= mlp.size else dual_matrix
    return (matrix + min(values, mlp.size) ** 3 + 30 * rows * mlp.size) / _FLOPS


class _SecondOrder:
    """Levenberg-Marquardt, solving for whichever is fewer: weights or values."""

    def __init__(self) -> None:
        self._last: levenberg_marquardt.State | None = None

    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        state = replace(self._last, weights=weights) if self._last else levenberg_marquardt.State(weights)
        objective.pulse()
        solver = dual if len(objective) * objective.mlp.widths[-1] < len(weights) else levenberg_marquardt
        state = solver.step(objective.problem, state, objective.pulse)
        self._last = None if state.stalled else state
        return Step(state.weights, state.objective, state.stalled)
