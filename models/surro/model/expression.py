"""An activation as a list of elementary steps, which the kernel and each exporter spell in their own language."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from operator import mul
from types import SimpleNamespace
from typing import Any, TypeVar

from surro.model.activations import ACTIVATIONS

FUNCTIONS = ("tanh", "sin", "exp", "sqrt", "abs")

Value = TypeVar("Value")
Emit = Callable[..., Any]  # (operation, *operands) -> value. An operation is one of `+ - * /` or of FUNCTIONS.


class Term:
    """Stands in for an array, and passes each operation on it to `emit`. An operand is a value or a float."""

    def __init__(self, value: Any, emit: Emit) -> None:
        self.value, self.emit = value, emit

    def apply(self, operation: str, *operands: "Term | float") -> "Term":
        values = (operand.value if isinstance(operand, Term) else float(operand) for operand in operands)
        return Term(self.emit(operation, *values), self.emit)

    def __add__(self, other: "Term | float") -> "Term":
        return self.apply("+", self, other)

    def __sub__(self, other: "Term | float") -> "Term":
        return self.apply("-", self, other)

    def __rsub__(self, other: float) -> "Term":
        return self.apply("-", other, self)

    def __mul__(self, other: "Term | float") -> "Term":
        return self.apply("*", self, other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self.apply("/", self, other)

    def __rtruediv__(self, other: float) -> "Term":
        return self.apply("/", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Term":
        return self * -1

    def __abs__(self) -> "Term":
        return self.apply("abs", self)

    def __pow__(self, power: int) -> "Term":
        product = reduce(mul, [self] * abs(power))
        return product if power > 0 else 1 / product


def trace(activation: str, z: Value, emit: Emit) -> Value:
    """The activation of z, worked out through `emit`."""
    term = Term(z, emit)
    xp = SimpleNamespace(**{name: partial(term.apply, name) for name in FUNCTIONS})
    value: Value = ACTIVATIONS[activation].value(xp, term).value
    return value


def statements(activation: str, z: str, functions: Mapping[str, str]) -> tuple[list[str], str]:
    """Assignments that read the same in C and Python, and the variable that ends up with the activation of z."""
    lines: list[str] = []

    def emit(operation: str, *operands: str | float) -> str:
        value = (
            f"{functions[operation]}({operands[0]})"
            if operation in functions
            else f" {operation} ".join(map(str, operands))
        )
        lines.append(f"t{len(lines)} = {value}")
        return f"t{len(lines) - 1}"

    return lines, trace(activation, z, emit)
