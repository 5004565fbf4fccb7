"""Refusing a request that contradicts itself or cannot fit in memory, before any work is done. No torch here."""

import math
from collections.abc import Iterator

from surro.errors import InvalidInput
from surro.model.settings import NetworkSettings, SamplingSettings, Settings
from surro.targets.definition import Target
from surro.training import options
from surro.training.goal import Goal
from surro.training.options import FEWEST_POINTS, FIRST_ORDER

_TAKEN_BY = {
    "learning_rate": FIRST_ORDER,
    "decay": FIRST_ORDER,
    "momentum": ("adam", "sgd", "rmsprop"),
    "batch_size": ("lm", *FIRST_ORDER),
}
_FEWEST_ROWS = 2  # to train on, and to test on


def check(target: Target, settings: Settings) -> None:
    """Raise `InvalidInput`, with every reason, unless each value that is given can be obeyed."""
    Goal.of(target, settings)
    if (search := options.search_of(settings.network)) and max(search.depth) > options.MAX_DEPTH:
        raise InvalidInput(f"network.search.depth: a network has at most {options.MAX_DEPTH} hidden layers")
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
    if search := options.search_of(network):
        smallest, what = [search.width[0]] * search.depth[0], "the smallest network of network.search"
        if network.hidden is not None:
            yield "network.hidden fixes the shape, and network.search looks for one: give only one of them"
        for field, (low, high) in (("width", search.width), ("depth", search.depth)):
            if low > high:
                yield f"network.search.{field}: the range from {low} to {high} is empty"
    if network.max_weights and (count := options.weights(target, smallest)) > network.max_weights:
        yield f"network.max_weights is {network.max_weights:,}, but {what} has {count:,} weights"


def _size(target: Target, settings: Settings) -> Iterator[str]:
    network, optimizer = settings.network, settings.optimizer
    search = options.search_of(network)
    hidden = [search.width[1]] * search.depth[1] if search else network.hidden or []
    what = "the largest network of network.search" if search else "network.hidden" if hidden else "a linear model"
    count = min(options.weights(target, hidden), network.max_weights or math.inf)
    if count > options.MAX_WEIGHTS:
        yield f"{what} has {count:,} weights, too many for a worker's memory; the most is {options.MAX_WEIGHTS:,}"
    elif sum(hidden) > options.MAX_UNITS:
        yield f"{what} has {sum(hidden):,} units, too many for a worker's memory; the most is {options.MAX_UNITS:,}"
    elif optimizer.name == "lbfgs" and count > options.MAX_LBFGS_WEIGHTS:
        yield f"{what} has {count:,} weights, and lbfgs has memory for {options.MAX_LBFGS_WEIGHTS:,}; use adam"
    elif optimizer.name == "lm":
        yield from _second_order(settings, target, hidden, what, count)


def _second_order(settings: Settings, target: Target, hidden: list[int], what: str, weights: float) -> Iterator[str]:
    """A large network takes `lm` only in small batches, and these must be asked for."""
    most = options.most_second_order_rows(options.widths(target, hidden))
    given = filter(None, [settings.optimizer.batch_size, settings.sampling.points, target.rows])
    if min(given, default=math.inf) > most and (weights > options.MAX_SYSTEM or settings.optimizer.batch_size):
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
    if budget and budget < 2 * _FEWEST_ROWS and (options.fixing_points(settings) or target.classes):
        yield f"max_evaluations is {budget}, and training and testing need {_FEWEST_ROWS} points each"
    elif budget and budget < FEWEST_POINTS:
        yield f"max_evaluations is {budget}, but a model and its error need at least {FEWEST_POINTS}"
    points, what = sampling.points, "sampling.points"
    if sampling.method == "grid" and points is None:
        points, what = 2**inputs, f"the smallest grid in {inputs} inputs"
    if points is None:
        return
    if points > (most := options.most_points(target)):
        yield f"{what} is {points:,} points, too many for a worker's memory; the most is {most:,}"
    elif budget and points > budget:
        yield f"{what} is {points:,} points, but max_evaluations is {budget:,}"
    elif budget and sampling.test_fraction == 0 and points + _FEWEST_ROWS > budget:
        yield f"sampling.test_fraction is 0, and max_evaluations ({budget:,}) leaves no fresh points to test on"
    elif sampling.method == "grid" and (side := options.grid_side(points, inputs)) ** inputs != points:
        near = " or ".join(f"{k**inputs:,} ({k}^{inputs})" for k in (side, side + 1) if k > 1)
        yield f"sampling.points counts the whole grid, and {points:,} is no grid in {inputs} inputs; try {near}"


def _split(target: Target, settings: Settings) -> Iterator[str]:
    sampling = settings.sampling
    rows = sampling.points or target.rows or settings.max_evaluations
    if (sampling.validation_fraction or 0) + (sampling.test_fraction or 0) >= 1:
        yield "sampling.validation_fraction and sampling.test_fraction add up to 1 or more, which leaves no training"
    elif rows and options.fixing_points(settings):
        left = rows - sum(options.rows_for(f, rows) for f in (sampling.validation_fraction, sampling.test_fraction))
        if left < _FEWEST_ROWS:
            yield f"sampling leaves {max(left, 0)} of {rows:,} points to train on, and {_FEWEST_ROWS} are needed"
