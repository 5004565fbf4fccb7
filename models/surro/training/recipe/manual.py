"""A request that sets `network`, `optimizer` or `sampling`, from its rows to its test."""

import math
from dataclasses import replace

import numpy as np
from pydantic import JsonValue

from surro.model.network import Network
from surro.model.samples import Samples
from surro.model.settings import Settings
from surro.targets.definition import Target
from surro.targets.source import Function, Table
from surro.training.examination import TEST_POINTS, examine
from surro.training.extent import table_domain
from surro.training.feasibility import is_manual
from surro.training.goal import Goal
from surro.training.metrics import joined
from surro.training.outcome import Fitted, Outcome
from surro.training.recipe import boundary, sizes
from surro.training.recipe.descent import Stage
from surro.training.recipe.design import Parts, at_most, divide, draw, take
from surro.training.recipe.method import affordable_rows
from surro.training.recipe.sizes import Split
from surro.training.recipe.trials import Hidden, compete, mlp_of, shapes
from surro.training.run import Run
from surro.training.scaling import rms

_VALIDATION, _TEST = 0.15, 0.2  # usual shares
_SCARCE_ROWS, _FOLDS = 200, 5
_TESTING = 0.05  # of the time limit, for each pass of the finished network over test or training rows


def learn(source: Function | Table, goal: Goal, run: Run) -> Outcome:
    rng = np.random.default_rng(run.settings.seed)  # not the run's: after an interruption, the split must be the same
    if isinstance(source, Function) and not is_manual(run.settings):
        budget = _spare(run)
        return examine(
            source, boundary.learn(source, goal, run, budget - min(budget / 4, TEST_POINTS)), run, budget / 4
        )
    if isinstance(source, Function):
        return _from_function(source, goal, run, rng)
    return replace(_from_table(source, goal, run, rng), domain=table_domain(source, run.rng))


def _from_function(function: Function, goal: Goal, run: Run, rng: np.random.Generator) -> Outcome:
    target, settings, sampling = function.target, run.settings, run.settings.sampling
    candidates = shapes(target, settings, sampling.points, rng)
    points = sampling.points or _usual_points(target, settings, candidates)
    rows = draw(function, sampling.method, int(min(points, _spare(run))), rng)
    spare = _spare(run)
    fresh = sampling.test_fraction == 0 or (sampling.test_fraction is None and spare >= min(points / 10, 100))
    parts = divide(rows, Split.of(len(rows.x), sampling, _VALIDATION, 0 if fresh else _TEST), sampling, rng)
    fitted = _fit(candidates, parts, run, Stage(goal))
    if parts.test:
        return Outcome(fitted, _compare(fitted.network, parts.test, candidates, run), "holdout")
    affordable = _testable(target, settings, candidates)
    return examine(function, fitted, run, spare if affordable >= TEST_POINTS else min(spare, affordable))


def _spare(run: Run) -> float:
    return (run.settings.max_evaluations or math.inf) - run.evaluations


def _usual_points(target: Target, settings: Settings, candidates: list[Hidden]) -> int:
    """Plenty, since each optimiser takes batches of the size that suits it."""
    sampling = settings.sampling
    weights = max(sizes.weights(target, hidden) for hidden in candidates)
    wanted = max(20_000 if target.classes else min(max(10 * weights, 4000), 50_000), settings.optimizer.batch_size or 0)
    wanted /= 1 - (sampling.validation_fraction or _VALIDATION) - min(sampling.test_fraction or 0, 0.8)
    points = int(min(abs(wanted), sizes.most_points(target), 0.8 * (settings.max_evaluations or math.inf)))
    return max(points, 2 ** len(target.inputs) if sampling.method == "grid" else 2)


def _from_table(table: Table, goal: Goal, run: Run, rng: np.random.Generator) -> Outcome:
    settings, sampling = run.settings, run.settings.sampling
    rows = at_most(table, sampling.points or len(table.x), rng)
    count = len(rows.x)
    candidates = shapes(table.target, settings, count, rng)
    scarce = sampling.test_fraction is None and count < _SCARCE_ROWS and not settings.optimizer.max_steps
    if scarce or sampling.test_fraction == 0:
        return _cross_validate(candidates, rows, goal, run, rng)
    parts = divide(rows, Split.of(count, sampling, _VALIDATION, min(_TEST, TEST_POINTS / count)), sampling, rng)
    fitted = _fit(candidates, parts, run, Stage(goal))
    assert parts.test
    return Outcome(fitted, _compare(fitted.network, parts.test, candidates, run), "holdout")


def _cross_validate(candidates: list[Hidden], rows: Table, goal: Goal, run: Run, rng: np.random.Generator) -> Outcome:
    """The model has every row. Its errors are those of the same recipe, run again without each fold in turn."""
    sampling = run.settings.sampling.model_copy(update={"test_fraction": 0})
    folds = np.array_split(rng.permutation(len(rows.x)), min(_FOLDS, len(rows.x)))
    stage, runs = Stage(goal, share=1 / (len(folds) + 1)), len(folds) + 1

    def fit(seen: Table, stage: Stage, runs_left: int) -> Fitted:
        parts = divide(seen, Split.of(len(seen.x), sampling, _VALIDATION), sampling, rng)
        return _fit(candidates, parts, run, stage, runs_left)

    fitted, samples = fit(rows, stage, runs), []
    for i, fold in enumerate(folds, 1):
        others = take(rows, np.setdiff1d(np.arange(len(rows.x)), fold))
        network = fit(others, replace(stage, recorded=False), runs - i).network
        samples.append(_compare(network, take(rows, fold), candidates, run))
    return Outcome(fitted, joined(*samples), "cross_validation")


def _fit(candidates: list[Hidden], parts: Parts, run: Run, stage: Stage, runs_left: int = 1) -> Fitted:
    target, settings = parts.training.target, run.settings
    testable = _testable(target, settings, candidates)
    reserve = 2 * _TESTING * settings.time_limit * min(1, TEST_POINTS / testable)
    fitted = compete(candidates, parts, run, (run.remaining - reserve) / runs_left, stage)
    counts = {name: len(rows.x) if rows else 0 for name, rows in vars(parts).items()}
    sampling: dict[str, JsonValue] = {
        **({} if target.kind == "table" else {"method": "sobol"}),
        **settings.sampling.model_dump(exclude_none=True),
        "points": sum(counts.values()),
        **{f"{name}_points": count for name, count in counts.items()},
    }
    findings = fitted.findings.model_copy(update={"used": {**fitted.findings.used, "sampling": sampling}})
    if target.classes:
        return replace(fitted, findings=findings)
    seen = _compare(fitted.network, parts.training, candidates, run)
    with np.errstate(all="ignore"):
        mse = float(np.square(rms(seen.predicted - seen.y).max()))
    return replace(fitted, train_mse=mse if math.isfinite(mse) else None, findings=findings)


def _compare(network: Network, rows: Table, candidates: list[Hidden], run: Run) -> Samples:
    rows = at_most(rows, _testable(rows.target, run.settings, candidates), run.rng)
    return Samples(rows.x, rows.y, network(rows.x))


def _testable(target: Target, settings: Settings, candidates: list[Hidden]) -> int:
    """On how many rows the largest network can be tested without straining the time limit."""
    mlps = (mlp_of(target, sizes.features(target), hidden, settings) for hidden in candidates)
    return max(200, min(affordable_rows(mlp, max(_TESTING * settings.time_limit, 0.1)) for mlp in mlps))
