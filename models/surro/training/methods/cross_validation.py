"""Candidates from learners that fit whatever rows they are given: once without each fold, and at last to every row."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from surro.arrays import Array, Indices
from surro.model.network import Network
from surro.training.budget import Budget
from surro.training.coding.examples import Examples
from surro.training.coding.outputs import averaged
from surro.training.problem import Problem
from surro.training.selection.candidate import Candidate

MANY_ROWS = 3000  # one fold of them is enough to hold out
MANY_FEATURES, NARROW = 48, 16  # past the first, a learner that cannot cope sees only so many
TURN = 0.3  # of a stage's time, the most that one learner may take
_COPIES = 5  # of a learner whose fits vary, at most


@dataclass(frozen=True)
class Fit:
    network: Network
    state: Any = None  # what the learner needs to carry on from here


class Learner(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def varies(self) -> bool:
        """Whether its fits differ by chance, so that their mean is better than any one."""

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        """`start` is an earlier fit, to most of these rows."""


@dataclass(frozen=True)
class Narrowed:
    learner: Learner
    varies = False  # each fit would carry a first layer as wide as the features of them all

    @property
    def label(self) -> str:
        return f"{self.learner.label} on {NARROW} features"

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        return self.learner.fit(
            rows.seen_through(start.network.encoder) if start else rows.narrowed(NARROW), budget, start
        )


def cross_predict(learner: Learner, rows: Examples, folds: list[Indices], budget: Budget) -> tuple[list[Fit], Array]:
    """The fit without each fold, and its predictions for that fold."""
    turns = budget.turn(0.95).turns(len(folds))
    fits = [learner.fit(rows.without(fold), turn) for fold, turn in zip(folds, turns, strict=True)]
    return fits, np.vstack([fit.network(rows.source.x[fold]) for fit, fold in zip(fits, folds, strict=True)])


def cross_validated(problem: Problem, method: str, learner: Learner, budget: Budget) -> Candidate:
    rows, started = problem.rows, budget.run.seconds
    fits, predicted = cross_predict(learner, rows, problem.folds, budget)
    starts = fits[: _COPIES if learner.varies and math.isinf(problem.max_weights) else 1]

    def finish(budget: Budget) -> Network:
        turns = zip(starts, budget.turns(len(starts)), strict=True)
        return averaged(
            [learner.fit(rows, turn, start).network for start, turn in turns], [1 / len(starts)] * len(starts)
        )

    return Candidate(
        method,
        fits[0].network,
        predicted=predicted,
        score=problem.validation.score(predicted),
        label=learner.label,
        weights=len(starts) * _final_weights(fits[0].network, rows.scaling.features, len(problem.folds[0])),
        finish_seconds=(budget.run.seconds - started) * (len(starts) if learner.varies else 3),
        finish=finish,
    )


def each_cross_validated(
    problem: Problem, method: str, learners: Iterator[Learner], budget: Budget
) -> Iterator[Candidate]:
    """Each is offered before the next learner is asked for."""
    total = budget.left

    def candidates() -> Iterator[Candidate]:
        for count, learner in enumerate(learners, 1):
            if budget.lacks(0.08 * total):
                return
            candidate = cross_validated(
                problem, method, learner, budget.turn(min(1, TURN * total / max(budget.left, 1e-9)))
            )
            yield replace(candidate, label=f"{method} {count}: {candidate.label}")

    return candidates()


def _final_weights(network: Network, features: int, more_rows: int) -> int:
    """Once it reads every feature, and has every row, for each of which a radial layer has a unit."""
    unread, columns = features - len(network.encoder.source), len(network.decoder.scale)
    radial = [layer for member in network.members for layer in member if layer.activation == "decay"]
    wider = unread * sum(len(member[0].bias) for member in network.members)
    return network.weights + wider + more_rows * sum(layer.weight.shape[1] + 1 + columns for layer in radial)
