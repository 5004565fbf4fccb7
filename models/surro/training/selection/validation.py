"""Scoring candidates on rows that they were not fitted to."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from surro.arrays import Array, Indices
from surro.model.card import Method
from surro.model.metrics import Assessment, Weighted, joined
from surro.model.moments import mean_and_deviation
from surro.model.network import Network
from surro.model.samples import Samples
from surro.training.assessment.testing import Tester, hardest
from surro.training.budget import Run
from surro.training.data.data import Data, Test
from surro.training.data.groups import Fold, Grouping
from surro.training.data.observations import Observations
from surro.training.goal import Goal
from surro.training.sampling.designs import TEST_POINTS
from surro.training.sampling.spending import points_to_see
from surro.training.selection.candidate import Candidate, Score

# Without a level, the gap is twice as wide as any that a query lies in, and an error grows at least in proportion.
_BETWEEN_LEVELS = 0.5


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
    volumes: Array | None = None  # that the rows stand for, if they were chosen
    folds: list[Fold] = field(default_factory=list)
    _hard: list[Observations] = field(default_factory=list)  # where earlier networks were worst
    _smallest: float = np.inf  # weights of a network that has passed a rehearsal
    _caution: float = 1.0  # the shortfall that a network must be within, to be worth the calls of one

    @property
    def _searches(self) -> bool:
        """Whether there are calls for rehearsals in full."""
        return self.data.validation is not None and self.data.calls_left > 4 * TEST_POINTS

    @property
    def _rehearses(self) -> bool:
        return self._searches or (
            self.data.validation is not None and bool(self.data.test) and self.data.calls_left > 400
        )

    def candidate(self, method: str, network: Network, **more: Any) -> Candidate:
        """For a network that has seen none of the rows. With calls to spare, one that seems good enough is tested."""
        if not len(self.rows):
            return Candidate(method, network, weights=network.weights, **more)
        predicted = network(self.rows.x)
        score = self.score(predicted, [Samples(rows.x, rows.y, network(rows.x)) for rows in self._hard])
        if self._caution < score.shortfall <= 1:
            score = replace(score, shortfall=score.shortfall / self._caution)
        elif (
            score.shortfall <= 1
            and network.weights < self._smallest
            and self._rehearses
            and not network.decoder.softmax
        ):
            score = self._rehearse(network) or score
        return Candidate(method, network, predicted=predicted, score=score, weights=network.weights, **more)

    def score(self, predicted: Array, hard: list[Samples] | None = None) -> Score:
        seen = self.assessment(Samples(self.rows.x, self.rows.y, predicted), self.sound)
        if hard:
            seen = replace(seen, extremes=joined(*hard), extreme_weights=0.0)
        return Score.of(self.goal, seen, self._searches, self.small_ends)

    def assessment(self, held: Samples, places: Indices | None = None) -> Assessment:
        """From the held-out rows, or some. A table's is that of the hardest way in which a query can be new."""
        method: Method = "cross_validation" if len(self.folds) > 1 else "holdout"
        places = np.arange(len(held.x)) if places is None else places
        every = held if len(places) == len(held.x) else held[places]
        if self.volumes is not None:
            # Without a corner's point, its cell is an extrapolation, which no query is; the even points tell how far.
            seen = Assessment(held[self.typical], method, weighted=Weighted(every, self.volumes[places]))
            even = Assessment(seen.samples, method).rmse / np.maximum(seen.rmse, 1e-300)
            return replace(seen, ease=np.sqrt(np.clip(even, 0.25, 1)))
        if not any(fold.grouping for fold in self.folds):
            return Assessment(every, method)
        unit, each = mean_and_deviation(every.y)[1], []
        for grouping, own in self.parts.items():
            if len(own := own[np.isin(own, places, kind="table")]):
                seen = Assessment(held[own], method, every, extreme_weights=0.0, deviation=unit)
                if grouping and grouping.ordered:
                    seen = replace(seen, ease=_BETWEEN_LEVELS)
                elif grouping:
                    seen = replace(seen, groups=grouping.labels[self.rows.ids[own]])
                each.append(seen)
        worst = max(each, key=lambda seen: float(seen.nrmse.max()))
        return replace(worst, floor=np.max([seen.rmse for seen in each], axis=0))

    @cached_property
    def parts(self) -> dict[Grouping | None, Indices]:
        """The places among the held-out rows of each grouping's folds, and of those of single rows."""
        kinds = list(dict.fromkeys(fold.grouping for fold in self.folds))
        kind = np.repeat([kinds.index(fold.grouping) for fold in self.folds], [len(fold.rows) for fold in self.folds])
        return {grouping: np.flatnonzero(kind == k) for k, grouping in enumerate(kinds)}

    def _rehearse(self, network: Network) -> Score | None:
        """A test as searching as the final one. Its worst points are trained on, and asked of every later network."""
        data, full, left = self.data, self._searches, self.data.calls_left
        count = TEST_POINTS if full else int(min(max(points_to_see(data), min(left / 8, 2000)), 0.8 * left))
        calls = left / 2 - count if full else min((left - count) / 2, 2000)
        rows = data.random(data.space.uniform(count, self.run.rng))
        tester = Tester(data.space, lambda x: data.evaluate(x)[:, self.outputs], network, self.run)
        seen = tester.assess(
            Test(rows.of_outputs(self.outputs), "fresh", calls),
            *(own.of_outputs(self.outputs) if own else None for own in (data.landmarks, data.edges)),
        )
        if seen.extremes is None:  # the function has stopped giving values
            return None
        score = Score.of(self.goal, seen, full, self.small_ends)
        if score.shortfall <= 1:
            self._smallest = network.weights
            return score
        if not full:  # calls are too dear to waste, or to rehearse at every step
            data.known, self._caution = data.known.then(rows), 0.8 * self._caution
        every = seen.everything
        unit = np.where(self.small_ends > 0, np.abs(every.y), mean_and_deviation(self.rows.y)[1])
        hard = data.valued(hardest(every, unit).x)
        data.known = hard.then(data.known)  # first, so that every method sees them
        self._hard.append(hard.of_outputs(self.outputs))
        return score
