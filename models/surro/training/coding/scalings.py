"""Encoders and decoders that bring inputs and outputs to a size near 1, and the rule for taking logarithms.

An input's logarithm is seen beside the input itself wherever its `Space` has an origin for one. An output of one sign
is learned by its logarithm if its relative error is bounded, or if a quick trial does better so. A declared `scale`
settles either.
"""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from typing import Literal

import numpy as np

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput
from surro.model.activations import ACTIVATIONS
from surro.model.moments import mean_and_deviation, one_sign, rms
from surro.model.network import AFFINE, LOG, ONE_HOT, Decoder, Encoder, Layer, Member, Network
from surro.targets.definition import Input, Output
from surro.training.data.observations import Observations
from surro.training.data.space import Space
from surro.training.data.statistics import is_log_spread, random_layer, ridge, survey

DECADES = 1000  # largest over smallest: past this, an output's small end is lost in its standard deviation
_TRIAL_RATIO, _TRIAL_ROWS = 5, 512  # a logarithm hardly bends a narrower output
_TRIAL_GAIN, _TRIAL_GAIN_OVER_DECADES = 0.7, 3  # its error over the plain one's, under which the logarithm is taken

# As `network.scaling`. "auto" maps inputs onto [-1, 1]; "centred" standardises them, as priors on the weights assume.
Style = Literal["auto", "centred", "minmax", "standard", "none"]


@dataclass(frozen=True)
class Scaling:
    encoder: Encoder
    decoder: Decoder

    @property
    def features(self) -> int:
        return len(self.encoder.source)

    @property
    def columns(self) -> int:
        return len(self.decoder.centre)

    @property
    def trained_columns(self) -> int:
        """Of two classes, the first has a logit fixed at 0."""
        return 1 if self.decoder.softmax and self.columns == 2 else self.columns

    def network(self, *members: Member) -> Network:
        """A member may give `trained_columns` alone."""
        padded = tuple(among_outputs(member, (self.columns - len(member[-1].bias), 0)) for member in members)
        return Network(self.encoder, padded, self.decoder)

    def trained_part(self, member: Member) -> Member:
        """The member that `network` was given."""
        *hidden, last = member
        return (*hidden, Layer(last.weight[-self.trained_columns :], last.bias[-self.trained_columns :], "identity"))


def among_outputs(member: Member, margins: tuple[int, int]) -> Member:
    """It gives 0 for so many outputs before and after its own."""
    *hidden, last = member
    return (*hidden, replace(last, weight=np.pad(last.weight, [margins, (0, 0)]), bias=np.pad(last.bias, margins)))


def scaled(member: Member, factors: Array) -> Member:
    """Each of its outputs is multiplied by its factor."""
    *hidden, last = member
    return (*hidden, replace(last, weight=factors[:, None] * last.weight, bias=factors * last.bias))


@dataclass(frozen=True)
class Feature:
    """One row of an `Encoder`."""

    source: int
    kind: int = AFFINE
    origin: float = 0.0
    centre: float = 0.0
    scale: float = 1.0


def ranged(source: int, low: float, high: float, log_origin: float | None = None) -> Feature:
    """The feature that maps [low, high] onto [-1, 1], linearly or by the logarithm of the distance from an origin."""
    if log_origin is not None:
        low, high = np.log(np.abs([low - log_origin, high - log_origin]))
    scale = 2 / (high - low) if abs(high - low) > 1e-307 else 0.0  # or it would overflow
    return Feature(source, AFFINE if log_origin is None else LOG, log_origin or 0.0, low + (high - low) / 2, scale)


def encoder(features: Iterable[Feature]) -> Encoder:
    source, kind, origin, centre, scale = np.array([astuple(f) for f in features], dtype=np.float64).reshape(-1, 5).T
    return Encoder(source.astype(np.int64), kind.astype(np.int64), origin.copy(), centre.copy(), scale.copy())


def input_encoder(space: Space, x: Array, inputs: Indices, style: Style, logs: bool = True) -> Encoder:
    """Without `logs`, or in a style that the user chose, a numeric input is one feature."""
    some, logs = survey(x), logs and style in ("auto", "centred")
    return encoder(f for i in inputs.tolist() for f in _features(space, i, some[:, i], style, logs))


def _features(space: Space, i: int, values: Array, style: Style, logs: bool) -> Iterator[Feature]:
    column, origin = space.inputs[i], float(space.log_origins[i])
    if column.categories and style == "centred":
        first = len(column.categories) == 2  # of two categories, one says it all
        yield from (Feature(i, ONE_HOT, k, (values == k).mean(), 2) for k in range(first, len(column.categories)))
    elif column.categories:
        yield from _one_hot(i, column)
    else:
        if column.scale != "log":
            yield _numeric(i, column, values, None, style)
        if column.scale == "log" or (logs and not np.isnan(origin)):
            yield _numeric(i, column, values, origin, style)


def _one_hot(source: int, column: Input) -> list[Feature]:
    return [Feature(source, ONE_HOT, float(index)) for index in range(len(column.categories or ()))]


def _numeric(source: int, column: Input, values: Array, log_origin: float | None, style: Style) -> Feature:
    kind = AFFINE if log_origin is None else LOG
    if style == "none":
        return Feature(source, kind)
    if style in ("centred", "standard"):
        seen = values if log_origin is None else np.log(np.abs(values - log_origin))
        (mean,), (deviation,) = mean_and_deviation(seen[:, None])
        if deviation > 1e-300:
            return Feature(source, kind, log_origin or 0.0, mean, 1 / deviation)
    return ranged(source, *column.bounds, log_origin)


def even_features(inputs: list[Input], x: Array) -> list[Feature]:
    """For measuring distances between rows: the features within [-1, 1] over which they lie most evenly."""
    features = []
    for i, column in enumerate(inputs):
        low, high = column.bounds
        if low < high:
            log = column.scale == "log" if column.scale else (low > 0 or high < 0) and is_log_spread(x[:, i])
            features += _one_hot(i, column) or [ranged(i, low, high, 0.0 if log else None)]
    return features


def output_logs(outputs: list[Output], space: Space, rows: Observations, relative: Mask, style: Style) -> Mask:
    """Which outputs are learned by their logarithms. `relative` marks those whose relative error matters."""
    declared, signed = np.array([output.scale or "" for output in outputs]), one_sign(rows.y) != 0
    for j in np.flatnonzero((declared == "log") & ~signed)[:1]:
        raise InvalidInput(f"output {outputs[j].name!r} has a log scale, but its training values are not of one sign")
    free = signed & (declared == "") & (style in ("auto", "centred")) & (not outputs[0].classes)
    log: Mask = (declared == "log") | (free & relative)
    smallest, bulk, largest = np.quantile(np.abs(survey(rows.y)), [0, 0.1, 1], axis=0)  # a few may be near a zero
    if (tried := free & ~log & (largest / _TRIAL_RATIO > smallest) & (len(rows) >= 10)).any():
        gain = np.where(largest / DECADES > bulk, _TRIAL_GAIN_OVER_DECADES, _TRIAL_GAIN)
        log[tried] = _trial(space, rows.of_outputs(np.flatnonzero(tried))) < gain[tried]
    return log


@np.errstate(all="ignore")
def _trial(space: Space, rows: Observations) -> Array:
    """For each output, the leave-one-out error of a ridge regression on its logarithm, over that of one on itself."""
    rng = np.random.default_rng(0)
    rows = rows.at_most(_TRIAL_ROWS, rng)
    features = input_encoder(space, rows.x, space.varying, "auto")(rows.x)
    layer = random_layer(features.shape[1], rng, 96)
    units = np.hstack([features, ACTIVATIONS[layer.activation].value(np, features @ layer.weight.T + layer.bias)])
    y = np.hstack([rows.y, rows.y])
    both = output_decoder(y, np.arange(y.shape[1]) < rows.y.shape[1])
    by_log, plain = np.split(rms(both(ridge(units, both.inverse(y))[1]) - y), 2)
    return np.asarray(by_log / plain)


def output_decoder(y: Array, log: Mask | bool = False, style: Style = "standard") -> Decoder:
    plain = Decoder(np.zeros(y.shape[1]), np.ones(y.shape[1]), one_sign(y) * log)
    if style == "none":
        return plain
    if style == "minmax":
        low, high = np.quantile(plain.inverse(y), [0, 1], axis=0)
        return Decoder(low / 2 + high / 2, high / 2 - low / 2, plain.sign)
    return Decoder(*mean_and_deviation(plain.inverse(y)), plain.sign)


def softmax(classes: int) -> Decoder:
    return Decoder(np.zeros(classes), np.ones(classes), np.zeros(classes), softmax=True)
