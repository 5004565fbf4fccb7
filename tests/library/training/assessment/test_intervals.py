import numpy as np
import pytest

from surro.errors import InvalidInput
from surro.model.intervals import Intervals
from surro.model.samples import Samples
from surro.training.assessment.intervals import calibrate
from tests.library.training.tabular import table


def intervals_of(x, y, predicted, log=False, classes=None):
    samples, logs = Samples(x, y, predicted), np.full(y.shape[1], log)
    intervals = calibrate(table(x, y, classes=classes).target, samples, logs, np.random.default_rng(0))
    return intervals and Intervals.from_tensors(intervals.tensors())


def noisier_to_the_right(rng, rows):
    x = rng.random((rows, 3))
    truth = np.column_stack([np.sin(5 * x[:, 1]), 1e-200 * x[:, 2]])
    return x, truth + (0.02 + 0.3 * x[:, :1] ** 2) * rng.standard_normal((rows, 2)) * [1, 1e-200], truth


@pytest.mark.parametrize("level", [0.5, 0.95, 0.99])
@pytest.mark.parametrize("rows", [150, 2000])
def test_intervals_cover_their_level(rows, level):
    rng, covered = np.random.default_rng(1), []
    for _ in range(20):
        x, y, predicted = noisier_to_the_right(rng, 2000)
        lower, upper = intervals_of(*noisier_to_the_right(rng, rows)).bounds(x, predicted, level)
        covered.append(((lower <= y) & (y <= upper)).mean(axis=0))
    np.testing.assert_allclose(np.mean(covered, axis=0), level, atol=0.05 * np.sqrt(1 - level) + 0.003)


def test_intervals_are_wider_where_errors_are_larger():
    intervals = intervals_of(*noisier_to_the_right(np.random.default_rng(2), 500))
    lower, upper = intervals.bounds(np.array([[0.1, 0.5, 0.5], [0.9, 0.5, 0.5]]), np.array([[0.6, 5e-201]] * 2), 0.95)
    assert ((upper - lower)[1] > 4 * (upper - lower)[0]).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_an_output_fitted_by_its_logarithm_has_relative_intervals(sign):
    rng = np.random.default_rng(3)
    x = rng.random((2000, 1))
    predicted = sign * np.exp(40 * x)
    intervals = intervals_of(x, predicted * np.exp(0.01 * rng.standard_normal(x.shape)), predicted, log=True)
    lower, upper = intervals.bounds(x, predicted, 0.95)
    np.testing.assert_allclose((upper - lower) / np.abs(predicted), 0.039, rtol=0.2)


def test_a_level_needs_enough_points():
    x, y, predicted = noisier_to_the_right(np.random.default_rng(4), 19)
    intervals = intervals_of(x, y, predicted)
    assert np.isfinite(intervals.bounds(x, predicted, 0.95)).all()
    with pytest.raises(InvalidInput, match="needs 99 held-out points, and this model has 19"):
        intervals.bounds(x, predicted, 0.99)


def test_an_exact_model_has_intervals_of_no_width():
    x = np.ones((30, 1))
    np.testing.assert_array_equal(intervals_of(x, 7 * x, 7 * x).bounds(x, 7 * x, 0.9), [7 * x, 7 * x])


def test_a_classifier_has_none():
    x = np.linspace(0, 1, 50)[:, None]
    assert intervals_of(x, x.round(), np.hstack([1 - x, x]), classes=["no", "yes"]) is None
