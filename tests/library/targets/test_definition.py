import math

import numpy as np
import pytest
from pydantic import ValidationError

from surro.targets.builtin import builtins
from surro.targets.definition import Target


def target(inputs=({"name": "x", "low": 0, "high": 1},), outputs=({"name": "y", "formula": "x"},), name="t"):
    return Target.model_validate({"name": name, "inputs": list(inputs), "outputs": list(outputs)})


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ({"low": 1, "high": 1}, "must be less than high"),
        ({"low": 2, "high": 1}, "must be less than high"),
        ({"low": 0}, "needs both low and high"),
        ({"low": "0", "high": 1}, "valid number"),
        ({"low": False, "high": 1}, "valid number"),
        ({"low": 0, "high": math.inf}, "finite"),
        ({"low": -1e308, "high": 1e308}, "too wide"),
        ({"low": 0, "high": 1, "scale": "log"}, "must be above 0"),
        ({"low": 0, "high": 1, "unit": "m"}, "Extra inputs"),
        ({"categories": ["a", "b"]}, "only a table has categories"),
    ],
)
def test_a_bad_input_is_refused_with_the_cause(column, cause):
    with pytest.raises(ValidationError, match=cause):
        target(inputs=[{"name": "x", **column}])


def test_a_name_may_be_used_once():
    with pytest.raises(ValidationError, match="duplicate name 'x'"):
        target(outputs=[{"name": "x", "formula": "x"}])


def test_a_fault_in_a_formula_names_the_output_and_the_position():
    with pytest.raises(ValidationError, match="formula of 'y': unknown symbol 'z' at position 5"):
        target(outputs=[{"name": "y", "formula": "x + z"}])


@pytest.mark.parametrize(
    ("name", "point", "value"),
    [
        ("reciprocal_sum", [3, 3], 2 / 3),
        ("quadratic_offset", [15, 250], 575),
        ("sine_ratio", [0, 0], 2 / 7),
        ("control_law", [1, 1, 0, 0, 0, 0, 0, 0], 2),
    ],
)
def test_built_in_formulas_have_their_known_values(name, point, value):
    assert builtins()[name].evaluate(np.array([point], dtype=float))[0, 0] == pytest.approx(value, rel=1e-15)


def polygon_area(sides, radius):
    return sides / 2 * radius**2 * math.sin(2 * math.pi / sides)


@pytest.mark.parametrize(
    ("name", "area"),
    [
        ("triangle", polygon_area(3, 0.6)),
        ("polygon", polygon_area(5, 0.6)),
        ("circle", math.pi * 0.36),
        ("two_regions", 2 * polygon_area(3, 0.45)),
    ],
)
def test_built_in_regions_have_their_areas(name, area):
    x = np.random.default_rng(0).uniform(-1, 1, (200_000, 2))
    assert 4 * builtins()[name].evaluate(x).mean() == pytest.approx(area, rel=0.02)
