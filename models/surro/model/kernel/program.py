"""A network laid out for the interpreter, and the call that runs it."""

from collections.abc import Iterator, Sequence
from ctypes import CFUNCTYPE, PYFUNCTYPE, c_int64, py_object
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from surro.arrays import Array
from surro.model.activations import ACTIVATIONS, Activation
from surro.model.consistency import check_network
from surro.model.kernel.assembler import Processor
from surro.model.kernel.interpreter import CLEAN, GROUP, NO_MEMORY, Interpreter
from surro.model.network import Layer, Network

_FLOAT64 = np.dtype(np.float64)
_SIGNATURE = c_int64, py_object
# Multiplications below which a call keeps the GIL: to win it back from a busy thread takes milliseconds.
_BRIEF = 500_000


class MachineCode:
    def __init__(self, activations: Sequence[str], processor: Processor) -> None:
        self.activations = activations
        lone, self._lone_engine = Interpreter(activations, 1).code.compile(processor)
        many, self._many_engine = Interpreter(activations, processor.lanes).code.compile(processor)
        self.lone, self.few = PYFUNCTYPE(*_SIGNATURE)(lone), PYFUNCTYPE(*_SIGNATURE)(many)
        self.many = CFUNCTYPE(*_SIGNATURE)(many)  # releases the GIL


def machine_code() -> MachineCode:
    """The interpreter, compiled at the first call. A server calls this as it starts, so that no request waits."""
    return _compiled(*ACTIVATIONS.items())


@cache
def _compiled(*activations: tuple[str, Activation]) -> MachineCode:
    return MachineCode([name for name, _ in activations], Processor.host())


class Program:
    """Safe to call from several threads at once."""

    def __init__(self, network: Network, ranges: Array, columns: int, code: MachineCode) -> None:
        """`ranges` is (inputs, 3): each input's low, its high, and 1 if it is a category."""
        check_network(network, len(ranges), columns)
        self._code, self._inputs, self._columns = code, len(ranges), columns
        parts = _layout(network, ranges, code.activations)
        self._stream = np.concatenate([part.ravel() for part in parts])
        self._brief_rows = _BRIEF // len(self._stream)

    def takes(self, x: Any) -> bool:
        """Whether x is one row, or rows, laid out as the interpreter reads them."""
        return (
            type(x) is np.ndarray
            and x.dtype == _FLOAT64
            and 0 < x.ndim < 3
            and x.shape[-1] == self._inputs
            and (flags := x.flags).c_contiguous
            and flags.aligned
        )

    def run(self, x: Array) -> tuple[Array, bool]:
        """`(rows, columns)`, and whether all inputs were in range and all outputs finite. x must pass `takes`."""
        rows = x.size // self._inputs
        y = np.empty((rows, self._columns))
        function = self._code.lone if rows == 1 else self._code.few if rows <= self._brief_rows else self._code.many
        status = function((self._stream, x, y))
        if status == NO_MEMORY:
            raise MemoryError
        return y, status == CLEAN


def _layout(network: Network, ranges: Array, activations: Sequence[str]) -> Iterator[Array]:
    encoder, decoder = network.encoder, network.decoder
    sizes = len(ranges), len(encoder.source), len(decoder.centre)
    widest = max(*sizes, *(_padded(len(layer.bias)) for member in network.members for layer in member))
    yield _words([*sizes, len(network.members), _padded(widest), decoder.softmax])
    yield ranges
    yield np.column_stack([_words(encoder.source), _words(encoder.kind), encoder.origin, encoder.centre, encoder.scale])
    for member in network.members:
        yield _words(len(member))
        for layer in member:
            yield _words([len(layer.bias), activations.index(layer.activation)])
            yield from _groups(layer)
    yield np.column_stack([decoder.centre, decoder.scale, decoder.sign * (not decoder.softmax)])


def _groups(layer: Layer) -> Iterator[Array]:
    """Each group in the shorter of its two forms. Units of zeros fill the last one."""
    units, width = layer.weight.shape
    table = np.zeros((_padded(units), 1 + width))
    table[:units, 0], table[:units, 1:] = layer.bias, layer.weight
    for group in table.reshape(-1, GROUP, 1 + width):
        weight, used = group[:, 1:], group[:, 1:] != 0
        shared, longest = np.flatnonzero(used.any(axis=0)), used.sum(axis=1).max()
        yield group[:, 0]
        if len(shared) <= 2 * longest:
            yield from (_words(len(shared)), np.column_stack([_words(shared), weight.T[shared]]), _words(0))
        else:
            own = np.argsort(~used, axis=1, kind="stable")[:, :longest]
            yield from (_words([0, longest]), np.vstack([_words(own), np.take_along_axis(weight, own, axis=1)]).T)


def _words(integers: ArrayLike) -> Array:
    """Integers' bits, to go in an array of floats."""
    return np.array(integers, np.int64).view(np.float64)


def _padded(units: int) -> int:
    return -(-units // GROUP) * GROUP
