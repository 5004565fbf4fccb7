"""Testing a network against a function that is cheap to call: on fresh points, and where its errors are largest."""

import numpy as np

from surro.arrays import Array
from surro.model.network import Network
from surro.model.samples import Samples
from surro.targets.source import Function
from surro.training.extremes import HALVINGS, TRIES, cliffs, climb
from surro.training.hot_spots import weighted
from surro.training.metrics import joined
from surro.training.outcome import Fitted, Outcome
from surro.training.run import Run
from surro.training.sampling import locate, on_faces, place, spread_out, uniform, valued
from surro.training.scaling import one_sign, rests_on_few

TEST_POINTS = 20_000
_MOST_WORK = 1e10  # multiplications by the network, for the points beyond the first TEST_POINTS
_MOST_VALUES = 4_000_000
_GRACE = 0.15  # seconds past the time limit after which no more of those are drawn
_FEW = 30  # a mean squared error that rests on fewer points could well change with more
_SEARCH_POINTS = 16_000
_ROUNDS = 30
_SECONDS_PER_WORK = 2.5e-6  # of all the final measurements, on a modest core
_OVERRUN = 0.25  # seconds past the time limit that they may take


def time_to_keep(network: Network) -> float:
    """How many seconds before the time limit training must end, for this network to be tested."""
    return max(network.work * _SECONDS_PER_WORK - _OVERRUN, 0)


def examine(function: Function, fitted: Fitted, run: Run, most_evaluations: float = np.inf) -> Outcome:
    samples, extremes = evidence(function, fitted.network, run, most_evaluations)
    if extremes is None or np.isfinite(most_evaluations):
        return Outcome(fitted, samples, "fresh", extremes)
    return Outcome(fitted, samples, "fresh", extremes, weighted(function, fitted.network, samples, extremes, run.rng))


def evidence(function: Function, network: Network, run: Run, most_evaluations: float) -> tuple[Samples, Samples | None]:
    """Typical points, and those of the largest errors that a search could find."""
    searched = 0 if function.target.classes else int(min(_SEARCH_POINTS, most_evaluations * 0.4))
    columns = len(function.target.inputs) + 2 * len(function.target.outputs)
    most = min(most_evaluations - searched, TEST_POINTS + min(_MOST_WORK / network.work, _MOST_VALUES / columns))
    samples = compare(function, network, uniform(function.target, int(min(TEST_POINTS, most)), run.rng))
    drawn = TEST_POINTS
    searched *= len(samples.x) > 0
    while searched and 2 * drawn <= most and run.remaining > -_GRACE:
        if not rests_on_few(samples.predicted - samples.y, _FEW).any():
            break
        run.report()
        samples = joined(samples, compare(function, network, uniform(function.target, drawn, run.rng)))
        drawn *= 2
    run.report()
    return samples, _search(function, network, samples, searched, run.rng) if searched else None


def compare(function: Function, network: Network, x: Array) -> Samples:
    """The function and the network at those of the points where the function has a value."""
    rows = valued(function, x)
    return Samples(rows.x, rows.y, network(rows.x))


def _search(function: Function, network: Network, typical: Samples, count: int, rng: np.random.Generator) -> Samples:
    """Corners and faces, then the edges of jumps, then uphill from the worst of all those; in `count` evaluations."""
    target, inputs = spread_out(function.target), typical.x.shape[1]
    relative = one_sign(typical.y) != 0

    def scores(at: Samples) -> Array:
        with np.errstate(all="ignore"):
            misses = np.abs(at.predicted - at.y)
            return np.hstack([misses, misses[:, relative] / np.abs(at.y[:, relative])])

    def score(unit: Array) -> Array:
        x = place(target, unit)
        return scores(Samples(x, function.evaluate(x), network(x)))

    starts = max(1, 24 // scores(typical).shape[1])
    climbers = starts * scores(typical).shape[1]
    rounds = min(_ROUNDS, int(count * 0.6) // (climbers * (TRIES + 1)))
    segments = int(count * 0.15) // (HALVINGS + 4)
    unit = rng.random((count - rounds * climbers * (TRIES + 1) - segments * (HALVINGS + 4), inputs))
    unit[::2] = on_faces(unit[::2], rng)
    if segments:
        edges = cliffs(lambda u: function.evaluate(place(target, u)), *rng.random((2, segments, inputs)))
        unit = np.vstack([unit, edges])
    found = compare(function, network, place(target, np.unique(unit, axis=0)))
    if not rounds:
        return found
    seen = joined(typical, found)
    tops = climb(score, locate(target, seen.x), scores(seen), starts, rounds, rng)
    return joined(found, compare(function, network, place(target, tops)))
