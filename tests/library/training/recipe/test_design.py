import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.settings import SamplingSettings
from surro.targets.builtin import builtins
from surro.training.recipe.design import divide, draw, spoiled
from surro.training.recipe.sizes import Split
from tests.library.training.tabular import table

SINE = builtins()["sine_ratio"]


def test_a_grid_includes_both_ends():
    x = draw(SINE, "grid", 1024, np.random.default_rng(0)).x
    assert len(np.unique(x, axis=0)) == 1024
    for column in x.T:
        np.testing.assert_allclose(np.unique(column), np.linspace(-2, 2, 32), atol=1e-15)


@pytest.mark.parametrize(("method", "stratified"), [("lhs", True), ("sobol", True), ("uniform", False)])
def test_designs(method, stratified):
    x = draw(SINE, method, 64, np.random.default_rng(0)).x
    assert all((len(np.unique(np.floor((column + 2) * 16))) == 64) == stratified for column in x.T)


def test_noise_and_outliers_have_the_sizes_asked_for():
    rows, rng = table(np.arange(5000), np.linspace(0, 10, 5000)), np.random.default_rng(0)
    noise = spoiled(rows, SamplingSettings(noise=0.1), rng).y - rows.y
    assert (noise.min(), noise.max(), noise.std()) == pytest.approx((-0.1, 0.1, 0.1 / 3**0.5), rel=0.03)
    shift = spoiled(rows, SamplingSettings(outliers=0.02), rng).y - rows.y
    assert np.count_nonzero(shift) == 100
    assert 9 < np.abs(shift).max() <= 10


@settings(derandomize=True, deadline=None)
@given(count=st.integers(10, 300), validation=st.none() | st.floats(0, 0.4), test=st.none() | st.floats(0.01, 0.4))
def test_a_split_uses_each_row_once_and_keeps_test_rows_clean(count, validation, test):
    sampling = SamplingSettings(validation_fraction=validation, test_fraction=test, noise=0.1)
    rows = table(np.arange(count), np.arange(count))
    parts = divide(rows, Split.of(count, sampling, 0.15, 0.2), sampling, np.random.default_rng(0))
    assert sorted(np.concatenate([part.x[:, 0] for part in vars(parts).values() if part])) == list(range(count))
    assert (parts.test.x == parts.test.y).all()
    assert (parts.training.x != parts.training.y).all()
    for fraction, part in ((validation, parts.validation), (test, parts.test)):
        assert fraction is None or abs((len(part.x) if part else 0) - fraction * count) <= 1


@pytest.mark.parametrize(("levels", "shared"), [(3, 3), (20, 0)])
def test_replicates_stay_together_unless_the_levels_are_few(levels, shared):
    x, sampling = np.repeat(np.arange(levels), 50), SamplingSettings(test_fraction=0.2)
    parts = divide(table(x, x), Split.of(len(x), sampling, 0.15), sampling, np.random.default_rng(0))
    assert len(parts.test.x) == 10 * levels
    assert len(np.intersect1d(parts.test.x, parts.training.x)) == shared
    assert np.isin(parts.validation.x, parts.training.x).all()
