"""What the first points reveal about some outputs: which inputs matter to them, and how they may be scaled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surro.arrays import Array, Indices, Mask
from surro.model.network import Decoder, Network
from surro.training.automatic.pool import Pool
from surro.training.extremes import climb
from surro.training.goal import Goal
from surro.training.run import Run
from surro.training.sampling import locate, place, spread_out
from surro.training.scaling import mean_and_deviation, one_sign, standardising

DECADES = 1000  # largest over smallest: past this, an output's small end is lost in its standard deviation
_SPARE = 20_000  # evaluations that must be left before any go on probing
_PROBES = 24


@dataclass(frozen=True)
class Task:
    """Some of a function's outputs, to be learnt by one network."""

    pool: Pool
    run: Run
    outputs: Indices
    goal: Goal  # of those outputs
    inputs: Indices  # that have an effect on them
    small_ends: Array  # the least size of those that span decades, and 0 for the rest
    decoders: tuple[Decoder, ...]  # the ways of scaling them that are worth trying, the likeliest first
    max_weights: float

    @classmethod
    def of(cls, pool: Pool, run: Run, goal: Goal, outputs: Indices, max_weights: float) -> Self:
        y = np.vstack([pool.validation_y, pool.y])
        goal.check(pool.target, y)
        goal, y = goal.of_outputs(outputs), y[:, outputs]
        declared = np.array([pool.target.outputs[j].scale or "" for j in outputs])
        relative = np.isfinite(goal.max_rel_error)
        small_ends = _small_ends(pool, outputs, run.rng)
        wide = small_ends > 0
        choices = {tuple(np.where(declared == "", log, declared == "log")) for log in (wide | relative, False)}
        decoders = tuple(standardising(y, np.array(log)) for log in sorted(choices, reverse=True))
        return cls(
            pool, run, outputs, goal, _effective_inputs(pool, outputs, run.rng), small_ends, decoders, max_weights
        )

    @property
    def wide(self) -> Mask:
        return self.small_ends > 0

    @property
    def names(self) -> list[str]:
        return [self.pool.target.outputs[j].name for j in self.outputs]

    def unexplained(self, network: Network, rows: Indices | slice) -> Array:
        """What the network's members leave of these outputs, scaled, at some of the pool's points."""
        return network.decoder.inverse(self.pool.y[rows][:, self.outputs]) - network.undecoded(self.pool.x[rows])

    def evaluate(self, x: Array) -> Array:
        return self.pool.function.evaluate(x)[:, self.outputs]


def _small_ends(pool: Pool, outputs: Indices, rng: np.random.Generator) -> Array:
    """The least size of each output that spans decades. 0 for the others, and for one that dips to a zero."""
    target, y = spread_out(pool.target), np.vstack([pool.y, pool.validation_y])[:, outputs]
    sign, sizes = one_sign(y), np.abs(y)
    wide = (sign != 0) & (sizes.max(axis=0) / DECADES > sizes.min(axis=0))
    if not wide.any() or pool.allowance < _SPARE:
        return np.where(wide, sizes.min(axis=0), 0)

    def size(unit: Array) -> Array:
        return np.asarray(sign * pool.function.evaluate(place(target, np.clip(unit, 0, 1)))[:, outputs])

    bottoms = climb(lambda unit: -size(unit), locate(target, pool.x), -sizes[: len(pool.x)], 3, 50, rng)
    aside = 3e-3 * rng.standard_normal(bottoms.shape) * ((bottoms > 0) & (bottoms < 1))
    lowest = size(bottoms)
    dips = (lowest <= 0) | (np.minimum(size(bottoms + aside), size(bottoms - aside)) / 10 > lowest)
    return np.where(wide & ~dips.any(axis=0), np.fmin.reduce(lowest, axis=0), 0)


def _effective_inputs(pool: Pool, outputs: Indices, rng: np.random.Generator) -> Indices:
    """An input is left out only if redrawing it changes nothing at any point, to the last bit."""
    x, y = np.vstack([pool.validation_x, pool.x]), np.vstack([pool.validation_y, pool.y])[:, outputs]
    every = np.arange(x.shape[1])
    mean, deviation = mean_and_deviation(y)
    if not deviation.any():
        return every[:0]
    if pool.allowance < _SPARE + len(x):
        return every

    def moves(inputs: Indices, rows: Indices) -> bool:
        redrawn = x[rows]
        redrawn[:, inputs] = x[np.ix_(rng.integers(len(x), size=len(rows)), inputs)]
        return not np.array_equal(pool.function.evaluate(redrawn)[:, outputs], y[rows])

    unusual = np.argsort((np.abs(y - mean) / np.where(deviation > 0, deviation, 1)).max(axis=1))[-_PROBES:]
    for rows in (np.concatenate([unusual, np.arange(min(_PROBES, len(x)))]), np.arange(len(x))):
        idle = every[[not moves(every[[i]], rows) for i in every]]
        if not len(idle) or (len(idle) < len(every) and not moves(idle, np.arange(len(x)))):
            return np.setdiff1d(every, idle)
    return every
