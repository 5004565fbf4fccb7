"""A request that sets `network`, `optimizer` or `sampling`, from its rows to its test."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydantic import JsonValue

from surro.model.network import Network
from surro.model.samples import Samples
from surro.model.settings import Settings
from surro.targets.definition import Target
from surro.targets.source import Function, Table
from surro.training.examination import TEST_POINTS, evidence, examine
from surro.training.extent import table_domain
from surro.training.feasibility import is_manual, sets_training
from surro.training.goal import Goal
from surro.training.metrics import joined, worst_mse
from surro.training.outcome import Fitted, Outcome
from surro.training.recipe import boundary, sizes
from surro.training.recipe.descent import Stage
from surro.training.recipe.design import Parts, at_most, divide, draw, is_exact, stacked, take
from surro.training.recipe.first_order import RULES
from surro.training.recipe.method import named, rows_per_second
from surro.training.recipe.shapes import Hidden, mlp_of, to_try
from surro.training.recipe.sizes import Split
from surro.training.recipe.trials import compete
from surro.training.run import Run
from surro.training.tables import learning as tables
from surro.training.tables.folds import conditions, deal

_VALIDATION, _TEST = 0.15, 0.2  # usual shares
_SCARCE_ROWS, _FOLDS = 200, 5
_TESTING = 0.05  # of the time limit, for each pass of the finished network over test or training rows
_CARD_ROWS = 4000  # what the rest of the card costs, as rows for the network to answer
_FEWEST_FRESH = 20
_TEST_SECONDS = 3.0  # that a slow function may spend on fresh points, once it has given a quarter as many again


def applies(target: Target, settings: Settings) -> bool:
    return is_manual(settings) or (target.classes is not None and target.kind != "table")


def learn(source: Function | Table, goal: Goal, run: Run) -> Outcome:
    if isinstance(source, Function) and not is_manual(run.settings):
        budget = _spare(run)
        fitted = boundary.learn(source, goal, run, budget - min(budget / 4, TEST_POINTS))
        return examine(source, fitted, run, _spare(run))
    rng = np.random.default_rng(run.settings.seed)  # not the run's: after an interruption, the rows must be the same
    candidates = to_try(source.target, run.settings, run.settings.sampling.points or source.target.rows, rng)
    recipe = _Recipe(source.target, candidates, goal, run, rng)
    if isinstance(source, Function):
        return _from_function(source, recipe)
    domain = table_domain(source, run.rng)  # first, so that training knows what time is left
    return replace(_from_table(source, recipe), domain=domain)


def _only_rows_are_set(target: Target, settings: Settings) -> bool:
    """Whether it is left to Surro how to learn from values that may be noisy, as it is for any table."""
    free = not sets_training(settings) and settings.sampling.validation_fraction is None
    return free and not is_exact(target, settings.sampling)


def _spare(run: Run) -> float:
    return (run.settings.max_evaluations or math.inf) - run.evaluations


@dataclass(frozen=True)
class _Recipe:
    target: Target
    candidates: list[Hidden]
    goal: Goal
    run: Run
    rng: np.random.Generator

    @cached_property
    def speed(self) -> float:
        """Rows that the largest network answers in a second."""
        features, settings = sizes.features(self.target), self.run.settings
        return min(rows_per_second(mlp_of(self.target, features, hidden, settings)) for hidden in self.candidates)

    @property
    def testable(self) -> int:
        """On how many rows it can be tested without straining the time limit."""
        return max(200, int(self.speed * max(_TESTING * self.run.settings.time_limit, 0.1)))

    def compare(self, network: Network, rows: Table) -> Samples:
        rows = at_most(rows, self.testable, self.run.rng)
        return Samples(rows.x, rows.y, network(rows.x))

    def fit(self, parts: Parts, stage: Stage, runs_left: int = 1) -> Fitted:
        run = self.run
        rows_after = 2 * min(self.testable, 2 * TEST_POINTS) + _CARD_ROWS
        reserve = min(rows_after / self.speed, run.settings.time_limit / 2)
        if runs_left == 1 == stage.share and _only_rows_are_set(self.target, run.settings):
            parts = Parts(stacked(parts.training, parts.validation), None, parts.test)
            fitted = tables.fit_rows(parts.training, self.goal, run)
        else:
            fitted = compete(self.candidates, parts, self.goal, run, (run.remaining - reserve) / runs_left, stage)
        used = {**fitted.findings.used, "sampling": self._sampling_used(parts)}
        findings = fitted.findings.model_copy(update={"used": used})
        return replace(fitted, train_mse=self._train_mse(fitted.network, parts.training), findings=findings)

    def _train_mse(self, network: Network, rows: Table) -> float | None:
        if self.target.classes:
            return None
        seen = self.compare(network, rows)
        return worst_mse(seen.y, seen.predicted)

    def _sampling_used(self, parts: Parts) -> JsonValue:
        counts = {f"{name}_points": len(rows.x) if rows else 0 for name, rows in vars(parts).items()}
        design = {} if self.target.kind == "table" else {"method": "sobol"}
        given = self.run.settings.sampling.model_dump(exclude_none=True)
        return {**design, **given, "points": sum(counts.values()), **counts}


def _from_function(function: Function, recipe: _Recipe) -> Outcome:
    """It is tested on fresh points, unless test rows are asked for, or the evaluations or the deadline leave none."""
    run, sampling = recipe.run, recipe.run.settings.sampling
    if run.resumed and run.settings.max_evaluations and function.target.kind == "formula":
        run.evaluations = 0  # the same points are drawn again, and count once
    points = sampling.points or _usual_points(recipe)
    room = (run.settings.max_evaluations or math.inf) - points >= min(points / 10, 100)
    fresh = room if sampling.test_fraction is None else sampling.test_fraction == 0
    paused, counted = run.elapsed - run.seconds, run.evaluations
    rows = draw(function, sampling.method or (None if fresh else "sobol"), points, recipe.rng)
    recipe.goal.check(function.target, rows.y)
    seconds_each = max(run.elapsed - run.seconds - paused, 1e-9) / max(run.evaluations - counted, len(rows.x))
    after_training = run.settings.deadline - run.elapsed - run.remaining
    fresh &= sampling.test_fraction == 0 or _FEWEST_FRESH * seconds_each < max(after_training, 0.25)
    parts = divide(rows, Split.of(len(rows.x), sampling, _VALIDATION, 0 if fresh else _TEST), sampling, recipe.rng)
    fitted = recipe.fit(parts, Stage())
    most = min(_spare(run), recipe.testable, max(points / 4, _FEWEST_FRESH, _TEST_SECONDS / seconds_each))
    if parts.test is None:
        return examine(function, fitted, run, most)
    searched = recipe.goal.bounds_largest and most >= _FEWEST_FRESH
    extremes = evidence(function, fitted.network, run, most)[1] if searched else None
    return Outcome(fitted, recipe.compare(fitted.network, parts.test), "holdout", extremes)


def _usual_points(recipe: _Recipe) -> int:
    """Plenty for an optimiser that takes batches of the size that suits it, and few for one that takes all at once."""
    target, settings = recipe.target, recipe.run.settings
    options, sampling = settings.optimizer, settings.sampling
    weights = max(sizes.weights(target, hidden) for hidden in recipe.candidates)
    wanted = 20_000 if target.classes else min(max(10 * weights, 4000), 50_000)
    if options.name == "lbfgs" or (options.learning_rate and not options.batch_size):
        wanted = 4000
    share = max(Split.of(1000, sampling, _VALIDATION).training, 1) / 1000
    most = min(sizes.most_points(target), 0.8 * (settings.max_evaluations or math.inf))
    points = int(min(max(wanted, options.batch_size or 0) / share, most))
    return max(points, 2 ** len(target.inputs) if sampling.method == "grid" else 2)


def _from_table(table: Table, recipe: _Recipe) -> Outcome:
    """Scarce rows are cross-validated, unless the optimiser's settings make one run long enough as it is."""
    options, sampling = recipe.run.settings.optimizer, recipe.run.settings.sampling
    rows = at_most(table, sampling.points or len(table.x), recipe.rng)
    count, spoiled = len(rows.x), sampling.noise or sampling.outliers
    if _only_rows_are_set(table.target, recipe.run.settings) and not sampling.test_fraction and not spoiled:
        return tables.learn(rows, recipe.goal, recipe.run)
    scarce = conditions(rows.x).max() + 1 < _SCARCE_ROWS and not options.max_steps and named(options) not in RULES
    if sampling.test_fraction == 0 or (sampling.test_fraction is None and scarce):
        return _cross_validate(rows, recipe)
    parts = divide(rows, Split.of(count, sampling, _VALIDATION, min(_TEST, TEST_POINTS / count)), sampling, recipe.rng)
    fitted = recipe.fit(parts, Stage())
    assert parts.test
    return Outcome(fitted, recipe.compare(fitted.network, parts.test), "holdout")


def _cross_validate(rows: Table, recipe: _Recipe) -> Outcome:
    """The model has every row. Its errors are those of the same recipe, run again without each fold in turn."""
    sampling, rng = recipe.run.settings.sampling, recipe.rng
    dealt = deal(rows, conditions(rows.x), rng)
    folds = [np.concatenate(dealt[i::_FOLDS]) for i in range(min(_FOLDS, len(dealt)))]
    runs = len(folds) + 1

    def fit(seen: Table, done: int) -> Fitted:
        parts = divide(seen, Split.of(len(seen.x), sampling, _VALIDATION), sampling, rng)
        return recipe.fit(parts, Stage(share=1 / runs, recorded=not done), runs - done)

    fitted, samples = fit(rows, 0), []
    for done, fold in enumerate(folds, 1):
        network = fit(take(rows, np.setdiff1d(np.arange(len(rows.x)), fold)), done).network
        samples.append(recipe.compare(network, take(rows, fold)))
    return Outcome(fitted, joined(*samples), "cross_validation")
