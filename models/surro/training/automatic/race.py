"""Successive halving between ways of training."""

from collections.abc import Iterator
from dataclasses import dataclass

from surro.training.automatic.judge import Verdict

FLOPS = 4e10  # a core's nominal speed


@dataclass(frozen=True)
class Lap:
    verdict: Verdict
    seconds: float  # as reckoned from the arithmetic: a race judged by the clock could not be repeated


def race(field: list[Iterator[Lap]], heat: float) -> Iterator[Lap]:
    """Each runs for `heat` seconds, and the better half go on for twice as long. The last one runs to its end."""
    while len(field) > 1:
        ranks = {}
        for runner in field:
            spent, seen = 0.0, [(3, 0.0)]
            while spent < heat and (lap := next(runner, None)):
                spent += lap.seconds
                seen.append(lap.verdict.rank)
                yield lap
            ranks[runner] = min(seen)
        field, heat = sorted(field, key=ranks.__getitem__)[: (len(field) + 1) // 2], 2 * heat
    yield from field[0]
