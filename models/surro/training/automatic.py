"""The automatic strategy for a function that is cheap to call."""

import numpy as np

from surro.model.network import Network
from surro.targets.source import Function, box
from surro.training import levenberg_marquardt as lm
from surro.training.goal import Goal
from surro.training.loss import SquaredError
from surro.training.mlp import Mlp, columns
from surro.training.outcome import Fitted
from surro.training.run import Run
from surro.training.sampling import place, sobol, toward_edges
from surro.training.scaling import encoder, ranged, standardising


def learn(function: Function, goal: Goal, run: Run, most_evaluations: float = np.inf) -> Fitted:
    """Points at which the function is not finite are passed over."""
    target = function.target
    inputs = len(target.inputs)
    mlp = Mlp.of(inputs, (12, 12, 12) if inputs < 5 else (20, 10), len(target.outputs), "algebraic")
    unit = sobol(int(min(8 * mlp.size, most_evaluations)), inputs, run.rng)
    unit[::2] = toward_edges(unit[::2])
    x = place(target, unit)
    y = function.evaluate(x)
    x, y = x[known := np.isfinite(y).all(axis=1)], y[known]
    features = encoder(ranged(i, *bounds) for i, bounds in enumerate(zip(*box(target), strict=True)))
    decoder = standardising(y)
    problem = lm.Problem(mlp, columns(features(x)), SquaredError.mean(columns(decoder.inverse(y))))
    state = lm.State(mlp.initial(run.rng))
    while not state.stalled and state.objective > (goal.tolerance.min() / 2) ** 2:
        state = lm.step(problem, state)
        run.step(state.objective, state.objective)
        run.keep(lambda: Network(features, (mlp.member(state.weights),), decoder))  # noqa: B023
        if run.remaining <= 0:
            return Fitted(Network(features, (mlp.member(state.weights),), decoder), run.time_reason, state.objective)
    return Fitted(Network(features, (mlp.member(state.weights),), decoder), "tolerance", state.objective)
