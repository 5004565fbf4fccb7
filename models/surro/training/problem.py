"""What a method is given, and what it must be."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from surro.arrays import Indices
from surro.targets.definition import Target
from surro.training.budget import Budget
from surro.training.coding.examples import Examples
from surro.training.coding.scalings import Scaling
from surro.training.data.data import Data
from surro.training.goal import Goal
from surro.training.options import training_options
from surro.training.sampling.sampler import Sampler
from surro.training.selection.candidate import Candidate
from surro.training.selection.leaderboard import Leaderboard
from surro.training.selection.validation import Validation


@dataclass(frozen=True)
class Outliers:
    rows: Indices = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # among the known ones
    columns: Indices = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # of the value that is furthest out


@dataclass(frozen=True)
class Problem:
    """Some of a target's outputs, to be learned by one network.

    Either there is a sampler, and methods draw as many points as they like; or the rows are given, and are divided into
    folds. Nothing here says whether they came from a table or a function.
    """

    data: Data
    outputs: Indices
    inputs: Indices  # that may have an effect on them
    scalings: tuple[Scaling, ...]  # that are worth trying, the likeliest first; given rows have one
    validation: Validation
    leaderboard: Leaderboard
    sampler: Sampler | None = None
    index: Indices | None = None  # of the given rows to learn from, in random order: no outlier and no test row
    outliers: Outliers = field(default_factory=Outliers)
    exact: bool = True  # whether the values are free of noise
    last: bool = True  # otherwise more points can be bought, and the fit serves to say whether and where

    @cached_property
    def target(self) -> Target:
        """With these outputs alone."""
        return self.data.target.model_copy(update={"outputs": [self.data.target.outputs[j] for j in self.outputs]})

    @cached_property
    def training_options(self) -> list[str]:
        return training_options(self.validation.run.settings)

    @property
    def folds(self) -> list[Indices]:
        """Of the known rows, held out in turn."""
        return [fold.rows for fold in self.validation.folds]

    @property
    def goal(self) -> Goal:
        return self.validation.goal

    @property
    def max_weights(self) -> float:
        return self.leaderboard.max_weights

    @property
    def rows(self) -> Examples:
        """All that there are to learn from just now."""
        index = np.arange(len(self.data.known)) if self.index is None else self.index
        return Examples(self.data.known, self.outputs, self.scalings[0], index)

    def training(self, scaling: Scaling, wanted: int = 0) -> Examples:
        """Rows for a network that is scored on one set of other rows. More are drawn if `wanted`, where they can be."""
        if self.sampler:
            self.sampler.extend(wanted)
        return replace(self.rows if self.sampler else self._outside_the_first_fold, scaling=scaling)

    @cached_property
    def _outside_the_first_fold(self) -> Examples:
        return self.rows.without(self.folds[0])


@dataclass(frozen=True)
class Method:
    """One way of getting a network.

    `propose` yields candidates, the quick ones first, and ends when it has no better or its budget is spent. It may be
    dropped after any of them. Its last argument is where to carry on from: its own candidate of an earlier round, or
    that of a checkpoint, whose `state` is empty if it is of format 1.
    """

    name: str
    suits: Callable[[Problem], bool]
    propose: Callable[[Problem, Budget, Candidate | None], Iterator[Candidate]]
    honours: tuple[str, ...] = ()  # the training options that it obeys, each by its name or the start of it
    draws_points: bool = False  # whether it needs a sampler
    learns: tuple[str, ...] = ("numbers", "classes")
