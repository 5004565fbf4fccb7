"""Whether a model's parts fit together. The compiled kernel checks no index, so it relies on this."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from surro.errors import DamagedModel
from surro.model.activations import ACTIVATIONS
from surro.model.card import Card
from surro.model.domain import Domain
from surro.model.intervals import Intervals
from surro.model.network import AFFINE, LOG, ONE_HOT, Network
from surro.model.samples import Samples


def check_parts(card: Card, domain: Domain, samples: Samples, intervals: Intervals | None) -> None:
    """The network is checked by `check_network`, when its program is made."""
    inputs, rows = len(card.inputs), len(samples.x)
    _require([column.name for column in card.inputs] == card.target.input_names, "the card's inputs are its target's")
    _check_array("domain.low", domain.low, (inputs,))
    _check_array("domain.high", domain.high, (inputs,))
    _require(bool((domain.low <= domain.high).all()), "each range's low is at most its high")
    ranges = zip(card.inputs, domain.low, domain.high, strict=True)
    _require(all(c.bounds == (low, high) for c, low, high in ranges if c.categories), "the domain has each category")
    expected = (rows, inputs), (rows, len(card.outputs)), (rows, len(card.columns))
    _require((samples.x.shape, samples.y.shape, samples.predicted.shape) == expected, "the samples match the card")
    if intervals:
        columns, ranks = len(card.columns), intervals.ranks
        check_network(intervals.spread, inputs + columns, columns)
        _require(ranks.ndim == 1 and ranks.size > 0 and ranks.dtype.kind in "iu", "the intervals have ranks")
        shapes = intervals.relative.shape, intervals.scores.shape
        _require(shapes == ((columns,), (ranks.size, columns)), "the intervals have a score for each rank and output")
        for size in (intervals.drift, *(gap.size for gap in intervals.gaps)):
            _require(size is None or size.shape == (columns,), "the intervals widen by a size for each output")
    for levels in (domain.levels, intervals.levels if intervals else None):
        _require(levels is None or levels.shape == (2, inputs), "there are two levels for each input")


def check_network(network: Network, inputs: int, columns: int) -> None:
    encoder, features = network.encoder, network.encoder.source.size
    for name in ("source", "kind"):
        array = getattr(encoder, name)
        _require(array.shape == (features,) and array.dtype.kind in "iu", f"encoder.{name} has an integer a feature")
    _require(bool(((encoder.source >= 0) & (encoder.source < inputs)).all()), "every feature comes from an input")
    _require(bool(np.isin(encoder.kind, [AFFINE, LOG, ONE_HOT]).all()), "every feature is of a known kind")
    for name in ("origin", "centre", "scale"):
        _check_array(f"encoder.{name}", getattr(encoder, name), (features,))
    for name in ("centre", "scale", "sign"):
        _check_array(f"decoder.{name}", getattr(network.decoder, name), (columns,))
    for m, member in enumerate(network.members):
        width = features
        for i, layer in enumerate(member):
            _require(layer.activation in ACTIVATIONS, f"the activation {layer.activation!r} is known")
            _check_array(f"members.{m}.{i}.weight", layer.weight, (layer.bias.size, width))
            width = layer.bias.size
            _check_array(f"members.{m}.{i}.bias", layer.bias, (width,))
        linear = bool(member) and member[-1].activation == "identity"
        _require(linear and width == columns, f"member {m} ends in a linear layer of {columns} unit(s)")


def _check_array(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    _require(array.shape == shape and array.dtype == np.float64, f"{name} is float64 of shape {shape}")
    _require(bool(np.isfinite(array).all()), f"{name} is finite")


def _require(holds: bool, claim: str) -> None:
    if not holds:
        raise DamagedModel(f"the model is inconsistent: expected that {claim}")
