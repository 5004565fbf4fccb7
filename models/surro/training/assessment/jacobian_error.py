"""How far a network's Jacobian is from that of the formula it was trained on."""

import numpy as np

from surro.arrays import Array
from surro.model.derivatives import jacobian
from surro.model.network import Network
from surro.targets.source import Function, box

_POINTS = 1024
_MOST_DIFFERENCES = 8192  # points times inputs, or times outputs
_MOST_WORK = 2 * 10**8  # multiplications by the network, on the way forward
_STEP = 1e-4  # of an input's range: truncation, STEP⁴, and rounding, ε / STEP, are both near 1e-12
_STENCIL = np.array([-2.0, -1.0, 1.0, 2.0])


def jacobian_errors(function: Function, network: Network, rng: np.random.Generator) -> list[float | None]:
    """For each output, the RMS error of the derivatives over their RMS size, with each input's range as its unit.

    The true derivatives are fourth-order central differences. An input declared `log` is sampled and stepped in its
    logarithm. The error is None for a classifier, and where the true derivatives are all 0 or cannot be had.
    """
    target = function.target
    if target.classes:
        return [None]
    low, high = box(target)
    log = np.array([column.scale == "log" for column in target.inputs])
    start, stop = (np.log(bound, out=bound.copy(), where=log) for bound in (low, high))
    points = min(_POINTS, _MOST_DIFFERENCES // max(len(low), len(target.outputs)))
    points = max(16, min(points, _MOST_WORK // (network.work * len(target.outputs))))
    shares = rng.uniform(3 * _STEP, 1 - 3 * _STEP, (points, len(low)))
    t = start + shares * (stop - start)
    x = np.exp(t, out=t.copy(), where=log).clip(low, high)
    steps = _STEP * (stop - start) * np.where(log, x, 1.0)
    with np.errstate(all="ignore"):
        true = np.stack([_partial(function, x, i, steps[:, i]) for i in range(len(low))], axis=2) * (high - low)
        fitted = jacobian(network, x) * (high - low)
        return [_relative_error(fitted[:, output], true[:, output]) for output in range(true.shape[1])]


def _partial(function: Function, x: Array, i: int, step: Array) -> Array:
    """(rows, outputs): the derivatives with respect to input i. NaN where the formula jumps or bends in the stencil."""
    moved = np.repeat(x[None], len(_STENCIL), axis=0)
    moved[..., i] = (x[:, i] + _STENCIL[:, None] * step).clip(*function.target.inputs[i].bounds)
    y = function.evaluate(moved.reshape(-1, x.shape[1])).reshape(len(_STENCIL), len(x), -1)
    # Dividing by the steps as they were rounded keeps a narrow range far from zero accurate.
    near, far = ((y[b] - y[a]) / (moved[b, :, i] - moved[a, :, i])[:, None] for a, b in ((1, 2), (0, 3)))
    smooth = np.abs(near - far) <= 0.1 * (np.abs(near) + np.median(np.abs(near), axis=0))
    return np.where(smooth, near + (near - far) / 3, np.nan)


def _relative_error(fitted: Array, true: Array) -> float | None:
    known = np.isfinite(true)
    fitted, true = fitted[known], true[known]
    if not (largest := np.abs(true).max(initial=0)):
        return None
    error = np.linalg.norm((fitted - true) / largest) / np.linalg.norm(true / largest)
    return float(error) if np.isfinite(error) else None
