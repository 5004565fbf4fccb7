"""From what was learned to a model: the one assessment, and the card that reports it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np

import surro
from surro.model.card import Architecture, Card, Findings, MemberShape, Metrics, StopReason
from surro.model.domain import Domain
from surro.model.metrics import measure, nrmse, unseen_share, worst_mse
from surro.model.model import Model
from surro.model.network import AFFINE, LOG, ONE_HOT, Network
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.targets.source import Function, Table, box
from surro.training import options, plan
from surro.training.assessment import table_findings
from surro.training.assessment.domain import failure_region
from surro.training.assessment.intervals import calibrate, widened
from surro.training.assessment.jacobian_error import jacobian_errors
from surro.training.assessment.reach import Reach
from surro.training.assessment.sensitivity import sensitivity
from surro.training.assessment.verdict import OWN_ERROR, is_met, own_errors
from surro.training.budget import Run
from surro.training.data.data import Data
from surro.training.data.groups import two_levels
from surro.training.finishing import Learned
from surro.training.goal import Goal
from surro.training.selection.leaderboard import Stack

KEPT_POINTS, KEPT_VALUES = 1000, 50_000  # of the test points, for plots
_FEW_POINTS = 10
_SPARE = 0.15  # of the time limit: a fit that leaves more was not bound by it
_USELESS = 0.95  # NRMSE
_FEATURES: dict[int, Literal["linear", "log", "one_hot"]] = {AFFINE: "linear", LOG: "log", ONE_HOT: "one_hot"}


def write_up(data: Data, learned: Learned, goal: Goal, run: Run, table_domain: Domain | None) -> Model:
    target, network, oracle = data.target, learned.network, data.oracle
    spent = bool(oracle and data.calls_left < 1 and not options.fixing_points(run.settings))
    assessment, trained = learned.assessment, _trained(learned)
    reach = Reach.of(data, table_domain, run.rng) if table_domain else None
    assessment = replace(assessment, least_bound=reach.nrmse) if reach else assessment
    metrics, samples = measure(target, assessment), assessment.samples
    metrics = metrics.model_copy(update=_coverage(data, learned))
    if oracle and target.kind == "formula" and not run.settings.max_evaluations:
        formula = Function(target, lambda x: oracle(x, run.settings.deadline))
        metrics = _with_jacobians(metrics, jacobian_errors(formula, network, run.rng))
    run.report()
    unproven = Findings(warnings=[*_small_ends(target, goal, samples), *_blind_columns(data)])
    met = is_met(goal, metrics) and not unproven.warnings and not (target.classes and reach and reach.untested)
    reason = _stop_reason(data, learned, run, met, spent, target.classes is not None or _overfits(trained, metrics))
    findings = [problem.leaderboard.leader.findings for problem in learned.problems]
    findings += [oracle.findings(reason)] if oracle else []
    findings += [_of_rows(data, learned, run), _choices(data, learned, run), _doubts(target, samples, run)]
    card = Card(
        **_merged([*findings, _untested(reach), unproven]),
        surro_version=surro.__version__,
        created_at=datetime.now(UTC),
        target=target,
        inputs=target.inputs,
        outputs=target.outputs,
        classes=target.classes,
        architecture=architecture(target, network),
        settings=run.settings,
        seed=run.settings.seed,
        metrics=metrics.model_copy(
            update={"train_mse": None if target.classes else worst_mse(trained.y, trained.predicted)}
        ),
        tolerance_met=met,
        stop_reason=reason,
        sensitivity=sensitivity(target, network, run.rng, None if oracle else data.known.x),
        evaluations=run.evaluations,
        seconds=0,
        cpu_seconds=0,
    )
    intervals = calibrate(target, learned.single, network.decoder.is_log, run.rng)
    if intervals and reach:
        intervals = widened(intervals, data, learned.single, learned.grouped, reach)
    failures = failure_region(data.space, oracle.record()) if oracle else None
    kept = run.rng.permutation(len(samples.x))[: min(KEPT_POINTS, KEPT_VALUES // len(target.inputs))]
    return Model(
        card.model_copy(update={"seconds": run.elapsed, "cpu_seconds": run.cpu_seconds}),
        network,
        table_domain or Domain(*box(target), failures=failures),
        samples[kept],
        intervals,
    )


def _trained(learned: Learned) -> Samples:
    """The network at some of its training rows."""
    problem = learned.problems[0]
    rows = (problem.leaderboard.leader.training or problem.rows)[: int(np.clip(5e8 / learned.network.work, 200, 4096))]
    return Samples(rows.inputs, rows.source.y[rows.index], learned.network(rows.inputs))


def _overfits(trained: Samples, metrics: Metrics) -> bool:
    """Whether the network fits its rows so much better than others that more rows would help more than more time."""
    return bool(nrmse(trained.y, trained.predicted).max() < (metrics.nrmse or 0) / 2)


def _stop_reason(data: Data, learned: Learned, run: Run, met: bool | None, spent: bool, overfits: bool) -> StopReason:
    """The limit that bound. `spent` says that no calls were left."""
    if own := learned.problems[0].leaderboard.leader.stop_reason:
        return "stalled" if own == "tolerance" and not met else own
    if met:
        return "tolerance"
    if all(problem.leaderboard.done for problem in learned.problems):
        return "stalled"
    time_enough = overfits or not run.hurried or run.remaining > _SPARE * run.settings.time_limit
    if data.oracle and spent and ((time_enough and not run.starved) or data.oracle.limit == "deadline"):
        return data.oracle.limit
    return run.time_reason if run.hurried else "stalled"


def _choices(data: Data, learned: Learned, run: Run) -> Findings:
    first, settings = learned.problems[0], run.settings
    methods = {
        name: problem.leaderboard.leader.method if len(problem.leaderboard.chosen) == 1 else "blend"
        for problem in learned.problems
        for name in problem.target.output_names
    }
    used: dict[str, Any] = {"method": methods}
    if isinstance(first.leaderboard, Stack):
        names = [p.target.output_names[0] if len(p.outputs) == 1 else "all outputs" for p in learned.problems]
        used["folds"] = len(first.folds)
        used["blend"] = {name: p.leaderboard.describe() for name, p in zip(names, learned.problems, strict=True)}
    if options.fixing_points(settings) or settings.sampling.method:
        tests = len(data.test.rows) if data.test and data.test.method == "holdout" else 0
        used["sampling"] = {
            **({"method": "sobol"} if data.oracle else {}),
            **settings.sampling.model_dump(exclude_none=True),
            "points": len(first.rows) + len(first.outliers.rows) + tests,
            "test_points": tests,
            **dict(first.leaderboard.leader.findings.used.get("sampling") or {}),  # type: ignore[arg-type]
        }
    if ruled_out := plan.ruled_out(data.target, settings):
        used["ruled_out"] = ruled_out
    return Findings(used=used)


def _of_rows(data: Data, learned: Learned, run: Run) -> Findings:
    """Outliers; and for a table, how a linear fit does and which inputs give an output away."""
    target, problems, found = data.target, learned.problems, Findings()
    rows = np.concatenate([problem.outliers.rows for problem in problems])
    if len(rows):
        columns = np.concatenate([problem.outputs[problem.outliers.columns] for problem in problems])
        warning = f"{len(rows)} outlier(s) were left out of training"
        if not data.test:
            error = max(math.sqrt(p.leaderboard.score.loss) if p.leaderboard.score else 0 for p in problems)
            warning += f", but count in the metrics and intervals; on the other rows the NRMSE is {error:.3g}"
        listed = table_findings.listed_outliers(data, data.known[rows], columns, learned.network)
        found = Findings(outlier_count=len(rows), outliers=listed, warnings=[warning])
    if data.oracle or options.training_options(run.settings):
        return found
    giveaways = table_findings.giveaway_inputs(Table(target, data.known.x, data.known.y), run.rng)
    warnings = [
        f"{output!r} follows from {' or '.join(map(repr, names))} alone; if that is no input, say which columns are"
        for output, names in giveaways.items()
    ]
    index = np.concatenate([problems[0].outliers.rows, problems[0].rows.index])
    linear = table_findings.linear_fit(data, index, problems[0].folds, problems[0].validation.assessment)
    return found.model_copy(
        update={"linear_fit": linear, "giveaway_inputs": giveaways, "warnings": found.warnings + warnings}
    )


def _coverage(data: Data, learned: Learned) -> dict[str, Any]:
    """What kind of question the errors answer."""
    if data.oracle:
        return {"unseen_share": unseen_share(data.even)}
    tested = data.groupings if data.test and data.spares_groups else learned.grouped
    names, single = [*dict.fromkeys(name for grouping in tested for name in grouping.names)], learned.single
    compared = learned.grouped and not data.target.classes
    return {"held_out_by": names, "row_wise_nrmse": nrmse(single.y, single.predicted).max() if compared else None}


def _small_ends(target: Target, goal: Goal, samples: Samples) -> Iterator[str]:
    if names := [name for name, e in zip(target.output_names, own_errors(goal, samples), strict=True) if e > OWN_ERROR]:
        yield (
            f"{_listed(names)} spans decades, and about 1 % or more of its values are off by over 1 %. If its small "
            "values do not matter, state a tolerance; if they do, keep the ranges clear of where it is 0"
        )


def _blind_columns(data: Data) -> Iterator[str]:
    if data.target.bounded and (levels := two_levels(data.target, data.known.x, data.target.bounded)) is not None:
        names = [data.target.input_names[i] for i in np.flatnonzero(~np.isnan(levels[0]))]
        yield f"{_listed(names)} has only one or two levels, so the errors hold there alone, and meet no goal"


def _untested(reach: Reach | None) -> Findings:
    warning = (
        "{:.0%} of the queries that the model accepts are much further from the rows than any that was held out. "
        "nrmse_upper and the intervals allow for them by a guess; add rows there, or narrow the bounds"
    )
    return Findings(warnings=[warning.format(reach.untested)] if reach and reach.untested else [])


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:10])) + ", …" * (len(names) > 10)


def _doubts(target: Target, samples: Samples, run: Run) -> Findings:
    warnings = []
    if target.classes:
        right = (samples.predicted.argmax(axis=1) == samples.y[:, 0]).sum()
        useless = [right <= min(np.unique(samples.y, return_counts=True)[1].max(), len(samples.x) - 1)]
    else:
        useless = (nrmse(samples.y, samples.predicted) > _USELESS).tolist()
    if names := [name for name, bad in zip(target.output_names, useless, strict=True) if bad]:
        warnings.append(f"on unseen points the model is hardly better than a constant for {_listed(names)}")
    if (share := run.core_share) < 0.5:
        warnings.append(f"the machine was busy: fitting got {share:.0%} of one core, so its time went less far")
    if len(samples.x) < _FEW_POINTS:
        warnings.append(f"the errors are measured on only {len(samples.x)} point(s), so they are rough")
    return Findings(warnings=warnings)


def _merged(parts: list[Findings]) -> dict[str, Any]:
    fields = {name: getattr(each, name) for each in parts for name in each.model_fields_set}
    used = {name: value for each in parts for name, value in each.used.items()}
    return fields | {"used": used, "warnings": [warning for each in parts for warning in each.warnings]}


def _with_jacobians(metrics: Metrics, errors: list[float | None]) -> Metrics:
    outputs = {
        name: output.model_copy(update={"jacobian_nrmse": error})
        for (name, output), error in zip(metrics.outputs.items(), errors, strict=True)
    }
    worst = max((error for error in errors if error is not None), default=None)
    return metrics.model_copy(update={"outputs": outputs, "jacobian_nrmse": worst})


def architecture(target: Target, network: Network) -> Architecture:
    encoder, decoder = network.encoder, network.decoder
    hidden = [member[:-1] for member in network.members]
    return Architecture(
        weights=network.weights,
        members=[
            MemberShape(
                hidden=[len(layer.bias) for layer in layers], activations=[layer.activation for layer in layers]
            )
            for layers in hidden
        ],
        inputs={
            name: [_FEATURES[kind] for kind in sorted(set(encoder.kind[encoder.source == i]))]
            for i, name in enumerate(target.input_names)
        },
        outputs={
            name: "softmax" if decoder.softmax else "log" if decoder.is_log[j] else "linear"
            for j, name in enumerate(target.output_names)
        },
    )
