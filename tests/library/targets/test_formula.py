import math

import numpy as np
import pytest

from surro.errors import InvalidInput
from surro.targets.formula import MAX_DEPTH, MAX_LENGTH, Formula


def value(text, **inputs):
    return Formula.parse(text, list(inputs))(np.array([list(inputs.values())], dtype=float))[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 * x^2 + 1", 19),
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2**-x", 1 / 8),
        ("x - 1 - 1", 1),
        ("12 / x / 2", 2),
        ("1 < x < 2", 0),
        ("1 < x <= 3 < 4", 1),
        ("(x > 1) + (x > 2)", 2),
        ("x > 1 and x < 2 or x == 3", 1),
        ("where(x > 5, log(-x), 7)", 7),
        ("min(x, 2, 5) + max(x, 4)", 6),
        ("np.arctan(x) - math.atan(x)", 0),
        ("erf(x) + log(8, 2) + e - pi", math.erf(3) + 3 + math.e - math.pi),
        ("2×x − .5e1", 1),
    ],
)
def test_values(text, expected):
    assert value(text, x=3) == pytest.approx(expected)


def test_an_input_hides_a_constant_and_may_be_a_python_keyword():
    assert value("e * lambda * gamma", e=2, gamma=5, **{"lambda": 3}) == 30


def test_a_comparison_does_not_hide_an_undefined_value():
    assert math.isnan(value("where(sqrt(x) > 1, 1, 0)", x=-1))


@pytest.mark.parametrize(
    ("text", "cause", "position"),
    [
        ("", "syntax error", 1),
        ("x +* 2", "syntax error", 4),
        ("2x", "Expected an operator", 2),
        ("sin(x", r"Expected '\)'", 6),
        ("x.real", "syntax error", 2),
        ("x[0]", "syntax error", 2),
        ("'a'", "syntax error", 1),
        ("y", "unknown symbol 'y'", 1),
        ("1 + sine(x)", "Did you mean 'sin'", 5),
        ("open(x)", "unknown function 'open'", 1),
        ("sin(x, x)", "at most 1", 1),
        ("sin", "lacks its arguments", 1),
        ("1e999", "too large", 1),
        ("(" * 1000, "nested", MAX_DEPTH + 1),
    ],
)
def test_a_fault_has_a_cause_and_a_position(text, cause, position):
    with pytest.raises(InvalidInput, match=cause) as caught:
        Formula.parse(text, ["x"])
    assert caught.value.facts == {"position": position}


def test_the_longest_formula_is_evaluated_and_a_longer_one_refused():
    terms = MAX_LENGTH // 2
    assert value("+".join("x" * terms), x=1) == terms
    with pytest.raises(InvalidInput, match="the limit is"):
        value("+".join("x" * (terms + 1)), x=1)


@pytest.mark.parametrize(
    ("typeset", "typed"),
    [
        ("½·m·v²", "0.5*m*v^2"),
        ("π*v² + 𝜋", "pi*v^2 + pi"),
        ("-(m + v)³ / 10⁻¹²", "-(m + v)^3 / 10^(-12)"),
        ("1e−3 × v", "0.001 * v"),
        ("v²^3 + 2^v²", "(v^2)^3 + 2^(v^2)"),
        ("e⁻ᵛ × vᵐ⁺¹", "e^(-v) * v^(m + 1)"),
        ("√v * m − √(m² + 1)", "sqrt(v) * m - sqrt(m^2 + 1)"),
        ("(m ≤ v) ⋅ (m ≠ 1) ∕ (v ≥ 2)", "(m <= v) * (m != 1) / (v >= 2)"),
    ],
)
def test_typeset_mathematics_is_read_as_it_is_meant(typeset, typed):
    assert Formula.parse(typeset, ["m", "v"]) == Formula.parse(typed, ["m", "v"])


@pytest.mark.parametrize("name", ["v²", "π", "πr", "½", "x½", "eˣ", "²", "π_1", "v₁"])
def test_an_input_of_that_very_name_stays_an_input(name):
    assert Formula.parse(f"{name}^2", ["v", name]) == Formula.parse("x^2", ["v", "x"])


@pytest.mark.parametrize(("text", "position"), [("πv²", 2), ("1½", 2), ("v⁰·⁵", 4), ("sin²(v)", 1), ("vⁿ", 2)])
def test_typeset_mathematics_that_is_unclear_is_refused(text, position):
    with pytest.raises(InvalidInput, match=f"at position {position}"):
        Formula.parse(text, ["v"])
