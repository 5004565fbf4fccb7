"""Refusing a request that contradicts itself or cannot fit in memory, before any work is done. No torch here."""

import math
from collections.abc import Iterator

from surro.errors import InvalidInput
from surro.model.settings import NetworkSettings, OptimizerSettings, SamplingSettings, Settings
from surro.targets.definition import Target
from surro.training.goal import Goal
from surro.training.recipe import sizes

_FIRST_ORDER = ("adam", "sgd", "adagrad", "rmsprop")
_TAKEN_BY = {
    "learning_rate": _FIRST_ORDER,
    "decay": _FIRST_ORDER,
    "momentum": ("adam", "sgd", "rmsprop"),
    "batch_size": ("lm", *_FIRST_ORDER),
}
_FEWEST_ROWS = 2  # to train on, and to test on


def check(target: Target, settings: Settings) -> None:
    """Raise `InvalidInput`, with every reason, unless each value that is given can be obeyed."""
    Goal.of(target, settings)
    if (search := sizes.search_of(settings.network)) and max(search.depth) > sizes.MAX_DEPTH:
        raise InvalidInput(f"network.search.depth: a network has at most {sizes.MAX_DEPTH} hidden layers")
    reasons = [
        *_task(target, settings),
        *_shape(target, settings.network),
        *_size(target, settings),
        *_optimizer(settings),
        *(_table(target, settings.sampling) if target.kind == "table" else _design(target, settings)),
        *_split(target, settings),
    ]
    if reasons:
        raise InvalidInput("; ".join(reasons))


def is_manual(settings: Settings) -> bool:
    """Whether anything is set that the automatic ways of training cannot honour."""
    return sets_training(settings) or settings.sampling != SamplingSettings()


def sets_training(settings: Settings) -> bool:
    """Whether the user has a say in the network or its optimiser, beyond a cap on the size."""
    network = settings.network.model_copy(update={"max_weights": None, "search": settings.network.search or None})
    return network != NetworkSettings() or settings.optimizer != OptimizerSettings()


def _task(target: Target, settings: Settings) -> Iterator[str]:
    loss = settings.optimizer.loss
    if not target.classes:
        if loss == "cross_entropy":
            yield f"optimizer.loss: cross_entropy needs an output with classes, and {target.name!r} gives numbers"
        return
    if loss not in (None, "cross_entropy"):
        yield f"optimizer.loss: {target.name!r} gives classes, which are trained by cross_entropy, not {loss}"
    for field in ("max_abs_error", "max_rel_error"):
        if getattr(settings, field) is not None:
            yield f"{field}: {target.name!r} gives classes; bound its error rate with tolerance"
    for field in ("noise", "outliers"):
        if getattr(settings.sampling, field):
            yield f"sampling.{field} shifts numbers, and {target.name!r} gives classes"


def _shape(target: Target, network: NetworkSettings) -> Iterator[str]:
    smallest, what = network.hidden or [], "a linear model" if network.hidden is None else "network.hidden"
    if search := sizes.search_of(network):
        smallest, what = [search.width[0]] * search.depth[0], "the smallest network of network.search"
        if network.hidden is not None:
            yield "network.hidden fixes the shape, and network.search looks for one: give only one of them"
        for field, (low, high) in (("width", search.width), ("depth", search.depth)):
            if low > high:
                yield f"network.search.{field}: the range from {low} to {high} is empty"
    if network.max_weights and (count := sizes.weights(target, smallest)) > network.max_weights:
        yield f"network.max_weights is {network.max_weights:,}, but {what} has {count:,} weights"


def _size(target: Target, settings: Settings) -> Iterator[str]:
    network, optimizer = settings.network, settings.optimizer
    search = sizes.search_of(network)
    hidden = [search.width[1]] * search.depth[1] if search else network.hidden or []
    what = "the largest network of network.search" if search else "network.hidden" if hidden else "a linear model"
    count = min(sizes.weights(target, hidden), network.max_weights or math.inf)
    if count > sizes.MAX_WEIGHTS:
        yield f"{what} has {count:,} weights, too many for a worker's memory; the most is {sizes.MAX_WEIGHTS:,}"
    elif sum(hidden) > sizes.MAX_UNITS:
        yield f"{what} has {sum(hidden):,} units, too many for a worker's memory; the most is {sizes.MAX_UNITS:,}"
    elif optimizer.name == "lbfgs" and count > sizes.MAX_LBFGS_WEIGHTS:
        yield f"{what} has {count:,} weights, and lbfgs has memory for {sizes.MAX_LBFGS_WEIGHTS:,}; use adam"
    elif optimizer.name == "lm":
        yield from _second_order(settings, target, hidden, what, count)


def _second_order(settings: Settings, target: Target, hidden: list[int], what: str, weights: float) -> Iterator[str]:
    """A large network takes `lm` only in small batches, and these must be asked for."""
    most = sizes.most_second_order_rows(sizes.widths(target, hidden))
    given = filter(None, [settings.optimizer.batch_size, settings.sampling.points, target.rows])
    if min(given, default=math.inf) > most and (weights > sizes.MAX_SYSTEM or settings.optimizer.batch_size):
        yield (
            f"{what} has {weights:,} weights, for which a step of lm has memory for {most:,} rows; "
            "leave out optimizer.name, or give an optimizer.batch_size of no more than that"
        )


def _optimizer(settings: Settings) -> Iterator[str]:
    optimizer = settings.optimizer
    for field, takers in _TAKEN_BY.items():
        if getattr(optimizer, field) and optimizer.name not in (None, *takers):
            yield f"optimizer.{field}: {optimizer.name} has none; it is for {', '.join(takers)}"
    if optimizer.patience and settings.sampling.validation_fraction == 0:
        yield "optimizer.patience watches the validation loss, and sampling.validation_fraction is 0"


def _table(target: Target, sampling: SamplingSettings) -> Iterator[str]:
    if sampling.method:
        yield f"sampling.method places new points, and the table {target.name!r} has only its rows"
    if sampling.points and target.rows and sampling.points > target.rows:
        yield f"sampling.points is {sampling.points:,}, but the table {target.name!r} has {target.rows:,} rows"


def _design(target: Target, settings: Settings) -> Iterator[str]:
    sampling, inputs, budget = settings.sampling, len(target.inputs), settings.max_evaluations
    if budget and budget < 2 * _FEWEST_ROWS and (is_manual(settings) or target.classes):
        yield f"max_evaluations is {budget}, and training and testing need {_FEWEST_ROWS} points each"
    points, what = sampling.points, "sampling.points"
    if sampling.method == "grid" and points is None:
        points, what = 2**inputs, f"the smallest grid in {inputs} inputs"
    if points is None:
        return
    if points > (most := sizes.most_points(target)):
        yield f"{what} is {points:,} points, too many for a worker's memory; the most is {most:,}"
    elif budget and points > budget:
        yield f"{what} is {points:,} points, but max_evaluations is {budget:,}"
    elif budget and sampling.test_fraction == 0 and points + _FEWEST_ROWS > budget:
        yield f"sampling.test_fraction is 0, and max_evaluations ({budget:,}) leaves no fresh points to test on"
    elif sampling.method == "grid" and (side := sizes.grid_side(points, inputs)) ** inputs != points:
        near = " or ".join(f"{k**inputs:,} ({k}^{inputs})" for k in (side, side + 1) if k > 1)
        yield f"sampling.points counts the whole grid, and {points:,} is no grid in {inputs} inputs; try {near}"


def _split(target: Target, settings: Settings) -> Iterator[str]:
    sampling = settings.sampling
    rows = sampling.points or target.rows or settings.max_evaluations
    if (sampling.validation_fraction or 0) + (sampling.test_fraction or 0) >= 1:
        yield "sampling.validation_fraction and sampling.test_fraction add up to 1 or more, which leaves no training"
    elif is_manual(settings) and rows and (left := sizes.Split.of(rows, sampling).training) < _FEWEST_ROWS:
        yield f"sampling leaves {max(left, 0)} of {rows:,} points to train on, and at least {_FEWEST_ROWS} are needed"
