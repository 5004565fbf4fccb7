"""Steps that are right on the very edge of a jump, as at `floor(3)` or `100 >= 100`.

Scaling an input rounds it, which moves a step by a few floats. So each step gets a feature of its own, the distance
from the edge, which is exact nearby and is scaled so that the unit swings fully between two neighbouring floats.
"""

from collections.abc import Callable
from dataclasses import astuple, replace

import numpy as np

from surro.arrays import Array
from surro.model.network import Network
from surro.training.coding.scalings import Feature, encoder
from surro.training.data.space import Space
from surro.training.methods.separation.axis import MARGIN, STEP

_FULL = 20.0  # tanh of this is 1 to the last bit
_SLIGHT = 1e-3  # of a jump
_HALVINGS = 64


def with_exact_edges(network: Network, space: Space, values: Callable[[Array], Array], contexts: Array) -> Network:
    """`values` is the function, scaled, and `contexts` are some of its points."""
    (first, *rest), features = network.members[0], network.encoder
    units, axes = np.nonzero(first.weight > 0.5 / STEP)
    if not len(units):
        return network
    inputs, each = features.source[axes], np.arange(len(units))
    t = -first.bias[units] / first.weight[units, axes]
    low, high = (
        space.place(np.tile((t[:, None] + side * MARGIN + 1) / 2, len(space)))[each, inputs] for side in (-1, 1)
    )

    def at(places: Array) -> Array:  # (steps, contexts · outputs)
        x = np.tile(contexts, (len(units), 1, 1))
        x[each, :, inputs] = places[:, None]
        return values(x.reshape(-1, len(space))).reshape(len(units), -1)

    start = at(low)
    rise = at(high) - start

    def risen(places: Array) -> Array:
        return np.asarray(((at(places) - start) * rise).sum(axis=1) / (np.square(rise).sum(axis=1) + 1e-300))

    for _ in range(_HALVINGS):
        middle = np.where((low < 0) & (high > 0), 0, low + (high - low) / 2)
        before = risen(middle) < _SLIGHT
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    scales = 2 * _FULL / np.maximum(high - low, 1e-300)
    steps = [Feature(i, centre=edge, scale=scale) for i, edge, scale in zip(inputs, high, scales, strict=True)]
    weight, bias = np.pad(first.weight, ((0, 0), (0, len(units)))), first.bias.copy()
    weight[units, axes], weight[units, len(features.source) + each] = 0, 1
    share = risen(high).clip(_SLIGHT, 1 - _SLIGHT)  # the edge itself may lie part of the way up
    bias[units] = np.where(share < 1 - _SLIGHT, np.arctanh(2 * share - 1), _FULL)
    own = [Feature(*row) for row in zip(*astuple(features), strict=True)]
    return Network(encoder(own + steps), ((replace(first, weight=weight, bias=bias), *rest),), network.decoder)
