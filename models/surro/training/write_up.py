"""From a trained network to a model, with its card."""

import time
from datetime import UTC, datetime
from typing import Literal

import surro
from surro.model.card import Architecture, Card, MemberShape, Metrics
from surro.model.domain import Domain
from surro.model.model import Model
from surro.model.network import AFFINE, LOG, ONE_HOT, Network
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.targets.source import Function, Table, box
from surro.training.arguments import Source
from surro.training.calibration import calibrate
from surro.training.goal import Goal
from surro.training.jacobian_error import jacobian_errors
from surro.training.metrics import measure
from surro.training.outcome import Outcome
from surro.training.run import Run
from surro.training.sensitivity import sensitivity

KEPT_POINTS = 1000  # of the test points, for plots
KEPT_VALUES = 50_000

_FEW_POINTS = 10
_FEATURES: dict[int, Literal["linear", "log", "one_hot"]] = {AFFINE: "linear", LOG: "log", ONE_HOT: "one_hot"}


def write_up(source: Source, outcome: Outcome, goal: Goal, run: Run, cpu_started: float) -> Model:
    target, fitted, samples = source.target, outcome.fitted, outcome.samples
    metrics = measure(target, samples, outcome.method, outcome.extremes, outcome.weighted)
    if isinstance(source, Function) and target.kind == "formula" and not run.settings.max_evaluations:
        metrics = _with_jacobians(metrics, jacobian_errors(source, fitted.network, run.rng))
    run.report()
    shares = sensitivity(target, fitted.network, run.rng, source.x if isinstance(source, Table) else None)
    intervals = calibrate(target, outcome, run.rng)
    met, findings = goal.met(metrics), fitted.findings
    if metrics.points < _FEW_POINTS:
        rough = f"the errors are measured on only {metrics.points} point(s), so they are rough"
        findings = findings.model_copy(update={"warnings": [*findings.warnings, rough]})
    card = Card(
        **dict(findings),
        surro_version=surro.__version__,
        created_at=datetime.now(UTC),
        target=target,
        inputs=target.inputs,
        outputs=target.outputs,
        classes=target.classes,
        architecture=architecture(target, fitted.network),
        settings=run.settings,
        seed=run.settings.seed,
        metrics=metrics.model_copy(update={"train_mse": fitted.train_mse}),
        tolerance_met=met,
        stop_reason="stalled" if fitted.stop_reason == "tolerance" and met is False else fitted.stop_reason,
        sensitivity=shares,
        evaluations=run.evaluations,
        seconds=run.elapsed,
        cpu_seconds=time.process_time() - cpu_started,
    )
    kept = run.rng.permutation(len(samples.x))[: min(KEPT_POINTS, KEPT_VALUES // len(target.inputs))]
    shown = Samples(samples.x[kept], samples.y[kept], samples.predicted[kept])
    return Model(card, fitted.network, outcome.domain or Domain(*box(target)), shown, intervals)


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
