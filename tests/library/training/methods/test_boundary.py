import numpy as np
import pytest

from surro.targets.builtin import builtins
from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function
from tests.library.training.fitting import fit


def regions(formula, classes=2):
    inputs = [Input(name=name, low=-1, high=1) for name in "ab"]
    output = Output(name="y", formula=formula, classes=[f"c{k}" for k in range(classes)])
    return Function.of_formulas(Target(name="regions", inputs=inputs, outputs=[output]))


@pytest.mark.parametrize(
    "function",
    [
        *(builtins()[name] for name in ("triangle", "polygon", "circle", "two_regions")),
        regions("hypot(a, b) > 0.4 and hypot(a, b) < 0.8"),
        regions("(a > b*b) + 2*(b > 0.3)", classes=4),
        regions("0*a"),
    ],
)
def test_regions_are_drawn_to_the_default_error_rate(function):
    model = fit(function.target)
    x = np.random.default_rng(1).uniform(-1, 1, (50_000, 2))
    probabilities = model(x)
    accuracy = (probabilities.argmax(axis=1) == function.evaluate(x)[:, 0]).mean()
    assert accuracy > 0.998
    assert model.card.metrics.accuracy == pytest.approx(accuracy, abs=1e-3)
    assert (model.card.tolerance_met, model.card.stop_reason) == (True, "tolerance")
    assert model.card.architecture.weights < 600
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("budget", [4, 30, 600])
def test_keeps_to_its_caps(budget):
    card = fit("circle", max_evaluations=budget, network={"max_weights": 25}).card
    assert (card.evaluations, card.stop_reason) == (budget, "max_evaluations")
    assert card.architecture.weights <= 25
    assert budget < 600 or card.metrics.accuracy > 0.97
