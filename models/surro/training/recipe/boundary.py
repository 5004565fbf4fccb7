"""Classifying a function with nothing set: train, probe, add points near the boundary, and grow when progress ends."""

import math
from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue
from torch import Tensor

from surro.arrays import Array, Mask
from surro.model.card import Findings, StopReason
from surro.model.network import Network
from surro.model.settings import OptimizerSettings
from surro.targets.definition import Target
from surro.targets.source import Function, Table
from surro.training.goal import Goal, surely_below
from surro.training.mlp import Mlp
from surro.training.outcome import Fitted
from surro.training.recipe import coding, shapes, sizes
from surro.training.recipe.descent import Stage, descend
from surro.training.recipe.design import at_most, draw, stacked, take
from surro.training.recipe.method import Method
from surro.training.run import Run
from surro.training.sampling import uniform, valued

_LADDER = [(6,), (10, 6), (16, 10), (24, 16), (32, 24), (48, 32)]
_FIRST_POINTS, _MOST_ROWS = 1024, 30_000
_ROUGH = 0.03  # an error rate above which the network has not found the regions' shapes
_SHARE = 0.25  # of the time limit, that one round's method is chosen for


@dataclass(frozen=True)
class _Learner:
    rung: int = 0
    weights: Tensor | None = None
    errors: tuple[float, ...] = ()  # after each round on this rung
    error: float = _ROUGH


def learn(function: Function, goal: Goal, run: Run, most_evaluations: float) -> Fitted:
    target, end = function.target, run.evaluations + most_evaluations
    rows = draw(function, "sobol", int(min(_FIRST_POINTS, max(most_evaluations / 4, 2))), run.rng)
    cap, features = run.settings.network.max_weights or sizes.MAX_WEIGHTS, sizes.features(target)
    ladder = [shapes.mlp_of(target, features, shapes.shrunk(target, hidden, cap), run.settings) for hidden in _LADDER]
    learner, best = _Learner(), run.resumed
    while True:
        network, weights = _train(ladder[learner.rung], learner, rows, best, run)
        wanted = np.clip(80 / max(learner.error / 2, goal.tolerance[0]), 2000, _most_probed(target))
        count = int(min(wanted, max(most_evaluations / 50, 1), max(end - run.evaluations, 0)))
        probe = valued(function, uniform(target, count, run.rng))
        wrong = _wrong(network, probe)
        met = surely_below(int(wrong.sum()), len(wrong), goal.tolerance[0])
        if met or best is None or wrong.sum() <= _wrong(best, probe).sum():
            best = network
        if met or run.remaining <= 0 or run.evaluations + 1 > end:
            return _fitted(best, "tolerance" if met else run.time_reason if run.remaining <= 0 else "max_evaluations")
        error = (wrong.sum() + 1) / (len(wrong) + 2)
        learner = _Learner(learner.rung, weights, (*learner.errors, error), error)
        if _wrong(network, rows).mean() > error / 2:  # more points alone would not help
            learner = _grown(learner, ladder, run.rng)
        count = int(min(np.clip(len(rows.x) / 5, 256, 2000), max(most_evaluations / 16, 1), end - run.evaluations))
        near = valued(function, _near_boundary(target, network, count, error, run.rng))
        rows = stacked(at_most(rows, _MOST_ROWS, run.rng), near, take(probe, np.flatnonzero(wrong)[:count]))


def _train(mlp: Mlp, learner: _Learner, rows: Table, best: Network | None, run: Run) -> tuple[Network, Tensor]:
    """One round. The penalty keeps the boundary smooth, and relaxes as the points close in on it."""
    method = Method.choose(OptimizerSettings(), mlp, len(rows.x), _SHARE * run.settings.time_limit, exact=True)
    steps = method.patience * (2 if learner.weights is None else 1)
    options = OptimizerSettings(max_steps=steps, l2=3e-3 * min(learner.error, 0.02) ** 1.5)
    encoder, decoder = coding.encoder_for(rows, "auto"), coding.decoder_for(rows, "auto")
    stage = Stage(rival=(best, -math.inf) if best else None, share=_SHARE)
    descent = descend(
        mlp, encoder, decoder, rows, None, run, run.remaining, options, start=learner.weights, stage=stage
    )
    return descent.network, descent.weights


def _grown(learner: _Learner, ladder: list[Mlp], rng: np.random.Generator) -> _Learner:
    """On the next rung if this one is too rough or has slowed down. Rough weights are not worth carrying over."""
    slow = len(learner.errors) > 2 and learner.error > 0.75 * learner.errors[-3]
    if learner.rung + 1 == len(ladder) or not (slow or learner.error > _ROUGH):
        return learner
    small, large = ladder[learner.rung : learner.rung + 2]
    fresh = replace(learner, rung=learner.rung + 1, weights=None, errors=())
    if learner.weights is None or learner.error > _ROUGH or len(small.widths) != len(large.widths):
        return fresh
    return replace(fresh, weights=small.widened(learner.weights, large.widths[1:-1], rng)[1])


def _most_probed(target: Target) -> int:
    return min(200_000, 4_000_000 // (len(target.inputs) + sizes.answers(target)))


def _wrong(network: Network, rows: Table) -> Mask:
    return np.asarray(network.undecoded(rows.x).argmax(axis=1) != rows.y[:, 0])


def _near_boundary(target: Target, network: Network, count: int, error: float, rng: np.random.Generator) -> Array:
    """Uniform over a band along the network's boundary, a few times as wide as its errors."""
    x = uniform(target, int(min(count / np.clip(4 * error, 0.01, 0.5), _most_probed(target))), rng)
    second, first = np.partition(network.undecoded(x), -2, axis=1)[:, -2:].T
    return x[np.argsort(first - second)[:count]]


def _fitted(network: Network, reason: StopReason) -> Fitted:
    used: dict[str, JsonValue] = {"method": "points added near the boundary", "optimizer": {"loss": "cross_entropy"}}
    return Fitted(network, reason, None, Findings(used=used))
