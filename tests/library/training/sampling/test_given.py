import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.targets.builtin import builtins
from surro.training.data.data import Data
from surro.training.data.observations import Observations
from surro.training.data.oracles import FormulaOracle
from surro.training.data.space import Space
from surro.training.goal import Goal
from surro.training.sampling.designs import observe_as_given
from tests.library.training.fitting import budget, fit
from tests.library.training.tabular import table

SINE = builtins()["sine_ratio"]


def observed(source, **sampling):
    run, space = budget(sampling=sampling).run, Space.of(source.target)
    if source is SINE:
        data = Data.of_oracle(FormulaOracle(SINE, run), space)
    else:
        data = Data(source.target, space, Observations.of(source.x, source.y))
    observe_as_given(data, Goal.of(source.target, run.settings), run)
    return data


def test_a_grid_includes_both_ends():
    x = observed(SINE, method="grid", points=1024).known.x
    assert len(np.unique(x, axis=0)) == 1024
    for column in x.T:
        np.testing.assert_allclose(np.unique(column), np.linspace(-2, 2, 32), atol=1e-15)


@pytest.mark.parametrize(("method", "stratified"), [("lhs", True), ("sobol", True), ("uniform", False)])
def test_designs(method, stratified):
    x = observed(SINE, method=method, points=64).known.x
    assert all((len(np.unique(np.floor((column + 2) * 16))) == 64) == stratified for column in x.T)


def test_noise_and_outliers_have_the_sizes_asked_for():
    rows = table(np.arange(5000), np.linspace(0, 10, 5000))
    noise = observed(rows, noise=0.1).known.y - rows.y
    assert (noise.min(), noise.max(), noise.std()) == pytest.approx((-0.1, 0.1, 0.1 / 3**0.5), rel=0.03)
    shift = observed(rows, outliers=0.02).known.y - rows.y
    assert np.count_nonzero(shift) == 100
    assert 9 < np.abs(shift).max() <= 10


@settings(derandomize=True, deadline=None)
@given(count=st.integers(10, 300), fraction=st.floats(0.01, 0.4))
def test_a_split_uses_each_row_once_and_keeps_test_rows_clean(count, fraction):
    data = observed(table(np.arange(count), np.arange(count)), test_fraction=fraction, noise=0.1)
    known, test = data.known, data.test.rows
    assert sorted([*known.ids, *test.ids]) == sorted([*known.x[:, 0], *test.x[:, 0]]) == list(range(count))
    assert (test.x == test.y).all()
    assert (known.x != known.y).all()
    assert abs(len(test) - fraction * count) <= 1


def test_fractions_are_of_all_the_points():
    sampling = {"points": 200, "validation_fraction": 0.3, "test_fraction": 0.2}
    used = fit("sine_ratio", sampling=sampling, optimizer={"max_steps": 1}).card.used["sampling"]
    assert [used[f"{part}points"] for part in ("", "training_", "validation_", "test_")] == [200, 100, 60, 40]


@pytest.mark.parametrize(("levels", "shared"), [(3, 3), (20, 0)])
def test_replicates_stay_together_unless_the_levels_are_few(levels, shared):
    x = np.repeat(np.arange(levels), 50)
    data = observed(table(x, x), test_fraction=0.2)
    assert len(data.test.rows) == 10 * levels
    assert len(np.intersect1d(data.test.rows.x, data.known.x)) == shared
