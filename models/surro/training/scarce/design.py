"""Where to evaluate next: at the points that most reduce the variance of the prediction over the whole box.

This is Cohn's criterion (1996), taken greedily. The variance does not depend on the value that will be found, so a
whole round can be chosen before any of it is paid for.
"""

from collections.abc import Callable

import numpy as np

from surro.arrays import Array, Mask
from surro.training.sampling import sobol, toward_edges
from surro.training.scarce.process import Process

_CANDIDATES = 512
_WITNESSES = 512


def next_points(
    processes: list[tuple[float, Process]], count: int, allowed: Callable[[Array], Mask], rng: np.random.Generator
) -> Array:
    """Up to `count` points of the unit cube. Each process has a weight, by which its share of variance is counted."""
    inputs = processes[0][1].u.shape[1]
    candidates, witnesses = sobol(_CANDIDATES, inputs, rng), sobol(_WITNESSES, inputs, rng)
    candidates[::2] = toward_edges(candidates[::2])
    candidates, witnesses = candidates[allowed(candidates)], witnesses[allowed(witnesses)]
    size = len(candidates)
    if not size or not len(witnesses):
        return candidates[:count]
    beliefs = []
    for weight, process in processes:
        covariance, noise = process.posterior(np.vstack([candidates, witnesses]))
        total = np.abs(covariance.diagonal()[size:]).sum() + np.finfo(float).tiny
        beliefs.append((weight, covariance[:, :size] / total, 3 * noise[:size] / total + 1e-30))  # room for rounding
    chosen: list[int] = []
    for _ in range(min(count, size // 4 + 1)):
        gain = np.zeros(size)
        for weight, cov, noise in beliefs:
            gain += weight * np.einsum("wc,wc->c", cov[size:], cov[size:]) / (np.abs(cov.diagonal()) + noise)
        gain[chosen] = -1
        chosen.append(best := int(np.argmax(gain)))
        for _, cov, noise in beliefs:
            cov -= np.outer(cov[:, best], cov[best] / (abs(cov[best, best]) + noise[best]))
    return candidates[chosen]
