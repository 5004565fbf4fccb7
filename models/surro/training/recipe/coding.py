"""The four scalings, as an encoder and a decoder."""

import numpy as np

from surro.arrays import Array, Mask
from surro.errors import InvalidInput
from surro.model.network import AFFINE, LOG, Decoder, Encoder, Layer, Member, Network
from surro.targets.definition import Input
from surro.targets.source import Table
from surro.training.encoding import even_encoder, one_hot, survey
from surro.training.sampling import spread_out
from surro.training.scaling import Feature, encoder, mean_and_deviation, one_sign, ranged, standardising

_WIDE_OUTPUT = 1e4


def encoder_for(rows: Table, scaling: str) -> Encoder:
    if scaling == "auto" and rows.target.kind == "table":
        return even_encoder(rows.target, survey(rows.x))
    target = spread_out(rows.target) if scaling == "auto" else rows.target
    return encoder(
        feature
        for i, column in enumerate(target.inputs)
        for feature in one_hot(i, column) or [_feature(i, column, rows.x[:, i], scaling)]
    )


def _feature(source: int, column: Input, values: Array, scaling: str) -> Feature:
    (low, high), log = column.bounds, column.scale == "log"
    if scaling == "none":
        return Feature(source, LOG if log else AFFINE)
    if scaling == "standard":
        (mean,), (deviation,) = mean_and_deviation((np.log(values) if log else values)[:, None])
        return Feature(source, LOG if log else AFFINE, 0.0, mean, 1 / deviation if deviation else 0.0)
    return ranged(source, low, high, 0.0 if log else None)


def decoder_for(rows: Table, scaling: str, relative: Mask | bool = False) -> Decoder:
    """`relative` marks the outputs whose relative error is bounded, which `auto` fits by their logarithms."""
    if classes := rows.target.classes:
        return softmax(len(classes))
    y, outputs = rows.y, rows.target.outputs
    log = np.array([output.scale == "log" for output in outputs])
    for j in np.flatnonzero(log & (one_sign(y) == 0))[:1]:
        raise InvalidInput(f"output {outputs[j].name!r} has a log scale, but its training values are not of one sign")
    if scaling == "auto":
        log |= np.array([output.scale is None for output in outputs]) & (_spans_decades(y) | relative)
    if scaling in ("auto", "standard"):
        return standardising(y, log)
    plain = Decoder(np.zeros(len(log)), np.ones(len(log)), one_sign(y) * log)
    if scaling == "none":
        return plain
    low, high = np.quantile(plain.inverse(y), [0, 1], axis=0)
    return Decoder(low / 2 + high / 2, high / 2 - low / 2, plain.sign)


def _spans_decades(y: Array) -> Mask:
    """Judged by the bulk of the values: a few near a zero at the edge of the box do not count."""
    low, high = np.quantile(np.abs(y), [0.05, 1], axis=0)
    return np.asarray(high / _WIDE_OUTPUT > low)


def softmax(classes: int) -> Decoder:
    return Decoder(np.zeros(classes), np.ones(classes), np.zeros(classes), softmax=True)


def network_of(encoder: Encoder, member: Member, decoder: Decoder) -> Network:
    """A classifier that was trained with one logit gets the other, which is 0."""
    *hidden, last = member
    missing = len(decoder.centre) - len(last.bias)
    padded = Layer(np.pad(last.weight, [(missing, 0), (0, 0)]), np.pad(last.bias, (missing, 0)), last.activation)
    return Network(encoder, ((*hidden, padded),), decoder)


def trained_part(network: Network, outputs: int) -> Member:
    """The member that `network_of` was given."""
    *hidden, last = network.members[0]
    return (*hidden, Layer(last.weight[-outputs:], last.bias[-outputs:], last.activation))
