"""A table's runs, curves and levels.

A row that is held out alone has neighbours on its own curve, so it is far easier to predict than a query on a new curve
or between a column's levels. Each way in which a query can be new is a grouping, whose groups are held out whole.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np

from surro.arrays import Array, Indices
from surro.targets.definition import Target
from surro.targets.source import Table
from surro.training.data.observations import Observations
from surro.training.data.statistics import survey

FEW_LEVELS = 16
_MOST_LEVELS, _ROWS_A_LEVEL = 200, 4  # of a lone column whose values recur, but not along lines
_ROUNDING = 2e-7  # of a value, as float32 leaves it
_SHARED = 4  # runs at each level of a column, from which a new level is a harder question than a new run
_MOST_COLUMNS = 32  # that are searched for runs: those with the fewest levels
_MOST_GROUPINGS, _OF_A_LARGE_TABLE = 6, 3
_LOOKED_AT = 5000  # rows in order, and as many again from all over
_FOLDS, _MOST_FOLDS = 5, 8  # of one grouping, and of all together
_PLENTY_OF_LEVELS, _PLENTY_OF_RUNS = 20, 200


@dataclass(frozen=True, eq=False)
class Grouping:
    names: list[str]
    inputs: Indices  # that are the same throughout a group
    labels: Indices  # for each of the table's rows, from 0; or -1 for one that is never held out
    ordered: bool = False  # whether they are the levels of one column, in order

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def is_fine(self) -> bool:
        """Whether a tenth of the groups make a fair test, and would hardly be missed."""
        return self.count >= (_PLENTY_OF_LEVELS if self.ordered else _PLENTY_OF_RUNS)

    def deal(self, rows: Observations, folds: int, rng: np.random.Generator) -> list[Indices]:
        """Neighbouring levels go to different folds."""
        folds = min(folds, self.count)
        order = np.arange(self.count) if self.ordered else rng.permutation(self.count)
        fold = np.append(rng.permutation(folds)[order % folds], -1)[self.labels[rows.ids]]
        dealt = [rng.permutation(np.flatnonzero(fold == k)) for k in range(folds)]
        return [own for own in dealt if 0 < len(own) < len(rows) - 1]


@dataclass(frozen=True)
class Fold:
    rows: Indices  # among the known ones
    grouping: Grouping | None = None  # of which it holds whole groups


def grouped_folds(
    groupings: list[Grouping], rows: Observations, all_folds: bool, rng: np.random.Generator
) -> list[Fold]:
    """As many of each grouping's folds as can be afforded, or one."""
    each = max(1, _MOST_FOLDS // max(len(groupings), 1)) if all_folds else 1
    return [Fold(fold, grouping) for grouping in groupings for fold in grouping.deal(rows, _FOLDS, rng)[:each]]


def hold_out_groups(groupings: list[Grouping], rows: Observations, share: float, rng: np.random.Generator) -> Indices:
    """About this share of the rows, with whole groups of every grouping."""
    folds = max(2, round(len(groupings) / share))
    held = [own for grouping in groupings for own in grouping.deal(rows, folds, rng)[:1]]
    return rng.permutation(np.unique(np.concatenate(held)) if held else np.arange(1))


def two_levels(target: Target, x: Array, among: Container[str]) -> Array | None:
    """(2, inputs): the gap between the levels of each numeric column, among those named, that has only two; else NaN.

    A column of one value that has `bounds` gets that value twice.
    """
    gaps, some = np.full((2, x.shape[1]), np.nan), survey(x)
    for i, column in enumerate(target.inputs):
        if column.name in among and not column.categories and _levels(some[:, i]).max() < 2:
            levels = _levels(x[:, i])
            if levels.max() == 1 or (not levels.any() and column.bounds[0] < column.bounds[1]):
                gaps[:, i] = x[levels == 0, i].max(), x[levels == levels.max(), i].min()
    return None if np.isnan(gaps).all() else gaps


def find_groupings(table: Table) -> list[Grouping]:
    """The one that the target names, or else those that the rows show; the likeliest to matter come first."""
    target, x = table.target, table.x
    if target.groups is not None:
        return [] if table.groups is None else [own for own in [_declared(table, table.groups)] if own.count > 0]
    some = np.unique(x if len(x) <= 2 * _LOOKED_AT else np.vstack([x[:_LOOKED_AT], survey(x)[:_LOOKED_AT]]), axis=0)
    levels = np.column_stack([_levels(column) for column in some.T])
    counts = levels.max(axis=0) + 1
    between = (counts > 2) & [not column.categories for column in target.inputs]  # a query can lie between their values
    found: list[Grouping] = []
    for columns in _constant_together(levels, counts):
        if between[columns].any() and len(found) < (_MOST_GROUPINGS if len(x) <= 20_000 else _OF_A_LARGE_TABLE):
            labels = _joint(np.column_stack([_levels(x[:, i]) for i in columns]))
            lone = columns[between[columns]] if between[columns].sum() == 1 else columns[:0]
            if len(lone):  # a query is new by that column alone
                columns, labels = lone, _inner(_levels(x[:, lone[0]]))
            grouping = Grouping([target.input_names[i] for i in columns], columns, labels, bool(len(lone)))
            if grouping.count > 0 and not any(_covers(earlier, grouping) for earlier in found):
                found.append(grouping)
    return found


def _declared(table: Table, labels: Indices) -> Grouping:
    names, (_, first, labels) = table.target.groups or [], np.unique(labels, return_index=True, return_inverse=True)
    same = (table.x == table.x[first[labels]]).all(axis=0) & (np.ptp(table.x, axis=0) > 0)
    inputs = np.flatnonzero(same)
    if len(inputs) == 1 and not table.target.inputs[inputs[0]].categories:
        levels = np.unique(table.x[:, inputs[0]], return_inverse=True)[1]
        if levels.max() + 1 == len(first) > 2:
            return Grouping(names, inputs, _inner(levels), ordered=True)
    return Grouping(names, inputs, labels if len(first) > 1 else labels - 1)


def _levels(column: Array) -> Indices:
    """Each value's place among the column's levels. Measured values that cluster tightly about a few count as those."""
    values, places = np.unique(column, return_inverse=True)
    gaps = np.diff(values / max(np.ptp(values), 1e-300))
    if len(values) > FEW_LEVELS:
        clusters = np.append(0, np.cumsum(gaps > 0.02))[places]
        sizes = np.bincount(clusters)
        if gaps[gaps <= 0.02].sum() < 0.1 and 1 < len(sizes) <= FEW_LEVELS and sizes.min() >= max(3, sizes.mean() / 5):
            return clusters
    return np.append(0, np.cumsum(np.diff(values) > _ROUNDING * np.abs(values[1:])))[places]


def _inner(levels: Indices) -> Indices:
    """No query lies beyond the outer levels. One that holds most rows, as a baseline does, is the one to hold out."""
    sizes = np.bincount(levels)
    held = np.arange(len(sizes)) == sizes.argmax() if _has_baseline(levels) else np.ones(len(sizes), dtype=np.bool_)
    held[[0, -1]] = False
    return np.where(held, np.cumsum(held) - 1, -1)[levels]


def _has_baseline(levels: Indices) -> bool:
    sizes = np.bincount(levels)
    return bool(sizes[1:-1].max(initial=0) > len(levels) / 2)


def _joint(levels: Indices) -> Indices:
    return Observations.of(levels.astype(np.float64), np.empty((len(levels), 0))).groups


def _constant_together(levels: Indices, counts: Indices) -> Iterator[Indices]:
    """Sets of columns whose values recur together: those of runs, and then each column with those that it fixes."""

    def distinct(columns: Indices) -> int:
        return int(_joint(levels[:, columns]).max()) + 1

    rows = len(levels)
    recurring = np.flatnonzero((counts > 1) & (counts <= rows / 2))
    recurring = recurring[np.argsort(counts[recurring], kind="stable")][:_MOST_COLUMNS]
    run = recurring
    while len(run) > 1:  # along a curve, one column changes and the others stay
        without = [np.delete(run, k) for k in range(len(run))]
        fewest = min(without, key=distinct)
        if distinct(fewest) > distinct(run) / 2:
            break
        run = fewest
    if len(run) > 1 and distinct(run) <= min(rows / 2, np.prod(counts[run], dtype=np.float64) / 2):
        yield np.sort(run)
    sets = []
    for i in recurring:
        fixed = np.array([j for j in recurring if counts[j] <= counts[i] == distinct(np.array([i, j]))])
        lined = distinct(np.delete(np.arange(len(counts)), i)) <= rows / 2
        if (
            len(fixed) > 1
            or lined
            or _has_baseline(levels[:, i])
            or counts[i] <= min(_MOST_LEVELS, rows / _ROWS_A_LEVEL)
        ):
            sets.append(np.sort(fixed))
    yield from sorted(sets, key=lambda columns: -len(columns))


def _covers(earlier: Grouping, later: Grouping) -> bool:
    """Whether holding out the earlier's groups asks nearly the same."""
    return bool(np.isin(later.inputs, earlier.inputs).all()) and earlier.count < _SHARED * (later.count + 2)
