"""Numbers that files have in place of a value, such as -999.

One of the customary numbers is taken for missing when it is repeated, and lies at one end of its column, far from all
the rest. It is a value when it continues the column's steps, or is a level of a balanced design. Between the two, the
column is refused.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from surro.arrays import Array, Indices
from surro.targets.definition import Input
from surro.targets.tables.columns import Values, refusal
from surro.targets.tables.grid import Grid

_NINES = [10.0**digits - less for digits in range(3, 11) for less in (1, 0.1, 0.01)]
_FILLS = [
    *(7777, 8888, 1e20, 1e30, 1e34, 1e35, 1e36, 1e37, 1e38, 1e99),
    *(2**15 - 1, 2**16 - 1, 2**31 - 1, 3.4028235e38),  # the largest of a type
    *(9.96921e36, 9.9e37, 9.91e37),  # netCDF's, and those of SCPI instruments
]
RARELY_VALUES = np.array([*_NINES, *_FILLS, *np.negative([*_NINES, *_FILLS, 999.25, 777, 888, 2**15, 2**31])])
OFTEN_VALUES = np.array([-1, -9, -9.9, -9.99, -99, -99.9, -99.99, -200, 99, 99.9, 99.99])

_NEIGHBOURS = 10  # the values nearest to a suspect, whose steps and counts it is held against
_LEVELS = 10  # with no more distinct values, a column may be a factor or classes
_APART, _WELL_APART = 3, 10  # times the neighbours' largest step
_NEAR = 0.05  # of the number itself: 999 beside 998.2 is a density of water

Verdict = Literal["value", "single", "doubtful", "missing"]
"""`single` would be `missing` if it were repeated."""


@dataclass(frozen=True)
class _Suspect:
    number: float
    count: int
    verdict: Verdict
    among_levels: bool


def without_placeholders(
    grid: Grid, columns: list[Values], outputs: Collection[int], bounds: Mapping[int, Input]
) -> list[Values]:
    """The columns, in which such a number is missing, or is the column's fault."""
    suspects = {
        at: list(_suspects(column.values[column.present], at in outputs, bounds.get(at)))
        for at, column in enumerate(columns)
        if column.kind == "number" and not column.fault
    }
    in_use = {each.number for found in suspects.values() for each in found if each.verdict == "missing"}
    columns = list(columns)
    for at, found in suspects.items():
        for suspect in found:
            column, rows = columns[at], columns[at].values == suspect.number
            if suspect.verdict == "missing" or (suspect.number in in_use and not suspect.among_levels):
                placeholders = column.placeholders | {suspect.number: rows}
                columns[at] = replace(column, values=np.where(rows, np.nan, column.values), placeholders=placeholders)
            elif suspect.verdict == "doubtful" or (at not in outputs and _is_among(suspect.number, RARELY_VALUES)):
                # A single one among outputs is left to the screening for outliers, which inputs do not get.
                advice = (
                    f"may stand for no value, in {suspect.count} row(s). "
                    f"Set missing={written(suspect.number)} to drop them, or missing=none to keep them"
                )
                fault = refusal(grid, column.name, column.cells, int(rows.argmax()), advice)
                columns[at] = replace(column, fault=fault)
    return columns


def written(number: float) -> str:
    return repr(number).removesuffix(".0")


def _is_among(number: float, customary: Array) -> bool:
    """A fraction or a huge number may have been through float32, or printed to six digits."""
    exact = number == round(number) and abs(number) < 2**53
    return bool(np.isclose(number, customary, rtol=0 if exact else 2e-6 if abs(number) > 1e15 else 1e-7, atol=0).any())


def _is_customary(number: float) -> bool:
    return _is_among(number, RARELY_VALUES) or _is_among(number, OFTEN_VALUES)


def _suspects(values: Array, is_output: bool, given: Input | None) -> Iterator[_Suspect]:
    """The customary numbers at the column's ends that are not plainly values. There may be several at each."""
    if not len(values) or not (_is_customary(values.min()) or _is_customary(values.max())):
        return
    distinct, counts = np.unique(values, return_counts=True)
    places, smallest = range(len(distinct)), int(np.abs(distinct).argmin())
    first, last = (
        next((at for at in order if not _is_customary(distinct[at])), smallest) for order in (places, places[::-1])
    )
    for at in [*range(first - 1, -1, -1), *range(last + 1, len(distinct))]:
        number, outward = float(distinct[at]), 1 if at < first else -1
        rest, rest_counts = distinct[first : last + 1][::outward], counts[first : last + 1][::outward]
        sampled = given is not None and given.bounds[0] <= number <= given.bounds[1]
        verdict = "value" if sampled else _verdict(number, int(counts[at]), rest, rest_counts, is_output)
        if verdict == "value":
            first, last = min(first, at), max(last, at)
        else:
            yield _Suspect(number, int(counts[at]), verdict, len(rest) <= _LEVELS and rest_counts.min() > 1)


def _verdict(number: float, count: int, rest: Array, counts: Indices, is_output: bool) -> Verdict:
    """`rest` are the column's other distinct values, the nearest first, and `counts` how often each occurs."""
    rare = _is_among(number, RARELY_VALUES)
    gap, span = abs(float(rest[0]) - number), abs(float(rest[-1]) - float(rest[0]))
    step = float(np.abs(np.diff(rest[: _NEIGHBOURS + 1] / 2)).max(initial=0)) * 2
    against_the_sign = number < 0 <= rest[0]
    balanced = count > 1 and bool((counts == count).all())
    levels = balanced or (len(rest) <= _LEVELS and np.median(counts) > 1)
    heaped = not levels and count > 2 * counts[:_NEIGHBOURS].max()

    if gap < _NEAR * abs(number) or (levels and not rare and (balanced or len(rest) == 1 or rest[-1] == -number)):
        return "value"
    if gap <= _APART * step:
        # As -1 among lengths up to 1000, or among counts from 1: near the rest, but no part of their series.
        if against_the_sign and (heaped or (count > 1 and not levels and rest[0] > 0 and gap > 1.5 * step)):
            return "missing" if rare and heaped else "doubtful"
        return "value"
    far = gap >= span * (1 if rare else 2) or (against_the_sign and (rare or heaped or gap > _WELL_APART * step))
    if count == 1:
        return "single" if far and counts.sum() > _NEIGHBOURS else "value"
    if not far:
        return "doubtful" if rare or against_the_sign or gap >= span / 2 else "value"
    if levels:
        may_be_class = is_output and bool((rest == np.round(rest)).all())
        return "missing" if rare and not (balanced or may_be_class or len(rest) == 1) else "doubtful"
    # A common number in many of the rows may be where a quantity saturates or switches.
    return "missing" if rare or (len(rest) > _LEVELS and 2 * count <= counts.sum()) else "doubtful"
