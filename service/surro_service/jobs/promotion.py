"""Whether a new version may take the current one's place without spoiling what callers rely on."""

import math

import numpy as np

from surro.model.card import Card, Errors
from surro.model.model import Model
from surro.targets.definition import Input, Target


def why_not_promote(promote: str, new: Model, current: Card | None) -> str | None:
    """Why `new` should not become current; None if it should."""
    if promote == "never":
        return "The request said promote: never."
    if promote == "always" or current is None:
        return None
    if not _same_interface(new.card.target, current.target):
        return "Its inputs or outputs differ from the current version's, which callers rely on."
    if _function(new.card.target) == _function(current.target):
        return _worse(new.card, current)
    if new.card.tolerance_met is False:
        return "The target has changed, and this version missed its goal."
    if new.card.tolerance_met is None or new.card.target.kind == "table":
        return (
            None if _beats_a_constant(new) else "The target has changed, and this version is no better than the mean."
        )
    return None


def _same_interface(new: Target, old: Target) -> bool:
    return (
        (new.input_names, new.output_names, new.classes) == (old.input_names, old.output_names, old.classes)
    ) and all(map(_keeps_categories, new.inputs, old.inputs))


def _keeps_categories(new: Input, old: Input) -> bool:
    """Binary callers send a category as its index, so new ones may only come last."""
    if new.categories is None or old.categories is None:
        return new.categories == old.categories
    return new.categories[: len(old.categories)] == old.categories


def _function(target: Target) -> object:
    """A target less its name, its description and its hints on how to fit."""
    formulas = [output.formula and "".join(output.formula.split()) for output in target.outputs]
    return target.kind, target.fingerprint, formulas, [column.bounds for column in target.inputs]


def _worse(new: Card, old: Card) -> str | None:
    for name, was in old.metrics.outputs.items():
        errors = new.metrics.outputs[name]
        for measure, error in _typical(errors).items():
            before = _typical(was)[measure]
            if error > before:
                return f"It is worse on {name!r}: {measure} {error:.3g}, against the current version's {before:.3g}."
            if _at_most(measure, error, new.metrics.points) > _at_most(measure, before, old.metrics.points):
                return (
                    f"Its {measure} on {name!r}, {error:.3g} from {new.metrics.points} points, is too uncertain "
                    f"to replace the current version's {before:.3g} from {old.metrics.points}."
                )
        for measure in ("max_abs_error", "max_rel_error"):
            bound, error, before = getattr(old.settings, measure), getattr(errors, measure), getattr(was, measure)
            bound = bound.get(name) if isinstance(bound, dict) else bound
            if bound is not None and error is not None and error > max(bound, before or 0.0):
                return f"Its {measure} on {name!r}, {error:.3g}, is past the current version's bound of {bound:.3g}."
    return None


def _typical(errors: Errors) -> dict[str, float]:
    if errors.accuracy is not None:
        return {"error rate": 1 - errors.accuracy}
    return {"NRMSE": errors.nrmse or 0.0, "RMSE": errors.rmse or 0.0}


def _at_most(measure: str, error: float, points: int) -> float:
    """An error plus about two standard errors, so that a lucky figure from a few points does not win.

    An RMS has a relative standard error of √((kurtosis - 1) / 4n), and a fit's residuals have heavy tails: a kurtosis
    of 17 is assumed. A rate has √(p/n), and 3/n covers seeing no mistake at all.
    """
    if measure == "error rate":
        return error + 2 * math.sqrt(error / points) + 3 / points
    return error * (1 + 4 / math.sqrt(points))


def _beats_a_constant(model: Model) -> bool:
    """By more than luck: on pure noise, n·R² is about χ² with one degree of freedom, which is rarely over 4."""
    metrics = model.card.metrics
    if metrics.accuracy is None:
        return all(1 - (errors.nrmse or 0.0) ** 2 > 4 / metrics.points for errors in metrics.outputs.values())
    commonest = np.unique(model.samples.y, return_counts=True)[1].max() / len(model.samples.y)
    return bool(metrics.accuracy > commonest + math.sqrt(commonest * (1 - commonest) / metrics.points))
