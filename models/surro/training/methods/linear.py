"""A constant, and then a linear map. They take no time, so there is a model however short the limit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from surro.model.network import Layer, Network
from surro.training.budget import Budget
from surro.training.coding.examples import Examples
from surro.training.coding.scalings import encoder
from surro.training.data.statistics import ridge
from surro.training.methods.cross_validation import Fit, cross_validated
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate


class Constant:
    label, varies = "constant", False

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        decoder = rows.scaling.decoder
        if decoder.softmax:
            centre = np.log(np.bincount(rows.y[:, 0].astype(np.int64), minlength=rows.scaling.columns) + 0.5)
        else:
            centre = decoder.centre + decoder.scale * rows.sample.z.mean(axis=0)
        return Fit(Network(encoder([]), (), replace(decoder, centre=centre)))


class Linear:
    label, varies = "linear", False

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        return Fit(rows.scaling.network((ridge(rows.sample.x, rows.sample.z)[0],)))


def _least_squares(rows: Examples) -> Network:
    """Plenty of exact values need no penalty, and then a plane is met to rounding error."""
    plane = np.linalg.lstsq(np.pad(rows.x, ((0, 0), (0, 1)), constant_values=1), rows.z)[0].T.astype(np.float64)
    return rows.scaling.network((Layer(plane[:, :-1].copy(), plane[:, -1].copy(), "identity"),))


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    if problem.sampler:
        yield problem.validation.candidate("constant", Constant().fit(problem.rows, budget).network)
        if len(problem.inputs):
            yield problem.validation.candidate("linear", _least_squares(problem.rows))
    else:
        yield cross_validated(problem, "constant", Constant(), budget)
        if len(problem.inputs):
            yield cross_validated(problem, "linear", Linear(), budget)


LINEAR = Method("linear", lambda problem: True, _propose)
