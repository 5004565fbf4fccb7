"""The one description of a network that every evaluator and exporter works from.

A network is an encoder, a sum of member MLPs, and a decoder. It maps the user's units to the user's units.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from surro.arrays import Array, Indices, Mask
from surro.model.activations import ACTIVATIONS

AFFINE, LOG, ONE_HOT = range(3)
_BLOCK = 1 << 17  # values in the widest layer at a time: bounds memory, and stays in cache

Tensors = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Encoder:
    """Inputs to features. An input may feed several features, or none. Every array is (features,).

    With x the feature's input, the feature is `(t - centre) * scale`, where t is x for AFFINE, log|x - origin| for
    LOG, and 1 where x == origin, otherwise 0, for ONE_HOT. A LOG feature's origin lies outside the input's range.
    """

    source: Indices
    kind: Indices
    origin: Array
    centre: Array
    scale: Array

    def __call__(self, x: Array) -> Array:
        t = x[:, self.source]
        log, hot = self.kind == LOG, self.kind == ONE_HOT
        t[:, log] = np.log(np.abs(t[:, log] - self.origin[log]))
        t[:, hot] = t[:, hot] == self.origin[hot]
        return (t - self.centre) * self.scale


@dataclass(frozen=True)
class Layer:
    weight: Array  # (units, inputs)
    bias: Array  # (units,)
    activation: str


Member = tuple[Layer, ...]  # features -> one value for each column of the answer; its last activation is the identity


@dataclass(frozen=True)
class Decoder:
    """The members' sum z to the answer. Every array is (columns,).

    A column is `t = centre + scale * z`, or `sign * exp(t)` where `sign` is not 0. With `softmax`, the columns are
    class probabilities: the softmax of t.
    """

    centre: Array
    scale: Array
    sign: Array
    softmax: bool = False

    @property
    def is_log(self) -> Mask:
        return np.asarray(self.sign != 0)

    def __call__(self, z: Array) -> Array:
        t = self.centre + self.scale * z
        if self.softmax:
            odds = np.exp(t - t.max(axis=1, keepdims=True))
            return np.asarray(odds / odds.sum(axis=1, keepdims=True))
        t[:, self.is_log] = self.sign[self.is_log] * np.exp(t[:, self.is_log])
        return t

    def inverse(self, y: Array) -> Array:
        """The z that decodes to y. Not for classifiers."""
        t = y.copy()
        t[:, self.is_log] = np.log(np.abs(y[:, self.is_log]))
        return np.divide(t - self.centre, self.scale, out=np.zeros_like(t), where=self.scale != 0)


@dataclass(frozen=True)
class Network:
    encoder: Encoder
    members: tuple[Member, ...]
    decoder: Decoder

    @property
    def weights(self) -> int:
        return sum(layer.weight.size + layer.bias.size for member in self.members for layer in member)

    @property
    def work(self) -> int:
        """What a row costs in NumPy, as a count of multiplications."""
        return self.weights + 100 * sum(len(layer.bias) for member in self.members for layer in member) + 1000

    def __call__(self, x: Array) -> Array:
        """(rows, inputs) -> (rows, columns) in plain NumPy: the reference that the other evaluators must match."""
        with np.errstate(all="ignore"):
            return self.decoder(self.undecoded(x))

    def undecoded(self, x: Array) -> Array:
        """The members' sum."""
        z = np.zeros((len(x), len(self.decoder.centre)))
        widest = max((max(layer.weight.shape) for member in self.members for layer in member), default=1)
        rows = max(64, _BLOCK // widest)
        for start in range(0, len(x), rows):
            features = self.encoder(x[start : start + rows])
            for member in self.members:
                a = features
                for layer in member:
                    a = ACTIVATIONS[layer.activation].value(np, a @ layer.weight.T + layer.bias)
                z[start : start + rows] += a
        return z

    def tensors(self) -> dict[str, NDArray[Any]]:
        """Named arrays, as safetensors stores them. A layer's are `members.<member>.<layer>.<activation>.<part>`."""
        named = {
            f"{prefix}.{field.name}": getattr(part, field.name)
            for prefix, part in (("encoder", self.encoder), ("decoder", self.decoder))
            for field in fields(part)
        }
        for m, member in enumerate(self.members):
            for i, layer in enumerate(member):
                named[f"members.{m}.{i}.{layer.activation}.weight"] = layer.weight
                named[f"members.{m}.{i}.{layer.activation}.bias"] = layer.bias
        return {name: np.ascontiguousarray(array) for name, array in named.items()}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        members: dict[int, dict[int, Layer]] = {}
        for name, weight in section(tensors, "members").items():
            m, i, activation, part = name.split(".")
            if part == "weight":
                bias = tensors[f"members.{m}.{i}.{activation}.bias"]
                members.setdefault(int(m), {})[int(i)] = Layer(weight, bias, activation)
        decoder = section(tensors, "decoder")
        return cls(
            Encoder(**section(tensors, "encoder")),
            tuple(tuple(members[m][i] for i in range(len(members[m]))) for m in range(len(members))),
            Decoder(decoder["centre"], decoder["scale"], decoder["sign"], bool(decoder["softmax"].item())),
        )


def section(tensors: Tensors, prefix: str) -> dict[str, NDArray[Any]]:
    """The arrays named `<prefix>.…`, without that prefix."""
    return {name.removeprefix(f"{prefix}."): array for name, array in tensors.items() if name.startswith(f"{prefix}.")}
