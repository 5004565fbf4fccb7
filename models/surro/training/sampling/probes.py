"""Questions that a cheap function can be asked before it is learned."""

from itertools import product

import numpy as np

from surro.arrays import Array, Indices
from surro.model.moments import mean_and_deviation, one_sign
from surro.training.coding.scalings import DECADES
from surro.training.data.data import Data
from surro.training.data.observations import Observations
from surro.training.data.oracles import Oracle, refusal
from surro.training.data.space import Space, on_faces
from surro.training.data.statistics import has_small_end
from surro.training.sampling.extremes import cliffs, climb

_POINTS = 2048
_HAIR = 1e-13  # of the box: a finite function does not change by half over such a distance, unless it jumps
_SPARE = 20_000  # evaluations that must be left before any go on probing
_SLIVERS = 1e-15, 1e-9  # of a range; the last that does no harm is taken
_PROBES = 24  # points at which each input is redrawn
_SHARE = 0.1  # of the time to the deadline, that one question may take


def _until(oracle: Oracle) -> float:
    return oracle.run.elapsed + _SHARE * (oracle.run.settings.deadline - oracle.run.elapsed)


def refuse_singular_points(oracle: Oracle, space: Space, rng: np.random.Generator) -> None:
    """A formula must have a value everywhere. This looks for the exceptions that training's own points would miss."""
    until, unit = _until(oracle), rng.random((_POINTS, len(space)))

    def values(at: Array) -> Array:
        return oracle(space.place(at), until)

    x = space.place(on_faces(unit, rng))
    round_values = np.where((space.low < 0) & (space.high > 0), 0, space.place(np.full_like(unit, 0.5)))
    oracle(np.vstack([x, np.where(rng.random(x.shape) < rng.random((_POINTS, 1)), round_values, x)]), until)
    y = values(unit)
    middle = np.median(y, axis=0)
    usual = np.quantile(np.abs(y - middle), 0.99, axis=0)

    def size(at: Array) -> Array:
        return np.asarray(np.abs(values(at) - middle))

    tops = climb(size, unit, np.abs(y - middle), max(1, 6 // y.shape[1]), 60, rng)
    suspects = space.locate(space.place(np.vstack([tops, cliffs(values, unit[:16], unit[16:32])])))
    for point, here in zip(suspects, size(suspects), strict=True):
        if (here > 1e5 * usual).any():
            around = size(np.clip(point + _HAIR * np.vstack([np.eye(len(space)), -np.eye(len(space))]), 0, 1))
            falling = (around < here / 2) & (around > 1e3 * usual)
            for j in np.flatnonzero(falling.any(axis=0) & (here > 1e5 * usual)).tolist():
                raise refusal(oracle.target, j, "is not finite: it grows without bound", space.place(point[None])[0])


def clear_of_zeros(data: Data, rng: np.random.Generator) -> Space:
    """The space less a sliver along each face, at an input's 0, on which an output that spans decades vanishes.

    Such an output, as a rate is with no reactant, can then be learned by its logarithm.
    """
    space, inputs = data.space, [*data.space.inputs]
    starts = [i for i, column in enumerate(inputs) if column.low == 0 and not column.scale]
    if not starts or not _can_probe(data, _POINTS, 4 * len(starts)):
        return space
    rows = data.valued(space.uniform(_POINTS // 2, rng))
    wide = has_small_end(rows.y) & (one_sign(rows.y) != 0) if len(rows) else np.zeros(0, dtype=np.bool_)
    for i, sliver in product(starts, _SLIVERS) if wide.any() else ():
        x, low = np.tile(rows.x[:_PROBES], (2, 1)), sliver * space.high[i]
        x[:, i] = np.repeat([0, low], len(x) // 2)
        on, beside = np.split(data.evaluate(x), 2)
        harmless = (np.abs(beside - on) <= 1e-6 * np.abs(rows.y[:_PROBES])).all()
        if harmless and (wide & (on == 0).all(axis=0) & (one_sign(beside) == one_sign(rows.y))).any():
            inputs[i] = inputs[i].model_copy(update={"low": float(low)})
    return Space.of(data.target.model_copy(update={"inputs": inputs}))


def small_ends(data: Data, rows: Observations, outputs: Indices, rng: np.random.Generator) -> Array:
    """The least size of each output that spans decades. 0 for the others, and for one that dips to a zero."""
    space, y = data.space.spread_out, rows.y[:, outputs]
    sign, sizes = one_sign(y), np.abs(y)
    wide = (sign != 0) & (sizes.max(axis=0) / DECADES > sizes.min(axis=0))
    if not wide.any() or not _can_probe(data, 0, 55):
        return np.where(wide, sizes.min(axis=0), 0)

    def size(unit: Array) -> Array:
        return np.asarray(sign * data.evaluate(space.place(np.clip(unit, 0, 1)))[:, outputs])

    bottoms = climb(lambda unit: -size(unit), space.locate(rows.x), -sizes, 3, 50, rng)
    aside = 3e-3 * rng.standard_normal(bottoms.shape) * ((bottoms > 0) & (bottoms < 1))
    lowest = size(bottoms)
    dips = (lowest <= 0) | (np.minimum(size(bottoms + aside), size(bottoms - aside)) / 10 > lowest)
    return np.where(wide & ~dips.any(axis=0), np.fmin.reduce(lowest, axis=0), 0)


def effective_inputs(data: Data, rows: Observations, outputs: Indices, rng: np.random.Generator) -> Indices:
    """An input is left out only if redrawing it changes nothing at any point, to the last bit."""
    x, y, every = rows.x, rows.y[:, outputs], data.space.varying
    mean, deviation = mean_and_deviation(y)
    if not deviation.any():
        return every[:0]

    def moves(inputs: Indices, some: Indices) -> bool:
        redrawn = x[some]
        redrawn[:, inputs] = x[np.ix_(rng.integers(len(x), size=len(some)), inputs)]
        return not np.array_equal(data.evaluate(redrawn)[:, outputs], y[some])

    unusual = np.argsort((np.abs(y - mean) / np.where(deviation > 0, deviation, 1)).max(axis=1))[-_PROBES:]
    for some in (np.concatenate([unusual, np.arange(min(_PROBES, len(x)))]), np.arange(len(x))):
        if not _can_probe(data, len(x) + len(some) * len(every), len(every)):
            break
        idle = every[[not moves(every[[i]], some) for i in range(len(every))]]
        if not len(idle) or (len(idle) < len(every) and not moves(idle, np.arange(len(x)))):
            return np.setdiff1d(every, idle)
    return every


def _can_probe(data: Data, points: int, calls: int) -> bool:
    """Whether so many points, in so many calls, can be spared. Each of several networks may ask the same."""
    oracle = data.oracle
    assert oracle
    seconds = points * oracle.seconds_each + calls * oracle.overhead
    return data.calls_left >= _SPARE + points and 4 * seconds < max(_until(oracle) - oracle.run.elapsed, 0.1)
