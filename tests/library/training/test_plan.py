"""Every method, with nothing but a linear fit beside it, on every kind of problem; the answers are known."""

import numpy as np
import pytest

from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function
from surro.training import plan
from surro.training.methods.linear import LINEAR
from tests.library.training.fitting import fit, true_nrmse, uniform
from tests.library.training.tabular import table


def function(*formulas, classes=None):
    outputs = [Output(name=f"y{j}", formula=formula, classes=classes) for j, formula in enumerate(formulas)]
    inputs = [Input(name=name, low=-1, high=1) for name in "ab"]
    return Function.of_formulas(Target(name="known", inputs=inputs, outputs=outputs))


def rows(known, count, noise=0.0):
    x = uniform(known.target, count, seed=0)
    y = known.evaluate(x) + noise * np.random.default_rng(0).standard_normal((count, 1))
    return table(x, y, classes=known.target.classes)


WAVE, DISC = function("sin(3*a) * b + a^2"), function("hypot(a, b) < 0.7", classes=["out", "in"])
CURVE = function(*(f"sin({j / 4}*a + b) + a*b" for j in range(1, 11)))

# The truth, the source, the settings, and the error that any suitable method must get below.
KINDS = {
    "formula": (WAVE, WAVE, {"tolerance": 0.01}, 0.015),
    "few calls": (WAVE, WAVE, {"tolerance": 0.02, "max_evaluations": 100}, 0.1),
    "thousands of calls": (WAVE, WAVE, {"tolerance": 0.02, "max_evaluations": 2000}, 0.03),
    "exact table": (WAVE, rows(WAVE, 150), {"tolerance": 0.02}, 0.1),
    "large exact table": (WAVE, rows(WAVE, 1500), {"tolerance": 0.02}, 0.03),
    "noisy table": (WAVE, rows(WAVE, 200, 0.05), {"tolerance": 0.2}, 0.12),
    "many outputs": (CURVE, rows(CURVE, 120), {"tolerance": 0.1}, 0.15),
    "regions": (DISC, DISC, {"tolerance": 0.01}, 0.015),
    "labelled table": (DISC, rows(DISC, 300), {"tolerance": 0.15}, 0.08),
}
GIVEN_ROWS = [kind for kind in KINDS if kind not in ("formula", "regions")]
SUITED = {
    "small_network": ["formula"],
    "separation": ["formula"],
    "growth": ["formula", "thousands of calls", "large exact table"],
    "natural_gradient": ["formula", "thousands of calls", "large exact table"],
    "teacher": ["few calls", "exact table", "many outputs"],
    "small_evidence": GIVEN_ROWS,
    "evidence": GIVEN_ROWS,
    "radial": GIVEN_ROWS,
    "wide": ["many outputs"],
    "boundary": ["regions"],
}


def error(model, truth):
    if not truth.target.classes:
        return true_nrmse(model, truth.evaluate, 2000).max()
    x = uniform(truth.target, 5000)
    return (model(x, out_of_domain="allow").argmax(axis=1) != truth.evaluate(x)[:, 0]).mean()


def test_every_method_is_listed_here():
    assert {method.name for method in plan.METHODS} == {"linear", "fixed_network", *SUITED}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name, kinds in SUITED.items() for kind in kinds])
def test_a_method_learns_each_kind_of_problem_that_it_suits(monkeypatch, name, kind):
    (method,), (truth, source, settings, bound) = (m for m in plan.METHODS if m.name == name), KINDS[kind]
    students = [stage for stage in plan.PLAN if name == "teacher" and stage.methods[0].draws_points]
    monkeypatch.setattr(plan, "PLAN", (plan.Stage((LINEAR,)), plan.Stage((method,), share=0.6), *students))
    assert error(fit(source, time_limit=10, **settings), truth) < bound


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_offered_those_methods_and_the_linear_fit_is_far_off(monkeypatch, kind):
    (truth, source, settings, bound), offered, suited = KINDS[kind], set(), plan.suited

    def only_linear(stage, problem):
        offered.update(method.name for method in suited(stage, problem) if problem.last)
        return [method for method in stage.methods if method is LINEAR]

    monkeypatch.setattr(plan, "suited", only_linear)
    assert error(fit(source, **settings), truth) > 3 * bound
    assert offered == {"linear", *(name for name, kinds in SUITED.items() if kind in kinds)}


@pytest.mark.parametrize("kind", KINDS)
def test_a_fixed_network_learns_every_kind(kind):
    truth, source, settings, bound = KINDS[kind]
    assert error(fit(source, network={"hidden": [8, 8]}, **settings), truth) < 1.5 * max(bound, settings["tolerance"])
