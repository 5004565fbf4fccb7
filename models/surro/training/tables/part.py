"""The work on some of a table's outputs, and the one network that all the parts make up."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surro.arrays import Indices
from surro.model.network import Encoder, Member, Network
from surro.targets.source import Table
from surro.training.goal import DEFAULT_NRMSE, Goal
from surro.training.metrics import measure
from surro.training.outputs import combined, part
from surro.training.recipe.coding import decoder_for
from surro.training.tables.coding import decoding
from surro.training.tables.contest import Contest
from surro.training.tables.learner import Pace
from surro.training.tables.linear import Constant, Linear, Resumed
from surro.training.tables.outliers import Outliers, find_outliers
from surro.training.tables.rows import Rows

MAX_PARTS = 8
_ROUNDING = 1e-24  # a loss that nothing will better


def divide(outputs: int, features: int, most_weights: float) -> list[Indices]:
    """Each output is a part of its own, unless there are many, or too few weights for each to have a linear map."""
    apart = outputs <= MAX_PARTS and outputs**2 * (features + 1) <= most_weights
    return np.split(np.arange(outputs), outputs if apart else 1)


@dataclass(frozen=True)
class Part:
    outputs: Indices
    goal: Goal
    contest: Contest
    outliers: Outliers

    @classmethod
    def start(
        cls, table: Table, outputs: Indices, encoder: Encoder, folds: list[Indices], goal: Goal, pace: Pace
    ) -> Self:
        """With its outliers found, its scale chosen, and the learners that take no time entered."""
        run, target = pace.run, table.target
        own = target.model_copy(update={"outputs": [target.outputs[j] for j in outputs]})
        values = Table(own, table.x, table.y[:, outputs])
        rows = Rows(values, encoder, decoder_for(values, "auto"), run.rng.permutation(len(table.x)))
        outliers = find_outliers(rows, pace.share(0.75))
        resumed = run.resumed if len(folds) == 1 else None  # it has seen the other folds
        if resumed and not target.classes:
            resumed = part(resumed, outputs)
        decoder = resumed.decoder if resumed else decoding(rows.without(outliers.rows), pace)
        most = (run.settings.network.max_weights or math.inf) * len(outputs) / len(target.outputs)
        width = len(target.classes or target.outputs)
        contest = Contest(replace(rows, decoder=decoder), folds, outliers.rows, most, width)
        contest.enter(Constant(), pace)
        contest.enter(Linear(), pace)
        if resumed:
            contest.enter(Resumed(resumed.members), pace)
        return cls(outputs, goal.of_outputs(outputs), contest, outliers)

    @property
    def has_goal(self) -> bool:
        return bool(np.isfinite(self.goal.bounds).any())

    @property
    def enough(self) -> float:
        """A loss that there is no need to better. With no goal, it is that of a formula's usual tolerance."""
        if not self.has_goal:
            return DEFAULT_NRMSE**2
        return 0.0 if self.goal.bounds_largest else float(min(self.goal.tolerance.min(), 1e-3)) ** 2

    def meets_goal(self) -> bool:
        return bool(self.goal.met(measure(self.contest.rows.table.target, self.contest.samples(), "holdout")))

    def is_done(self) -> bool:
        loss = self.contest.losses[-1]
        return loss < _ROUNDING or (self.meets_goal() if self.has_goal else loss < self.enough)


def joined(parts: list[Part], members: list[list[Member]]) -> Network:
    pairs = zip((each.contest.rows for each in parts), members, strict=True)
    return combined([Network(rows.encoder, tuple(own), rows.decoder) for rows, own in pairs])
