"""What the options under `network`, `optimizer` and `sampling` come to. Neither torch nor SciPy here.

The limits on size keep a worker under 1 GiB.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from surro.model.settings import NetworkSettings, OptimizerSettings, Search, Settings
from surro.targets.definition import Target

MAX_WEIGHTS = 5_000_000  # training and saving hold about a dozen copies
MAX_LBFGS_WEIGHTS = 2_000_000  # its history is ten copies more, at the least
MAX_DEPTH = 64
MAX_UNITS = 50_000  # in all the hidden layers
MAX_VALUES = 10_000_000  # points × (inputs + outputs)
MAX_SYSTEM = 3000  # unknowns in the linear system of a Levenberg-Marquardt step
_HELD_UNITS = 4_000_000  # units × points in such a step, which holds about eight copies

FIRST_ORDER = ("adam", "sgd", "adagrad", "rmsprop")
FEWEST_POINTS = 3  # that can be cross-validated
USUAL_ACTIVATION = "algebraic"
USUAL_VALIDATION, USUAL_TEST = 0.15, 0.2  # shares of the points
_FIX_THE_POINTS = {"sampling.points", "sampling.test_fraction", "sampling.noise", "sampling.outliers"}
_FOR_ANY_METHOD = {"network.max_weights", "sampling.method", *_FIX_THE_POINTS}

Hidden = tuple[int, ...]


def training_options(settings: Settings) -> list[str]:
    """Those given that say what network to train, or how. A method runs only if it honours them all."""
    return [name for name in _given(settings) if name not in _FOR_ANY_METHOD]


def fixing_points(settings: Settings) -> list[str]:
    """Those given under which every point is chosen before training starts."""
    return [name for name in _given(settings) if name not in _FOR_ANY_METHOD - _FIX_THE_POINTS]


def _given(settings: Settings) -> list[str]:
    return [
        f"{group}.{name}"
        for group in ("network", "optimizer", "sampling")
        for name, value in getattr(settings, group).model_dump(exclude_defaults=True).items()
        if value is not False
    ]


def is_spoiled(settings: Settings) -> bool:
    return bool(settings.sampling.noise or settings.sampling.outliers)


def rows_for(fraction: float | None, rows: int) -> int:
    return max(1, round(fraction * rows)) if fraction else 0


def optimizer_name(options: OptimizerSettings) -> str | None:
    """The optimiser that the options name, or that they imply by setting what only some have."""
    if options.name or options.momentum:
        return options.name or "sgd"
    return "adam" if options.learning_rate or options.decay or options.batch_size else None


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


def most_probed(target: Target) -> int:
    """Points at which a classifier is checked at a time."""
    return min(200_000, 4_000_000 // (len(target.inputs) + answers(target)))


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


def shapes(target: Target, settings: Settings, rng: np.random.Generator) -> list[Hidden]:
    """The hidden layers of each network to try."""
    network = settings.network
    if network.hidden is not None:
        return [tuple(network.hidden)]
    cap = min(network.max_weights or MAX_WEIGHTS, MAX_WEIGHTS)
    if search := search_of(network):
        return [_random_shape(target, search, cap, rng) for _ in range(search.trials)]
    return [_usual_shape(target, settings, cap)]


def _random_shape(target: Target, search: Search, cap: int, rng: np.random.Generator) -> Hidden:
    width, depth = (int(rng.integers(low, high + 1)) for low, high in (search.width, search.depth))
    while weights(target, (width,) * depth) > cap:
        width, depth = (width - 1, depth) if width > search.width[0] else (width, depth - 1)
    return (width,) * depth


def _usual_shape(target: Target, settings: Settings, cap: int) -> Hidden:
    """Small for second order, whose steps cost the square of the size; wider for gradients alone, and for kinks."""
    hidden: Hidden = (12, 12, 12) if len(target.inputs) < 5 else (20, 10)
    if optimizer_name(settings.optimizer) in (*FIRST_ORDER, "lbfgs") or "relu" in (settings.network.activation or ""):
        hidden = (32, 32)
    elif target.classes or target.kind == "table" or is_spoiled(settings):
        hidden = (12, 12) if (settings.sampling.points or target.rows or 0) < 20_000 else (24, 24)
    if answers(target) > min(hidden) / 2:  # the last layer must not be a bottleneck
        hidden = (min(128, max(2 * answers(target), *hidden)),) * 2
    return shrunk(target, hidden, cap)


def shrunk(target: Target, hidden: Hidden, cap: int) -> Hidden:
    """Narrower, and then shallower, until it has no more than `cap` weights."""
    while hidden and weights(target, hidden) > cap:
        hidden = hidden[:-1] if min(hidden) <= (3 if len(hidden) > 1 else 1) else tuple(w * 7 // 8 for w in hidden)
    return hidden


def has_room_for(features: int, target: Target, settings: Settings) -> bool:
    """Whether the networks that are sized in advance, or else a linear one, keep to the cap with so many features."""
    sized = training_options(settings) or target.classes
    hidden = shapes(target, settings, np.random.default_rng(settings.seed)) if sized else [()]
    return all(
        _size([features, *own, answers(target)]) <= (settings.network.max_weights or MAX_WEIGHTS) for own in hidden
    )
