"""A target together with its values: what training learns from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from surro.arrays import Array, Indices
from surro.targets.definition import Target


@dataclass(frozen=True)
class Function:
    """A target that can be evaluated anywhere in its box."""

    target: Target
    evaluate: Callable[[Array], Array]
    """(rows, inputs) -> (rows, outputs). A class is its index, and a row that failed is not finite."""

    @classmethod
    def of_formulas(cls, target: Target) -> Self:
        formulas = target.formulas()
        return cls(target, lambda x: np.column_stack([formula(x) for formula in formulas]))


@dataclass(frozen=True)
class Table:
    """A target known at its rows alone. Every value is finite, and a category or a class is its index."""

    target: Target
    x: Array  # (rows, inputs)
    y: Array  # (rows, outputs)
    groups: Indices | None = None  # (rows,): equal for rows that agree in all of the target's `groups`, if it names any
    lines: Indices | None = None  # (rows,): each row's place in its file, from 1, if that is known


def box(target: Target) -> tuple[Array, Array]:
    """The inputs' lower and upper bounds."""
    low, high = np.array([column.bounds for column in target.inputs]).T
    return low.copy(), high.copy()
