"""A table is tested on the questions that its model accepts."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import surro
from surro.errors import OutOfDomain
from surro.training.data.groups import find_groupings, grouped_folds
from surro.training.data.observations import Observations
from tests.library.training.fitting import fit
from tests.library.training.tabular import table
from tests.needs import SHARED, require


def grid(*levels):
    return np.array(list(product(*levels)), dtype=np.float64)


def runs(count, steps, seed=0, same_times=True):
    rng = np.random.default_rng(seed)
    times = np.tile(np.linspace(0, 4, steps), count) if same_times else rng.uniform(0, 4, count * steps)
    return np.column_stack([np.repeat(rng.uniform([0.05, 1], [0.4, 3], (count, 2)), steps, axis=0), times])


def damped(x):
    return np.exp(-x[:, 0] * x[:, 1] * x[:, 2]) * np.cos(x[:, 1] * x[:, 2])


def on_new_queries(model, function):
    x = np.random.default_rng(1).uniform(model.domain.low, model.domain.high, (3000, len(model.domain.low)))
    return model.validate(dict(zip(model.card.target.input_names, x.T, strict=True)) | {"y0": function(x)})


RNG = np.random.default_rng(0)
MEASURED = np.repeat([1, 5, 10], 40) + RNG.normal(0, 0.01, 120)
LAYOUTS = {
    "scattered": (RNG.random((300, 3)), []),
    "replicates": (np.repeat(RNG.random((40, 3)), 3, axis=0), []),
    "runs": (runs(30, 10), [["x0", "x1"], ["x2"]]),
    "runs with their own times": (runs(30, 10, same_times=False), [["x0", "x1"]]),
    "shuffled runs": (RNG.permutation(runs(3000, 10)), [["x0", "x1"], ["x2"]]),
    "a map": (grid([1, 5, 10], range(30)), [["x0"], ["x1"]]),
    "measured levels": (np.column_stack([MEASURED, RNG.random(120)]), [["x0"]]),
    "a baseline": (np.vstack([grid([1, 10], range(10)), grid([5], range(30))]), [["x0"]]),
    "sweeps": (1 + np.kron(np.eye(3), np.linspace(-1, 1, 30)[:, None]), [["x0"], ["x1"], ["x2"]]),
    "two levels": (grid(*[[-1, 1]] * 4), []),
}


@pytest.mark.parametrize(("x", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_runs_and_levels_are_found(x, expected):
    assert [grouping.names for grouping in find_groupings(table(x))] == expected


@settings(derandomize=True, deadline=None, max_examples=80)
@given(arrays(np.int64, st.tuples(st.integers(2, 60), st.integers(1, 4)), elements=st.integers(0, 5)))
def test_a_fold_shares_no_group_with_the_rest(x):
    rows = table(x)
    for fold in grouped_folds(find_groupings(rows), Observations.of(rows.x, rows.y), True, np.random.default_rng(0)):
        own = x[:, fold.grouping.inputs]
        assert 0 < len(fold.rows) < len(x)
        assert not {*map(tuple, own[fold.rows])} & {*map(tuple, np.delete(own, fold.rows, axis=0))}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"network": {"hidden": [10, 10]}}, {"sampling": {"test_fraction": 0.2}}], ids=str
)
def test_the_card_and_the_intervals_describe_new_runs(options):
    x = runs(14, 20)
    model = fit(table(x, damped(x)), time_limit=3, **options)
    metrics, found = model.card.metrics, on_new_queries(model, damped)
    assert metrics.held_out_by == ["x0", "x1", "x2"]
    assert metrics.row_wise_nrmse < metrics.nrmse
    assert found.metrics.nrmse < metrics.nrmse_upper
    assert found.coverage > 0.9
    assert found.out_of_domain_share < 0.3


@pytest.mark.slow
def test_between_the_levels_of_a_map_the_interval_widens_and_is_stored():
    x = grid([1, 5, 10], np.linspace(0, 20, 40))
    model = fit(table(x, 1 - np.exp(-x[:, 1] / x[:, 0])), tolerance=1e-5, time_limit=3)
    answer = surro.load(model.export("torchscript")).predict([[2, 2], x[44]], interval=0.95)
    between, on = (answer.upper - answer.lower)[:, 0]
    assert not model.card.tolerance_met
    assert answer.lower[0, 0] < 1 - np.exp(-1) < answer.upper[0, 0]
    assert between > 2 * on
    np.testing.assert_array_equal(answer.upper, model.predict([[2, 2], x[44]], interval=0.95).upper)


@pytest.mark.slow
def test_named_groups_need_not_show_in_the_inputs():
    rng = np.random.default_rng(0)
    batch = np.repeat(np.arange(12), 15)
    x = batch / 12 + rng.uniform(0, 0.05, len(batch))
    y = x + rng.normal(0, 0.2, 12)[batch] + rng.normal(0, 0.005, len(x))
    by_batch, by_row = (fit(table(x, y, groups=own), time_limit=1).card.metrics for own in (batch, []))
    assert (by_batch.held_out_by, by_row.held_out_by) == (["run"], [])
    assert by_batch.rmse > 0.12 > 3 * by_row.rmse


FACTORIAL = grid(*[[-1, 1]] * 5)
BOWL = np.square(FACTORIAL).sum(axis=1) + FACTORIAL[:, 0]


def test_two_levels_show_nothing_of_what_lies_between():
    model = surro.load(fit(table(FACTORIAL, BOWL), tolerance=1e-3).export("torchscript"))
    assert model.card.tolerance_met
    assert model.predict([[1] * 5], interval=0.95).upper == pytest.approx(6)
    with pytest.raises(OutOfDomain, match=r"'x1' at 0.0, but the table has only -1.0 and 1.0"):
        model([1, 0, 1, 1, 1])
    with pytest.raises(surro.InvalidInput, match="row 1 has no interval"):
        model.predict([[1] * 5, [0] * 5], "allow", interval=0.95)


@pytest.mark.parametrize("levels", [[0.3, 0.1 * 3, 3], np.repeat([1, 10], 20) + RNG.normal(0, 0.002, 40)], ids=len)
def test_nor_do_two_levels_that_were_rounded_or_measured(levels):
    x = np.column_stack([np.resize(levels, 120), np.linspace(0, 5, 120)])
    with pytest.raises(OutOfDomain, match="the table has only"):
        fit(table(x, x.prod(axis=1)), time_limit=0.2)(1.5, 1)


CORNER = RNG.random((200, 2))
GAPS = {
    "a corner of the bounds": (CORNER, {0: (0, 6), 1: (0, 6)}),
    "a triangle": (np.sort(CORNER, axis=1), {0: (0, 1), 1: (0, 1)}),
    "one wide gap": (grid([1, 1.1, 1.2, 1.3, 10], np.linspace(0, 5, 20)), {}),
}


@pytest.mark.slow
@pytest.mark.parametrize(("x", "bounds"), GAPS.values(), ids=GAPS)
def test_no_goal_is_claimed_for_space_that_has_no_rows(x, bounds):
    def charge(x):
        return 1 - np.exp(-x[:, 1] / (0.5 + x[:, 0]))

    model = fit(table(x, charge(x), bounds=bounds), tolerance=0.01, time_limit=1)
    assert (model.card.tolerance_met, "much further" in model.card.warnings[-1]) == (False, True)
    assert on_new_queries(model, charge).coverage > 0.9


def test_bounds_about_a_column_of_one_value_give_no_interval_and_no_claim():
    x = np.column_stack([np.linspace(0, 3, 30), np.ones(30)])
    model = fit(table(x, x[:, 0], bounds={1: (0, 3)}), tolerance=0.01)
    assert not model.card.tolerance_met
    assert model.has_interval(np.array([[1.0, 1], [1, 3]])).tolist() == [True, False]


def test_bounds_admit_it_but_with_no_interval_and_no_claim():
    model = fit(table(FACTORIAL, BOWL, bounds=dict.fromkeys(range(5), (-1, 1))), tolerance=1e-3)
    assert np.isfinite(model([0] * 5))
    assert (model.card.tolerance_met, "two levels" in model.card.warnings[-1]) == (False, True)
    with pytest.raises(surro.InvalidInput, match="no interval"):
        model.predict([[0] * 5], interval=0.95)


def test_within_bounds_an_interval_widens_away_from_the_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 0.5, (100, 2))
    rows = table(x, x.sum(axis=1) + rng.normal(0, 0.01, 100), bounds={0: (0, 1), 1: (0, 1)})
    answer = fit(rows, time_limit=0.3).predict([[0.25, 0.25], [1, 1]], interval=0.95)
    near, far = (answer.upper - answer.lower)[:, 0]
    assert far > 5 * near


def test_a_point_far_from_every_run_of_a_real_table_is_refused():
    require(SHARED.is_dir(), "the real tables are not beside the project")
    model = fit(SHARED / "data" / "tables" / "airfoil.csv", outputs="sound_level", time_limit=0.3)
    with pytest.raises(OutOfDomain, match="far from the data"):
        model([20000, 5.4, 0.1524, 55.5, 0.058])
