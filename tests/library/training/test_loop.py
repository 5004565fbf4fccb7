"""One pipeline: the same observations give the same, whichever way they came and whatever option placed them."""

import numpy as np
import pytest

from surro.targets.builtin import builtins
from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function
from tests.library.training.fitting import fit, true_nrmse, uniform
from tests.library.training.tabular import table

SMOOTH = Function.of_formulas(
    Target(
        name="smooth",
        inputs=[Input(name=name, low=0, high=1) for name in "abcdfg"],
        outputs=[Output(name="y", formula="exp(a*b/2) + (1 + c)/(2 + d) + f*sin(g)")],
    )
)


@pytest.fixture(scope="module")
def ninety_calls():
    calls = []
    model = fit(
        Function(SMOOTH.target, lambda x: calls.append(x) or SMOOTH.evaluate(x)), max_evaluations=90, time_limit=6
    )
    return true_nrmse(model)[0], np.vstack(calls)


@pytest.mark.slow
def test_the_calls_of_a_function_are_as_good_in_a_table(ninety_calls):
    error, x = ninety_calls
    model = fit(table(x, SMOOTH.evaluate(x)), time_limit=6)
    assert "teacher" in model.card.used["blend"]["y0"]
    assert error / 2 < true_nrmse(model, SMOOTH.evaluate)[0] < 2 * error < 0.01


@pytest.mark.slow
def test_a_sampling_method_sets_the_first_design_and_costs_little(ninety_calls):
    calls = []
    logged = Function(SMOOTH.target, lambda x: calls.append(x) or SMOOTH.evaluate(x))
    model = fit(logged, max_evaluations=90, time_limit=6, sampling={"method": "lhs"})
    assert all(len(np.unique(np.floor(45 * column))) == 45 for column in calls[0].T)
    assert true_nrmse(model)[0] < 4 * ninety_calls[0]


@pytest.mark.parametrize("method", ["sobol", "lhs", "uniform", "grid"])
def test_a_sampling_method_rules_nothing_out(method):
    card = fit("control_law", tolerance=1e-8, time_limit=3, sampling={"method": method}).card
    assert (card.tolerance_met, card.used["method"], "ruled_out" in card.used) == (True, {"y": "separation"}, False)


def test_the_card_says_what_each_option_ruled_out():
    used = fit("reciprocal_sum", tolerance=0.01, network={"hidden": [3]}, sampling={"points": 50}).card.used
    assert used["method"] == {"y": "fixed_network"}
    assert used["ruled_out"]["sampling.points"] == ["small_network", "separation"]
    assert {"teacher", "separation", "growth", "linear"} < set(used["ruled_out"]["network.hidden"])
    assert "boundary" not in used["ruled_out"]["network.hidden"]


@pytest.mark.parametrize("network", [{}, {"hidden": [4]}], ids=["chosen", "hidden"])
@pytest.mark.parametrize("as_table", [False, True], ids=["formula", "table"])
@pytest.mark.parametrize(
    ("formula", "output"), [("exp(8*b)*(1 + a/100)", "log"), ("exp(4*b)*(1 + a/100)", "log"), ("a + 30*b^2", "linear")]
)
def test_the_same_logarithms_are_taken_every_way(formula, output, as_table, network):
    target = Target(
        name="f",
        inputs=[Input(name="a", low=1, high=100), Input(name="b", low=0, high=1)],
        outputs=[Output(name="y", formula=formula)],
    )
    source, x = Function.of_formulas(target), uniform(target, 400)
    taken = fit(table(x, source.evaluate(x)) if as_table else source, tolerance=0.03, network=network).card.architecture
    assert [*taken.outputs.values()] == [output]
    assert ["log" in features for features in taken.inputs.values()] == [True, False]


def test_an_output_that_touches_zero_keeps_its_scale_for_a_fixed_network():
    assert fit(builtins()["sine_ratio"], optimizer={"max_steps": 1}).card.architecture.outputs == {"y": "linear"}


@pytest.mark.slow
def test_a_noisy_function_gets_the_methods_of_a_noisy_table():
    rng = np.random.default_rng(0)
    noisy = Function(SMOOTH.target, lambda x: SMOOTH.evaluate(x) + 0.01 * rng.standard_normal((len(x), 1)))
    model = fit(noisy, max_evaluations=2000, time_limit=3)
    assert model.card.used["method"]["y"] in ("blend", "evidence", "radial")
    assert true_nrmse(model)[0] < 0.01 < model.card.metrics.nrmse / 2


@pytest.mark.parametrize(
    ("formula", "inputs", "cap"),
    [
        ("a + sin(4*pi*a)*sin(4*pi*b)", "ab", 100),
        ("a + 1280*a*b*c*d*f*(1-a)*(1-b)*(1-c)*(1-d)*(1-f)", "abcdf", 243),
    ],
)
def test_a_goal_is_not_claimed_from_a_grid_alone(formula, inputs, cap):
    bounds = dict.fromkeys(inputs, (0, 1))
    assert not fit(formula, bounds, max_evaluations=cap, time_limit=0.5, sampling={"method": "grid"}).card.tolerance_met


def test_a_classifier_takes_as_much_of_a_grid_as_the_cap_allows():
    assert fit("circle", max_evaluations=4, sampling={"method": "grid"}).card.evaluations == 4


def test_no_test_fraction_means_fresh_points_for_a_function():
    card = fit("reciprocal_sum", max_evaluations=60, tolerance=0.1, sampling={"test_fraction": 0}).card
    assert (card.metrics.method, card.evaluations <= 60) == ("fresh", True)
