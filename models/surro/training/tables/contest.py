"""Learners tried on the same folds, and the blend of them that does best on the rows held out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from surro.arrays import Array, Indices
from surro.model.network import Layer, Member
from surro.model.samples import Samples
from surro.training.tables.learner import Fit, Learner, Pace
from surro.training.tables.rows import Rows
from surro.training.tables.stack import blend, loss

_COPIES = 5  # of a learner whose fits vary, at most
_PARTS = 5
_JUDGED_VALUES = 50_000


@dataclass(frozen=True)
class Entry:
    learner: Learner
    fits: list[Fit]  # one for each fold
    sums: Array  # (rows held out, columns), each from the fit that did not see it
    seconds: float


class Contest:
    """For some of a table's outputs. Outliers are held out like other rows, but nothing is fitted or chosen by them."""

    def __init__(self, rows: Rows, folds: list[Indices], outliers: Indices, most_weights: float, width: int) -> None:
        """`width` is the number of columns of the whole network."""
        self.rows, self.folds, self.most_weights, self.width = rows.without(outliers), folds, most_weights, width
        self.held = replace(rows, index=np.concatenate(folds))
        self.entries: list[Entry] = []
        self.shares = np.empty(0)
        self.losses: list[float] = []  # the blend's, after each entry
        self._z, self._sound = self.held.z, np.flatnonzero(~np.isin(self.held.index, outliers))

    def enter(self, learner: Learner, pace: Pace) -> None:
        started, pace = pace.run.seconds, replace(pace, best=self.losses[-1] if self.losses else None)
        fits, sums = [], []
        for fold, turn in zip(self.folds, pace.share(0.95).turns(len(self.folds)), strict=True):
            fits.append(learner.fit(self.rows.without(fold), turn))
            sums.append(replace(self.rows, index=fold).sum_of(fits[-1].members))
        self.entries.append(Entry(learner, fits, np.nan_to_num(np.vstack(sums), nan=1e30), pace.run.seconds - started))
        self.shares = self._blend(self._sound)
        blended = np.tensordot(self.shares, self._sums(self._sound), 1)
        self.losses.append(float(loss(blended, self._z[self._sound], self.rows.decoder.softmax)))

    def samples(self) -> Samples:
        """Each part of the held-out rows is predicted with the shares that the other parts give."""
        ends = np.cumsum([len(fold) for fold in self.folds])
        every = np.arange(len(self.held))
        parts = np.split(every, ends[:-1]) if len(self.folds) > 1 else np.array_split(every, min(_PARTS, len(every)))
        sums = [np.tensordot(self._blend(np.setdiff1d(self._sound, part)), self._sums(part), 1) for part in parts]
        raw = self.held.raw
        with np.errstate(over="ignore"):
            return Samples(raw.x, raw.y, self.rows.decoder(np.vstack(sums)))

    def interim(self) -> list[Member]:
        """The blend without the first fold."""
        return [m for share, entry in self.chosen for m in _scaled(entry.fits[0], share)]

    def final(self, pace: Pace) -> list[Member]:
        """The blend, with each fit carried on over every row."""
        starts = [(share, entry, fit) for share, entry in self.chosen for fit in entry.fits[: self._copies(entry)]]
        costs = np.array([entry.seconds * (1 if entry.learner.varies else 3) + 1e-6 for _, entry, _ in starts])
        members, pace = [], replace(pace, best=self.losses[-1])
        for i, (share, entry, start) in enumerate(starts):
            fit = entry.learner.fit(self.rows, pace.share(costs[i] / costs[i:].sum()), start)
            members += _scaled(fit, share / self._copies(entry))
        return members

    @property
    def chosen(self) -> list[tuple[float, Entry]]:
        return [(float(share), entry) for share, entry in zip(self.shares, self.entries, strict=True) if share]

    def _copies(self, entry: Entry) -> int:
        return min(len(self.folds), _COPIES) if entry.learner.varies and math.isinf(self.most_weights) else 1

    def _sums(self, rows: Indices) -> Array:
        return np.array([entry.sums[rows] for entry in self.entries])

    def _blend(self, rows: Indices) -> Array:
        if not len(rows):
            return np.eye(1, len(self.entries)).ravel()
        rows = rows[:: -(-len(rows) // max(200, _JUDGED_VALUES // self.rows.columns))]
        sizes = np.array([self._size(entry) for entry in self.entries], dtype=np.float64)
        return blend(self._sums(rows), self._z[rows], self.rows.decoder.softmax, sizes, self.most_weights)

    def _size(self, entry: Entry) -> int:
        """Once it has every row, for each of which a radial layer may have a unit."""
        fit = entry.fits[0]
        more = len(self.folds[0]) * sum(
            layer.weight.shape[1] + 1 + self.width for m in fit.members for layer in m if layer.activation == "decay"
        )
        return (fit.weights(self.width) + more) * self._copies(entry)


def _scaled(fit: Fit, share: float) -> list[Member]:
    return [(*hidden, Layer(last.weight * share, last.bias * share, "identity")) for *hidden, last in fit.members]
