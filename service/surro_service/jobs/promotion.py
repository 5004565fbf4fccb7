"""Whether a new version may take the current one's place without spoiling what callers rely on."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from surro.model.card import Card, Metrics
from surro.model.model import Model
from surro.targets.definition import Input, Target
from surro.targets.source import Function, Table
from surro.training.data.observations import Observations
from surro_service.jobs import comparison
from surro_service.jobs.comparison import Comparison


@dataclass(frozen=True)
class Calls:
    """A Python function's stored evaluations."""

    today: Observations
    set_aside: Collection[str] = ()  # the series that it has been found to have left behind


Truth = Function | Table | Calls

# Two sound fits to slightly different data differ by luck, and the more so the smaller their errors are. So an error is
# clearly worse than another when it is past 1.5 times that plus 1 % of the spread, or past 20 times it and not tiny.
_MARGIN, _NOTICEABLE, _WIDE_MARGIN, _TINY = 1.5, 0.01, 20, 1e-5


def why_not_promote(new: Model, current: Model | Card, truth: Truth, overtaken: bool = False) -> str | None:
    """Why `new` should not become current; None if it should.

    `current` is a card alone if its file is damaged. `overtaken` says that its job was submitted after the new one's.
    """
    old = current if isinstance(current, Card) else current.card
    if not _same_interface(new.card.target, old.target):
        return "Its inputs or outputs differ from the current version's, which callers rely on."
    if isinstance(current, Card):
        return None
    redefined = _is_redefined(new.card, old)
    if redefined and overtaken and new.card.target.kind != "python":  # whose source is read when its job starts
        return "The target has changed since this job was submitted, and the current version is of the later one."
    if redefined and (reason := _unfit(new)):
        return f"The target has changed, and this version {reason}. The current one still answers for the old target."
    if isinstance(truth, Table):
        return _worse_on_table(new, current, truth, redefined)
    return _worse_on_function(new, current, truth, redefined)


def _worse_on_function(new: Model, current: Model, truth: Function | Calls, redefined: bool) -> str | None:
    if isinstance(truth, Function):
        changed, both = False, comparison.on_formula(new, current, truth)
    else:
        changed = bool(new.card.used.get("function_changed")) or _series(current.card) in truth.set_aside
        both = comparison.on_evaluations(new, current, truth.today, changed)
    if both is None:
        return None
    if redefined and new.card.tolerance_met is not False:
        return _clearly_worse(both) if both.new.refutes_card else None
    if (changed or both.current.refutes_card) and _total(both.new.metrics) <= _total(both.current.metrics):
        return None  # what it mends on one output outweighs what it may lose on another
    worse = _worse(both, seen=not isinstance(truth, Function))
    return worse or _past_bounds(both.new.metrics, both.current.metrics, current.card)


def _same_interface(new: Target, old: Target) -> bool:
    return (
        (new.input_names, new.output_names, new.classes) == (old.input_names, old.output_names, old.classes)
    ) and all(map(_keeps_categories, new.inputs, old.inputs))


def _keeps_categories(new: Input, old: Input) -> bool:
    """Binary callers send a category as its index, so new ones may only come last."""
    if new.categories is None or old.categories is None:
        return new.categories == old.categories
    return new.categories[: len(old.categories)] == old.categories


def _is_redefined(new: Card, old: Card) -> bool:
    """Whether the targets differ in more than name, description and hints on how to fit."""

    def definition(target: Target) -> object:
        formulas = [output.formula and "".join(output.formula.split()) for output in target.outputs]
        return target.kind, formulas, [column.bounds for column in target.inputs]

    same_source = new.target.fingerprint == old.target.fingerprint or _series(new) == _series(old)
    return not same_source or definition(new.target) != definition(old.target)


def _series(card: Card) -> object:
    """The stored evaluations that it was trained on. Those of an older card go by its fingerprint."""
    return card.used.get("evaluation_series") or card.target.fingerprint


def _unfit(new: Model) -> str | None:
    """A Python function's calls seldom suffice for the default goal, so only one that was asked for counts."""
    card, settings = new.card, new.card.settings
    asked = (settings.tolerance, settings.max_abs_error, settings.max_rel_error) != (None, None, None)
    if card.tolerance_met is False:
        return "missed its goal" if asked or card.target.kind != "python" else None
    vouched_for = card.tolerance_met and card.target.kind != "table"
    return None if vouched_for or _beats_a_constant(new) else "is no better than the mean"


def _beats_a_constant(model: Model) -> bool:
    """By more than luck: on pure noise, n·R² is about χ² with one degree of freedom, which is rarely over 4."""
    metrics = model.card.metrics
    if metrics.accuracy is None:
        return all(1 - (errors.nrmse or 0.0) ** 2 > 4 / metrics.points for errors in metrics.outputs.values())
    commonest = np.unique(model.samples.y, return_counts=True)[1].max() / len(model.samples.y)
    return bool(metrics.accuracy > commonest + math.sqrt(commonest * (1 - commonest) / metrics.points))


def _worse_on_table(new: Model, current: Model, table: Table, redefined: bool) -> str | None:
    """Each version has learned the rows that it had, so each is given a test that is in its own favour. If neither
    fails, the cards decide, provided that they held out the same kind of rows."""
    ours, theirs = new.card.metrics, current.card.metrics
    comparable = set(ours.held_out_by) == set(theirs.held_out_by)
    if comparable and not redefined:
        return _worse_by_cards(ours, theirs, clearly=False) or _past_bounds(ours, theirs, current.card)
    if redefined and new.card.tolerance_met:
        return None
    if (old_rows := comparison.on_current_test_rows(new, current, table)) and (reason := _clearly_worse(old_rows)):
        return reason
    new_rows = comparison.on_new_test_rows(new, current)
    if not comparable or not new_rows or 2 * new_rows.new.metrics.points < len(new.samples.x):
        return None
    outdated = any(
        _error(new_rows.current.metrics, name) > _MARGIN * _error(new_rows.new.metrics, name) for name in ours.outputs
    )
    return None if outdated else _worse_by_cards(ours, theirs, clearly=True)


def _worse(both: Comparison, seen: bool) -> str | None:
    """Points that the versions may have `seen` in training flatter them, so each error is then at least its card's."""
    for name in both.new.metrics.outputs:
        error, before = (
            max(_absolute(side.metrics, name), _absolute(side.card.metrics, name) if seen else 0)
            for side in (both.new, both.current)
        )
        if error > before:
            return _worse_text(both, name, error, before)
    return None


def _clearly_worse(both: Comparison) -> str | None:
    new, current = both.new.metrics, both.current.metrics
    for name in new.outputs:
        if _error(new, name) > _clearly_above(_estimated_upper(current, name)):
            return _worse_text(both, name, _absolute(new, name), _absolute(current, name))
    return None


def _worse_text(both: Comparison, name: str, error: float, before: float) -> str:
    measure = "an error rate" if both.new.card.classes else "an RMSE"
    return (
        f"It is worse on {name!r}: {measure} of {error:.3g}, against the current version's {before:.3g}, "
        f"judged on the same {both.new.metrics.points:,} points."
    )


def _worse_by_cards(new: Metrics, old: Metrics, clearly: bool) -> str | None:
    """By the upper bounds, so that a lucky figure from a few points does not win."""
    for name in new.outputs:
        error, before = new.outputs[name].nrmse_upper, old.outputs[name].nrmse_upper
        if error is None or before is None:
            error, before = _estimated_upper(new, name), _estimated_upper(old, name)
        if (_error(new, name) > _clearly_above(before)) if clearly else (error > before):
            verdict = "worse" if _error(new, name) > _error(old, name) else "too uncertain"
            measure = "NRMSE" if new.accuracy is None else "error rate"
            return (
                f"It is {verdict} on {name!r}: its {measure} may be up to {error:.3g}, by {new.points:,} points, "
                f"and the current version's up to {before:.3g}, by {old.points:,}."
            )
    return None


def _past_bounds(new: Metrics, old: Metrics, card: Card) -> str | None:
    """Callers may rely on a largest error that the current version was trained to."""
    for name, errors in new.outputs.items():
        for measure in ("max_abs_error", "max_rel_error"):
            bound, error, before = (getattr(each, measure) for each in (card.settings, errors, old.outputs[name]))
            bound = bound.get(name) if isinstance(bound, dict) else bound
            if bound is not None and error is not None and error > max(bound, before or 0.0):
                return f"Its {measure} on {name!r}, {error:.3g}, is past the current version's bound of {bound:.3g}."
    return None


def _error(metrics: Metrics, name: str) -> float:
    """An output's NRMSE, or a classifier's error rate."""
    return (metrics.outputs[name].nrmse or 0.0) if metrics.accuracy is None else 1 - metrics.accuracy


def _absolute(metrics: Metrics, name: str) -> float:
    """The same in the output's own units, and so free of the spread that one test happened to see."""
    return metrics.outputs[name].rmse or _error(metrics, name)


def _total(metrics: Metrics) -> float:
    return sum(_error(metrics, name) for name in metrics.outputs)


def _clearly_above(error: float) -> float:
    return min(_MARGIN * error + _NOTICEABLE, max(_WIDE_MARGIN * error, _TINY))


def _estimated_upper(metrics: Metrics, name: str) -> float:
    """An error plus about two standard errors, from the number of points alone, which every card has.

    An RMS has a relative standard error of √((kurtosis - 1) / 4n), and a fit's residuals have heavy tails: a kurtosis
    of 17 is assumed. A rate has √(p/n), and 3/n covers seeing no mistake at all.
    """
    error, points = _error(metrics, name), metrics.points
    if metrics.accuracy is not None:
        return error + 2 * math.sqrt(error / points) + 3 / points
    return error * (1 + 4 / math.sqrt(points))
