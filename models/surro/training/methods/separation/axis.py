"""Functions of one input, as sums of tanh units, to any accuracy.

The interval is halved wherever Chebyshev coefficients have not yet died away, so panels crowd around peaks, kinks and
jumps. Every panel met on the way offers a row of units as wide as itself. Ridge regression keeps their coefficients
from cancelling, and forward selection keeps only the units that are needed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebval, chebvander
from numpy.polynomial.legendre import leggauss
from scipy.linalg import qr, solve_triangular
from scipy.linalg.blas import dger
from scipy.ndimage import median_filter

from surro.arrays import Array
from surro.training.sampling.extremes import cliffs

_VALUES_AT_A_TIME = 1 << 20
_CELLS = 512  # in which jumps are sought
_MOST_JUMPS = 100
NODES = -np.cos(np.linspace(0, np.pi, 25))  # of a panel
_TO_SERIES = np.linalg.inv(chebvander(NODES, len(NODES) - 1))
_POINTS, _SHARES = leggauss(36)  # at which a panel is fitted: enough that no sum of units can stray between them
_TAIL = 8  # coefficients that must have died away
_OVERLAP = 1.1  # a panel is tested beyond its ends, or a kink that falls between two would go unseen
_OFFSETS = np.linspace(-1.5, 1.5, 13)  # of a panel's units, in half-widths; at this spacing aliasing is below rounding
# Panels that always offer units: wide ones, and some beyond the ends, without which the units near an end must cancel.
_ALWAYS = [(0.0, 4.0), (0.0, 2.0), (0.0, 1.0), (-0.5, 0.5), (0.5, 0.5)]
_ALWAYS += [(side * (1 + half), half) for side in (-1, 1) for half in (0.5, 0.25)]
_NARROWEST = 1e-13
STEP = 1e-15  # the width of a jump's unit
MARGIN = 1e-13  # on either side of a jump, within which the function is not looked at
_JUMP_WEIGHT = (
    0.3  # of all the points beside jumps, without which one at an end of the interval would count for nothing
)
_MAX_PANELS = 128
_MESH_CONTEXTS = 40
_SELECTION_WORK = 4e8


class OutOfReach(Exception):
    """This accuracy would take too high a rank, or too many units, evaluations or seconds."""


@dataclass(frozen=True)
class Cube:
    """The function as separation sees it: on [-1, 1]^d, with values of size 1."""

    evaluate: Callable[[Array], Array]  # (rows, axes) -> (rows, outputs)
    contexts: Array  # (rows, axes): where the other axes are held while some vary; the most telling come first
    afford: Callable[[float], None]  # raises OutOfReach unless there is time for so many floating-point operations

    def slices(self, axes: Sequence[int], points: Array, contexts: slice) -> Array:
        """The values as `axes` run through `points`, in each context: (points, contexts, outputs)."""
        held = self.contexts[contexts]
        parts = []
        for part in np.array_split(points, min(len(points), 1 + len(points) * held.size // _VALUES_AT_A_TIME)):
            grid = np.tile(held, (len(part), 1, 1))
            grid[:, :, axes] = part[:, None, :]
            parts.append(self.evaluate(grid.reshape(-1, held.shape[1])).reshape(len(part), len(held), -1))
        return np.concatenate(parts)

    def jumps(self, axis: int, contexts: int) -> tuple[Array, Array]:
        """The places just before and just after each jump along an axis, and its height in each context."""

        def total(t: Array) -> Array:  # (points, 1)
            values = self.slices([axis], t, slice(0, contexts, 5)).reshape(len(t), -1)
            return values @ np.linspace(1, 2, values.shape[1])[:, None]

        grid = np.linspace(-1, 1, _CELLS + 1)[:, None]
        changes = np.diff(total(grid)[:, 0])
        surprise = np.abs(changes - median_filter(changes, 5, mode="mirror"))
        cells = np.argsort(-surprise)[:_MOST_JUMPS]
        cells = cells[surprise[cells] > 0.2 * np.abs(changes[cells]) + 1e-6]
        if not len(cells):
            return np.empty((2, 0)), np.empty((0, contexts, self.evaluate(self.contexts[:1]).shape[1]))
        places = np.split(cliffs(total, grid[cells], grid[cells + 1]), 2)[1]
        order = np.argsort(places[:, 0])
        apart = order[np.diff(places[order, 0], prepend=-2) > 2 * MARGIN]  # one on a cell's border is found from both
        cells, (before, after) = cells[apart], np.clip([places[apart] - MARGIN, places[apart] + MARGIN], -1, 1)
        heights = self.slices([axis], after, slice(contexts)) - self.slices([axis], before, slice(contexts))
        real = np.abs(heights).max(axis=(1, 2)) > 1e-3 * surprise[cells]
        return np.array([before[real, 0], after[real, 0]]), heights[real]


@dataclass(frozen=True)
class Mesh:
    points: Array  # (points,)
    weights: Array  # (points,): a weighted norm over the points is the root mean square over the interval
    centres: Array  # (units,)
    widths: Array


@dataclass(frozen=True)
class Fit:
    centres: Array  # (units,)
    widths: Array
    coefficients: Array  # (1 + units, columns), the constant first
    accuracy: float  # as asked, or what rounding allows


def unresolved(values: Array) -> Array:
    """How far values at NODES, (..., nodes, columns), are from a polynomial of modest degree: (..., columns)."""
    return np.asarray(np.abs(_TO_SERIES[-_TAIL:] @ values).max(axis=-2))


def mesh(cube: Cube, axis: int, accuracy: float) -> Mesh:
    """A jump would take forty halvings, so each is found beforehand, taken out, and given one steep unit."""

    sides, heights = cube.jumps(axis, _MESH_CONTEXTS)
    edges = sides.mean(axis=0)

    def clear(t: Array) -> Array:
        within = (sides[0] < t[:, None]) & (t[:, None] < sides[1])
        return np.where(within.any(axis=1), within @ sides[1], t)

    def along(t: Array) -> Array:  # (points, contexts, outputs)
        t = clear(t)[:, None]
        return np.asarray(cube.slices([axis], t, slice(_MESH_CONTEXTS)) - np.tensordot(t >= edges, heights, 1))

    contexts = cube.contexts[:_MESH_CONTEXTS].copy()
    own = contexts[:, axis] = clear(contexts[:, axis])
    own_values = cube.evaluate(contexts) - np.einsum("ce,eco->co", own[:, None] >= edges, heights)
    offered, final = _refine(along, own, own_values, accuracy)
    middles, halves, trust = np.array(final).T[:, :, None]
    points, weights = (middles + halves * _POINTS).ravel(), (trust * np.sqrt(halves * _SHARES / 2)).ravel()
    points, weights = (
        np.append(points, sides),
        np.append(weights, np.full(sides.size, _JUMP_WEIGHT / max(sides.size, 1) ** 0.5)),
    )
    units = [(middle + half * offset, half) for middle, half in offered for offset in _OFFSETS]
    return Mesh(points, weights, *np.unique(units + [(edge, STEP) for edge in edges], axis=0).T)


def _refine(
    along: Callable[[Array], Array], own: Array, own_values: Array, accuracy: float
) -> tuple[list[tuple[float, float]], list[tuple[float, float, float]]]:
    """Every panel met, as (middle, half-width), and those not split, each with the trust that its values deserve.

    `own` are the contexts' own places on this axis. A peak may hide between nodes, but not from one that lies on it.
    """
    offered = list(_ALWAYS)
    final: list[tuple[float, float, float]] = []
    middles, half = np.array([-0.75, -0.25, 0.25, 0.75]), 0.25
    while len(middles):
        if len(final) + len(middles) > _MAX_PANELS:
            raise OutOfReach
        starts, stops = np.clip([middles - _OVERLAP * half, middles + _OVERLAP * half], -1, 1)
        values = along((starts[:, None] + np.outer(stops - starts, NODES + 1) / 2).ravel())
        split = []
        for middle, start, stop, panel in zip(middles, starts, stops, np.split(values, len(middles)), strict=True):
            inside = (start <= own) & (own <= stop)
            series = np.tensordot(_TO_SERIES, panel[:, inside], 1)
            misses = chebval(2 * (own[inside, None] - start) / (stop - start) - 1, series, False) - own_values[inside]
            tail = np.sqrt(np.mean(unresolved(panel.reshape(len(NODES), -1)) ** 2))
            error = max(tail, np.abs(misses).max(initial=0) / 100) * np.sqrt(half)
            offered.append((middle, half))
            if error > accuracy / 4 and half > _NARROWEST:
                split += [middle - half / 2, middle + half / 2]
            else:  # what cannot be resolved must not spoil the fit elsewhere
                final.append((middle, half, accuracy / max(error, accuracy)))
        middles, half = np.array(split), half / 2
    return offered, final


def fit(cube: Cube, grid: Mesh, weighted: Array, accuracy: float) -> Fit:
    """For values at the mesh's points, (points, columns), each row times its weight."""
    points, count = len(grid.points), len(grid.centres) + 1
    cube.afford(3 * (points + count) * count**2)
    system = np.zeros((points + count, count + weighted.shape[1]), order="F")
    system[:points, 0] = grid.weights
    system[:points, 1:count] = grid.weights[:, None] * np.tanh((grid.points[:, None] - grid.centres) / grid.widths)
    system[:points, count:] = weighted
    np.fill_diagonal(system[points:], max(accuracy / 100, 3e-16))
    triangle = np.asarray(qr(system, mode="raw", overwrite_a=True, check_finite=False)[1], dtype=np.float64)
    accuracy = max(accuracy, 1.5 * float(np.linalg.norm(triangle[count:, count:])))
    chosen, rows = _select(triangle, count, accuracy)
    units = np.array(chosen[1:], dtype=np.int64) - 1
    return Fit(grid.centres[units], grid.widths[units], solve_triangular(rows[:, chosen], rows[:, count:]), accuracy)


def _select(triangle: Array, count: int, accuracy: float) -> tuple[list[int], Array]:
    """Orthogonal least squares on [candidates | targets]: the chosen columns, and the rows of their QR factor."""
    left = np.array(triangle, order="F")
    candidates, residual = left[:, :count], left[:, count:]
    chosen, rows = [0], []
    while len(chosen) * count**2 < _SELECTION_WORK:
        direction = left[:, chosen[-1]] / np.linalg.norm(left[:, chosen[-1]])
        rows.append(direction @ left)
        dger(-1.0, direction, rows[-1], a=left, overwrite_a=1)
        if np.linalg.norm(residual) <= accuracy or len(chosen) == count:
            return chosen, np.array(rows)
        lengths = np.einsum("ij,ij->j", candidates, candidates)
        lengths[chosen] = np.inf
        chosen.append(int((np.square(residual.T @ candidates).sum(axis=0) / lengths).argmax()))
    return list(range(count)), triangle[:count]
