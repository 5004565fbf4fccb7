import numpy as np
import pytest

import surro
from surro.errors import InvalidInput, OutOfDomain
from tests.library.training.fitting import fit
from tests.library.training.tabular import table

pytestmark = pytest.mark.slow


def trained(rows, **settings):
    return fit(rows, **{"time_limit": 4, **settings})


def rmse(model, x, y):
    return np.sqrt(np.square(model(x, out_of_domain="allow") - y.reshape(len(x), -1)).mean(axis=0))


def wavy(x):
    return np.sin(4 * x[:, 0]) + 2 * x[:, 0] * x[:, 1]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_noise_is_averaged_out_and_reported_truly(rng):
    x, fresh = rng.random((300, 3)), rng.random((4000, 3))
    model = trained(table(x, wavy(x) + 0.1 * rng.standard_normal(300)))
    card, noisy = model.card, wavy(fresh) + 0.1 * rng.standard_normal(4000)
    assert rmse(model, fresh, wavy(fresh)) < 0.035
    assert (card.metrics.method, card.metrics.points, card.tolerance_met) == ("cross_validation", 300, None)
    assert card.metrics.rmse == pytest.approx(rmse(model, fresh, noisy)[0], rel=0.15)
    assert card.linear_fit.rmse > 3 * card.metrics.rmse
    assert (card.outlier_count, card.warnings) == (0, [])
    assert card.sensitivity.total["y0"]["x2"] < 0.01
    answer = model.predict(fresh, "allow", interval=0.9)
    assert 0.85 < ((answer.lower[:, 0] <= noisy) & (noisy <= answer.upper[:, 0])).mean() < 0.96


def test_outliers_are_listed_and_do_no_harm(rng):
    x, fresh = rng.random((300, 4)), rng.random((1000, 4))
    y = wavy(x) + 0.03 * rng.standard_normal(300)
    y[[5, 50, 51, 120, 200, 299]] += [1, -1.5, 2, -0.8, 9999, 0.7]
    model = trained(table(x, y))
    assert [outlier.row for outlier in model.card.outliers] == [5, 50, 51, 120, 200, 299]
    assert model.card.outliers[0].predicted == pytest.approx(wavy(x)[5], abs=0.05)
    assert rmse(model, fresh, wavy(fresh)) < 0.02


def test_replicates_are_held_out_together(rng):
    """Each condition's value is arbitrary, so only a replicate could give it away."""
    x = np.repeat(rng.random((20, 3)), 3, axis=0)
    model = trained(table(x, np.repeat(rng.standard_normal(20), 3) + 0.01 * rng.standard_normal(60)), time_limit=2)
    assert model.card.metrics.nrmse > 0.8
    assert model.card.outlier_count == 0


def test_twenty_conditions_with_three_replicates_and_one_slip(rng):
    x, fresh = np.repeat(rng.random((20, 2)), 3, axis=0), rng.uniform(0.1, 0.9, (500, 2))
    y = wavy(x) + 0.03 * rng.standard_normal(60)
    y[7] += 1
    model = trained(table(x, y))
    assert [outlier.row for outlier in model.card.outliers] == [7]
    assert rmse(model, fresh, wavy(fresh)) < 0.06


def test_exact_values_of_several_outputs_are_fitted_closely(rng):
    def outputs(x):
        return np.column_stack([1e8 * wavy(x), np.full(len(x), 7.0), 1e-9 * x.sum(axis=1), np.exp(-30 * x[:, 0])])

    x, fresh = rng.random((200, 2)), rng.uniform(0.05, 0.95, (500, 2))
    model = trained(table(x, outputs(x)))
    assert (rmse(model, fresh, outputs(fresh)) <= [1e4, 0, 1e-17, 1e-8]).all()
    np.testing.assert_allclose(model(fresh, out_of_domain="allow")[:, 3], outputs(fresh)[:, 3], rtol=1e-6)


def test_many_outputs_share_their_members(rng):
    def spectrum(x):
        return np.sin(x[:, :1] * np.linspace(1, 4, 30) + x[:, 1:])

    x, fresh = rng.random((150, 2)), rng.random((200, 2))
    assert rmse(trained(table(x, spectrum(x)), time_limit=2), fresh, spectrum(fresh)).max() < 1e-3


def test_categories_constants_twins_and_decades(rng):
    def columns(count):
        u = rng.random(count)
        return np.column_stack([rng.integers(3, size=count), np.full(count, 5), u, u, 10 ** rng.uniform(-4, 4, count)])

    def truth(x):
        return np.array([0, 3, -1])[x[:, 0].astype(int)] * x[:, 2] + 0.2 * np.log(x[:, 4])

    x, fresh = columns(200), columns(500)
    model = trained(table(x, truth(x) + 0.02 * rng.standard_normal(200), categories={0: 3}), time_limit=2)
    assert rmse(model, fresh, truth(fresh)) < 0.03
    features = model.card.architecture.inputs
    assert (features["x0"], features["x1"], features["x4"]) == (["one_hot"], [], ["linear", "log"])


def test_declared_scales_are_obeyed(rng):
    x = 10 ** rng.uniform(0, 3, (40, 2))
    model = trained(table(x, 2 + x[:, 0] ** 0.01, scales={"x0": "log", "x1": "linear", "y0": "log"}), time_limit=0.5)
    architecture = model.card.architecture
    assert (architecture.inputs, architecture.outputs) == ({"x0": ["log"], "x1": ["linear"]}, {"y0": "log"})


@pytest.mark.parametrize("classes", [2, 3])
def test_class_labels(rng, classes):
    def label(x):
        return np.minimum(np.floor(np.hypot(x[:, 0] - 0.5, x[:, 1] - 0.5) / 0.25), classes - 1)

    x, fresh = rng.random((300, 2)), rng.random((2000, 2))
    model = trained(table(x, label(x), classes=list("abc"[:classes])), time_limit=2)
    accuracy = (model(fresh, out_of_domain="allow").argmax(axis=1) == label(fresh)).mean()
    assert accuracy > 0.93 > model.card.linear_fit.accuracy
    assert model.card.metrics.accuracy == pytest.approx(accuracy, abs=0.04)


def test_nothing_generalises_on_a_random_map():
    card = fit("random_map", time_limit=3).card
    assert min(errors.nrmse for errors in card.metrics.outputs.values()) > 0.9
    assert "hardly better than a constant" in card.warnings[0]


def test_the_few_inputs_that_matter_are_found_among_many(rng):
    x, fresh = rng.random((300, 200)), rng.random((500, 200))
    assert rmse(trained(table(x, wavy(x) + 0.05 * rng.standard_normal(300)), time_limit=2), fresh, wavy(fresh)) < 0.06


def test_many_rows_are_measured_on_a_holdout_and_all_learned_from(rng):
    x, fresh = rng.random((100_000, 2)), rng.random((2000, 2))
    model = trained(table(x, wavy(x) + rng.standard_normal(len(x))), time_limit=6)
    assert (model.card.metrics.method, model.card.metrics.rmse) == ("holdout", pytest.approx(1, abs=0.02))
    assert rmse(model, fresh, wavy(fresh)) < 0.025  # 12,000 rows alone give about 0.04


@pytest.mark.parametrize("rows", [2, 3, 7])
def test_a_handful_of_rows(rows):
    x = np.linspace(0, 1, rows)
    model = trained(table(x, 2 * x + 1), time_limit=0.5)
    assert model(0.5, out_of_domain="allow") == pytest.approx(2, abs=1e-3)
    assert model.card.metrics.points == rows


def test_one_row_is_refused_and_one_condition_gives_its_mean():
    with pytest.raises(InvalidInput, match="at least 2 rows"):
        trained(table([1.0], [2.0]))
    assert trained(table(np.ones(4), [1.0, 2, 3, 6]))(1) == pytest.approx(3)


def test_the_domain_is_where_the_rows_are():
    x = np.linspace([10, 100], [20, 400], 50)
    model = trained(table(x, x[:, 0] ** 2 + x[:, 1] + 100), time_limit=1)
    assert model(15, 250) == pytest.approx(575, abs=0.05)
    with pytest.raises(OutOfDomain, match="far from the data"):
        model(10, 400)


def test_a_tolerance_ends_the_work_and_a_cap_bounds_the_size(rng):
    x = rng.random((200, 2))
    loose = trained(table(x, wavy(x)), tolerance=0.05)
    assert (loose.card.stop_reason, loose.card.tolerance_met) == ("tolerance", True)
    capped = trained(table(x, np.column_stack([wavy(x), x[:, 0] ** 2])), network={"max_weights": 120}, time_limit=1)
    assert capped.network.weights <= 120
    assert capped.card.metrics.nrmse < 0.05


def test_the_lowest_cap_on_the_weights_leaves_a_linear_map(rng):
    x = np.exp(8 * rng.random((40, 2)))
    model = trained(table(x, x @ [[1, 2, -1], [-3, -1, 1]]), network={"max_weights": 9})
    assert model.network.weights == 9
    assert model.card.metrics.nrmse < 1e-3


def test_a_small_table_ends_by_itself_and_can_be_repeated(rng):
    x = rng.random((30, 2))
    rows = table(x, wavy(x) + 0.1 * rng.standard_normal(30))
    first, second = (trained(rows, time_limit=600) for _ in range(2))
    assert first.card.stop_reason == "stalled"
    np.testing.assert_array_equal(first(x), second(x))


@pytest.mark.parametrize(("distinct", "copies"), [(150, 10), (1100, 2)])
def test_replicates_of_exact_values_do_not_give_the_test_away(rng, distinct, copies):
    def truth(x):
        return np.sin(5 * x[:, 0] * x[:, 1]) + np.abs(x[:, 2] - x[:, 3]) * x[:, 4]

    x, fresh = np.repeat(rng.random((distinct, 5)), copies, axis=0), rng.uniform(0.02, 0.98, (3000, 5))
    model = trained(table(x, truth(x)), time_limit=2)
    assert model.card.metrics.rmse > rmse(model, fresh, truth(fresh)) / 3


def test_a_table_that_is_nearly_all_one_row(rng):
    x = np.vstack([rng.random((5, 2)), np.full((1100, 2), 0.5)])
    assert trained(table(x, x.sum(axis=1)), time_limit=0.5)(0.5, 0.5) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("sampling", [{}, {"points": 150}, {"test_fraction": 0.2}])
def test_outliers_are_listed_at_their_own_rows_and_lines(tmp_path, sampling):
    x = np.random.default_rng(0).random(200)
    y = np.sin(3 * x) + np.random.default_rng(1).normal(0, 0.01, 200)
    y[10::40] += 5
    lines = ["A title", "x,y", "0.5,NA", *(f"{a},{b}" for a, b in zip(x, y, strict=True))]
    (tmp_path / "table.csv").write_text("\n".join(lines) + "\n")
    outliers = surro.fit(tmp_path / "table.csv", outputs="y", sampling=sampling, time_limit=4).card.outliers
    assert {outlier.row for outlier in outliers} & set(range(10, 200, 40))
    for outlier in outliers:
        assert (x[outlier.row], lines[outlier.line - 1]) == (outlier.inputs["x"], f"{x[outlier.row]},{outlier.value}")
