import numpy as np
import pytest

from surro.training.assessment.table_findings import giveaway_inputs
from tests.library.training.tabular import table


def giveaways(x, y, assumed=True, **options):
    return giveaway_inputs(table(x, y, assumed=assumed, **options), np.random.default_rng(0))


@pytest.mark.parametrize("rows", [20, 300, 50_000])
def test_a_rounded_reciprocal_gives_the_output_away(rows):
    x = np.random.default_rng(1).uniform(1, 9, (rows, 2))
    density = x[:, 0] ** 2 / x[:, 1] ** 3
    x = np.column_stack([x, (1 / density).round(6)])
    assert giveaways(x, np.column_stack([density, x[:, 0] + x[:, 1]])) == {"y0": ["x2"]}
    assert giveaways(x, density, assumed=False) == {}


def test_an_input_that_merely_dominates_does_not():
    x = np.random.default_rng(2).random((500, 2))
    assert giveaways(x, np.column_stack([x[:, 0] + 0.1 * x[:, 1], np.ones(500), np.arange(500) == 3])) == {}


def test_a_class_is_given_away_by_its_code_or_by_a_threshold():
    x = np.random.default_rng(3).random((200, 2))
    label = x[:, 0] > 0.7
    x = np.column_stack([x, label])
    assert giveaways(x, label, classes=["no", "yes"], categories={2: 2}) == {"y0": ["x0", "x2"]}
