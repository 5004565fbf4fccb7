import numpy as np
import pytest

from surro.training.coding.examples import Examples
from surro.training.coding.scalings import Scaling, input_encoder, output_decoder
from surro.training.data.observations import Observations
from surro.training.data.space import Space
from surro.training.screening import find_outliers, is_exact
from tests.library.training.fitting import budget
from tests.library.training.tabular import table


def examples(x, y):
    whole = table(x, y)
    space, order = Space.of(whole.target, whole.x), np.random.default_rng(0).permutation(len(x))
    scaling = Scaling(input_encoder(space, whole.x, space.varying, "centred"), output_decoder(whole.y))
    return Examples(Observations.of(whole.x, whole.y), np.arange(1), scaling, order), space


def outliers_of(x, y):
    return sorted(find_outliers(examples(x, y)[0], budget(time_limit=600)).rows.tolist())


SOUND = {
    "jump": (200, 1, lambda x, noise: x[:, 0] + (x[:, 0] > 0.43)),
    "slanted jump": (400, 2, lambda x, noise: x[:, 0] + (x.sum(axis=1) > 0.9)),
    "narrow peak": (200, 1, lambda x, noise: x[:, 0] + np.exp(-(((x[:, 0] - 0.5) / 0.01) ** 2))),
    "thin band": (300, 5, lambda x, noise: x[:, 1] + 2 * (x[:, 0] > 0.98) + 0.02 * noise),
    "kink": (300, 3, lambda x, noise: np.abs(x[:, 0] - x[:, 1])),
    "steep corner": (300, 2, lambda x, noise: 1 / (0.05 + x.sum(axis=1))),
    "normal noise": (500, 4, lambda x, noise: x.sum(axis=1) + 0.3 * noise),
}


@pytest.mark.parametrize(("rows", "inputs", "values"), SOUND.values(), ids=SOUND)
def test_real_features_are_not_outliers(rows, inputs, values):
    rng = np.random.default_rng(0)
    x = rng.random((rows, inputs))
    assert outliers_of(x, values(x, rng.standard_normal(rows))) == []


def test_a_noisy_corner_loses_next_to_no_rows():
    rng = np.random.default_rng(0)
    x = rng.random((500, 2))
    assert len(outliers_of(x, x[:, 1] + (0.01 + x[:, 0] ** 3) * rng.standard_normal(500))) <= 2


@pytest.mark.parametrize(("rows", "inputs", "share"), [(40, 1, 0.05), (300, 2, 0.03), (400, 5, 0.1), (5000, 3, 0.01)])
def test_wrong_values_are(rows, inputs, share):
    rng = np.random.default_rng(1)
    x, count = rng.random((rows, inputs)), round(share * rows)
    y = np.sin(3 * x[:, 0]) + x.mean(axis=1) + 0.02 * rng.standard_normal(rows)
    y[:count] += rng.choice([-1, 1], count) * rng.uniform(0.5, 3, count)
    found = outliers_of(x, y)
    assert set(found) <= set(range(count))
    assert len(found) >= 0.95 * count


@pytest.mark.parametrize("rows", [60, 400, 5000])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_exact_values_are_told_from_noisy_ones(rows, noise):
    rng = np.random.default_rng(2)
    x = rng.random((rows, 3))
    y = np.sin(3 * x[:, 0]) * x[:, 1] + x[:, 2] + noise * rng.standard_normal(rows)
    assert is_exact(*examples(x, y), budget()) == (not noise)
