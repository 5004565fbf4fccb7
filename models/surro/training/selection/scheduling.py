"""Two ways to share time between streams of candidates."""

from collections.abc import Iterator

from surro.training.selection.candidate import Candidate

TIME_FOR_SHAPES = 2  # seconds; with fewer, a method tries one shape


def round_robin(streams: list[Iterator[Candidate]]) -> Iterator[Candidate]:
    """One from each in turn. A stream that ends is taken off the list."""
    while streams:
        for stream in list(streams):
            if candidate := next(stream, None):
                yield candidate
            else:
                streams.remove(stream)


def successive_halving(streams: list[Iterator[Candidate]], seconds: float) -> Iterator[Candidate]:
    """Each runs for so many seconds, and the better half go on for twice as long. The last one runs to its end."""
    while len(streams) > 1:
        ranks = {}
        for stream in streams:
            spent, seen = 0.0, [(4, 0.0)]
            while spent < seconds and (candidate := next(stream, None)):
                spent += candidate.seconds
                seen.append(candidate.rank)
                yield candidate
            ranks[stream] = min(seen)
        streams, seconds = sorted(streams, key=ranks.__getitem__)[: (len(streams) + 1) // 2], 2 * seconds
    yield from streams[0]


def between_shapes(planned: float) -> float:
    """The seconds that each of a method's shapes gets in the first round of halving, out of so many in all."""
    return min(planned / 52, 0.4)


def between_methods(planned: float) -> float:
    """The same for each method, which needs time enough to choose among its shapes first."""
    return (13 if planned >= TIME_FOR_SHAPES else 4) * between_shapes(planned)
