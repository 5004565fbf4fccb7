"""Which networks to train: the user's, those of a random search, or the usual one for the other options."""

import numpy as np

from surro.model.settings import Search, Settings
from surro.targets.definition import Target
from surro.training.mlp import Mlp
from surro.training.recipe import sizes
from surro.training.recipe.design import is_exact
from surro.training.recipe.first_order import RULES
from surro.training.recipe.losses import logits
from surro.training.recipe.method import named

Hidden = tuple[int, ...]

USUAL_ACTIVATION = "algebraic"


def to_try(target: Target, settings: Settings, rows: int | None, rng: np.random.Generator) -> list[Hidden]:
    """The hidden layers of each network to try. `rows` is None when as many can be drawn as are wanted."""
    network = settings.network
    if network.hidden is not None:
        return [tuple(network.hidden)]
    cap = min(network.max_weights or sizes.MAX_WEIGHTS, sizes.MAX_WEIGHTS)
    if search := sizes.search_of(network):
        return [_random_shape(target, search, cap, rng) for _ in range(search.trials)]
    return [_usual_shape(target, settings, rows, cap)]


def _random_shape(target: Target, search: Search, cap: int, rng: np.random.Generator) -> Hidden:
    width, depth = (int(rng.integers(low, high + 1)) for low, high in (search.width, search.depth))
    while sizes.weights(target, (width,) * depth) > cap:
        width, depth = (width - 1, depth) if width > search.width[0] else (width, depth - 1)
    return (width,) * depth


def _usual_shape(target: Target, settings: Settings, rows: int | None, cap: int) -> Hidden:
    """Small for second order, whose steps cost the square of the size; wider for gradients alone, and for kinks."""
    hidden: Hidden = (12, 12, 12) if len(target.inputs) < 5 else (20, 10)
    if named(settings.optimizer) in (*RULES, "lbfgs") or "relu" in (settings.network.activation or ""):
        hidden = (32, 32)
    elif target.classes or not is_exact(target, settings.sampling):
        hidden = (12, 12) if (rows or 0) < 20_000 else (24, 24)
    if sizes.answers(target) > min(hidden) / 2:  # the last layer must not be a bottleneck
        hidden = (min(128, max(2 * sizes.answers(target), *hidden)),) * 2
    return shrunk(target, hidden, cap)


def shrunk(target: Target, hidden: Hidden, cap: int) -> Hidden:
    """Narrower, and then shallower, until it has no more than `cap` weights."""
    while hidden and sizes.weights(target, hidden) > cap:
        hidden = hidden[:-1] if min(hidden) <= (3 if len(hidden) > 1 else 1) else tuple(w * 7 // 8 for w in hidden)
    return hidden


def mlp_of(target: Target, features: int, hidden: Hidden, settings: Settings) -> Mlp:
    outputs = logits(len(target.classes)) if target.classes else len(target.outputs)
    return Mlp.of(features, hidden, outputs, settings.network.activation or USUAL_ACTIVATION)
