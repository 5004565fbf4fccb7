"""All that a formula may compute: its operators, functions and constants."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from surro.arrays import Array


@dataclass(frozen=True)
class Operation:
    apply: Callable[..., Any]
    fewest: int = 1  # arguments
    most: float = 1  # with no bound, `apply` takes two at a time


def _special(name: str) -> Operation:
    """SciPy is slow to import, and reading a formula does not need it."""
    return Operation(lambda x: getattr(import_module("scipy.special"), name)(x))


def _truth(test: Callable[[Array, Array], Any]) -> Operation:
    """1 or 0; but a question about an undefined value has no answer."""
    return Operation(lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b)), 2, 2)


def _where(condition: Array, then: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, then, otherwise))


CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e, "tau": math.tau}
NEGATE = Operation(np.negative)
# As in Python, the right side counts only where the left leaves the answer open: x > 0 and log(x) > 1.
AND = Operation(lambda a, b: _where(a, b, a), 2, 2)
OR = Operation(lambda a, b: _where(a, a, b), 2, 2)
COMPARISONS = {
    "<": _truth(np.less),
    "<=": _truth(np.less_equal),
    ">": _truth(np.greater),
    ">=": _truth(np.greater_equal),
    "==": _truth(np.equal),
    "!=": _truth(np.not_equal),
}
CONDITIONS = {AND, OR, *COMPARISONS.values()}
POWER = Operation(np.power, 2, 2)
# From the loosest binding to the tightest. Signs and powers bind tighter still.
LEVELS: list[dict[str, Operation]] = [
    dict.fromkeys(["or", "|"], OR),
    dict.fromkeys(["and", "&"], AND),
    COMPARISONS,
    {"+": Operation(np.add), "-": Operation(np.subtract)},
    {"*": Operation(np.multiply), "/": Operation(np.divide), "//": Operation(np.floor_divide), "%": Operation(np.mod)},
]

_OF_ONE = """sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh asin acos atan asinh acosh atanh
    exp exp2 expm1 log2 log10 log1p sqrt cbrt square reciprocal abs fabs absolute sign floor ceil round rint trunc
    sinc degrees radians deg2rad rad2deg i0"""
_OF_TWO = "arctan2 atan2 pow power mod fmod copysign heaviside logaddexp"
FUNCTIONS = {
    **{name: Operation(getattr(np, name)) for name in _OF_ONE.split()},
    **{name: Operation(getattr(np, name), 2, 2) for name in _OF_TWO.split()},
    **{name: _special(name) for name in ("erf", "erfc", "gamma")},
    **dict.fromkeys(["min", "minimum"], Operation(np.minimum, 2, math.inf)),
    **dict.fromkeys(["max", "maximum"], Operation(np.maximum, 2, math.inf)),
    "hypot": Operation(np.hypot, 2, math.inf),
    "lgamma": _special("gammaln"),
    "ln": Operation(np.log),
    "log": Operation(lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base), 1, 2),
    "clip": Operation(np.clip, 3, 3),
    "where": Operation(_where, 3, 3),
}
