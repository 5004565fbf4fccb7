import pytest

import surro
from surro.targets.definition import Target
from tests.library.training.fitting import fit


@pytest.mark.parametrize(
    ("formula", "is_singular"),
    [
        ("log(x)", lambda x, y: x <= 0),
        ("1/x", lambda x, y: abs(x) < 1e-9),
        ("y/(x - 0.3)", lambda x, y: abs(x - 0.3) < 1e-9),
        ("1/(x + y/3 - 0.1)^2", lambda x, y: abs(x + y / 3 - 0.1) < 1e-9),
        ("tan(2*x)", lambda x, y: abs(abs(x) - 0.785398163) < 1e-8),
        ("log(2 - x - y)", lambda x, y: x == y == 1),
        ("sin(x)/x", lambda x, y: x == 0),
    ],
)
def test_a_formula_with_no_value_somewhere_is_refused_at_such_a_point(formula, is_singular):
    with pytest.raises(surro.InvalidInput, match="'output' is not finite") as caught:
        fit(formula, {"x": (-1, 1), "y": (-1, 1)})
    assert is_singular(**caught.value.facts["point"])


@pytest.mark.parametrize("formula", ["1/(x + 1e-9)", "exp(100*x)", "where(x == 0, 1, sin(x)/x)", "1e9*(x > 0.9999)"])
def test_a_steep_but_finite_formula_is_not(formula):
    assert fit(formula, {"x": (0, 1)}, time_limit=0.5).card.metrics.points > 0


def test_a_class_must_be_one_of_those_listed():
    target = Target.model_validate(
        {
            "name": "bands",
            "inputs": [{"name": "x", "low": 0, "high": 3}],
            "outputs": [{"name": "band", "formula": "floor(x)", "classes": ["low", "high"]}],
        }
    )
    with pytest.raises(surro.InvalidInput, match="is not the index of a class"):
        fit(target)
