"""What a function's calls so far say about the next: how many points to send, and how long to wait."""

import math

from surro.targets.python import Declaration

FIRST_TIMEOUT = 600.0
LEAST_TIMEOUT = 30.0
_MOST_POINTS = 20_000


class CallStatistics:
    def __init__(self, declaration: Declaration) -> None:
        self.calls = 0  # that returned
        self.failures = 0  # points that raised, hung or crashed
        self.starting = 0.0  # seconds that a new child takes
        self._declaration = declaration
        self._points = 0
        self._size = 1.0
        self._quickest, self._slowest = math.inf, 0.0

    @property
    def timeout(self) -> float:
        """The declared one, or else one that is far beyond what calls have taken."""
        usual = FIRST_TIMEOUT if self.calls < 5 else max(LEAST_TIMEOUT, 50 * self._slowest)
        return self._declaration.timeout or usual

    def points(self, waiting: int) -> int:
        """For one request, when this many are waiting."""
        size = min(self._size, math.ceil(waiting / self._declaration.workers), _MOST_POINTS)
        if self._declaration.vectorized and self.failures:  # one bad point wastes its whole batch
            size = min(size, self._points / self.failures / 4)
        return max(1, int(size))

    def returned(self, points: int, seconds: float) -> None:
        self.calls += 1
        self._points += points
        self._quickest, self._slowest = min(self._quickest, seconds), max(self._slowest, seconds)
        # A vectorised call should outlast its fixed cost, yet lose little to a cancel and stay clear of its time-out.
        wanted = min(max(0.5, 4 * self._quickest), self.timeout / 4) if self._declaration.vectorized else 0.1
        self._size = min(points * wanted / max(seconds, 1e-7), 8 * self._size)
