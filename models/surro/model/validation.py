"""How a model does on data that it has never seen. Nothing here needs torch."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.model.card import Validation
from surro.model.metrics import Assessment, measure, unseen_share
from surro.model.rows import Indexed
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.targets.equations import formula_target
from surro.targets.evaluations import Evaluations
from surro.targets.pool import ProcessPool
from surro.targets.python import declaration_of
from surro.targets.simulator import Simulator
from surro.targets.source import Function

if TYPE_CHECKING:
    from surro.model.model import Model

LEVEL = 0.95
MOST_POINTS, FEWEST_CALLS, SECONDS = 20_000, 100, 10.0  # when no count is given
_OWN_STREAM = 0x7A11D  # so that a seed does not give the points that it gave in training


def validate(
    model: "Model", truth: Any, points: int | None, seed: int, vectorized: bool, reading: Mapping[str, Any] | None
) -> Validation:
    """See `Model.validate`."""
    target = model.card.target
    if not callable(truth) and not _is_formula(truth):
        from surro.model.table_rows import rows_for

        if points is not None or vectorized:
            raise InvalidInput("points and vectorized are for a function: every row of a table is used")
        x, y, incomplete = rows_for(target, truth, reading or {})
        inside = model.accepts(x)
        return _validation(model, x[inside], y[inside], 1 - inside.mean(), incomplete)
    if reading:
        raise InvalidInput("reading is only for a table")
    if any(column.categories for column in target.inputs):
        raise InvalidInput("a function cannot be given this model's categories; validate it on a table")
    if points is not None and not (isinstance(points, int | np.integer) and points > 0):
        raise InvalidInput(f"points must be a whole number above 0, not {points!r}")
    x = _uniform(model, points or MOST_POINTS, seed)
    inside = model.accepts(x)
    if callable(truth):
        x, y = _called(truth, target, x[inside], vectorized, hurry=points is None)
    else:
        x, y = x[inside], _formulas(truth, target).evaluate(x[inside])
    valued = np.isfinite(y).all(axis=1)
    if len(y) and not valued.any():
        raise InvalidInput(f"the formula has no value at any of the points, such as {target.point(x[0])}")
    if target.classes and not np.isin(y[valued], range(len(target.classes))).all():
        raise InvalidInput(f"the formula must give the index of one of the classes {target.classes}")
    return _validation(model, x[valued], y[valued], 1 - inside.mean(), int((~valued).sum()), evenly_spread=True)


def _validation(
    model: "Model", x: Array, y: Array, outside: float, skipped: int, evenly_spread: bool = False
) -> Validation:
    """From rows that are inside the domain, and have values."""
    if not len(x):
        return Validation(metrics=None, coverage=None, out_of_domain_share=outside, skipped=skipped)
    metrics = measure(model.card.target, Assessment(Samples(x, y, model.predict(Indexed(x)).outputs), "fresh"))
    if evenly_spread:
        metrics = metrics.model_copy(update={"unseen_share": unseen_share(len(x))})
    return Validation(metrics=metrics, coverage=_coverage(model, x, y), out_of_domain_share=outside, skipped=skipped)


def _coverage(model: "Model", x: Array, y: Array) -> float | None:
    if not (bounded := model.has_interval(x)).any():
        return None
    try:
        answer = model.predict(Indexed(x[bounded]), interval=LEVEL)
    except InvalidInput:  # too few points were held out to support this level
        return None
    assert answer.lower is not None
    assert answer.upper is not None
    return float(((answer.lower <= y[bounded]) & (y[bounded] <= answer.upper)).mean(axis=0).min())


def _uniform(model: "Model", count: int, seed: int) -> Array:
    """Independent points, so that any first part of them is a fair test; log-uniform in a `log` input."""
    inputs, rng = model.card.inputs, np.random.default_rng([seed, _OWN_STREAM])
    x = np.empty((count, len(inputs)))
    for i, column in enumerate(inputs):
        low, high = column.bounds
        if column.scale == "log":
            x[:, i] = np.exp(rng.uniform(np.log(low), np.log(high), count)).clip(low, high)
        else:
            x[:, i] = rng.uniform(low, high, count)
    return x


def _any_bounds(names: list[str]) -> dict[str, tuple[int, int]]:
    """For a function whose points are chosen here, so that only its inputs' names matter."""
    return dict.fromkeys(names, (0, 1))


def _is_formula(truth: Any) -> bool:
    if isinstance(truth, Mapping):
        return bool(truth) and all(isinstance(value, str) for value in truth.values())
    return isinstance(truth, str) and not os.path.exists(truth)  # noqa: PTH110  (a Path refuses a long name)


def _formulas(text: str | Mapping[str, str], target: Target) -> Function:
    names = target.output_names
    formulas = {names[0]: text} if isinstance(text, str) else text
    if set(formulas) != set(names):
        raise InvalidInput(f"give an existing file, or {{output: formula}} for each of {', '.join(map(repr, names))}")
    bounds = _any_bounds(target.input_names)
    try:
        return Function.of_formulas(formula_target("formula", {name: formulas[name] for name in names}, bounds))
    except ValueError as error:
        if not isinstance(text, str):
            raise InvalidInput(str(error)) from None
        raise InvalidInput(f"there is no file {text[:200]!r}, and it is no formula of the model's inputs") from error


def _called(
    function: Callable[..., Any], target: Target, x: Array, vectorized: bool, hurry: bool
) -> tuple[Array, Array]:
    """The points at which it was called, and its values there. It runs in child processes, as in training."""
    if not len(x):
        return x, np.empty((0, len(target.outputs)))
    # A declared function takes its inputs, and gives its outputs, in its own order.
    declared = own.target if (own := declaration_of(function)) else target
    takes = declared.input_names if set(declared.input_names) == set(target.input_names) else target.input_names
    gives = declared if set(declared.output_names) >= set(target.output_names) else target
    order = [target.input_names.index(name) for name in takes]
    simulator = Simulator.of(function, _any_bounds(takes), gives.outputs, None, vectorized)
    parts: list[Evaluations] = []
    count, until = 0, time.monotonic() + SECONDS
    with closing(ProcessPool(simulator)) as pool:
        for arrived in filter(None, pool.evaluate(x[:, order])):
            parts.append(arrived)
            count += len(arrived)
            hopeless = count >= FEWEST_CALLS and all(part.failed.all() for part in parts)
            if hopeless or (hurry and count >= FEWEST_CALLS and time.monotonic() > until):
                break
    calls = Evaluations.joined(parts)
    if calls.failed.all():
        raise InvalidInput(
            f"the function failed at all {count} points that were tried. The first said: {calls.errors[0]}"
        )
    return calls.x[:, np.argsort(order)], calls.y[:, [gives.output_names.index(name) for name in target.output_names]]
