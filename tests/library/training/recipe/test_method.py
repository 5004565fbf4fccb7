import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.settings import OptimizerSettings
from surro.training.mlp import Mlp
from surro.training.recipe.method import Method
from surro.training.recipe.sizes import MAX_SYSTEM


@pytest.mark.parametrize(
    ("widths", "rows", "exact", "name", "whole"),
    [
        ((2, 12, 12, 1), 1000, False, "lm", True),
        ((20, 16, 16, 1), 10**6, False, "lm", False),
        ((8, 100, 100, 1), 50_000, True, "lm", False),
        ((1000, 100, 10), 100, False, "lm", True),
        ((20, 256, 256, 1), 10**6, False, "adam", False),
        ((2, 2000, 2000, 1), 50_000, True, "adam", False),
        ((5, 50, 50, 40), 1000, False, "lbfgs", True),
    ],
)
def test_the_method_follows_the_size(widths, rows, exact, name, whole):
    method = Method.choose(OptimizerSettings(), Mlp(widths, ("tanh",) * (len(widths) - 2)), rows, 60, exact)
    assert (method.name, method.batch == rows) == (name, whole)


@settings(derandomize=True, deadline=None)
@given(
    features=st.integers(1, 2000),
    hidden=st.lists(st.integers(1, 1000), max_size=3),
    outputs=st.integers(1, 200),
    rows=st.integers(2, 10**7),
    seconds=st.floats(0.01, 10**5),
    exact=st.booleans(),
)
def test_a_second_order_system_stays_bounded_as_its_batch_grows(features, hidden, outputs, rows, seconds, exact):
    mlp = Mlp.of(features, tuple(hidden), outputs, "tanh")
    method = Method.choose(OptimizerSettings(name="lm"), mlp, rows, seconds, exact)
    while finer := method.refined():
        method = finer
    assert 1 <= method.batch <= rows
    assert min(mlp.size, method.batch * outputs) <= MAX_SYSTEM
    assert method.batch * sum(mlp.widths) <= 4e6
