import numpy as np
import pytest

import surro
from surro.targets.equations import formula_target
from surro.targets.source import Function
from surro.training.data.space import on_faces
from tests.library.training.fitting import fit, true_nrmse, uniform, watcher

pytestmark = pytest.mark.slow

KINK = "abs(a - b/2) + a"
SQUARE = {"a": (0, 1), "b": (1, 2)}


def test_200_evaluations_of_eight_inputs_give_a_good_model_and_an_honest_error():
    model = fit("control_law", max_evaluations=200, tolerance=2e-3, time_limit=600)
    error = true_nrmse(model).max()
    assert model.card.evaluations <= 200
    assert (model.card.metrics.method, model.card.tolerance_met) == ("cross_validation", True)
    assert error < 3e-3
    assert error / 2 < model.card.metrics.nrmse < 3 * error


def test_calls_that_training_does_not_need_go_to_the_test():
    model = fit({"s": "sin(3*a) * b", "c": "7"}, SQUARE, max_evaluations=1000, tolerance=1e-3, time_limit=600)
    card = model.card
    assert (card.stop_reason, card.tolerance_met, card.metrics.method) == ("tolerance", True, "fresh")
    assert card.metrics.points > 850
    assert true_nrmse(model).max() < card.metrics.nrmse_upper < 1e-3
    np.testing.assert_allclose(model.samples.predicted, model(model.samples.x), atol=1e-9)


def test_a_goal_out_of_reach_is_not_claimed():
    model = fit(KINK, SQUARE, max_evaluations=40, time_limit=3)
    assert (model.card.stop_reason, model.card.tolerance_met, model.card.evaluations) == ("max_evaluations", False, 40)
    assert model.card.metrics.nrmse > true_nrmse(model).max() / 2


@pytest.mark.parametrize("cap", [3, 9, 2500, 30_000])
def test_the_cap_is_hard(cap):
    model = fit(KINK, SQUARE, max_evaluations=cap, tolerance=1e-3, time_limit=1.5)
    assert model.card.evaluations <= cap
    assert np.isfinite(model([[0.5, 1.5]])).all()


def test_a_bound_on_the_relative_error_holds_across_decades():
    model = fit("exp(-12*a) * sqrt(b + a)", SQUARE, max_evaluations=80, max_rel_error=1e-2, time_limit=600)
    x = uniform(model.card.target, 5000)
    assert model.card.tolerance_met
    np.testing.assert_allclose(model(x), Function.of_formulas(model.card.target).evaluate(x), rtol=1e-2)


@pytest.mark.parametrize("goal", [{"max_abs_error": 0.03}, {"tolerance": 0.01}])
def test_the_faces_are_looked_at_before_a_goal_is_claimed(goal):
    root, calls = Function.of_formulas(formula_target("root", "sqrt(a) + b*c", dict.fromkeys("abc", (0, 1)))), []
    logged = Function(root.target, lambda x: calls.append(x) or root.evaluate(x))
    model, rng = fit(logged, max_evaluations=100, time_limit=600, **goal), np.random.default_rng(1)
    x = on_faces(rng.random((5000, 3)), rng)
    assert model.card.tolerance_met
    assert np.isin(np.vstack(calls), (0, 1)).all(axis=1).sum() >= 2
    largest = np.abs(model(x) - root.evaluate(x)).max()
    assert largest < 0.03
    assert "tolerance" in goal or largest < 3 * model.card.metrics.max_abs_error


def test_many_outputs_that_are_linear_need_few_calls_and_no_teacher():
    card = fit({f"y{j}": f"a + {j}*b" for j in range(100)}, SQUARE, max_evaluations=1000, time_limit=20).card
    assert (card.used["method"]["y0"], card.tolerance_met) == ("linear", True)
    assert card.metrics.points >= 850


def test_a_cap_too_small_for_any_error_estimate_is_refused():
    with pytest.raises(surro.InvalidInput, match="at least 3"):
        fit("a * b", SQUARE, max_evaluations=2)


def test_the_same_request_gives_the_same_model():
    steps = []
    first, second = (
        fit("exp(a * b)", SQUARE, max_evaluations=25, tolerance=1e-2, time_limit=600, watcher=watcher(steps.append))
        for _ in range(2)
    )
    assert first([[0.3, 1.2]]) == second([[0.3, 1.2]])
    assert steps
