"""Weights for a mean of several learners, by greedy selection with replacement (Caruana and others, 2004)."""

import numpy as np
from scipy.special import logsumexp

from surro.arrays import Array

_ROUNDS = 16


def loss(sums: Array, z: Array, softmax: bool) -> Array:
    """Of each of several (rows, columns) sums: the mean squared error, or the cross-entropy."""
    if softmax:
        return np.asarray((logsumexp(sums, axis=-1) - sums[..., np.arange(len(z)), z.argmax(axis=1)]).mean(axis=-1))
    return np.asarray(np.square(sums - z).mean(axis=(-2, -1)))


def blend(sums: Array, z: Array, softmax: bool, sizes: Array, most_weights: float) -> Array:
    """Shares that sum to 1, for held-out `sums` (learners, rows, columns).

    A learner must pay for its size: doubling a network of some size has to cut the loss by 1 %.
    """
    counts, total = np.zeros(len(sums)), np.zeros_like(sums[0])
    best, lowest = np.eye(len(sums))[sizes.argmin()], np.inf
    for rounds in range(1, _ROUNDS + 1):
        size = sizes @ (counts > 0) + sizes * (counts == 0)
        with np.errstate(all="ignore"):
            scores = (loss((total + sums) / rounds, z, softmax) + 1e-24) * (1 + 0.01 * np.log2(1 + size / 1000))
        scores[(size > most_weights) | np.isnan(scores)] = np.inf
        if np.isinf(scores[pick := int(scores.argmin())]):
            break
        counts[pick] += 1
        total += sums[pick]
        if scores[pick] < lowest:
            best, lowest = counts / rounds, scores[pick]
    return np.asarray(best)
