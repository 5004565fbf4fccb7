import numpy as np
import pytest

from surro.model.metrics import Assessment
from surro.model.samples import Samples

ERRORS = {
    "normal": (lambda rng, n: rng.standard_normal(n), 1),
    "heavy tails": (lambda rng, n: rng.laplace(size=n), 2**0.5),
    "log-normal": (lambda rng, n: rng.lognormal(size=n), np.e),
}


def seen(errors, **more):
    y = np.zeros((len(errors), 1))
    return Assessment(Samples(y, y, errors[:, None]), "fresh", deviation=np.ones(1), **more)


@pytest.mark.parametrize("points", [20, 300])
@pytest.mark.parametrize(("draw", "true"), ERRORS.values(), ids=ERRORS)
def test_the_bound_holds_nineteen_times_in_twenty(draw, true, points):
    rng = np.random.default_rng(0)
    assert np.mean([seen(draw(rng, points)).nrmse_upper[0] >= true for _ in range(400)]) >= 0.95


def test_the_bound_closes_in_on_the_error_with_many_points():
    assert seen(np.random.default_rng(0).standard_normal(20_000)).nrmse_upper[0] < 1.03


def test_an_error_that_was_sought_out_counts_in_the_bound_by_its_weight():
    errors, spike = np.full(100, 1e-9), Samples(*np.array([[[0.0]], [[0.0]], [[1.0]]]))
    assert seen(errors, extremes=spike).nrmse_upper[0] > 0.1
    assert seen(errors, extremes=spike, extreme_weights=1e-8).nrmse_upper[0] < 1e-4


def test_the_rows_of_one_run_count_as_one():
    errors = np.repeat(np.random.default_rng(0).standard_normal(5), 100)
    assert seen(errors, groups=np.arange(500) // 100).nrmse_upper[0] > 2 * seen(errors).nrmse_upper[0]
