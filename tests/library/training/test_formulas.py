"""What users are promised of `surro.fit` on a formula, checked on points that it never saw."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.targets.source import Function
from surro.training.data.space import Space, on_faces
from tests.library.training.fitting import fit, true_nrmse

UNIT = (0, 1)
SLANTED_KINKS = "abs(sin(3*a*b + 2*c)) * cos(a + 4*d*b)", dict.fromkeys("abcd", (-1, 1))


def truth(model, x):
    return Function.of_formulas(model.card.target).evaluate(x), model(x)


def everywhere(model):
    rng = np.random.default_rng(8)
    unit = rng.random((50_000, len(model.card.inputs)))
    return truth(model, Space.of(model.card.target).spread_out.place(np.vstack([unit, on_faces(unit[:5000], rng)])))


def assert_met_and_honest(model, tolerance=1e-5):
    metrics, true = model.card.metrics, true_nrmse(model, points=100_000).max()
    y, predicted = everywhere(model)
    assert (model.card.tolerance_met, model.card.stop_reason) == (True, "tolerance")
    assert true <= 1.5 * tolerance
    assert true < 1e-13 or 0.5 < metrics.nrmse / true < 3  # uniform points miss errors at a narrow end
    assert np.abs(predicted - y).max() <= 2 * metrics.max_abs_error + 1e-13 * np.abs(y).max()


@pytest.mark.parametrize("name", ["reciprocal_sum", "quadratic_offset", "sine_ratio", "control_law"])
def test_a_built_in_meets_the_default_tolerance_and_can_reach_rounding_error(name):
    assert_met_and_honest(fit(name))
    finest = fit(name, tolerance=0)
    assert (finest.card.tolerance_met, finest.card.stop_reason) == (None, "stalled")
    assert true_nrmse(finest) < 1e-12


@pytest.mark.parametrize(
    ("formula", "bounds"),
    [
        pytest.param("sin(1000*(x - 1e6)) + y", {"x": (1e6, 1e6 + 0.01), "y": UNIT}, id="tiny range, huge offset"),
        pytest.param("1e9 + sin(x)*y", {"x": (0, 3), "y": (1, 2)}, id="output on a huge offset"),
        pytest.param("1e-200 * exp(x)", {"x": UNIT}, id="tiny output"),
        pytest.param("log(x)*sqrt(y) + 1/(1 + x)", {"x": (1e-9, 1e6), "y": (1e-3, 1e3)}, id="inputs over decades"),
        pytest.param("y / x", {"x": (-1e6, -1e-3), "y": (1, 2)}, id="a negative input over decades"),
        pytest.param("sqrt(x) * y", {"x": UNIT, "y": UNIT}, id="steep at a face"),
        pytest.param("tanh(200*(x - y))", {"x": UNIT, "y": UNIT}, id="steep edge"),
        pytest.param("exp(-1e6*(x - 0.31)^2) + x", {"x": UNIT}, id="narrow peak"),
        pytest.param("sin(40*x*y)", {"x": (-1, 1), "y": (-1, 1)}, id="oscillation"),
        pytest.param("abs(x - 0.5) * abs(y - 0.3)", {"x": UNIT, "y": UNIT}, id="kinks"),
        pytest.param("floor(5*x)*y + where(y > 0.37, sin(3*x), x*y)", {"x": UNIT, "y": UNIT}, id="jumps"),
        pytest.param(
            " + ".join(f"sin(x{i}*x{i + 1})" for i in range(24)), {f"x{i}": UNIT for i in range(25)}, id="25 inputs"
        ),
    ],
)
@pytest.mark.slow
def test_hard_functions(formula, bounds):
    assert_met_and_honest(fit(formula, bounds))


@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["sin({})", "exp({})", "1/(3 + {})", "({})^2", "tanh({})"]), min_size=1, max_size=4),
    st.lists(st.sampled_from(["a*b", "b + c", "c", "a - d", "d*e*a"]), min_size=4, max_size=4),
    st.sampled_from([" + ", " * "]),
    st.sampled_from([1e-3, 1e-6, 1e-10]),
)
@pytest.mark.slow
def test_any_smooth_formula_meets_its_tolerance(outer, inner, join, tolerance):
    formula = join.join(map(str.format, outer, inner))
    assert_met_and_honest(fit(formula, dict.fromkeys("abcde", (-1, 1)), tolerance=tolerance), tolerance)


def test_a_looser_tolerance_gives_a_smaller_network():
    sizes = [fit("sine_ratio", tolerance=tolerance).network.weights for tolerance in (1e-2, 1e-5, 1e-10)]
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.parametrize("sign", ["", "-"])
def test_an_output_over_twenty_decades_is_right_at_its_small_end(sign):
    model = fit(f"{sign}1e13 * (1 + c) * exp(-18000/T)", {"T": (300, 1300), "c": UNIT})
    y, predicted = everywhere(model)
    assert np.abs(predicted / y - 1).max() < 1e-3


@pytest.mark.parametrize("formula", ["(x - 0.3)^2 * exp(y)", "4*(x - 2 + 8*y - 8*y^2)^2 + (3 - 4*y)^2"])
def test_an_output_that_touches_zero_is_not_taken_to_span_decades(formula):
    card = fit(formula, {"x": UNIT, "y": UNIT}).card
    assert (card.architecture.outputs, card.stop_reason) == ({"output": "linear"}, "tolerance")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.slow
def test_a_steep_fall_into_a_corner_is_not_taken_for_a_zero(seed):
    y, predicted = everywhere(fit("1/expm1(40/(x*y))/x^3", {"x": (1, 50), "y": (1, 10)}, seed=seed))
    assert np.abs(predicted / y - 1).max() < 1e-3


@pytest.mark.slow
def test_error_at_the_tip_of_a_cone_counts_though_uniform_points_miss_it():
    model = fit("hypot(x, y)", {"x": (-1, 1), "y": (-1, 1)}, time_limit=10)
    edges = np.concatenate([-np.geomspace(1, 1e-7, 600), np.geomspace(1e-7, 1, 600)])
    middles, areas = (edges[1:] + edges[:-1]) / 2, np.outer(np.diff(edges), np.diff(edges)).ravel()
    y, predicted = truth(model, np.stack(np.meshgrid(middles, middles), axis=-1).reshape(-1, 2))
    true = np.sqrt(np.average((predicted - y)[:, 0] ** 2, weights=areas))
    assert model.card.metrics.rmse == pytest.approx(true, rel=0.25)


def test_outputs_of_very_different_size_each_meet_their_own_goal():
    formulas = {"big": "1e12*sin(3*x)*y", "small": "1e-9*cos(x + y)", "flat": "4", "other": "exp(y)"}
    model = fit(formulas, {"x": UNIT, "y": UNIT}, tolerance={"small": 1e-10})
    assert model.card.tolerance_met
    assert (true_nrmse(model) <= [1e-5, 1e-10, 0, 1e-5]).all()


@pytest.mark.slow
def test_many_outputs_share_networks():
    model = fit({f"t{i}": f"exp(-k*{i}/20) * cos(w*{i}/20)" for i in range(1, 21)}, {"k": UNIT, "w": (1, 4)})
    assert_met_and_honest(model)


def test_a_constant_and_a_plane_are_exact():
    constant = fit("0.1 + 0*x", {"x": UNIT})
    assert (constant(0.37), constant.card.metrics.nrmse, constant.card.tolerance_met) == (0.1, 0, True)
    assert fit("2*x - 3*y", {"x": UNIT, "y": UNIT})(0.5, 1) == pytest.approx(-2, abs=1e-13)


def test_an_input_is_dropped_only_if_it_has_no_effect_anywhere():
    model = fit("sin(a) + where(a > 0.99, b, 0) + 0*c", dict.fromkeys("abc", UNIT))
    assert model.card.architecture.inputs == {"a": ["linear"], "b": ["linear"], "c": []}
    assert model(0.995, 0.8, 0) == pytest.approx(np.sin(0.995) + 0.8, abs=1e-3)


def test_declared_scales_are_obeyed():
    model = fit("x * y^2", {"x": (1, 3, "log"), "y": (1, 1000, "linear")})
    assert model.card.architecture.inputs == {"x": ["log"], "y": ["linear"]}


def test_bounds_on_the_largest_error_hold_and_the_card_says_where_it_is():
    formula, bounds = "2 + sqrt(x) * cos(5*y)", {"x": UNIT, "y": UNIT}
    model = fit(formula, bounds, max_abs_error=1e-3, max_rel_error=2e-4)
    metrics, (y, predicted) = model.card.metrics, everywhere(model)
    assert model.card.tolerance_met
    assert np.abs(predicted / y - 1).max() <= 2e-4
    there, answer = truth(model, np.array([list(metrics.max_abs_error_at.values())]))
    assert abs(answer - there).item() == pytest.approx(metrics.max_abs_error, rel=1e-3)


@pytest.mark.slow
def test_a_jump_across_the_inputs_shows_in_the_largest_error():
    model = fit("where(x + y > 0.9, 2, 0) + x", {"x": UNIT, "y": UNIT}, max_abs_error=0.01, time_limit=2)
    assert model.card.metrics.max_abs_error > 0.9
    assert model.card.tolerance_met is False


@pytest.mark.slow
def test_descent_takes_over_where_inputs_do_not_separate():
    model = fit("abs(a + b*c - d) + max(a, b, c)", dict.fromkeys("abcd", UNIT), tolerance=4e-3, time_limit=300)
    assert_met_and_honest(model, 4e-3)
    assert model.card.used["method"]["output"] in ("small_network", "growth", "natural_gradient")


def test_a_goal_out_of_reach_is_reported_as_missed():
    model = fit(*SLANTED_KINKS, time_limit=1, network={"max_weights": 300})
    assert (model.card.tolerance_met, model.card.stop_reason) == (False, "time_limit")
    assert model.network.weights <= 300
    assert model.card.metrics.nrmse == pytest.approx(true_nrmse(model)[0], rel=0.2)


@pytest.mark.slow
def test_a_cap_on_the_weights_is_for_all_the_outputs_together():
    formulas = {f"y{j}": f"sin({j + 1} * {name})" for j, name in enumerate("abcabc")}
    model = fit(formulas, dict.fromkeys("abc", UNIT), tolerance=0.5, time_limit=2, network={"max_weights": 60})
    assert 0 < model.network.weights <= 60


def test_a_seed_repeats_the_model():
    first, again, other = (fit("control_law", seed=seed)(np.full(8, 0.3)) for seed in (1, 1, 2))
    assert first == again != other
