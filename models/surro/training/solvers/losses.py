"""What an optimiser lowers."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


class Loss(Protocol):
    """A sum over the network's outputs z, (outputs, points)."""

    def __call__(self, z: Tensor) -> Tensor: ...

    def derivatives(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Half the gradient, and a non-negative stand-in for half the Hessian's diagonal; both are shaped like z."""


@dataclass(frozen=True)
class SquaredError:
    """Σ weight · (z - target)². With every weight 1 / target.numel(), it is the mean squared error."""

    target: Tensor
    weight: Tensor  # shaped like the target

    @classmethod
    def mean(cls, target: Tensor) -> "SquaredError":
        return cls(target, target.new_full(target.shape, 1 / target.numel()))

    def __call__(self, z: Tensor) -> Tensor:
        return ((z - self.target).square() * self.weight).sum()

    def derivatives(self, z: Tensor) -> tuple[Tensor, Tensor]:
        return (z - self.target) * self.weight, self.weight


@dataclass(frozen=True)
class Huber:
    """The squared error up to a threshold, and linear beyond it, so that an outlier's pull is bounded. A mean."""

    target: Tensor
    threshold: Tensor  # (outputs, 1)

    def __call__(self, z: Tensor) -> Tensor:
        miss = (z - self.target).abs()
        inner = miss.minimum(self.threshold)
        return (inner * (2 * miss - inner)).mean()

    def derivatives(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The curvature is that of the parabola that touches the loss from above, as in reweighted least squares."""
        residual = z - self.target
        weight = self.threshold / residual.abs().maximum(self.threshold) / z.numel()
        return residual * weight, weight


@dataclass(frozen=True)
class CrossEntropy:
    """A mean over the points."""

    truth: Tensor  # (logits, points): 1 at each point's class

    @classmethod
    def of(cls, labels: Tensor, classes: int, logits: int) -> "CrossEntropy":
        """`labels` is (1, points). The last `logits` of the classes are trained."""
        trained = torch.arange(classes - logits, classes, device=labels.device)
        return cls((trained[:, None] == labels).double())

    def __call__(self, z: Tensor) -> Tensor:
        if len(z) == 1:
            return torch.nn.functional.binary_cross_entropy_with_logits(z, self.truth)
        return -(z.log_softmax(0) * self.truth).sum() / z.shape[1]

    def derivatives(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """With one logit the curvature is exact. With several, twice the Hessian's diagonal bounds the Hessian."""
        p, bound = (z.sigmoid(), 1) if len(z) == 1 else (z.softmax(0), 2)
        half = 0.5 / z.shape[1]
        return (p - self.truth) * half, p * (1 - p) * (bound * half)
