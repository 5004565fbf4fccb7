"""tanh, exp and sin of a vector, to within a few units in the last place. libm's take one number at a time.

Each takes a whole number of periods off its argument, with the period split into parts whose multiples are exact
(Cody and Waite), and approximates the function of what is left.
"""

from collections.abc import Callable
from decimal import Decimal
from math import comb, factorial, perm
from typing import Any

from llvmlite import ir

from surro.model.expression import Term
from surro.model.kernel.assembler import INTEGER, Assembler

_LN2 = Decimal("0.6931471805599453094172321214581765680755")
_PI = Decimal("3.1415926535897932384626433832795028841972")
_ROUNDER = 1.5 * 2**52  # adding it rounds to a whole number, which the sum's lowest bits then hold
_MOST_PERIODS = 2**22  # times a 30-bit part of the period, still exact
_PADE = [comb(6, j) / perm(12, j) for j in range(7)]  # exp(r) = P(r) / P(-r), to 2e-19 for |r| <= ln(2) / 2
_SINE = [(-1) ** j / factorial(2 * j + 1) for j in range(1, 11)]  # to 2e-18 for |r| <= π / 2


def emit(code: Assembler, operation: str, *operands: Any) -> ir.Value:
    """An `Emit` for an activation."""
    if operation not in _FUNCTIONS:
        return code.arithmetic(operation, *operands)
    return _FUNCTIONS[operation](code, code.term(*operands)).value


def tanh(code: Assembler, z: Term) -> Term:
    """(e - 1) / (e + 1) for e = exp(2z) = s (even + odd) / (even - odd), arranged so that nothing cancels near 0."""
    periods, even, odd = _exponential(2 * _clamped(code, z, -20, 20))
    s = _power_of_two(code, periods)
    less, more = s - 1, s + 1
    return (less * even + more * odd) / (more * even + less * odd)


def exp(code: Assembler, z: Term) -> Term:
    periods, even, odd = _exponential(_clamped(code, z, -746, 710))
    half = _rounded(periods * 0.5)  # 2^periods may itself be out of range when the result is not
    return (1 + 2 * odd / (even - odd)) * _power_of_two(code, half) * _power_of_two(code, periods - half)


def sin(code: Assembler, z: Term) -> Term:
    periods, r = _reduced(z, _PI, parts=3)
    odd_period = _bits(code, periods + _ROUNDER, shift=63)
    r = code.term(code.ir.bitcast(code.ir.xor(_bits(code, r), odd_period), z.value.type))
    square = r * r
    result = code.variable(r + r * square * _polynomial(_SINE, square))
    near = code.compare(code.intrinsic("fabs", periods), "<=", _MOST_PERIODS)
    with code.ir.if_then(code.ir.not_(code.all(near)), likely=False):
        result[0] = code.where(near, result[0], code.intrinsic("sin", z))
    return result[0]


def _exponential(z: Term) -> tuple[Term, Term, Term]:
    """k and the even and odd parts of P(r), where z = k ln(2) + r."""
    periods, r = _reduced(z, _LN2, parts=2)
    square = r * r
    return periods, _polynomial(_PADE[::2], square), r * _polynomial(_PADE[1::2], square)


def _reduced(z: Term, period: Decimal, parts: int) -> tuple[Term, Term]:
    periods = _rounded(z * (1 / float(period)))
    for part in range(1, parts):
        head = int(period * 2 ** (28 * part)) / 2 ** (28 * part)
        z, period = z - periods * head, period - Decimal(head)
    return periods, z - periods * float(period)


def _rounded(z: Term) -> Term:
    return (z + _ROUNDER) - _ROUNDER


def _clamped(code: Assembler, z: Term, low: float, high: float) -> Term:
    """NaN stays NaN."""
    z = code.where(code.compare(z, "<", low), low, z)
    return code.where(code.compare(z, ">", high), high, z)


def _power_of_two(code: Assembler, k: Term) -> Term:
    return code.term(code.ir.bitcast(_bits(code, k + (_ROUNDER + 1023), shift=52), k.value.type))


def _bits(code: Assembler, z: Term, shift: int = 0) -> ir.Value:
    integers = ir.VectorType(INTEGER, z.value.type.count)
    return code.ir.shl(code.ir.bitcast(z.value, integers), integers(shift))


def _polynomial(coefficients: list[float], z: Term) -> Term:
    total = coefficients[-1] * z + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = total * z + coefficient
    return total


_FUNCTIONS: dict[str, Callable[[Assembler, Term], Term]] = {
    "tanh": tanh,
    "sin": sin,
    "exp": exp,
    "sqrt": lambda code, z: code.intrinsic("sqrt", z),
    "abs": lambda code, z: code.intrinsic("fabs", z),
}
