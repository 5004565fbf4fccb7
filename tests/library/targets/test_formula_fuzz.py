"""The formula parser against Python's own, and on text that is no formula."""

import ast
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from surro.errors import InvalidInput
from surro.targets.formula import MAX_DEPTH, MAX_LENGTH, Formula
from surro.targets.operations import FUNCTIONS

pytestmark = pytest.mark.slow

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)
INPUTS = ["x", "y"]
PYTHONS = {name: getattr(math, name) for name in ("sin", "cos", "tanh", "exp", "sqrt", "log", "erf", "pi", "e")}
PYTHONS |= {"abs": abs, "min": min, "max": max, "where": lambda condition, a, b: a if condition else b}

values = st.integers(-40, 40).map(lambda n: n / 8)
atoms = st.sampled_from([*INPUTS, *INPUTS, "pi", "e", "2", "3", "0", "0.5", ".25", "3.", "1e1", "2.5E-1", "1_0"])
signs = st.sampled_from(["", "", "", "-", "+", "--", "-+"])
EXACT = ["+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!="]
SMOOTH = ["+", "-", "*", "/", "**", "^"]


def formulas(operators, *calls):
    """Runs of operators with no brackets between them, so that precedence decides."""

    def longer(inner):
        operands = st.one_of(inner, inner.map("({})".format), *(call_of(call, inner) for call in calls))
        step = st.tuples(st.sampled_from(operators), st.sampled_from(["", " ", "\t"]), signs, operands).map("".join)
        return st.tuples(signs, operands, st.lists(step, max_size=3).map("".join)).map("".join)

    return longer(st.recursive(atoms, longer, max_leaves=5))


def call_of(template, arguments):
    return st.builds(template.format, *[arguments] * template.count("{}"))


class AsFloats(ast.NodeTransformer):
    """A formula knows no integers and no booleans. Python's complex powers and silent overflows become errors."""

    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, ast.Constant | ast.BinOp | ast.Compare):
            return ast.Call(ast.Name("finite", ast.Load()), [node], [])
        return node


def finite(value):
    if isinstance(value, complex) or not abs(value) < 1e100:
        raise ArithmeticError
    return float(value)


def pythons_value(text, x, y):
    """Only text that this module made is evaluated."""
    tree = ast.fix_missing_locations(AsFloats().visit(ast.parse(text.replace("^", "**"), mode="eval")))
    try:
        return eval(compile(tree, "formula", "eval"), PYTHONS | {"finite": finite, "x": x, "y": y})
    except (ArithmeticError, ValueError):
        return None


def value(text, x=0.0, y=0.0):
    return Formula.parse(text, INPUTS)(np.array([[x, y]]))[0]


@SEEDED
@given(formulas(EXACT, "abs({})", "min({},{})", "max({}, {}, {})", "where({}, {}, {})"), values, values)
def test_exact_operations_give_pythons_very_value(text, x, y):
    assume((expected := pythons_value(text, x, y)) is not None)
    assert value(text, x, y) == expected


@SEEDED
@given(formulas(SMOOTH, *(f"{name}({{}})" for name in ("tanh", "exp", "sqrt", "log", "erf"))), values, values)
def test_powers_and_functions_agree_with_python(text, x, y):
    assume((expected := pythons_value(text, x, y)) is not None)
    assert value(text, x, y) == pytest.approx(expected, rel=1e-9, abs=1e-9)


WORDS = [
    *INPUTS,
    *FUNCTIONS,
    *"()(),.[]{}'\":;=!&|~@#\\\n\0",
    *EXACT,
    *SMOOTH,
    "1",
    "1e",
    "0x1",
    "1j",
    "1e999",
    "٣",
    "²",
]
WORDS += ["np.", "math.", "and", "or", "not", "if", "else", "lambda", "import", "__class__", "\ud800", " "]


@settings(SEEDED, max_examples=1500)
@given(st.text(max_size=30) | st.lists(st.sampled_from(WORDS) | atoms, max_size=8).map("".join))
def test_any_text_is_a_formula_or_is_refused_with_a_position(text):
    try:
        formula = Formula.parse(text, INPUTS)
    except InvalidInput as error:
        refusal = error
    else:
        assert formula(np.array([[0.5, -2], [0, 1e300], [3, 3]])).shape == (3,)
        return
    assert 1 <= refusal.facts["position"] <= len(text) + 1
    assert f"position {refusal.facts['position']}" in str(refusal)
    assert str(refusal).isprintable()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_takes_columns_and_constants_and_changes_neither(name):
    x = np.array([[0.25, 0.5], [0.75, 1.5]])
    for count in range(1, 5):
        if FUNCTIONS[name].fewest <= count <= FUNCTIONS[name].most:
            by_column = Formula.parse(f"{name}({', '.join('xyyx'[:count])})", INPUTS)(x)
            by_constant = value(f"{name}({', '.join(['0.25', '0.5', '0.5', '0.25'][:count])})")
            assert by_column[0] == pytest.approx(by_constant, nan_ok=True)
        else:
            with pytest.raises(InvalidInput, match="argument"):
                value(f"{name}({', '.join('xyyx'[:count])})")
    assert x.tolist() == [[0.25, 0.5], [0.75, 1.5]]


@pytest.mark.parametrize(
    "text",
    [
        "(" * (MAX_DEPTH - 1) + "x" + ")" * (MAX_DEPTH - 1),
        "abs(" * (MAX_DEPTH - 1) + "x" + ")" * (MAX_DEPTH - 1),
        "x" + "^x" * (MAX_DEPTH - 1),
        "x" + "*x" * (MAX_LENGTH // 2 - 1),
        "x" + "<=x" * (MAX_LENGTH // 3 - 1),
        "max(x" + ",x" * (MAX_LENGTH // 2 - 3) + ")",
    ],
    ids=lambda text: text[:8],
)
def test_a_formula_at_the_limits_is_evaluated(text):
    assert value(text, 1.0) == 1


def test_nested_chains_of_comparisons_cannot_double_without_end():
    with pytest.raises(InvalidInput, match="chained comparisons"):
        value("0<(" * 40 + "x" + ")<2" * 40)


def test_a_module_prefix_never_names_an_input():
    assert Formula.parse("e * math.e + np.pi", ["e", "pi"])(np.array([[2.0, 3.0]]))[0] == 2 * math.e + math.pi
    with pytest.raises(InvalidInput, match=r"unknown symbol 'np\.x'"):
        value("np.x")


@pytest.mark.parametrize(("text", "truth"), [("x > 0 and log(x) > 1", 0), ("(x < 0) | (sqrt(x) > 1)", 1)])
def test_a_condition_guards_what_follows_it(text, truth):
    assert value(text, -1.0) == truth


@pytest.mark.parametrize("text", ["x & 1", "x > 0 and x or 0", "2 | (x > 0)"])
def test_logic_on_numbers_is_refused_since_python_means_something_else_by_it(text):
    with pytest.raises(InvalidInput, match="comparison on each side"):
        value(text)


def test_memory_does_not_grow_with_the_number_of_arguments():
    formula, x = Formula.parse(f"max({', '.join(['-x'] * 1000)})", INPUTS), np.ones((10_000, 2))
    tracemalloc.start()
    formula(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * x.nbytes
