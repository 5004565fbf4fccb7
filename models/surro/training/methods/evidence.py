"""Small MLPs whose penalties are set by the evidence. Best on smooth trends, noisy or not, in any number of rows."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from surro.training.budget import FLOPS, Budget
from surro.training.coding.examples import Examples
from surro.training.methods.cross_validation import (
    MANY_FEATURES,
    NARROW,
    TURN,
    Fit,
    Learner,
    Narrowed,
    cross_validated,
    each_cross_validated,
)
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate
from surro.training.selection.leaderboard import Stack
from surro.training.solvers.evidence import EvidenceTraining
from surro.training.solvers.mlp import Mlp

_USUAL_STEPS = 60
_BATCH = 12_000  # rows in a step, at most; the others are swept afterwards
_LARGEST = 2000  # weights
_GAIN = 0.94  # two networks in a row must cut the blend's loss to this share, for another to be tried
_HOPELESS = 16  # times the blend's loss

# Depth, activation and robustness. Errors that differ in kind cancel best.
_KINDS = [
    (2, "algebraic", True),
    (3, "algebraic", False),
    (2, "sin", False),
    (3, "tanh", True),
    (2, "algebraic", False),
]


@dataclass(frozen=True)
class Evidence:
    hidden: tuple[int, ...]
    activation: str = "algebraic"
    robust: bool = True
    steps: int = 400
    enough: float = 0.0  # a loss that a first fit has no need to better
    varies = True

    @property
    def label(self) -> str:
        return f"{'-'.join(map(str, self.hidden))} {self.activation}{', robust' * self.robust}"

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        scaling, batch = rows.scaling, rows.sample[:_BATCH]
        mlp = Mlp.of(scaling.features, self.hidden, scaling.trained_columns, self.activation)
        while len(batch) > 500 and budget.lacks(_seconds(mlp, len(batch)) / (6 if start else 1.5)):
            batch = batch[: len(batch) * 2 // 3]
        whole, training = len(batch) == len(rows), EvidenceTraining(mlp, batch)
        posterior = start.state if start else training.prior(budget.run.rng, self.robust)
        if whole or start is None:
            steps, enough = (
                min(self.steps, 100) if scaling.decoder.softmax else self.steps,
                self.enough / (100 if start else 1),
            )
            posterior = training.run(posterior, budget.turn(1 if whole else 0.6), steps, start is None, enough)
        if not whole:
            posterior = training.sweep(posterior, rows, budget)
        return Fit(scaling.network(mlp.member(posterior.weights)), posterior)

    def sized(self, rows: Examples, size: float, seconds: float) -> Learner | None:
        """The widest of this kind and depth within the size, for which the time allows enough rows in a step."""
        narrow = rows.scaling.features > MANY_FEATURES
        for width in range(48, 0, -1):
            hidden = (width,) * len(self.hidden)
            mlp = Mlp.of(
                NARROW if narrow else rows.scaling.features, hidden, rows.scaling.trained_columns, self.activation
            )
            if mlp.size <= size and _seconds(mlp, min(len(rows), 4 * mlp.size)) <= max(seconds, 0.02):
                return Narrowed(replace(self, hidden=hidden)) if narrow else replace(self, hidden=hidden)
        return None


def _seconds(mlp: Mlp, rows: int) -> float:
    """That a fit nominally takes, with these rows in each step."""
    return _USUAL_STEPS * (rows * (mlp.widths[-1] * mlp.size + 200) + mlp.size**2) * mlp.size / FLOPS


def usual_size(rows: Examples) -> float:
    features, columns = rows.scaling.features, rows.scaling.columns
    return min(max(len(rows) * columns / 2, 60), 300) + 8 * min(features, MANY_FEATURES) + 12 * columns


def _enough(problem: Problem) -> float:
    return 0.0 if problem.goal.bounds_largest else float(np.minimum(problem.goal.tolerance, 1e-3).min() / 5) ** 2


def _learners(problem: Problem, seconds: float) -> Iterator[Learner]:
    """They grow while the rows are many for their size, until they stop helping."""
    rows, stack, usual = problem.rows, problem.leaderboard, usual_size(problem.rows)
    assert isinstance(stack, Stack)
    losses: list[float] = []
    for turn, (depth, activation, robust) in enumerate(itertools.cycle(_KINDS)):
        size = min(usual * 1.4**turn, max(usual, len(rows) * rows.scaling.columns / 3), _LARGEST, problem.max_weights)
        learner = Evidence((0,) * depth, activation, robust, enough=_enough(problem)).sized(rows, size, seconds)
        losses.append(stack.losses[-1])
        hopeless = turn and stack.score and stack.latest["evidence"].loss > _HOPELESS * stack.score.loss
        if learner is None or hopeless or (turn > 1 and losses[-1] > _GAIN * losses[-3]):
            return
        yield learner


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    learners = _learners(problem, TURN * budget.planned / len(problem.folds))
    return each_cross_validated(problem, "evidence", learners, budget)


def _propose_small(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    """A goal is to be met by as few weights as will do."""
    size = min(usual_size(problem.rows) / 3, problem.max_weights)
    kind = Evidence((0, 0), robust=False, steps=100, enough=_enough(problem))
    if learner := kind.sized(problem.rows, size, budget.planned / len(problem.folds)):
        candidate = cross_validated(problem, "small_evidence", learner, budget.turn())
        yield replace(candidate, label=f"small_evidence: {candidate.label}")


def _suits(problem: Problem) -> bool:
    return problem.last and not problem.sampler and len(problem.rows) >= 6


def _suits_small(problem: Problem) -> bool:
    within_reach = problem.goal.bounds.all() and (problem.exact or problem.goal.bounds.min() > 1e-3)
    return _suits(problem) and bool(within_reach)


EVIDENCE = Method("evidence", _suits, _propose)
SMALL_EVIDENCE = Method("small_evidence", _suits_small, _propose_small)
