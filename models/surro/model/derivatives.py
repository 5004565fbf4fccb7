"""A network's first and second derivatives, in the user's units.

One pass forward keeps each layer's slopes and curvatures, and one pass back gives the gradient of every column with
respect to every layer. An affine map adds no curvature, so the Hessian is a sum over the units alone:
`H = Σ g σ''(z) ∇z ∇zᵀ`, where g is the column's gradient with respect to the unit's value.
"""

from collections.abc import Iterator

import numpy as np

from surro.arrays import Array
from surro.model.activations import ACTIVATIONS
from surro.model.network import LOG, ONE_HOT, Decoder, Encoder, Member, Network

_BLOCK = 1 << 19  # values in the largest intermediate array


def jacobian(network: Network, x: Array) -> Array:
    """(rows, inputs) -> (rows, columns, inputs). A category's derivatives are 0."""
    result = np.empty((len(x), len(network.decoder.centre), x.shape[1]))
    with np.errstate(all="ignore"):
        for rows in _blocks(network, len(x), result.shape[1]):
            z, first, _ = _undecoded(network, x[rows], curved=False)
            y = network.decoder(z)
            result[rows] = _growth(network.decoder, y)[..., None] * _rates(network.decoder, y, first)
    return result


def hessian(network: Network, x: Array) -> Array:
    """(rows, inputs) -> (rows, columns, inputs, inputs)."""
    decoder = network.decoder
    result = np.empty((len(x), len(decoder.centre), x.shape[1], x.shape[1]))
    with np.errstate(all="ignore"):
        for rows in _blocks(network, len(x), result.shape[1] * x.shape[1]):
            z, first, second = _undecoded(network, x[rows], curved=True)
            y = decoder(z)
            rates = _rates(decoder, y, first)
            squares = rates[..., :, None] * rates[..., None, :]
            second = second * decoder.scale[:, None, None]
            if decoder.softmax:
                second = _centred(y, second + squares)
            else:
                second[:, decoder.is_log] += squares[:, decoder.is_log]
            result[rows] = _growth(decoder, y)[..., None, None] * (second + second.swapaxes(2, 3)) / 2
    return result


def _blocks(network: Network, rows: int, directions: int) -> Iterator[slice]:
    widest = max((max(layer.weight.shape) for member in network.members for layer in member), default=1)
    size = max(1, _BLOCK // (widest * directions))
    return (slice(start, start + size) for start in range(0, rows, size))


def _growth(decoder: Decoder, y: Array) -> Array:
    """What multiplies a column's rates: y itself where it is an exponential."""
    return np.where(decoder.is_log | decoder.softmax, y, 1.0)


def _rates(decoder: Decoder, y: Array, first: Array) -> Array:
    """The gradient of each column, or of its logarithm where it is an exponential."""
    rates = first * decoder.scale[:, None]
    return _centred(y, rates) if decoder.softmax else rates


def _centred(probabilities: Array, values: Array) -> Array:
    return np.asarray(values - np.einsum("rc,rc...->r...", probabilities, values)[:, None])


def _undecoded(network: Network, x: Array, curved: bool) -> tuple[Array, Array, Array]:
    """The members' sum, its Jacobian and, if `curved`, its Hessian."""
    encoder, (rows, inputs), columns = network.encoder, x.shape, len(network.decoder.centre)
    features = encoder(x)
    slope, curvature = _encoder_derivatives(encoder, x)
    z, gradient = np.zeros((rows, columns)), np.zeros((rows, columns, features.shape[1]))
    second = np.zeros((rows, columns, inputs, inputs) if curved else 0)
    for member in network.members:
        value, slopes, curvatures = _forward(member, features, curved)
        by_features, *by_layers = _backward(member, slopes)
        z += value
        gradient += by_features
        if curved and len(member) > 1:
            tangent = _by_input(encoder, member[0].weight * slope[:, None], inputs)  # (rows, units, inputs)
            for i in range(len(member) - 1):
                if i:
                    tangent = member[i].weight @ (slopes[i - 1][..., None] * tangent)
                weights = by_layers[i] * curvatures[i][:, None]  # (rows, columns, units)
                second += (tangent.mT[:, None] * weights[:, :, None]) @ tangent[:, None]
    if curved:
        diagonal = np.arange(inputs)
        second[..., diagonal, diagonal] += _by_input(encoder, gradient * curvature[:, None], inputs)
    return z, _by_input(encoder, gradient * slope[:, None], inputs), second


def _encoder_derivatives(encoder: Encoder, x: Array) -> tuple[Array, Array]:
    """Each feature's first and second derivative with respect to its own input: (rows, features)."""
    log = encoder.kind == LOG
    distance = np.where(log, x[:, encoder.source] - encoder.origin, 1.0)
    slope = np.where(encoder.kind == ONE_HOT, 0.0, encoder.scale) / distance
    return slope, np.where(log, -slope / distance, 0.0)


def _by_input(encoder: Encoder, by_feature: Array, inputs: int) -> Array:
    """Sums the last axis over each input's features."""
    if np.array_equal(encoder.source, np.arange(inputs)):
        return by_feature
    total = np.zeros((*by_feature.shape[:-1], inputs))
    for feature, source in enumerate(encoder.source):
        total[..., source] += by_feature[..., feature]
    return total


def _forward(member: Member, a: Array, curved: bool) -> tuple[Array, list[Array], list[Array]]:
    slopes, curvatures = [], []
    for layer in member[:-1]:
        activation, z = ACTIVATIONS[layer.activation], a @ layer.weight.T + layer.bias
        a = activation.value(np, z)
        slopes.append(activation.slope(np, z, a))
        if curved:
            curvatures.append(activation.curvature(np, z, a, slopes[-1]))
    return a @ member[-1].weight.T + member[-1].bias, slopes, curvatures


def _backward(member: Member, slopes: list[Array]) -> list[Array]:
    """The columns' gradients with respect to what enters each layer: (rows, columns, width), or without the rows."""
    gradients = [member[-1].weight]
    for layer, slope in zip(member[-2::-1], slopes[::-1], strict=True):
        scaled = gradients[0] * slope[:, None]
        flat = scaled.reshape(-1, scaled.shape[2]) @ layer.weight  # one product, not one a row
        gradients.insert(0, flat.reshape(*scaled.shape[:2], layer.weight.shape[1]))
    return gradients
