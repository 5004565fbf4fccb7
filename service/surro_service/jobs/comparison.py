"""Two versions of a model, measured at the same points against today's true values.

A card is no basis for this: the function may have changed since it was written, and its test may have missed a feature.
No Python function is called here, so a job's `max_evaluations` and `deadline` hold.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surro.arrays import Array
from surro.model.card import Card, Metrics
from surro.model.metrics import Assessment, measure
from surro.model.model import Model
from surro.model.rows import Indexed, as_rows
from surro.model.samples import Samples
from surro.targets.source import Function, Table
from surro.training.data.observations import Observations, among, keys
from surro.training.data.space import Space

FRESH_POINTS = 20_000
_FAR = 3  # times an error on a card, from which a measured one is not put down to luck
_MOST_FAR = 2 / _FAR**2  # of the points, to be that far past the RMSE: twice what Chebyshev's inequality allows


@dataclass(frozen=True)
class Result:
    """One version's predictions at the common points."""

    card: Card
    samples: Samples

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.card.target, Assessment(self.samples, "fresh"))

    @property
    def refutes_card(self) -> bool:
        """Whether they are much worse than the version's card says."""
        claimed = self.card.metrics
        if claimed.accuracy is not None:
            return 1 - (self.metrics.accuracy or 0) > _FAR * (1 - claimed.accuracy + 1 / claimed.points)
        rmse, largest = np.array([[errors.rmse, errors.max_abs_error] for errors in claimed.outputs.values()]).T
        misses = np.abs(self.samples.predicted - self.samples.y)
        return bool((misses > _FAR * largest).any() or ((misses > _FAR * rmse).mean(axis=0) > _MOST_FAR).any())


@dataclass(frozen=True)
class Comparison:
    new: Result
    current: Result


def on_formula(new: Model, current: Model, formula: Function) -> Comparison | None:
    """At fresh points, the current version's test points, and where each version is worst."""
    fresh = Space.of(formula.target).uniform(FRESH_POINTS, np.random.default_rng([new.card.seed, FRESH_POINTS]))
    x = np.vstack([fresh, current.samples.x, *_worst_points(current.card), *_worst_points(new.card)])
    return _as_served(new, current, Observations.of(x, formula.evaluate(x)))


def on_evaluations(new: Model, current: Model, stored: Observations, changed: bool) -> Comparison | None:
    """At every stored evaluation that still holds, which takes in both versions' test and worst points.

    After an edit of the function's source the current version's are not among them. The values that it recorded then
    count as today's, unless the function is known to have `changed`, or today's values show that it has.
    """
    today, recorded = _tested(new), _tested(current)
    today = today.then(stored[~among(stored.x, today.x)])
    comparison = _as_served(new, current, today)
    if changed or (comparison and comparison.current.refutes_card) or _disagree(recorded, today):
        return comparison
    return _as_served(new, current, today.then(recorded[~among(recorded.x, today.x)]))


def on_current_test_rows(new: Model, current: Model, table: Table) -> Comparison | None:
    """At those that the table still has. The new version has learned them, so this can only count against it."""
    place = {key: row for row, key in enumerate(keys(current.samples.x))}
    places = np.array([place.get(key, -1) for key in keys(table.x)])
    if not (kept := places >= 0).any():
        return None
    x, y = table.x[kept], table.y[kept]
    held_out = Samples(x, y, current.samples.predicted[places[kept]])
    return Comparison(_served(new, x, y), Result(current.card, held_out))


def on_new_test_rows(new: Model, current: Model) -> Comparison | None:
    """At those that the current version answers. It may have learned them, so this can only count against it."""
    if not (kept := current.accepts(new.samples.x)).any():
        return None
    x, y = new.samples.x[kept], new.samples.y[kept]
    return Comparison(Result(new.card, Samples(x, y, new.samples.predicted[kept])), _served(current, x, y))


def _as_served(new: Model, current: Model, truth: Observations) -> Comparison | None:
    """Where the function has a value, and both versions answer."""
    rows = truth[~truth.failed & new.accepts(truth.x) & current.accepts(truth.x)]
    return Comparison(_served(new, rows.x, rows.y), _served(current, rows.x, rows.y)) if len(rows) else None


def _served(model: Model, x: Array, y: Array) -> Result:
    return Result(model.card, Samples(x, y, model.predict(Indexed(x), "allow").outputs))


def _tested(model: Model) -> Observations:
    return Observations.of(model.samples.x, model.samples.y)


def _worst_points(card: Card) -> list[Array]:
    places = [
        at for errors in card.metrics.outputs.values() for at in (errors.max_abs_error_at, errors.max_rel_error_at)
    ]
    return [as_rows(at, card.inputs) for at in places if at]


def _disagree(recorded: Observations, today: Observations) -> bool:
    both = today[among(today.x, recorded.x)]
    values = dict(zip(keys(recorded.x), recorded.y, strict=True))
    return any(not np.allclose(values[key], y, rtol=1e-12, atol=0) for key, y in zip(keys(both.x), both.y, strict=True))
