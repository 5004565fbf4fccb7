"""The automatic strategy for a table.

Set the outliers aside; try several learners on the same folds; blend them by their errors on the rows held out; and
carry the chosen ones on over every row.
"""

import math
from dataclasses import replace

import numpy as np

from surro.arrays import Indices
from surro.errors import InvalidInput
from surro.model.card import Method, StopReason
from surro.model.samples import Samples
from surro.targets.source import Table
from surro.training.extent import table_domain
from surro.training.goal import Goal
from surro.training.outcome import Fitted, Outcome
from surro.training.run import Run
from surro.training.tables.coding import features
from surro.training.tables.findings import findings, linear_fit, train_mse
from surro.training.tables.folds import conditions, deal
from surro.training.tables.giveaway import giveaway_inputs
from surro.training.tables.learner import Pace
from surro.training.tables.part import Part, divide, joined
from surro.training.tables.programme import MANY_ROWS, programme

_PREPARING, _TRYING, _FINISHING = 0.15, 0.72, 0.85  # each a share of the time that is left when that stage begins
_TURN = 0.3  # of the time for trying, the most that one learner may take
_VALUES_A_SECOND = 200  # of the time limit, that cross-validation can afford


def learn(table: Table, goal: Goal, run: Run) -> Outcome:
    folds, method = _folds(table, run)
    domain, giveaways = table_domain(table, run.rng), giveaway_inputs(table, run.rng)
    linear = linear_fit(table, folds, method, run)
    fitted, samples = _learn(table, folds, goal, run)
    warnings = fitted.findings.warnings + [
        f"{output!r} follows from {' or '.join(map(repr, names))} alone; if that is no input, say which columns are"
        for output, names in giveaways.items()
    ]
    more = {"linear_fit": linear, "giveaway_inputs": giveaways, "warnings": warnings}
    return Outcome(replace(fitted, findings=fitted.findings.model_copy(update=more)), samples, method, domain=domain)


def fit_rows(table: Table, goal: Goal, run: Run) -> Fitted:
    """The network alone, for rows whose error is measured elsewhere."""
    return _learn(table, _folds(table, run)[0], goal, run)[0]


def _folds(table: Table, run: Run) -> tuple[list[Indices], Method]:
    """All of the folds, or the first alone if rows are many or time is short. A checkpoint never saw the first."""
    rows, settings = len(table.x), run.settings
    if rows < 2:
        raise InvalidInput("a table needs at least 2 rows: one to learn from, and one to measure the error on")
    condition = conditions(table.x)
    folds = deal(table, condition, np.random.default_rng(settings.seed))
    values = rows * max(len(divide(table.y.shape[1], table.x.shape[1], math.inf)), table.x.shape[1] / 100)
    many = rows > (MANY_ROWS if condition.max() > 200 else 10 * MANY_ROWS)
    rushed = rows > 400 and values > _VALUES_A_SECOND * min(settings.time_limit, settings.deadline)
    late = run.resumed is not None and run.remaining < settings.time_limit / 2
    return (folds[:1], "holdout") if many or rushed or late else (folds, "cross_validation")


def _learn(table: Table, folds: list[Indices], goal: Goal, run: Run) -> tuple[Fitted, Samples]:
    pace, encoder, cap = Pace(run, math.inf), features(table), run.settings.network.max_weights or math.inf
    if (len(encoder.source) + 1) * len(table.target.classes or table.target.outputs) > cap:
        encoder = features(table, logs=False)
    outputs = divide(table.y.shape[1], len(encoder.source), cap)
    turns = pace.share(_PREPARING).turns(len(outputs))
    parts = [Part.start(table, own, encoder, folds, goal, turn) for own, turn in zip(outputs, turns, strict=True)]
    _try_learners(parts, pace.share(_TRYING))
    held = [part.contest.samples() for part in parts]
    samples = Samples(held[0].x, np.hstack([own.y for own in held]), np.hstack([own.predicted for own in held]))
    turns = pace.share(_FINISHING).turns(len(parts))
    network = joined(parts, [part.contest.final(turn) for part, turn in zip(parts, turns, strict=True)])
    found = findings(table, parts, network, samples)
    return Fitted(network, _stop_reason(parts, pace), train_mse(table, network, run.rng), found), samples


def _try_learners(parts: list[Part], pace: Pace) -> None:
    """The parts take turns, so that all are served when time is short."""
    settings, total = pace.run.settings, pace.left
    planned = _TURN * _TRYING * min(settings.time_limit, settings.deadline) / len(parts) / len(parts[0].contest.folds)
    programmes = [programme(part.contest, planned, small_first=part.has_goal) for part in parts]
    waiting = list(zip(parts, programmes, strict=True))
    while waiting:
        waiting = [(part, learners) for part, learners in waiting if not part.is_done()]
        round_ = [(part, learners, learner) for part, learners in waiting if (learner := next(learners, None))]
        if not round_ or pace.lacks(0.08 * total):
            return
        turns = pace.share(min(1, _TURN * total / pace.left)).turns(len(round_))
        for (part, _, learner), turn in zip(round_, turns, strict=True):
            part.contest.enter(learner, replace(turn, enough=part.enough / 25))
            pace.run.keep(lambda: joined(parts, [part.contest.interim() for part in parts]))
        waiting = [(part, learners) for part, learners, _ in round_]


def _stop_reason(parts: list[Part], pace: Pace) -> StopReason:
    asked = [part for part in parts if part.has_goal]
    if asked and all(part.meets_goal() for part in asked):
        return "tolerance"
    return pace.run.time_reason if pace.shortfalls else "stalled"
