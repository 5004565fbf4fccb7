"""Where to evaluate next: at the points that most reduce the variance of the prediction over the whole box.

This is Cohn's criterion (1996), taken greedily. The variance does not depend on the value that will be found, so a
whole round can be chosen before any of it is paid for.
"""

from collections.abc import Sequence

import numpy as np

from surro.arrays import Array
from surro.training.data.space import Space, sobol, toward_edges
from surro.training.solvers.gaussian_process import GaussianProcess

_CANDIDATES = 512
_WITNESSES = 512
_ADVISERS = 3

Adviser = tuple[float, GaussianProcess]  # on the unit cube, with the weight by which its share of variance counts


def next_points(advisers: Sequence[Adviser], space: Space, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` points, by the few heaviest advisers."""
    processes = sorted(advisers, key=lambda pair: -pair[0])[:_ADVISERS]
    candidates, witnesses = sobol(_CANDIDATES, len(space), rng), sobol(_WITNESSES, len(space), rng)
    candidates[::2] = toward_edges(candidates[::2])
    candidates, witnesses = (unit[space.allows(space.place(unit))] for unit in (candidates, witnesses))
    size = len(candidates)
    if not (size and len(witnesses) and processes):
        return candidates[:0]
    beliefs = []
    for weight, process in processes:
        covariance, noise = process.posterior(np.vstack([candidates, witnesses]))
        total = np.abs(covariance.diagonal()[size:]).sum() + np.finfo(float).tiny
        beliefs.append(
            (weight / max(processes[0][0], 1e-300), covariance[:, :size] / total, 3 * noise[:size] / total + 1e-30)
        )  # room for rounding
    chosen: list[int] = []
    for _ in range(min(count, size // 4 + 1)):
        gain = np.zeros(size)
        for weight, cov, noise in beliefs:
            gain += weight * np.einsum("wc,wc->c", cov[size:], cov[size:]) / (np.abs(cov.diagonal()) + noise)
        gain[chosen] = -1
        chosen.append(best := int(np.argmax(gain)))
        for _, cov, noise in beliefs:
            cov -= np.outer(cov[:, best], cov[best] / (abs(cov[best, best]) + noise[best]))
    return space.place(candidates[chosen])
