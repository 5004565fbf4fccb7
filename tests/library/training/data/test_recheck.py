import numpy as np
import pytest

from surro.targets.evaluations import Evaluations
from surro.training.data.simulator import recheck

X = np.linspace(0, 1, 50)[:, None]


def stored(y):
    return Evaluations(X, y, np.zeros(len(X)), [""] * len(X))


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (np.exp, "same"),
        (lambda x: np.exp(x) * (1 + 2e-16), "same"),
        (lambda x: np.exp(x) + 1e-9, "changed"),
        (lambda x: np.exp(x) * (1 + (x < 0.1)), "changed"),
        (lambda x: np.where(x < 0.1, np.nan, np.exp(x)), "changed"),
    ],
)
def test_a_change_is_noticed(function, verdict):
    assert recheck(stored(np.exp(X)), np.inf, function) == verdict


def test_noise_is_told_from_change():
    rng = np.random.default_rng(0)

    def noisy(x):
        return x + 0.01 * rng.standard_normal(x.shape)

    assert [recheck(stored(noisy(X)), np.inf, noisy) for _ in range(200)].count("noisy") >= 190
    assert [recheck(stored(noisy(X) + 0.1), np.inf, noisy) for _ in range(200)].count("changed") >= 195
