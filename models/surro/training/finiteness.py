"""A formula must have a value everywhere in its box."""

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.targets.definition import Target
from surro.targets.source import Function, box
from surro.training.extremes import cliffs, climb
from surro.training.sampling import locate, on_faces, place

_LARGEST = 1e150  # squares of errors must stay finite
_POINTS = 2048
_HAIR = 1e-13  # of the box: a finite function does not change by half over such a distance, unless it jumps


def checked(function: Function) -> Function:
    """The same function, which now refuses any point at which it has no usable value."""
    target = function.target

    def evaluate(x: Array) -> Array:
        y = function.evaluate(x)
        usable = np.isin(y, range(len(target.classes))) if target.classes else np.abs(y) <= _LARGEST
        if not usable.all():
            row, j = np.argwhere(~usable)[0]
            fault = "is not the index of a class" if target.classes else f"is over {_LARGEST:g} in size"
            raise _refusal(target, j, f"{fault if np.isfinite(y[row, j]) else 'is not finite'} ({y[row, j]})", x[row])
        return y

    return Function(target, evaluate)


def probe(function: Function, rng: np.random.Generator) -> None:
    """Looks for the singular points of a checked function that training's own points would miss."""
    target, (low, high) = function.target, box(function.target)
    unit = rng.random((_POINTS, len(low)))
    x = place(target, on_faces(unit, rng))
    round_values = np.where((low < 0) & (high > 0), 0, place(target, np.full_like(unit, 0.5)))
    function.evaluate(np.vstack([x, np.where(rng.random(x.shape) < rng.random((_POINTS, 1)), round_values, x)]))

    def values(at: Array) -> Array:
        return function.evaluate(place(target, at))

    y = values(unit)
    middle = np.median(y, axis=0)
    usual = np.quantile(np.abs(y - middle), 0.99, axis=0)

    def size(at: Array) -> Array:
        return np.asarray(np.abs(values(at) - middle))

    tops = climb(size, unit, np.abs(y - middle), max(1, 6 // y.shape[1]), 60, rng)
    suspects = locate(target, place(target, np.vstack([tops, cliffs(values, unit[:16], unit[16:32])])))
    for point, here in zip(suspects, size(suspects), strict=True):
        if (here > 1e5 * usual).any():
            around = size(np.clip(point + _HAIR * np.vstack([np.eye(len(low)), -np.eye(len(low))]), 0, 1))
            falling = (around < here / 2) & (around > 1e3 * usual)
            for j in np.flatnonzero(falling.any(axis=0) & (here > 1e5 * usual)).tolist():
                raise _refusal(target, j, "is not finite: it grows without bound", place(target, point[None])[0])


def _refusal(target: Target, output: int, fault: str, x: Array) -> InvalidInput:
    point = target.point(x)
    where = ", ".join(f"{name} = {value!r}" for name, value in point.items())
    advice = "Narrow the ranges, or give it a value there with where()."
    return InvalidInput(f"output {target.output_names[output]!r} {fault} at {where}. {advice}", point=point)
