"""A large MLP trained in small batches. Best on many rows, features or outputs."""

from collections.abc import Iterator
from dataclasses import dataclass

from surro.model.settings import OptimizerSettings
from surro.training.budget import Budget
from surro.training.coding.examples import Examples
from surro.training.coding.outputs import MAX_NETWORKS
from surro.training.methods.cross_validation import MANY_FEATURES, MANY_ROWS, Fit, each_cross_validated
from surro.training.methods.descent import Descent
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate
from surro.training.solvers.mlp import Mlp

_BATCH = 256
_EPOCHS = 400
_VALIDATION_ROWS = 10_000


@dataclass(frozen=True)
class Wide:
    mlp: Mlp
    varies = False

    @property
    def label(self) -> str:
        return f"{'-'.join(map(str, self.mlp.widths[1:-1]))} relu, Adam"

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        started, epoch = budget.run.seconds, -(-len(rows) // _BATCH)
        if start:  # briefly and gently, since no rows are left to say when to stop
            held, steps = 0, 2 * epoch
            options = OptimizerSettings(learning_rate=2e-4, decay=20 / steps, batch_size=_BATCH, max_steps=steps)
        else:
            held = min(max(1, len(rows) // 10), _VALIDATION_ROWS)
            options = OptimizerSettings(name="adam", batch_size=_BATCH, max_steps=_EPOCHS * max(epoch, 10))
        descent = Descent(self.mlp, rows[held:], rows[:held], options, budget, start=start.state if start else None)
        descent.complete()
        budget.lacks(0.5 * (budget.run.seconds - started))  # the rate falls by the clock when the end is near
        return Fit(descent.network(), descent.best.weights)


def _learner(problem: Problem) -> Wide:
    scaling, hidden = problem.scalings[0], (128, 64, 64) if len(problem.rows) > 20_000 else (64, 64)
    return Wide(Mlp.of(scaling.features, hidden, scaling.trained_columns, "relu"))


def _suits(problem: Problem) -> bool:
    if problem.sampler or not problem.last:
        return False
    rows, scaling = len(problem.rows), problem.scalings[0]
    large = rows > 4 * MANY_ROWS or scaling.features > MANY_FEATURES or scaling.columns > MAX_NETWORKS
    return large and rows >= 100 and _learner(problem).mlp.size <= problem.max_weights


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    board = problem.leaderboard
    learners = (each for each in [_learner(problem)] if board.score and board.score.loss > 1e-4)  # its limit
    return each_cross_validated(problem, "wide", learners, budget)


WIDE = Method("wide", _suits, _propose)
