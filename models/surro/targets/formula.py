"""Formulas: text to a short postfix program over NumPy arrays.

The grammar is Python's arithmetic with `^` as a second spelling of `**`. It has a parser of its own because
Python's would refuse an input named `lambda`, give `^` the wrong precedence and accept far more than arithmetic.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput, suggestion
from surro.targets.operations import (
    AND,
    COMPARISONS,
    CONDITIONS,
    CONSTANTS,
    FUNCTIONS,
    LEVELS,
    NEGATE,
    OR,
    POWER,
    Operation,
)
from surro.targets.tokens import tokens_of

MAX_LENGTH = 20_000
MAX_DEPTH = 64

# An input's index, a constant, or an operation and how many values it takes from the stack.
Instruction = int | float | tuple[Operation, int]


@dataclass(frozen=True)
class Formula:
    program: tuple[Instruction, ...]

    @classmethod
    def parse(cls, text: str, inputs: Sequence[str]) -> Self:
        if len(text) > MAX_LENGTH:
            raise InvalidInput(f"it has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
        return cls(_Parser(text, inputs).read())

    def __call__(self, x: Array) -> Array:
        """(rows, inputs) -> (rows,). Where the formula is undefined, the value is not finite."""
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for instruction in self.program:
                if isinstance(instruction, tuple):
                    operation, count = instruction
                    stack[-count:] = [operation.apply(*stack[-count:])]
                else:
                    stack.append(x[:, instruction] if isinstance(instruction, int) else np.float64(instruction))
        return np.broadcast_to(stack[0], len(x)).astype(np.float64)


class _Parser:
    """Recursive descent, which appends to `program` as it goes."""

    def __init__(self, text: str, inputs: Sequence[str]) -> None:
        self.tokens = tokens_of(text, set(inputs))
        self.inputs = list(inputs)
        self.at = 0
        self.depth = 0
        self.program: list[Instruction] = []

    def read(self) -> tuple[Instruction, ...]:
        self.level(0)
        if self.next:
            self.expected("an operator such as * or +")
        return tuple(self.program)

    @property
    def next(self) -> str:
        return self.tokens[self.at].text

    def take(self, *texts: str) -> bool:
        found = self.next in texts
        self.at += found
        return found

    def level(self, index: int) -> None:
        if index == len(LEVELS):
            return self.signed()
        self.level(index + 1)
        middle: list[Instruction] = []  # b, in a < b < c
        while operation := LEVELS[index].get(self.next):
            sign, self.at = self.at, self.at + 1
            self.program += middle
            start = len(self.program)
            self.level(index + 1)
            if operation in (AND, OR) and not (self.is_condition(start - 1) and self.is_condition(-1)):
                self.fail(f"{self.tokens[sign].text!r} lacks a comparison on each side", sign)
            right = self.program[start:] if LEVELS[index] is COMPARISONS else []
            self.program += [(operation, 2), (AND, 2)] if middle else [(operation, 2)]
            middle = right
            if len(self.program) > 2 * MAX_LENGTH:
                self.fail("too many chained comparisons", self.at)
        return None

    def is_condition(self, end: int) -> bool:
        """Whether the value that this instruction completes is true or false."""
        return isinstance(last := self.program[end], tuple) and last[0] in CONDITIONS

    def signed(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"nested more than {MAX_DEPTH} deep", self.at)
        if self.take("-"):
            self.signed()
            self.program.append((NEGATE, 1))
        elif self.take("+"):
            self.signed()
        elif self.take("√"):
            self.signed()
            self.program.append((FUNCTIONS["sqrt"], 1))
        else:
            self.atom()
            if self.tokens[self.at].kind == "raised":  # binds tighter than ^, so x²^3 is (x²)^3
                self.at += 1
                self.level(0)
                self.close()
                self.program.append((POWER, 2))
            if self.take("^", "**"):
                self.signed()
                self.program.append((POWER, 2))
        self.depth -= 1

    def atom(self) -> None:
        start = self.at
        kind, text, _ = self.tokens[start]
        if self.take("("):
            self.level(0)
            return self.close()
        if kind not in ("number", "name"):
            self.expected("a number, a name or '('")
        self.at += 1
        bare = text.rpartition(".")[2]  # math.e is the constant, even beside an input named e
        if kind == "number":
            if math.isinf(float(text)):
                self.fail(f"{text[:30]} is too large for float64", start)
            self.program.append(float(text))
        elif self.take("("):
            self.call(bare, start)
        elif text in self.inputs:
            self.program.append(self.inputs.index(text))
        elif bare in CONSTANTS:
            self.program.append(CONSTANTS[bare])
        elif bare in FUNCTIONS:
            self.fail(f"function {text!r} lacks its arguments in brackets", start)
        else:
            self.fail(f"unknown symbol {text!r}", start, f" The inputs are {', '.join(self.inputs)}.")
        return None

    def call(self, name: str, start: int) -> None:
        if name not in FUNCTIONS:
            hint = f" To multiply, write {name} * (…)." if name in self.inputs else suggestion(name, FUNCTIONS)
            self.fail(f"unknown function {name!r}", start, hint)
        function, count = FUNCTIONS[name], 0
        while not count or self.take(","):
            self.level(0)
            count += 1
            if function.most == math.inf and count > 1:  # so that a long list is never held all at once
                self.program.append((function, 2))
        self.close()
        if not function.fewest <= count <= function.most:
            bound = f"at least {function.fewest}" if count < function.fewest else f"at most {function.most}"
            self.fail(f"{name} takes {bound} argument(s) but has {count}", start)
        if function.most < math.inf:
            self.program.append((function, count))

    def close(self) -> None:
        if not self.take(")"):
            self.expected("')'")

    def expected(self, what: str) -> NoReturn:
        found = repr(self.next[:30]) if self.next else "the end"
        self.fail("syntax error", self.at, f" Expected {what}, but found {found}.")

    def fail(self, what: str, token: int, hint: str = "") -> NoReturn:
        position = self.tokens[token].position
        raise InvalidInput(f"{what} at position {position}.{hint}", position=position)
