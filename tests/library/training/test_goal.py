import numpy as np
import pytest

import surro
from tests.library.training.fitting import fit

LINE = np.linspace(-1, 1, 30)[:, None]


def test_one_right_answer_does_not_show_an_error_rate():
    card = fit("circle", max_evaluations=4).card
    assert (card.metrics.accuracy, card.tolerance_met) == (1, False)
    assert "only 1 point" in card.warnings[-1]


def test_training_does_not_claim_what_the_test_does_not_show():
    card = fit("sin(9*a) + b", {"a": (0, 1), "b": (0, 1)}, sampling={"points": 3}, max_evaluations=4).card
    assert (card.tolerance_met, card.stop_reason) == (False, "stalled")


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        (("x", {"x": (-1, 1)}), {}),
        (("x", {"x": (-1, 1)}), {"max_evaluations": 30}),
        (("x", {"x": (-1, 1)}), {"network": {"hidden": [3]}}),
        (((LINE, LINE**3),), {}),
    ],
)
def test_a_relative_bound_on_an_output_that_crosses_zero_is_refused(arguments, settings):
    with pytest.raises(surro.InvalidInput, match="crosses zero"):
        fit(*arguments, max_rel_error=0.01, **settings)
