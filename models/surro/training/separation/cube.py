"""The function as separation sees it: on [-1, 1]^d, with values of size 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from surro.arrays import Array

_VALUES_AT_A_TIME = 1 << 20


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
