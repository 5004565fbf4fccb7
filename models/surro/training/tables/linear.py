"""The simplest learners: a constant, a linear map, and a network that is there already."""

from dataclasses import dataclass

import numpy as np

from surro.model.network import Layer, Member
from surro.training.ridge import ridge
from surro.training.tables.learner import Fit, Pace
from surro.training.tables.rows import Rows


class Constant:
    name, varies = "constant", False

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        if rows.decoder.softmax:
            bias = np.log(np.bincount(rows.table.y[rows.index, 0].astype(np.int64), minlength=rows.columns) + 0.5)
        else:
            bias = rows.sample.z.mean(axis=0)
        return Fit(((Layer(np.zeros((rows.columns, rows.features)), bias, "identity"),),))


class Linear:
    name, varies = "linear", False

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        return Fit(((ridge(rows.sample.x, rows.sample.z)[0],),))


@dataclass(frozen=True)
class Resumed:
    members: tuple[Member, ...]
    name = "checkpoint"
    varies = False

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        return Fit(self.members)
