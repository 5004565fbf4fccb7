"""The function that runs a program on rows: range check, encoder, members and decoder in one pass.

Each lane of a vector is a row, so a few rows go through the whole network while their values stay in the first-level
cache, and a row's answer does not depend on the rows around it. For a lone row there is a second
build, whose lanes are units; it does the same operations in the same order.

A program is a stream of 64-bit integers and floats, read in order. It leaves out the weights that are zero.

    inputs, features, columns, members, widest, softmax
    for each input:    low, high, is it a category
    for each feature:  source, kind, origin, centre, scale
    for each member:   layers
      for each layer:  units, activation
        for each GROUP of units: their biases
          a count, and so many times: the place of a value that enters, and each unit's weight for it
          a count, and so many times: a place for each unit, and each unit's weight for its own
    for each column:   centre, scale, sign
"""

import sys
from collections.abc import Sequence
from functools import partial

from llvmlite import ir

from surro.model.expression import Term, trace
from surro.model.kernel import elementary
from surro.model.kernel.assembler import FLOAT, INTEGER, POINTER, Assembler, Memory
from surro.model.network import LOG, ONE_HOT

GROUP = 8  # units summed side by side, which hides the latency of each one's additions
CLEAN, SUSPECT, NO_MEMORY = range(3)  # SUSPECT: an input is out of range, or an input or output is not finite

_TOGETHER = 2  # units activated side by side, for the same reason; divides GROUP
_DATA, _SHAPE = 0, 2  # among an array's fields, as `PyArray_DATA` and `PyArray_DIMS` in NumPy's ABI read them
_LINE = 64  # bytes in a cache line


class Interpreter:
    """Writes `run((program, x, y)) -> status` into `code`. The three are C-contiguous NumPy arrays, and y is 2-D.

    They come as one tuple because ctypes takes longer over each argument than a small network takes to run.
    """

    def __init__(self, activations: Sequence[str], lanes: int) -> None:
        self.code = code = Assembler(POINTER)
        self.activations, self.lanes = activations, lanes
        self.zero = code.term(ir.VectorType(FLOAT, lanes)(0.0))
        arrays = [self._fields(self._fields(code.function.args[0], tuple)[i].value) for i in range(3)]
        self.program, x, y = (Memory(code, array[_DATA].value, FLOAT) for array in arrays)
        rows = Memory(code, arrays[2][_SHAPE].value, INTEGER)[0]
        self.cursor, self.status = code.variable(code.term(INTEGER(0))), code.variable(code.term(INTEGER(CLEAN)))
        inputs, features, self.columns, members, self.widest, softmax = (self._count() for _ in range(6))
        header = self.cursor[0]
        memory, self.values = self._allocate(4 * self.widest)  # two layers' values, the features, the members' sum
        self.features, self.total = self.values.after(2 * self.widest), self.values.after(3 * self.widest)
        with code.loop(rows, lanes) as start:
            self.cursor[0] = header
            # Spare lanes repeat the last row.
            block = [code.where(code.compare(start + i, "<", rows), start + i, rows - 1) for i in range(lanes)]
            self._read([x.after(row * inputs) for row in block], inputs)
            self._encode(features)
            self._sum(members)
            self._decode()
            with code.when(softmax, "!=", 0):
                self._softmax()
            self._write([y.after(row * self.columns) for row in block])
        code.call("free", ir.VoidType(), memory)
        code.ir.ret(self.status[0].value)

    def _fields(self, instance: ir.Value, header: type = object) -> Memory:
        """The words that follow a Python object's header: a tuple's items, or the fields of an array."""
        return Memory(self.code, instance, ir.IntType(8)).after(header.__basicsize__).of(POINTER)

    def _allocate(self, vectors: Term) -> tuple[ir.Value, Memory]:
        """A block to free, and the vectors in it, which straddle no cache line."""
        code = self.code
        memory = code.call("malloc", POINTER, (vectors * (8 * self.lanes) + _LINE).value)
        address = code.term(code.ir.ptrtoint(memory, INTEGER))
        with code.when(address, "==", 0):
            code.ir.ret(INTEGER(NO_MEMORY))
        aligned = code.ir.and_((address + _LINE).value, INTEGER(-_LINE))
        return memory, Memory(code, code.ir.inttoptr(aligned, POINTER), self.zero.value.type)

    def _take(self, words: int) -> Memory:
        """The program's next words."""
        at = self.cursor[0]
        self.cursor[0] = at + words
        return self.program.after(at)

    def _count(self) -> Term:
        return self._take(1).of(INTEGER)[0]

    def _vectors(self, count: int) -> list[Term]:
        numbers = self._take(count)
        return [self.code.splat(numbers[i], self.lanes) for i in range(count)]

    def _expect(self, value: Term, relation: str, other: Term | float) -> None:
        holds = self.code.all(self.code.compare(value, relation, other))
        self.status[0] = self.code.where(holds, self.status[0], SUSPECT)

    def _read(self, rows: list[Memory], inputs: Term) -> None:
        with self.code.loop(inputs) as i:
            self.values[i] = value = self.code.vector([row[i] for row in rows])
            low, high = self._vectors(2)
            self._expect(value, ">=", low)
            self._expect(value, "<=", high)
            with self.code.when(self._take(1)[0], "!=", 0):
                self._expect(value, "==", self.code.intrinsic("floor", value))

    def _encode(self, features: Term) -> None:
        code = self.code
        with code.loop(features) as i:
            t, kind = code.variable(self.values[self._count()]), self._count()
            origin, centre, scale = self._vectors(3)
            with code.when(kind, "==", LOG):
                t[0] = code.intrinsic("log", code.intrinsic("fabs", t[0] - origin))
            with code.when(kind, "==", ONE_HOT):
                t[0] = code.where(code.compare(t[0], "==", origin), 1, self.zero)
            self.features[i] = (t[0] - centre) * scale

    def _sum(self, members: Term) -> None:
        code = self.code
        with code.loop(self.columns) as i:
            self.total[i] = self.zero
        with code.loop(members):
            source = code.variable(2 * self.widest)  # a place in `values`
            with code.loop(self._count()):
                units, activation = self._count(), self._count()
                target = code.where(code.compare(source[0], "==", 0), self.widest, 0)
                self._affine(self.values.after(source[0]), self.values.after(target), units)
                self._activate(self.values.after(target), units, activation)
                source[0] = target
            with code.loop(self.columns) as i:
                self.total[i] += self.values[source[0] + i]

    def _affine(self, source: Memory, target: Memory, units: Term) -> None:
        code, lone = self.code, self.lanes == 1
        with code.loop(units, GROUP) as first:
            sums = [code.variable(bias) for bias in self._group()]
            with code.loop(self._count()):
                value = source[self._count()]
                shared = [code.splat(code.lane(value, 0), GROUP)] if lone else [value] * GROUP
                self._accumulate(sums, shared)
            with code.loop(self._count()):
                own = [source[self._count()] for _ in range(GROUP)]
                self._accumulate(sums, [code.vector([code.lane(value, 0) for value in own])] if lone else own)
            for i, total in enumerate(sums):
                target.after(first)[i] = total[0]

    def _group(self) -> list[Term]:
        """A number for each unit of a group: a vector each, or one vector in all for a lone row."""
        return [self._take(GROUP).of(ir.VectorType(FLOAT, GROUP))[0]] if self.lanes == 1 else self._vectors(GROUP)

    def _accumulate(self, sums: list[Memory], values: list[Term]) -> None:
        for total, weight, value in zip(sums, self._group(), values, strict=True):
            total[0] += weight * value

    def _activate(self, values: Memory, units: Term, activation: Term) -> None:
        code, together = self.code, GROUP if self.lanes == 1 else _TOGETHER
        for number, name in enumerate(self.activations):
            with code.when(activation, "==", number), code.loop(units, together) as first:
                z = values.after(first).of(ir.VectorType(FLOAT, together * self.lanes))
                z[0] = code.term(trace(name, z[0].value, partial(elementary.emit, code)))

    def _decode(self) -> None:
        with self.code.loop(self.columns) as i:
            (centre, scale), sign = self._vectors(2), self._take(1)[0]
            self.total[i] = centre + scale * self.total[i]
            with self.code.when(sign, "!=", 0):
                self.total[i] = self.code.splat(sign, self.lanes) * elementary.exp(self.code, self.total[i])

    def _softmax(self) -> None:
        code, t = self.code, self.total
        largest, odds = code.variable(t[0]), code.variable(self.zero)
        with code.loop(self.columns) as i:
            largest[0] = code.where(code.compare(t[i], ">", largest[0]), t[i], largest[0])
        with code.loop(self.columns) as i:
            t[i] = elementary.exp(code, t[i] - largest[0])
            odds[0] += t[i]
        with code.loop(self.columns) as i:
            t[i] /= odds[0]

    def _write(self, rows: list[Memory]) -> None:
        with self.code.loop(self.columns) as i:
            value = self.total[i]
            self._expect(self.code.intrinsic("fabs", value), "<=", sys.float_info.max)
            for lane, row in enumerate(rows):
                row[i] = self.code.lane(value, lane)
