"""The function as separation sees it: on [-1, 1]^d, with values of size 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from surro.arrays import Array
from surro.training.extremes import cliffs

_VALUES_AT_A_TIME = 1 << 20
_CELLS = 512  # in which jumps are sought
_MOST_JUMPS = 100


class OutOfReach(Exception):
    """This accuracy would take too high a rank, or too many units, evaluations or seconds."""


@dataclass(frozen=True)
class Cube:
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
        """Where the function jumps along an axis, as the first place past each, and by how much in each context."""

        def total(t: Array) -> Array:  # (points, 1)
            values = self.slices([axis], t, slice(0, contexts, 5)).reshape(len(t), -1)
            return values @ np.linspace(1, 2, values.shape[1])[:, None]

        grid = np.linspace(-1, 1, _CELLS + 1)[:, None]
        changes = np.diff(total(grid)[:, 0])
        surprise = np.abs(changes - median_filter(changes, 5, mode="mirror"))
        cells = np.argsort(-surprise)[:_MOST_JUMPS]
        cells = cells[surprise[cells] > 0.2 * np.abs(changes[cells]) + 1e-6]
        if not len(cells):
            return np.empty(0), np.empty((0, contexts, self.evaluate(self.contexts[:1]).shape[1]))
        before, after = np.split(cliffs(total, grid[cells], grid[cells + 1]), 2)
        heights = self.slices([axis], after, slice(contexts)) - self.slices([axis], before, slice(contexts))
        real = np.abs(heights).max(axis=(1, 2)) > 1e-3 * surprise[cells]
        return after[real, 0], heights[real]
