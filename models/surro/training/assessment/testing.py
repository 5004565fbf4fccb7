"""Testing a network on points that it has not seen: typical ones and, with calls to spare, where it is worst.

At the tip of a cone or a peak, a millionth of the box can hold most of the error. So more points are drawn in nested
boxes about the worst places found, the least of them as narrow as the error itself, and every point is weighted by the
inverse of the density with which it could have been drawn (Veach's balance heuristic).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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
_CONCENTRATED = 5  # an error is looked at closely if one point with it would add 1 / this² to the mean square
_HARD_POINTS = 64  # that are kept from a test that failed
_SPOTS, _APART = 8, 0.05  # places that are looked at, and the least distance between them
_BOXED_POINTS, _PER_SPOT, _PER_BOX = 8000, 24, 80  # at most in all, at least for each place, and at most in each box
_HALF_WIDTHS = np.array([0.15, 0.05, 0.015, 0.003])  # of the cubes about a place
_SPREADS = np.array([1, 4, 16])  # of its other boxes, in multiples of how far the error reaches along each input
_BISECTIONS, _HAIR = 6, 2e-16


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

    def assess(self, test: Test, seen: Observations | None = None, edges: Observations | None = None) -> Assessment:
        """`seen` are other values that are at hand. An error on `edges` counts as much as one at a random point."""
        network, run = self.network, self.run
        share = (seconds_kept(network.work, run) + _OVERRUN) / (seconds_to_test(network.work) + _OVERRUN)
        rows = test.rows if share == 1 else test.rows.at_most(max(200, int(share * TEST_POINTS)), run.rng)
        samples = self._at(rows)
        if network.decoder.softmax or not len(rows):
            return Assessment(samples, test.method)
        boxed = int(min(test.calls / 2, _BOXED_POINTS)) if test.method == "fresh" else 0
        searched = int(min(test.calls - boxed, share * _SEARCH_POINTS))
        spare = (test.calls - searched - boxed) if test.method == "fresh" else 0
        columns = rows.x.shape[1] + 2 * rows.y.shape[1]
        most = len(rows) + min(spare, _MOST_WORK / network.work, _MOST_VALUES / columns)
        drawn = len(rows)
        while 2 * drawn <= most and run.remaining > -_GRACE and rests_on_few(samples.predicted - samples.y, _FEW).any():
            samples, drawn = joined(samples, self._compare(self.space.uniform(drawn, run.rng))), 2 * drawn
        extremes = self._at(seen[: int(share * _SEARCH_POINTS)] if seen else rows[:0])
        if searched:
            extremes = joined(extremes, self._search(joined(samples, extremes), searched))
        weighted, weights = self._weighted(samples, extremes, boxed)
        floor = rms(samples.predicted - samples.y)  # boxes about a typical point would take weight from its error
        if edges:
            extremes, weights = joined(extremes, self._at(edges)), np.append(weights, np.ones(len(edges)))
        return Assessment(samples, test.method, extremes, weighted, weights, floor)

    def _at(self, rows: Observations) -> Samples:
        return Samples(rows.x, rows.y, self.network(rows.x))

    def _compare(self, x: Array) -> Samples:
        """At those of the points where the function has a value."""
        self.run.report()
        return self._at(Observations.of(x, self.evaluate(x)).valued)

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

    def _weighted(self, typical: Samples, extremes: Samples, calls: int) -> tuple[Weighted | None, Array]:
        """The typical points with more about the worst places, if any stands out; and the extremes' weights."""
        space, seen, plain = self.space.spread_out, joined(typical, extremes), (None, np.ones(len(extremes.x)))
        unit = np.maximum(rms(typical.predicted - typical.y), 1e-15 * rms(typical.y) + 1e-300)

        @np.errstate(all="ignore")
        def excess(at: Samples) -> Array:
            return np.asarray(np.nan_to_num(np.abs(at.predicted - at.y) / unit).max(axis=1))

        sizes = excess(seen)
        worst = np.argsort(-sizes)[: min(500, int((sizes > np.sqrt(len(typical.x)) / _CONCENTRATED).sum()))]
        if not len(worst) or calls < _PER_SPOT:
            return plain
        worst = worst[_apart(space.locate(seen.x[worst]), min(_SPOTS, calls // _PER_SPOT))]
        centres, inputs = seen.x[worst], len(space)
        halves = np.tile(_HALF_WIDTHS[:, None], (len(worst), 1, inputs))  # (spots, boxes, inputs)
        if (probes := 2 * inputs * _BISECTIONS * len(worst)) <= calls / 2:
            own = self._extents(centres, lambda x: excess(Samples(x, self.evaluate(x), self.network(x))), sizes[worst])
            halves, calls = np.hstack([halves, own[:, None] * _SPREADS[:, None]]), calls - probes
        middles = space.locate(centres)[:, None]
        low, high = (np.clip(middles + side * halves, 0, 1).reshape(-1, inputs) for side in (-1, 1))
        each = min(calls // len(low), _PER_BOX)
        near = self._compare(space.place(self.run.rng.uniform(low, high, (each, *low.shape)).reshape(-1, inputs)))
        if self.run.elapsed > self.run.settings.deadline:  # the boxes may lack points, and would count for too little
            return plain

        def weights(x: Array) -> Array:
            u, density = space.locate(x), np.zeros(len(x))
            for start, stop in zip(low, high, strict=True):
                inside = np.arange(len(u))
                for i in np.argsort(stop - start):
                    inside = inside[(start[i] - _HAIR <= u[inside, i]) & (u[inside, i] <= stop[i] + _HAIR)]
                density[inside] += each / max(np.prod(stop - start), 1e-300)
            return np.asarray(1 / (1 + density * self.space.crowding(x) / len(typical.x)))

        samples = joined(typical, near)
        return Weighted(samples, weights(samples.x)), weights(extremes.x)

    def _extents(self, centres: Array, excess: Callable[[Array], Array], heights: Array) -> Array:
        """(spots, inputs): how far each error reaches along each input before it is halved, within a factor of 2."""
        space = self.space.spread_out
        moves = np.vstack([np.eye(len(space)), -np.eye(len(space))])
        near, far = np.full((2, len(centres), len(moves)), np.log([4 * _HAIR, 1.0])[:, None, None])
        for _ in range(_BISECTIONS):
            middle = (near + far) / 2
            unit = space.locate(centres)[:, None] + np.exp(middle)[..., None] * moves
            x = np.where(moves != 0, space.place(unit.reshape(-1, len(space))).reshape(unit.shape), centres[:, None])
            holds = excess(x.reshape(-1, len(space))).reshape(near.shape) > heights[:, None] / 2
            holds &= ((unit >= 0) & (unit <= 1)).all(axis=2)
            near, far = np.where(holds, middle, near), np.where(holds, far, middle)
        return np.asarray(np.exp(np.maximum(*np.hsplit(far, 2))))


def hardest(seen: Samples, unit: Array) -> Observations:
    """The few points with the largest errors, in multiples of `unit`."""
    worst = np.argsort((np.abs(seen.predicted - seen.y) / np.maximum(unit, 1e-300)).max(axis=1))[-_HARD_POINTS:]
    return Observations.of(seen.x[worst], seen.y[worst])


def _apart(worst: Array, most: int) -> list[int]:
    chosen: list[int] = []
    left = np.arange(len(worst))
    while len(left) and len(chosen) < most:
        chosen.append(int(left[0]))
        left = left[np.abs(worst[left] - worst[left[0]]).max(axis=1) > _APART]
    return chosen
