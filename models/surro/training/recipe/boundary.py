"""Classifying a function with nothing set: train, probe, add points near the boundary, and grow when progress ends."""

import math
from dataclasses import replace

import numpy as np
from torch import Tensor

from surro.arrays import Array, Mask
from surro.model.card import Findings, StopReason
from surro.model.network import Network
from surro.model.settings import OptimizerSettings
from surro.targets.definition import Target
from surro.targets.source import Function, Table
from surro.training.goal import Goal
from surro.training.mlp import Mlp
from surro.training.outcome import Fitted
from surro.training.recipe import coding, sizes
from surro.training.recipe.descent import Stage, descend
from surro.training.recipe.design import at_most, draw, known, take
from surro.training.recipe.referee import surely_below
from surro.training.recipe.trials import mlp_of, shrunk
from surro.training.run import Run
from surro.training.sampling import uniform

_LADDER = [(6,), (10, 6), (16, 10), (24, 16), (32, 24), (48, 32)]
L2, STEPS, DEBUG, NEAR = 1e-4, 25, False, 4


def learn(function: Function, goal: Goal, run: Run, most_evaluations: float) -> Fitted:
    target, end = function.target, run.evaluations + most_evaluations
    rows = draw(function, "sobol", int(min(1024, max(most_evaluations / 4, 2))), run.rng)
    encoder, decoder = coding.encoder_for(rows, "auto"), coding.decoder_for(rows, "auto")
    ladder = [shrunk(target, hidden, run.settings.network.max_weights or sizes.MAX_WEIGHTS) for hidden in _LADDER]
    mlps = [mlp_of(target, len(encoder.source), hidden, run.settings) for hidden in ladder]
    rung, start, best, errors, error = 0, None, run.resumed, [], 0.02
    while True:
        options = OptimizerSettings(max_steps=STEPS if start is not None else 2 * STEPS, l2=L2 * min(error, 0.02) ** 1.5)
        descent = descend(mlps[rung], encoder, decoder, rows, None, run, run.remaining, options, start=start)
        network, start = descent.network, descent.weights
        size = min(max(40 / max(error / 2, goal.tolerance[0]), 2000), 200_000, most_evaluations / 50, end - run.evaluations)
        probe = known(function, uniform(target, int(size), run.rng))
        wrong = _wrong(network, probe)
        error = (wrong.sum() + 1) / (len(wrong) + 1)
        errors.append(error)
        unfit = _wrong(network, rows).mean()
        if DEBUG: print(ladder[rung], len(rows.x), descent.steps, descent.used["name"], descent.used["batch_size"], f"{descent.train_loss:.2e} unfit {unfit:.4f} probe {wrong.mean():.4f} t {run.seconds:.2f}")
        if best is None or wrong.sum() <= _wrong(best, probe).sum():
            best = network
        if surely_below(int(wrong.sum()), len(wrong), goal.tolerance[0]):
            return Fitted(network, "tolerance", None)
        if run.remaining <= 0:
            return Fitted(best, run.time_reason, None)
        if run.evaluations >= end:
            return Fitted(best, "max_evaluations", None)
        count = int(min(max(256, len(rows.x) // 5), most_evaluations / 16, end - run.evaluations))
        near = known(function, _near_boundary(target, network, count, error, run))
        missed = at_most(take(probe, np.flatnonzero(wrong)), count, run.rng)
        rows = Table(target, *(np.concatenate(a) for a in zip(*((t.x, t.y) for t in (rows, near, missed)))))
        slow = len(errors) > 2 and error > 0.6 * errors[-3]
        if unfit > error / 2 and (slow or error > 0.03) and rung + 1 < len(mlps):
            rung, errors = rung + 1, []
            start = _widened(mlps[rung - 1], start, mlps[rung], run.rng) if error < 0.03 else None


def _widened(small: Mlp, weights: Tensor, large: Mlp, rng: np.random.Generator) -> Tensor | None:
    """The same function in a wider network, whose new units have no say yet. None if the depths differ."""
    if len(small.widths) != len(large.widths):
        return None
    grown = large.initial(rng).to(weights.device)
    for old, new in zip(small.layers(weights), large.layers(grown), strict=True):
        kept = new[: len(old)].zero_()
        kept[:, : old.shape[1] - 1], kept[:, -1] = old[:, :-1], old[:, -1]
    return grown


def _wrong(network: Network, rows: Table) -> Mask:
    return np.asarray(network.undecoded(rows.x).argmax(axis=1) != rows.y[:, 0])


def _near_boundary(target: Target, network: Network, count: int, error: float, run: Run) -> Array:
    x = uniform(target, int(count / np.clip(NEAR * error, 0.01, 0.5)), run.rng)
    second, first = np.partition(network.undecoded(x), -2, axis=1)[:, -2:].T
    return x[np.argsort(first - second)[:count]]
