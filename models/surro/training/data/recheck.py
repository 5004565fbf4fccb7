"""Whether stored evaluations still hold. A change may hide in a binary or a data file, so some calls are made again.

Only a value that differs shows a change. A call that fails shows nothing, and another point takes its place.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Literal

import numpy as np
from scipy import stats

from surro.arrays import Array, Mask
from surro.targets.evaluations import Evaluations
from surro.training.data.observations import keys
from surro.training.data.space import Space, sobol

Agreement = Literal["same", "noisy", "changed", "unknown"]

FEWEST_POINTS = 6  # however dear: they miss a change to 60 % of the box under once in 200
THOROUGH_POINTS = 60  # they meet a change to 5 % of the box 19 times in 20
_MOST_POINTS = 300  # and these, one to 1 %
_SECONDS = 2.0  # of calls, that are spent on more than the fewest
_FALSE_ALARMS = 0.005  # how often a noisy function that has not changed is taken to have
_ROUNDING = 1e-13  # as a share of a value: what a sum in another order may change
_CANDIDATES = 4000  # stored points among which the nearest to a place is sought


class Recheck:
    """One job's fresh calls, which serve every series that it compares them with."""

    def __init__(
        self,
        space: Space,
        evaluate: Callable[[Array], Iterable[Evaluations]],
        calls_left: float,
        workers: int,
        rng: np.random.Generator,
    ) -> None:
        self.calls = self.failures = 0
        self.calls_left = calls_left
        self.space = space
        self._evaluate, self._workers, self._rng = evaluate, workers, rng
        self._fresh: dict[bytes, list[Evaluations]] = defaultdict(list)  # each point's calls that gave a value
        self._repeats_itself = False

    @property
    def evaluations(self) -> Evaluations | None:
        """One fresh value for each point."""
        first = [calls[0] for calls in self._fresh.values() if calls]
        return Evaluations.joined(first) if first else None

    def agreement(self, stored: Evaluations, others: Sequence[Evaluations] = (), thorough: bool = False) -> Agreement:
        """`others` were made when the function behaved otherwise. All of these evaluations have values."""
        index = {key: row for row, key in enumerate(keys(stored.x))}
        at_hand = [index[key] for key, calls in self._fresh.items() if calls and key in index]
        first = [*at_hand, *self._disputed(stored, index, others, at_hand)]
        calls = min(self.calls_left, 2 * len(stored))
        fewest = int(min(FEWEST_POINTS, max(calls // 2, 1)))
        most = max(fewest, int(min(_MOST_POINTS, calls / 4, len(stored) / 4)))
        order = chain(first, self._spread(stored, first, 2 * most + 8))
        rows: list[int] = []

        def extend(count: int) -> None:
            while len(rows) < count and (batch := list(islice(order, count - len(rows)))):
                rows.extend(self._valued(stored, batch, times=1))

        # In stages, so that a plain change costs few calls, and a series that is plainly not the one costs none.
        for count in (len(first) if self.calls else 0, fewest, None):
            extend(self._points(stored, fewest, most, thorough) if count is None else count)
            if differing := self._differing(stored, rows):
                break
        else:
            return "same" if rows else "unknown"
        if self._is_repeatable(stored, differing):
            return "changed"
        extend(max(fewest, self._points(stored, fewest, most, thorough) // 2))
        return self._within_noise(stored, rows)

    def _points(self, stored: Evaluations, fewest: int, most: int, thorough: bool) -> int:
        """How many to check, by what a call took then or takes now."""
        now = self.evaluations or stored
        seconds = max(stored.seconds.mean(), float(np.median(now.seconds)), 1e-9) / self._workers
        return int(np.clip(max(_SECONDS / seconds, THOROUGH_POINTS * thorough), fewest, most))

    def _disputed(
        self, stored: Evaluations, index: dict[bytes, int], others: Sequence[Evaluations], at_hand: list[int]
    ) -> list[int]:
        """For each other series, a row at which it has another value: one call there tells the two apart."""
        picked: list[int] = []
        for other in others:
            rows = np.array([index.get(key, -1) for key in keys(other.x)])
            shared = rows >= 0
            differing = rows[shared][_differ(stored.y[rows[shared]], other.y[shared])]
            if len(differing) and not np.isin([*at_hand, *picked], differing).any():
                picked.append(int(self._rng.choice(differing)))
        return picked

    def _spread(self, stored: Evaluations, taken: list[int], count: int) -> Iterator[int]:
        """The rows nearest to random places that fill the box evenly. One place in six is a corner."""
        places = sobol(count, len(self.space), self._rng)
        places[FEWEST_POINTS - 1 :: FEWEST_POINTS] = places[FEWEST_POINTS - 1 :: FEWEST_POINTS].round()
        rows = self._rng.permutation(np.setdiff1d(np.arange(len(stored)), taken))[:_CANDIDATES]
        unit, used = self.space.locate(stored.x[rows]), np.zeros(len(rows), dtype=np.bool_)
        for place in places[: len(rows)]:
            nearest = np.where(used, np.inf, np.square(unit - place).sum(axis=1)).argmin()
            used[nearest] = True
            yield int(rows[nearest])

    def _valued(self, stored: Evaluations, rows: list[int], times: int, tries: int = 1) -> list[int]:
        """Those of the rows that have so many fresh values, after up to `tries` more calls at each."""
        for _ in range(tries):
            lacking = [row for row in rows if len(self._calls(stored, row)) < times]
            if lacking := lacking[: int(min(len(lacking), self.calls_left))]:
                self._call(stored.x[lacking])
        return [row for row in rows if len(self._calls(stored, row)) >= times]

    def _call(self, x: Array) -> None:
        self.calls += len(x)
        self.calls_left -= len(x)
        for arrived in self._evaluate(x):
            self.failures += int(arrived.failed.sum())
            for row, key in enumerate(keys((valued := arrived.valued).x)):
                self._fresh[key].append(valued.take(np.array([row])))

    def _calls(self, stored: Evaluations, row: int) -> list[Evaluations]:
        return self._fresh[keys(stored.x[[row]])[0]]

    def _values(self, stored: Evaluations, rows: list[int], call: int = 0) -> Array:
        return np.array([self._calls(stored, row)[call].y[0] for row in rows]).reshape(len(rows), stored.y.shape[1])

    def _differing(self, stored: Evaluations, rows: list[int]) -> list[int]:
        differs = _differ(stored.y[rows], self._values(stored, rows))
        return [row for row, found in zip(rows, differs, strict=True) if found]

    def _is_repeatable(self, stored: Evaluations, differing: list[int]) -> bool:
        """Whether two more calls give the new values exactly. Whole numbers may do that by chance."""
        new = self._values(stored, differing)
        if self._repeats_itself or (new == new.round())[new != stored.y[differing]].all():
            return self._repeats_itself
        times = 2 if len(differing) > 1 else 3
        rows = self._valued(stored, differing[:2], times, tries=times + 1)
        self._repeats_itself = bool(rows) and not any(
            _differ(self._values(stored, rows), self._values(stored, rows, call)).any() for call in range(1, times)
        )
        return self._repeats_itself

    def _within_noise(self, stored: Evaluations, rows: list[int]) -> Agreement:
        """An F test. `drift` and `noise` both have one call's variance, unless the function has changed."""
        if not (paired := self._valued(stored, rows, times=2, tries=3)):
            return "changed"
        new, again = (self._values(stored, paired, call) for call in (0, 1))
        noise = np.square(new - again) / 2
        means = [np.mean([call.y[0] for call in self._calls(stored, row)[:2]], axis=0) for row in rows]
        drift = np.square(stored.y[rows] - means).mean(axis=0) / 1.5
        # Where a few points have most of the noise, they are as good as fewer (Satterthwaite's degrees of freedom).
        shares = noise / np.maximum(noise.sum(axis=0), np.finfo(float).tiny)
        freedom = np.minimum(2 / np.maximum(np.square(shares).sum(axis=0), 1 / len(paired)), len(paired))
        bound = stats.f.isf(_FALSE_ALARMS / new.shape[1], freedom, freedom)
        slack = _ROUNDING * np.abs(new).max(axis=0)
        return "noisy" if (drift <= bound * noise.mean(axis=0) + slack**2).all() else "changed"


def _differ(old: Array, new: Array) -> Mask:
    return np.asarray((np.abs(new - old) > _ROUNDING * np.abs(old).max(axis=0, initial=0)).any(axis=1))
