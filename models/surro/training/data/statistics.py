"""Statistics of columns, and ridge regression. Neither torch nor SciPy here."""

import numpy as np

from surro.arrays import Array, Mask
from surro.model.moments import rms
from surro.model.network import Layer

_SURVEYED = 10_000  # rows that are enough to tell a column's shape
_TINY = np.finfo(np.float64).tiny


def survey(x: Array) -> Array:
    """A bounded number of rows from all over a table, the same each time."""
    return x if len(x) <= _SURVEYED else x[np.random.default_rng(0).integers(len(x), size=_SURVEYED)]


@np.errstate(all="ignore")
def rests_on_few(values: Array, few: int) -> Mask:
    """For each column, whether its mean square is in effect that of so few rows."""
    return np.asarray(((values / rms(values)) ** 4).mean(axis=0) > len(values) / few)


def has_small_end(y: Array) -> Mask:
    """For each column, whether about a quarter of its values or more lie under a thousandth of its range."""
    return np.asarray((np.abs(y) < np.ptp(y, axis=0) / 1000).mean(axis=0) > 0.23)


def is_log_spread(values: Array) -> bool:
    """Whether values of one sign span a wide ratio, and lie more evenly by their logarithms than as they are."""
    size = np.abs(values)
    if not ((values > 0).all() or (values < 0).all()) or size.max() / 5 < size.min():
        return False
    return _lopsidedness(np.log(size)) < _lopsidedness(size) - 0.05


def _lopsidedness(values: Array) -> float:
    """How far the mean is from the middle of the range, as a share of the range."""
    return abs(float(((values - values.min()) / np.ptp(values)).mean()) - 0.5)


def ridge(x: Array, y: Array, least: float = 1e-10) -> tuple[Layer, Array]:
    """The fitted layer, and each point's values as fitted to the other points.

    Each output's penalty is chosen by its evidence (MacKay, 1992), and is at least `least`.
    """
    points, mean, offset = len(x), x.mean(axis=0), y.mean(axis=0)
    x, y = x - mean, y - offset
    if points > x.shape[1]:
        power, axes = np.linalg.eigh(x.T @ x)
    else:
        _, singular, rows = np.linalg.svd(x, full_matrices=False)
        power, axes = singular**2, rows.T
    rotated = x @ axes
    moments = rotated.T @ y  # (axes, outputs)
    largest = power.max(initial=1.0)
    penalties = np.geomspace(1e3 * largest, max(least, 1e-13 * largest), 40)[:, None]
    shrunk = 1 / (np.maximum(power, 0) + penalties)  # (penalties, axes)
    total = np.square(y).sum(axis=0)
    misfit = np.maximum(total - shrunk @ moments**2, 1e-15 * total + _TINY)
    surprise = (points - 1) * np.log(misfit) - np.log(shrunk * penalties).sum(axis=1, keepdims=True)
    inverse = shrunk[surprise.argmin(axis=0)].T  # (axes, outputs)
    leverage = np.square(rotated) @ inverse + 1 / points
    unseen = y - (y - rotated @ (inverse * moments)) / np.maximum(1 - leverage, 1e-12)
    weight = (axes @ (inverse * moments)).T
    return Layer(weight, offset - weight @ mean, "identity"), unseen + offset


def random_layer(features: int, rng: np.random.Generator, units: int = 48) -> Layer:
    """Fixed units that let `ridge` follow a curved trend. Most are steps along one feature; the rest blend them all."""
    weight = rng.standard_normal((units, features)) * 2 / np.sqrt(max(features, 1))
    bias = rng.standard_normal(units)
    if features:
        steps = np.arange(units * 3 // 4)
        rounds = -(-len(steps) // features)
        steepness = min(1.0 + rounds / 2, 8.0)
        weight[steps] = 0
        weight[steps, -1 - steps % features] = steepness
        bias[steps] = steepness * (2 * (steps // features + 0.5) / rounds - 1)
    return Layer(weight, bias, "algebraic")
