"""The values that people ask for and random points never meet: whole numbers, a range's ends, a formula's constants.

That is where functions jump, so a model is tried there too. A jump's own edge belongs to one side, or lies between
them, as for `sign`. Any other value holds at that point alone; no network has it, so the function is refused.
"""

import math

import numpy as np

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput
from surro.model.moments import mean_and_deviation
from surro.training.data.data import Data
from surro.training.data.observations import Observations

_MOST_VALUES, _MOST_WHOLE = 64, 1000  # for one input: constants or round numbers, and other whole ones
_CONTEXTS, _MOST_POINTS = 8, 4096  # settings of the other inputs for each value, and points in all
_STEPS = np.geomspace(1e-13, 1e-4, 10)  # away from a value, as shares of its range
_CLOSE = 4  # of those steps, within which a function changes by its noise alone
_FAINT = 1e-6  # of an output's deviation: a smaller step is none
_EXAMINED = 8  # points on jumps, for each 100 that may be spent


def round_points(data: Data, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` points at which every input is round, with its likeliest values first."""
    values = _asked_values(data, rng)
    return np.column_stack([np.resize(own, min(count, max(map(len, values)))) for own in values])


def _asked_values(data: Data, rng: np.random.Generator) -> list[Array]:
    """For each input."""
    programs = [formula.program for formula in data.target.formulas()] if data.target.kind == "formula" else []
    constants = np.unique([step for program in programs for step in program if isinstance(step, float)])
    found = []
    for low, high in zip(data.space.low, data.space.high, strict=True):
        unit = 10.0 ** max(0, math.ceil(math.log10(high - low) - math.log10(_MOST_VALUES)))
        tens, whole = unit * np.arange(np.ceil(low / unit), high // unit + 1), np.ceil(low) + np.arange(_MOST_WHOLE)
        kinds = np.r_[constants, -constants], np.arange(-2.0, 4), tens, np.array([low, high]), whole
        inside = [rng.permutation(own[(low <= own) & (own <= high)]) + 0.0 for own in kinds]
        found.append(np.array([*dict.fromkeys(np.concatenate([inside[0][:_MOST_VALUES], *inside[1:]]))]))
    return found


def find_landmarks(data: Data, calls: int, rng: np.random.Generator) -> None:
    """For a function with calls to spare: each value in several settings, in half of which every input is round."""
    values = _asked_values(data, rng)
    pairs = sorted((place, i, value) for i, own in enumerate(values) for place, value in enumerate(own))
    _, columns, chosen = np.tile(pairs, (_CONTEXTS, 1))[: min(calls // 5, _MOST_POINTS)].T
    inputs, each = columns.astype(np.int64), np.arange(len(chosen))
    x = np.column_stack([rng.choice(own, len(each)) for own in values])
    x = np.where((each // len(pairs) % 2 == 1)[:, None], x, data.space.uniform(len(each), rng))
    x[each, inputs] = chosen
    rows = Observations.of(x, data.evaluate(x, tentative=True))
    data.landmarks, data.edges = rows.valued, rows[on_edges(data, rows, inputs, max(1, calls * _EXAMINED // 1000))]


def on_edges(data: Data, rows: Observations, inputs: Indices, examined: int) -> Mask:
    """Which rows lie on a jump along their input. So many of those that seem to stand alone are looked at closely."""
    assert data.oracle
    usual = (data.test.rows if data.test else data.known).y
    if not len(usual) or not len(rows):
        return np.zeros(len(rows), dtype=np.bool_)
    faint = _FAINT * mean_and_deviation(usual)[1] + 1e-9 * np.abs(rows.y)
    below, above = _beside(data, rows.x, inputs, _STEPS[0])
    alone = (_gap(rows.y, below, above) > faint).any(axis=1)
    for row in np.flatnonzero(alone)[:examined]:
        x, i, y = rows.x[row], int(inputs[row]), rows.y[row]
        sides = _beside(data, np.tile(x, (len(_STEPS), 1)), np.full(len(_STEPS), i), _STEPS)
        gaps, noise = _gap(y, *sides), np.ptp(sides[:, :_CLOSE], axis=1).max(axis=0)
        # A formula such as (1 - cos(x))/x² is wrong close to its limit, but comes back to it further off.
        for j in np.flatnonzero((gaps[0] > np.maximum(faint[row], 1000 * noise)) & (gaps > gaps[0] / 2).all(axis=0)):
            name, point = data.target.input_names[i], data.target.point(x)
            raise InvalidInput(
                f"output {data.target.output_names[j]!r} has a value that holds only at {name} = {x[i]:.15g}: it is "
                f"{y[j]:.6g} at {point}, but {sides[0, 0, j]:.6g} just below and {sides[1, 0, j]:.6g} just above. "
                f"No model of a continuous {name} can be right there. Train one model for each value of {name}, or "
                f"make the value hold over a range, as with round({name}).",
                input=name,
                point=point,
            )
    steps = np.maximum(np.abs(below - rows.y), np.abs(above - rows.y))
    return np.asarray((steps > 1000 * faint).any(axis=1))


def _beside(data: Data, x: Array, inputs: Indices, steps: Array | float) -> Array:
    """(2, rows, outputs): the values below and above each row along its input, within the range."""
    space, each = data.space, np.arange(len(x))
    lengths = (
        steps * np.maximum(space.high - space.low, np.maximum(np.abs(space.low), np.abs(space.high)) / 100)[inputs]
    )
    moved = np.array([x, x])
    moved[:, each, inputs] += np.array([[-1], [1]]) * lengths
    moved = moved.clip(space.low, space.high).reshape(-1, len(space))
    return data.evaluate(moved, tentative=True).reshape(2, len(x), -1)


def _gap(y: Array, below: Array, above: Array) -> Array:
    """From the nearest value that an edge may have."""
    return np.asarray(np.abs(np.clip(y, np.minimum(below, above), np.maximum(below, above)) - y))
