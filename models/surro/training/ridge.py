"""Ridge regression, with each output's penalty chosen by its evidence (MacKay, 1992)."""

import numpy as np

from surro.arrays import Array
from surro.model.network import Layer

_TINY = np.finfo(np.float64).tiny


def ridge(x: Array, y: Array, least: float = 1e-10) -> tuple[Layer, Array]:
    """The fitted layer, and each point's values as fitted to the other points. `least` bounds the penalty below."""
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
