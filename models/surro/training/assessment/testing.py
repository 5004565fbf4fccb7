"""Testing a network on points that it has not seen: typical ones and, with calls to spare, where it is worst.

At the tip of a cone or a peak, a millionth of the box can hold most of the error. So more points are drawn in nested
boxes about the worst places found, and every point is weighted by the inverse of the density with which it could have
been drawn (Veach's balance heuristic).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from surro.arrays import Array
from surro.model.metrics import Assessment, Weighted, joined
from surro.model.moments import one_sign, rms
from surro.model.network import Network
from surro.model.samples import Samples
from surro.training.budget import Run
from surro.training.data.data import Test
from surro.training.data.observations import Observations
from surro.training.data.space import Space, on_faces
from surro.training.data.statistics import rests_on_few
from surro.training.sampling.designs import TEST_POINTS
from surro.training.sampling.extremes import HALVINGS, TRIES, cliffs, climb

_SEARCH_POINTS, _ROUNDS = 16_000, 30
_FEW = 30  # a mean squared error that rests on fewer points could well change with more
_MOST_WORK, _MOST_VALUES = 1e10, 4_000_000  # multiplications and numbers, for those further points
_GRACE = 0.15  # seconds past the time limit after which no more of them are drawn
_SECONDS_PER_WORK = 2.5e-6  # of all the final measurements, on a modest core
_OVERRUN, _MOST_SHARE = 0.25, 0.3  # seconds past the time limit that they may take, and their share of it
_CONCENTRATED = 30  # the largest error over the typical one, from which its place is looked at closely
_SPOTS, _APART, _PER_BOX = 8, 0.05, 100
_HALF_WIDTHS = np.array([0.15, 0.05, 0.015, 0.005, 0.001])


def seconds_to_test(work: float) -> float:
    """How long before the time limit training must end, for a network of this `work` to be tested in full."""
    return max(work * _SECONDS_PER_WORK - _OVERRUN, 0)


def seconds_kept(work: float, run: Run) -> float:
    """The same, for a test that is cut down to leave most of the time for training."""
    return min(seconds_to_test(work), _MOST_SHARE * min(run.settings.time_limit, run.settings.deadline))


@dataclass(frozen=True)
class Tester:
    space: Space
    evaluate: Callable[[Array], Array]
    network: Network
    run: Run

    def assess(self, test: Test) -> Assessment:
        network, run = self.network, self.run
        share = (seconds_kept(network.work, run) + _OVERRUN) / (seconds_to_test(network.work) + _OVERRUN)
        rows = test.rows if share == 1 else test.rows.at_most(max(200, int(share * TEST_POINTS)), run.rng)
        samples, searched = Samples(rows.x, rows.y, network(rows.x)), int(min(test.calls, share * _SEARCH_POINTS))
        if network.decoder.softmax or not searched or not len(rows):
            return Assessment(samples, test.method)
        spare = (test.calls - searched - _SPOTS * _PER_BOX * len(_HALF_WIDTHS)) if test.method == "fresh" else -1
        columns = rows.x.shape[1] + 2 * rows.y.shape[1]
        most = len(rows) + min(spare, _MOST_WORK / network.work, _MOST_VALUES / columns)
        drawn = len(rows)
        while 2 * drawn <= most and run.remaining > -_GRACE and rests_on_few(samples.predicted - samples.y, _FEW).any():
            samples, drawn = joined(samples, self._compare(self.space.uniform(drawn, run.rng))), 2 * drawn
        extremes = self._search(samples, searched)
        return Assessment(samples, test.method, extremes, self._weighted(samples, extremes) if spare >= 0 else None)

    def _compare(self, x: Array) -> Samples:
        """At those of the points where the function has a value."""
        self.run.report()
        rows = Observations.of(x, self.evaluate(x)).valued
        return Samples(rows.x, rows.y, self.network(rows.x))

    def _search(self, typical: Samples, count: int) -> Samples:
        """Corners and faces, then the edges of jumps, then uphill from the worst of those; in `count` evaluations."""
        space, rng, relative = self.space.spread_out, self.run.rng, one_sign(typical.y) != 0

        @np.errstate(all="ignore")
        def scores(at: Samples) -> Array:
            misses = np.abs(at.predicted - at.y)
            return np.hstack([misses, misses[:, relative] / np.abs(at.y[:, relative])])

        def score(unit: Array) -> Array:
            x = space.place(unit)
            return scores(Samples(x, self.evaluate(x), self.network(x)))

        kinds = len(relative) + int(relative.sum())
        starts = max(1, 24 // kinds)
        rounds = min(_ROUNDS, int(count * 0.6) // (starts * kinds * (TRIES + 1)))
        segments = int(count * 0.15) // (HALVINGS + 4)
        unit = rng.random((count - rounds * starts * kinds * (TRIES + 1) - segments * (HALVINGS + 4), len(space)))
        unit[::2] = on_faces(unit[::2], rng)
        if segments:
            edges = cliffs(lambda u: self.evaluate(space.place(u)), *rng.random((2, segments, len(space))))
            unit = np.vstack([unit, edges])
        found = self._compare(space.place(np.unique(unit, axis=0)))
        if not rounds:
            return found
        seen = joined(typical, found)
        return joined(
            found, self._compare(space.place(climb(score, space.locate(seen.x), scores(seen), starts, rounds, rng)))
        )

    def _weighted(self, typical: Samples, extremes: Samples) -> Weighted | None:
        """None when no error stands out, and the typical points can be taken as they are."""
        space, seen = self.space.spread_out, joined(typical, extremes)
        with np.errstate(all="ignore"):
            excess = np.nan_to_num(np.abs(seen.predicted - seen.y) / rms(typical.predicted - typical.y)).max(axis=1)
        worst = np.argsort(-excess)[: min(500, int((excess > _CONCENTRATED).sum()))]
        if not len(worst):
            return None
        centres = _apart(space.locate(seen.x[worst]))
        low, high = (np.clip(centres[:, None] + side * _HALF_WIDTHS[:, None], 0, 1) for side in (-1, 1))
        near = self._compare(
            space.place(self.run.rng.uniform(low, high, (_PER_BOX, *low.shape)).reshape(-1, len(space)))
        )
        if self.run.elapsed > self.run.settings.deadline:  # the boxes may lack points, and would count for too little
            return None
        samples = joined(typical, near)
        inside = cdist(space.locate(samples.x), centres, "chebyshev")[:, :, None] <= _HALF_WIDTHS
        volumes = np.maximum((high - low).prod(axis=2), 1e-300)  # (spots, widths)
        in_boxes = _PER_BOX * np.einsum("psw,sw->p", inside, 1 / volumes) * self.space.crowding(samples.x)
        return Weighted(samples, 1 / (len(typical.x) + in_boxes))


def _apart(worst: Array) -> Array:
    chosen: list[Array] = []
    while len(worst) and len(chosen) < _SPOTS:
        chosen.append(worst[0])
        worst = worst[np.abs(worst - worst[0]).max(axis=1) > _APART]
    return np.array(chosen)
