"""The losses besides the squared error. Each is a mean, over points for classes and over values for numbers."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Huber:
    """The squared error up to a threshold, and linear beyond it, so that an outlier's pull is bounded."""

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


def logits(classes: int) -> int:
    """How many outputs a classifier is trained with. Of two classes, the first has a logit fixed at 0."""
    return 1 if classes == 2 else classes


@dataclass(frozen=True)
class CrossEntropy:
    truth: Tensor  # (logits, points): 1 at each point's class

    @classmethod
    def of(cls, labels: Tensor, classes: int) -> "CrossEntropy":
        """`labels` is (1, points)."""
        trained = torch.arange(classes - logits(classes), classes, device=labels.device)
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
