"""A goal is claimed only on enough evidence, and the model is right at the values that people ask for."""

import math
from dataclasses import replace

import numpy as np
import pytest

import surro
from surro.model.settings import Settings
from surro.targets.equations import formula_target
from surro.targets.simulator import Simulator
from surro.targets.source import Function
from surro.training import budget
from surro.training.data.observations import among
from surro.training.data.space import Space
from surro.training.fit import train
from surro.training.progress import Checkpoint
from surro.training.sampling.designs import held_back_points
from tests.library.training.fitting import fit, true_nrmse, uniform, watcher
from tests.library.training.stores import EvaluationStore

UNIT = {"x": (0, 1), "y": (0, 1)}
DISC = "x + 2*y + 3*((x - 0.37)^2 + (y - 0.61)^2 < 0.08^2)"


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("formula", [DISC, "x*y + 2*(x + y > 1.97)"], ids=["disc", "corner"])
def test_a_feature_that_the_first_points_miss_is_found(formula, seed):
    model = fit(formula, UNIT, max_evaluations=400, tolerance=1e-3, time_limit=0.7, seed=seed)
    assert (model.card.tolerance_met, model.card.evaluations) == (False, 400)
    assert model.card.metrics.nrmse_upper > true_nrmse(model)[0] / 2


def test_a_plane_is_not_claimed_before_the_budget_allows_no_more():
    metrics = fit("x + 2*y", UNIT, max_evaluations=120).card.metrics
    assert (metrics.method, metrics.nrmse_upper < 1e-9) == ("fresh", True)
    assert 1 - 0.05 ** (1 / 120) < metrics.unseen_share < 0.035


def test_quick_calls_are_spent_up_to_twenty_thousand_even_points():
    card = fit("sin(3*x*y)", UNIT, max_evaluations=60_000, tolerance=1e-2).card
    assert card.tolerance_met
    assert card.metrics.unseen_share <= 1 - 0.05 ** (1 / 20_000)


def test_a_line_ten_million_times_narrower_than_the_range_counts_and_is_learned():
    model = fit("20 + 1e-5*t + 50*exp(-(t-100)^2)", {"t": (0, 1e7)})
    t = np.linspace(90, 110, 2001)
    misses = model(t[:, None])[:, 0] - (20 + 1e-5 * t + 50 * np.exp(-((t - 100) ** 2)))
    assert model.card.tolerance_met
    assert np.sqrt(np.square(misses).mean() * 20 / 1e7) / 28.9 < model.card.metrics.nrmse_upper


def test_a_narrow_line_that_is_not_learned_counts_at_its_size():
    card = fit("20 + 1e-5*t + 50*exp(-(t-100)^2)", {"t": (0, 1e7)}, network={"max_weights": 2}, time_limit=1).card
    assert not card.tolerance_met
    assert card.metrics.nrmse == pytest.approx(6.1e-4, rel=0.3)


@pytest.mark.parametrize(
    ("formula", "bounds", "edges"),
    [
        ("floor(x)*y", (0, 5), [0, 1, 3, 5]),
        ("ceil(x)*y", (0, 4), [0, 1, 2, 4]),
        ("where(x >= 100, 0.8, 1)*x*y", (1, 1000), [100]),
        ("where(x > 0.3, 2, 1)*y", (-1, 1), [0.3]),
        ("sign(x) + y", (-1, 2), [0]),
        ("sign(x) + y", (-1, 1), [0]),
        ("sign(x)*where(x > 0, 0.3, 0.5)*y", (-1, 2), [0]),
        ("where(x == 5, 3.5, 1)*y", (0, 5), [5]),
        ("floor(10*x) + y", (0, 1), [0.1, 0.3, 0.1 * 3, 0.7, 1]),
    ],
)
def test_a_model_is_right_on_a_jumps_own_edge_and_just_beside_it(formula, bounds, edges):
    model = fit(formula, {"x": bounds, "y": (1, 2)})
    beside = [np.nextafter(edge, side * 1e9) if edge else side * 1e-20 for edge in edges for side in (-1, 1)]
    x = np.array([(value, 1.5) for value in [*edges, *beside] if bounds[0] <= value <= bounds[1]])
    assert model.card.tolerance_met
    np.testing.assert_allclose(model(x), Function.of_formulas(model.card.target).evaluate(x), rtol=2e-4, atol=2e-4)


@pytest.mark.slow
def test_a_python_function_is_right_at_whole_numbers():
    model = surro.fit(lambda n, y: int(n) * y, {"n": (1, 6), "y": (1, 2)})
    np.testing.assert_allclose(model(n=[1, 2, 3, 4, 5, 6], y=2).ravel(), [2, 4, 6, 8, 10, 12], rtol=1e-4)


@pytest.mark.parametrize("cap", [None, 200, 8000])
@pytest.mark.parametrize("formula", ["where(gear == 1, 3.5, 1)*torque", "torque + 9*(gear == 2.5)"])
def test_a_value_that_holds_only_at_a_point_is_refused(formula, cap):
    with pytest.raises(surro.InvalidInput, match="holds only at gear = "):
        fit(formula, {"gear": (0, 5), "torque": (0, 200)}, max_evaluations=cap)


@pytest.mark.parametrize(
    ("formula", "bounds"),
    [
        ("where(x == 0, 1, sin(x)/x)", (-5, 5)),
        ("where(x == 0, 0.5, (1 - cos(x))/x^2)", (-5, 5)),
        ("(x - 1)/log(x)", (0.5, 5)),
        ("abs(x)^0.1", (-2, 3)),
    ],
)
def test_a_limit_or_a_cusp_is_no_lone_value(formula, bounds):
    assert fit(formula, {"x": bounds}, tolerance=0.1).card.tolerance_met


def test_a_lone_value_is_found_among_many_whole_numbers_and_with_a_given_network():
    target = formula_target("f", "gear", {"gear": (0, 500), "t": (1, 2)})
    hidden = Function(target, lambda x: np.where(x[:, :1] == 137, 3.5, 1) * x[:, 1:])
    for settings in ({}, {"network": {"hidden": [8]}}):
        with pytest.raises(surro.InvalidInput, match="holds only at gear = 137"):
            fit(hidden, **settings)


@pytest.mark.parametrize("cap", [30, 60])
def test_with_too_few_calls_to_tell_a_lone_value_misses_the_goal(cap):
    card = fit("where(x == 1, 3.5, 1)*y", {"x": (0, 5), "y": (1, 2)}, max_evaluations=cap, time_limit=0.5).card
    assert not card.tolerance_met


def test_an_edge_is_right_under_a_loose_goal_too():
    model = fit("where(q >= 100, 0.8, 1)*q*y", {"q": (0, 200), "y": (1, 2)}, tolerance=0.03)
    assert model(100, 1) == pytest.approx(80, abs=1)


def test_a_step_at_zero_is_not_taken_for_a_rate_that_vanishes():
    model = fit("where(c > 0, 1 + c, 0)*exp(-9000/T)*1e9", {"c": (0, 3), "T": (300, 700)}, time_limit=1)
    assert abs(model(0, 700)) < 0.1


def test_noise_is_no_lone_value():
    rng, target = np.random.default_rng(0), formula_target("f", "x", {"x": (0, 50)})
    assert fit(Function(target, lambda x: x + rng.integers(2, size=x.shape)), tolerance=0.1).card.tolerance_met


@pytest.mark.parametrize(
    ("formula", "bounds"),
    [
        ("1e13 * c^1.5 * exp(-13000/T)", {"T": (300, 1200), "c": (0, 2)}),
        ("q/r^2", {"q": (-1, 1), "r": (1e-3, 100)}),
    ],
)
def test_an_output_that_spans_decades_and_touches_zero_is_right_to_a_percent(formula, bounds):
    model = fit(formula, bounds)
    x = uniform(model.card.target, 20_000)
    assert model.card.tolerance_met
    assert (np.abs(model(x) / Function.of_formulas(model.card.target).evaluate(x) - 1) < 0.01).mean() >= 0.99
    assert np.isfinite(model([low for low, _ in bounds.values()]))


def test_or_else_it_misses_its_goal_unless_one_was_stated():
    formula, bounds = "(c - 1) * exp(-20000/T)", {"T": (300, 1200), "c": (0, 2)}
    card = fit(formula, bounds, time_limit=0.7).card
    assert (card.tolerance_met, card.metrics.nrmse < 1e-5, "spans decades" in card.warnings[-1]) == (False, True, True)
    assert fit(formula, bounds, tolerance=1e-5).card.tolerance_met


@pytest.mark.parametrize("cap", [None, 40])
@pytest.mark.parametrize("formula", ["sin(x)^2 + cos(x)^2", "(x + 0.1) - x"])
def test_an_output_that_is_constant_but_for_rounding_is_a_constant(formula, cap):
    card = fit(formula, {"x": (0, 1000)}, max_evaluations=cap).card
    assert (card.tolerance_met, card.architecture.weights, card.warnings) == (True, 0, [])


def stored_fit(store, function, watching, **settings):
    return train(replace(Simulator.of(function, UNIT, ["z"]), store=store), Settings(**settings), watching)


@pytest.mark.slow
def test_the_same_request_again_pays_for_no_new_point():
    store = EvaluationStore()
    for _ in range(2):
        card = stored_fit(store, lambda x, y: math.sin(3 * x) * y, watcher(), tolerance=1e-3, max_evaluations=200).card
        assert (card.tolerance_met, card.metrics.method) == (True, "fresh")
        assert len(np.unique(store.read().series[0].evaluations.x, axis=0)) == 200


@pytest.mark.slow
def test_test_points_that_were_learned_test_nothing_after_a_restart(monkeypatch):
    def disc(x, y):
        return x + 2 * y + 3 * (math.hypot(x - 0.37, y - 0.61) < 0.05)

    monkeypatch.setattr(budget, "CHECKPOINT_SECONDS", 0.05)
    store, saved, settings = EvaluationStore(), [], {"max_evaluations": 1500, "time_limit": 1}
    stored_fit(store, disc, watcher(on_checkpoint=saved.append), **settings)
    last = Checkpoint.from_bytes(saved[-1].to_bytes())
    model = stored_fit(store, disc, watcher(resume=replace(last, seconds=0.5)), **settings)
    learned = held_back_points(Space.of(model.card.target), last.tests_learned)
    assert len(learned)
    assert model.card.metrics.method == "fresh"
    assert not among(model.samples.x, learned).any()
