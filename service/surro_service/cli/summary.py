"""A model or a target in plain words."""

import shlex
from typing import TYPE_CHECKING

from surro_service.cli.display import note, some

if TYPE_CHECKING:
    from surro.model.card import Card, Errors, Metrics, Validation
    from surro.targets.definition import Dropped, Input, Target

MOST_OUTPUTS = 8
MOST_INPUTS = 8

_MEASURED_ON = {"fresh": "fresh points", "holdout": "held-out rows", "cross_validation": "rows, by cross-validation"}
_GOAL_RESULTS = {True: "met its goal", False: "missed its goal", None: "was trained"}


def of_card(card: "Card", title: str) -> list[str]:
    from surro_service.client.job_result import STOPPED

    metrics = card.metrics
    why = f": {STOPPED[card.stop_reason]}" if card.tolerance_met is False and card.stop_reason in STOPPED else ""
    calls = f", {card.evaluations:,} evaluations" if card.target.kind != "table" else ""
    cost = f"{card.seconds:.1f} s{calls}, {card.architecture.weights:,} weights"
    return [
        f"{title} {_GOAL_RESULTS[card.tolerance_met]} ({cost}){why}.",
        *_unproven(card),
        f"Measured on {metrics.points:,} {_MEASURED_ON[metrics.method]}:",
        *_of_metrics(metrics),
        *_findings(card),
    ]


def of_validation(found: "Validation", trained: "Metrics") -> list[str]:
    if found.metrics is None:
        return ["Every row is outside the model's domain, so nothing was measured."]
    lines = [
        f"Measured on {found.metrics.points:,} new rows:",
        *_of_metrics(found.metrics),
        f"In training, {'it was' if trained.accuracy is not None else 'its NRMSE was'} {score(trained)}.",
    ]
    if found.coverage is not None:
        lines.append(f"The 95% intervals hold {found.coverage:.1%} of the values, for the worst output.")
    if found.out_of_domain_share:
        lines.append(f"Outside the domain, and so not measured: {_percent(found.out_of_domain_share)} of the rows.")
    return [*lines, f"Incomplete rows: {found.skipped:,}."] if found.skipped else lines


def score(metrics: "Metrics | None") -> str | None:
    """The one figure that stands for a model in a list."""
    if metrics is None:
        return None
    return f"{metrics.accuracy:.2%} right" if metrics.accuracy is not None else f"{metrics.nrmse:.2g}"


def goal(met: bool | None) -> str | None:
    return {True: "met", False: "missed", None: None}[met]


def invitation(card: "Card", model: str, *options: str) -> str:
    """A command to try next. A table's domain is where its rows are, so its point comes from one of them."""
    middle = {
        column.name: column.shown(column.bounds[0] if column.categories else _short(sum(column.bounds) / 2, column))
        for column in card.inputs
    }
    seen = next(iter(card.metrics.outputs.values())).max_abs_error_at
    point = seen if card.target.kind == "table" else middle
    if point is None or len(point) > MOST_INPUTS:
        return f"Try: {shlex.join(['surro', 'predict', model, 'ROWS.csv', *options])}"
    values = [f"{name}={value}".removesuffix(".0" * isinstance(value, float)) for name, value in point.items()]
    return f"Try: {shlex.join(['surro', 'predict', model, *values, *options])}"


def domain(column: "Input") -> str:
    if column.categories:
        return some(column.categories)
    return f"{column.low:.15g} to {column.high:.15g}" + (" (log)" if column.scale == "log" else "")


def note_reading(target: "Target") -> None:
    """How a table was read, so that nothing is dropped unseen."""
    if target.kind != "table":
        return
    note(f"Read {target.rows:,} rows, to predict {some(target.output_names)} from {some(target.input_names, 12)}.")
    if target.groups:
        note(f"  Rows with the same {some(target.groups)} are held out together.")
    for column in target.dropped_columns:
        note(f"  Left out the column {column.name!r}: {column.reason}")
    note_dropped(target.dropped_rows)


def note_dropped(reports: "list[Dropped]") -> None:
    for rows in reports:
        where = f" (line {some([str(line) for line in rows.lines], 5)})" if rows.lines else ""
        note(f"  Left out {rows.count:,} of the rows: {rows.reason}{where}")


def _unproven(card: "Card") -> list[str]:
    """Why a goal is missed though the measured error is within it."""
    if card.tolerance_met is not False:
        return []
    from surro.training.goal import Goal

    tolerances = Goal.of(card.target, card.settings).tolerance
    return [
        f"The NRMSE measured for {name}, {errors.nrmse:.3g}, is within the tolerance of {tolerance:g}. "
        f"But the goal goes by the upper bound, {errors.nrmse_upper:.3g}, since a test can be lucky."
        for (name, errors), tolerance in zip(card.metrics.outputs.items(), tolerances, strict=True)
        if (errors.nrmse or 0) <= tolerance < (errors.nrmse_upper or 0)
    ][:1]


def _of_metrics(metrics: "Metrics") -> list[str]:
    worst_first = sorted(metrics.outputs, key=lambda name: -(metrics.outputs[name].nrmse or 0))
    lines = [line for name in worst_first[:MOST_OUTPUTS] for line in _of_errors(name, metrics.outputs[name])]
    if len(worst_first) > MOST_OUTPUTS:
        lines.append(f"  The other {len(worst_first) - MOST_OUTPUTS} outputs are no worse.")
    if metrics.held_out_by:
        lines.append(
            f"Rows were held out in whole groups, by {some(metrics.held_out_by)}, "
            "so these are the errors on runs or levels that the table does not have."
        )
    if metrics.unseen_share is not None:
        lines.append(
            f"A feature that covers under {_percent(metrics.unseen_share)} of the domain may have been missed."
        )
    return lines


def _percent(share: float) -> str:
    return f"{float(f'{share * 100:.2g}'):g}%"


def _of_errors(name: str, errors: "Errors") -> list[str]:
    if errors.accuracy is not None:
        return [f"  {name} is right {errors.accuracy:.2%} of the time."]
    place = [
        f"{key}={value:.6g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in (errors.max_abs_error_at or {}).items()
    ]
    at = f", at {some(place, 4)}" if place else ""
    lines = [
        f"{name} is typically off by {errors.rmse:.2g}, which is {errors.nrmse:.2g} of its spread (NRMSE).",
        *(
            []
            if errors.nrmse_upper is None
            else [f"With 95% confidence, the NRMSE is at most {errors.nrmse_upper:.2g}."]
        ),
        f"The largest error found is {errors.max_abs_error:.2g}{at}.",
    ]
    if (share := errors.max_rel_error) is not None:
        relative = _percent(share) if share < 1 else "over 100%"
        lines.append(f"The largest as a share of the true value is {relative}.")
    return [f"  {lines[0]}", *(f"    {line}" for line in lines[1:])]


def _findings(card: "Card") -> list[str]:
    lines = []
    if card.linear_fit:
        verb = "is" if card.classes else "has an NRMSE of"
        lines.append(f"For comparison, a linear fit {verb} {score(card.linear_fit)}.")
    if card.failures:
        example = card.failures.example_error.strip().splitlines()[-1:]
        lines.append(f"Calls that gave no value: {card.failures.count:,}. One said: {''.join(example)}")
    if isinstance(ruled_out := card.used.get("ruled_out"), dict):
        lines.append(f"Some methods were ruled out by {some(list(ruled_out))}; the card's used.ruled_out lists them.")
    return lines + [f"Warning: {warning}" for warning in card.warnings]


def _short(value: float, column: "Input") -> float:
    """The value in as few digits as keep it inside the input's range."""
    low, high = column.bounds
    return next((short for digits in range(3, 18) if low <= (short := float(f"{value:.{digits}g}")) <= high), low)
