"""Scoring candidates on rows that they were not fitted to."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surro.arrays import Array, Indices
from surro.model.metrics import Assessment, joined
from surro.model.moments import mean_and_deviation
from surro.model.network import Network
from surro.model.samples import Samples
from surro.training.assessment.testing import Tester
from surro.training.budget import Run
from surro.training.data.data import Data, Test
from surro.training.data.observations import Observations
from surro.training.goal import Goal
from surro.training.sampling.designs import TEST_POINTS
from surro.training.selection.candidate import Candidate, Score

_HARD_POINTS = 64  # kept from each rehearsal


@dataclass
class Validation:
    data: Data
    outputs: Indices
    goal: Goal  # of those outputs
    run: Run
    rows: Observations  # held out, fold after fold; with those outputs alone
    sound: Indices  # the places among them of those that are no outliers
    typical: Indices  # and of those of these that stand for the space
    small_ends: Array | float = 0.0  # the least size of outputs that span decades, and 0 for the rest
    _hard: list[Observations] = field(default_factory=list)  # where earlier networks were worst
    _smallest: float = np.inf  # weights of a network that has passed a rehearsal

    @property
    def _rehearses(self) -> bool:
        return self.data.validation is not None and self.data.calls_left > 4 * TEST_POINTS

    def candidate(self, method: str, network: Network, **more: Any) -> Candidate:
        """For a network that has seen none of the rows. With calls to spare, one that seems good enough is tested."""
        if not len(self.rows):
            return Candidate(method, network, weights=network.weights, **more)
        predicted = network(self.rows.x)
        score = self.score(predicted, [Samples(rows.x, rows.y, network(rows.x)) for rows in self._hard])
        if (
            score.shortfall <= 1
            and network.weights < self._smallest
            and self._rehearses
            and not network.decoder.softmax
        ):
            score = self._rehearse(network) or score
        return Candidate(method, network, predicted=predicted, score=score, weights=network.weights, **more)

    def score(self, predicted: Array, others: list[Samples] | None = None) -> Score:
        def at(places: Indices) -> Samples:
            whole = len(places) == len(self.rows)
            rows = self.rows if whole else self.rows[places]
            return Samples(rows.x, rows.y, predicted if whole else predicted[places])

        others = [*(others or []), *([at(self.sound)] if len(self.typical) < len(self.sound) else [])]
        seen = Assessment(at(self.typical), "holdout", joined(*others) if others else None)
        return Score.of(self.goal, seen, self._rehearses, self.small_ends)

    def _rehearse(self, network: Network) -> Score | None:
        """A test as searching as the final one. Its worst points are trained on, and asked of every later network."""
        data, calls = self.data, self.data.calls_left / 2 - TEST_POINTS
        rows = data.valued(data.space.uniform(TEST_POINTS, self.run.rng)).of_outputs(self.outputs)
        tester = Tester(data.space, lambda x: data.evaluate(x)[:, self.outputs], network, self.run)
        seen = tester.assess(Test(rows, "fresh", calls))
        if seen.extremes is None:  # the function has stopped giving values
            return None
        score = Score.of(self.goal, seen, True, self.small_ends)
        if score.shortfall <= 1:
            self._smallest = network.weights
            return score
        every = joined(seen.samples, seen.extremes)
        unit = np.where(self.small_ends > 0, np.abs(every.y), mean_and_deviation(self.rows.y)[1])
        misses = np.abs(every.predicted - every.y) / np.maximum(unit, 1e-300)
        hard = data.valued(every.x[np.argsort(misses.max(axis=1))[-_HARD_POINTS:]])
        data.known = hard.then(data.known)  # first, so that every method sees them
        self._hard.append(hard.of_outputs(self.outputs))
        return score
