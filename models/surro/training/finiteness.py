"""A formula must have a value everywhere in its box."""

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.targets.source import Function
from surro.training.run import Run


def finite_everywhere(function: Function, run: Run) -> Function:
    """The same function, which now refuses any point at which it is not finite."""
    target = function.target

    def evaluate(x: Array) -> Array:
        y = function.evaluate(x)
        for row, j in np.argwhere(~np.isfinite(y))[:1]:
            raise InvalidInput(f"output {target.output_names[j]!r} is not finite at {target.point(x[row])}")
        return y

    return Function(target, evaluate)
