"""Testing a network against a function that is cheap to call: on fresh points, and where its errors are largest."""

import numpy as np

from surro.arrays import Array
from surro.model.network import Network
from surro.model.samples import Samples
from surro.targets.source import Function
from surro.training.outcome import Fitted, Outcome
from surro.training.run import Run
from surro.training.sampling import uniform

TEST_POINTS = 20_000


def examine(function: Function, fitted: Fitted, run: Run, most_evaluations: float = np.inf) -> Outcome:
    x = uniform(function.target, int(min(TEST_POINTS, most_evaluations)), run.rng)
    return Outcome(fitted, compare(function, fitted.network, x), "fresh")


def compare(function: Function, network: Network, x: Array) -> Samples:
    """The function and the network at those of the points where the function has a value."""
    y = function.evaluate(x)
    known = np.isfinite(y).all(axis=1)
    return Samples(x[known], y[known], network(x[known]))
