"""Which inputs to join first: those that depend most on each other, so that the ranks above them stay low."""

from itertools import combinations

import numpy as np

from surro.training.separation.cube import Cube

Axes = tuple[int, ...]
Plan = int | tuple["Plan", ...]  # an axis, two plans to join, or one plan to carry up a level

_SIDE = 20  # of the matrix that shows a group's rank
_MOST_COMPARED = 24  # groups; past this, neighbours are paired


def plan(cube: Cube) -> Plan:
    """A binary tree over the axes, with every leaf at the same depth."""
    groups: dict[Axes, Plan] = {(axis,): axis for axis in range(cube.contexts.shape[1])}
    while len(groups) > 1:
        joined: dict[Axes, Plan] = {}
        for left, right in _closest_first(cube, list(groups)):
            if left in groups and right in groups:
                joined[left + right] = groups.pop(left), groups.pop(right)
        groups = joined | {axes: (rest,) for axes, rest in groups.items()}
    return next(iter(groups.values()))


def _closest_first(cube: Cube, groups: list[Axes]) -> list[tuple[Axes, Axes]]:
    if not 2 < len(groups) <= _MOST_COMPARED:
        return list(zip(groups[::2], groups[1::2], strict=False))
    alone = {axes: _log_rank(cube, axes) for axes in groups}
    return sorted(combinations(groups, 2), key=lambda p: _log_rank(cube, p[0] + p[1]) - alone[p[0]] - alone[p[1]])


def _log_rank(cube: Cube, axes: Axes) -> float:
    """Of the rank between these axes and the rest, averaged over accuracies down to 1e-12."""
    matrix = cube.slices(axes, cube.contexts[-_SIDE:, axes], slice(_SIDE)).reshape(_SIDE, -1)
    singular = np.linalg.svd(matrix, compute_uv=False) / np.sqrt(matrix.size)
    return float(np.log1p(np.log(np.maximum(singular / 1e-12, 1)).sum()))
