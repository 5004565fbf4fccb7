"""How large a network and its rows are, and how large they may be for a worker to stay under 1 GiB. No torch here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from surro.model.settings import NetworkSettings, SamplingSettings, Search
from surro.targets.definition import Target

MAX_WEIGHTS = 5_000_000  # training and saving hold about a dozen copies
MAX_LBFGS_WEIGHTS = 2_000_000  # its history is ten copies more, at the least
MAX_DEPTH = 64
MAX_UNITS = 50_000  # in all the hidden layers
MAX_VALUES = 10_000_000  # points × (inputs + outputs)
MAX_SYSTEM = 3000  # unknowns in the linear system of a Levenberg-Marquardt step
_HELD_UNITS = 4_000_000  # units × points in such a step, which holds about eight copies


def features(target: Target) -> int:
    return sum(len(column.categories) if column.categories else 1 for column in target.inputs)


def answers(target: Target) -> int:
    return len(target.classes or target.outputs)


def widths(target: Target, hidden: Sequence[int]) -> list[int]:
    return [features(target), *hidden, answers(target)]


def weights(target: Target, hidden: Sequence[int]) -> int:
    return _size(widths(target, hidden))


def _size(layers: Sequence[int]) -> int:
    return sum(units * (inputs + 1) for inputs, units in pairwise(layers))


def most_second_order_rows(layers: Sequence[int]) -> int:
    """In one Levenberg-Marquardt batch, which is solved for whichever is fewer: weights or values."""
    outputs, most = layers[-1], _HELD_UNITS // sum(layers)
    if _size(layers) > MAX_SYSTEM:
        most = min(most, MAX_SYSTEM // outputs, _HELD_UNITS // (outputs * sum(layers[1:])))
    return max(most, 1)


def most_points(target: Target) -> int:
    return MAX_VALUES // (len(target.inputs) + len(target.outputs))


def grid_side(points: int, inputs: int) -> int:
    """Of the largest grid with at most this many points."""
    side: int = round(points ** (1 / inputs))
    return side if side**inputs <= points else side - 1


def search_of(network: NetworkSettings) -> Search | None:
    """The search in full, however it was written."""
    if isinstance(network.search, Search):
        return network.search
    if not network.search:
        return None
    return Search() if network.search is True else Search(trials=network.search)


@dataclass(frozen=True)
class Split:
    """How many rows serve each purpose."""

    training: int
    validation: int
    test: int

    @classmethod
    def of(cls, rows: int, sampling: SamplingSettings, usual_validation: float = 0, usual_test: float = 0) -> Self:
        """A fraction is of all the rows. One that is not given is the usual share of what the given ones leave."""

        def part(fraction: float | None) -> int:
            return max(1, round(fraction * rows)) if fraction else 0

        validation, test = part(sampling.validation_fraction), part(sampling.test_fraction)
        spare = max(rows - validation - test - 1, 0)
        if sampling.test_fraction is None and usual_test:
            test = min(max(1, round(usual_test * spare)), spare)
        if sampling.validation_fraction is None:
            validation = int(usual_validation * (rows - test))
        if validation + test >= rows:  # failed calls, or a fold, left fewer rows than the fractions were checked for
            validation = max(rows - test - 1, 0)
        return cls(rows - validation - test, validation, test)
