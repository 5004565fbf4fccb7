"""The model file, as TorchScript that needs only torch. No other module calls `torch.jit`.

The module is compiled from generated text, not from Python methods: `torch.jit.script` would store the path of
their source file in the archive.
"""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from surro.model.expression import FUNCTIONS, statements
from surro.model.file import extra_files
from surro.model.model import Model
from surro.model.network import LOG, ONE_HOT, Network, Tensors
from surro.targets.rounding import widened

_FUNCTIONS = {name: f"torch.{name}" for name in FUNCTIONS}
_CHECK = (
    "if x.dim() != 2 or x.size(1) != self.low.size(0):",
    "    raise ValueError('expected a tensor of shape (rows, {})'.format(self.low.size(0)))",
    "x = x.to(self.low.dtype)",
)


def to_torchscript(model: Model) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r"`torch\.jit\.")
        module = _module_class(*_methods(model.network))(_buffers(model))
        torch.jit.save(module, buffer, _extra_files=extra_files(model))
    return buffer.getvalue()


@cache
def _module_class(*methods: str) -> Callable[[Tensors], torch.jit.ScriptModule]:
    """One class for each text: torch reuses the code that it compiled for a class, and never frees it."""

    class Surrogate(torch.jit.ScriptModule):
        def __init__(self, buffers: Tensors) -> None:
            super().__init__()
            for name, array in buffers.items():
                self.register_buffer(name, torch.from_numpy(array.copy()))
            for source in methods:
                self.define(source)

    return Surrogate


def _buffers(model: Model) -> Tensors:
    encoder, decoder = model.network.encoder, model.network.decoder
    lowest, highest = widened(model.domain.low, model.domain.high)
    arrays: dict[str, NDArray[Any]] = {
        "low": model.domain.low,
        "high": model.domain.high,
        "lowest": lowest,
        "highest": highest,
        "continuous": np.array([column.categories is None for column in model.card.inputs]),
        "source": encoder.source.astype(np.int64),
        "origin": encoder.origin,
        "is_log": encoder.kind == LOG,
        "is_one_hot": encoder.kind == ONE_HOT,
        "input_centre": encoder.centre,
        "input_scale": encoder.scale,
        "output_centre": decoder.centre,
        "output_scale": decoder.scale,
        "sign": decoder.sign,
    }
    for m, member in enumerate(model.network.members):
        for i, layer in enumerate(member):
            arrays |= {f"weight_{m}_{i}": layer.weight.T, f"bias_{m}_{i}": layer.bias}
    return arrays


def _methods(network: Network) -> Iterator[str]:
    """No size appears in the text, so that most models share it."""
    bodies = {
        "forward": [*_encode(network), *_sum(network), *_decode(network)],
        "in_domain": [
            "return ((x >= self.lowest) & (x <= self.highest) & (self.continuous | (x == x.floor()))).all(1)"
        ],
    }
    for name, body in bodies.items():
        yield "\n    ".join([f"def {name}(self, x: Tensor) -> Tensor:", *_CHECK, *body]) + "\n"


def _encode(network: Network) -> Iterator[str]:
    """`where` masks the argument of log as well as its value; otherwise autograd would give NaN for other features."""
    yield "t = x.index_select(1, self.source)"
    if LOG in network.encoder.kind:
        yield "t = torch.where(self.is_log, torch.where(self.is_log, t - self.origin, 1.0).abs().log(), t)"
    if ONE_HOT in network.encoder.kind:
        yield "t = torch.where(self.is_one_hot, (t == self.origin).to(t.dtype), t)"
    yield "features = (t - self.input_centre) * self.input_scale"


def _sum(network: Network) -> Iterator[str]:
    if not network.members:
        yield "z = x.new_zeros([x.size(0), self.sign.size(0)])"
    for m, member in enumerate(network.members):
        a = "features"
        for i, layer in enumerate(member):
            yield f"a = torch.addmm(self.bias_{m}_{i}, {a}, self.weight_{m}_{i})"
            lines, a = statements(layer.activation, "a", _FUNCTIONS)
            yield from lines
        yield f"z = z + {a}" if m else f"z = {a}"


def _decode(network: Network) -> Iterator[str]:
    yield "y = self.output_centre + self.output_scale * z"
    if network.decoder.softmax:
        yield "y = y.softmax(1)"
    elif network.decoder.is_log.any():
        yield "y = torch.where(self.sign != 0, self.sign * torch.where(self.sign != 0, y, 0.0).exp(), y)"
    yield "return y"
