"""How far a table's values are to be trusted, judged from a fit's residuals."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

_FREEDOM = 4  # of Student's t
_LEAST_VARIANCE = 1e-20
_TILT_PRIOR = 10.0


@dataclass(frozen=True)
class Noise:
    """Normal and even or, if `robust`, Student's t with a size that depends on the prediction.

    Tensors of values are (outputs, points). A value's trust is its weight in least squares.
    """

    robust: bool
    variance: Tensor  # (outputs, 1)
    tilt: Tensor  # (outputs, 2): of the log variance, by the prediction and by its tanh

    @classmethod
    def initial(cls, outputs: int, robust: bool) -> Self:
        """Low, so that the network learns before the penalties are first judged."""
        zeros = torch.zeros(outputs, 2, dtype=torch.float64)
        return cls(robust, zeros[:, :1] + 0.01, zeros)

    def trust(self, predicted: Tensor, values: Tensor, blind: bool = False, doubt: Tensor | float = 0.0) -> Tensor:
        """`blind` while the predictions mean nothing yet. `doubt` is their own variance."""
        variance = self._variances(predicted)
        if blind or not self.robust:
            return 1 / variance
        return (_FREEDOM + 1) / (_FREEDOM * variance + (predicted - values).square() + doubt)

    def updated(self, predicted: Tensor, values: Tensor, trust: Tensor, leverage: Tensor) -> tuple[Self, Tensor]:
        """One step of expectation-maximisation, from the trust with which the predictions were fitted."""
        scaled = trust * (predicted - values).square()  # about 1 - leverage, where the variance is right
        freedom = (1 - leverage).sum(1, keepdim=True)
        ratio = (scaled.sum(1, keepdim=True) / freedom).clamp(min=1e-3)
        noise = replace(self, variance=(self.variance * ratio).clamp(_LEAST_VARIANCE, 1e3))
        if self.robust:
            noise = noise._tilted(predicted, scaled / ratio - (1 - leverage))
        return noise, noise.trust(predicted, values, doubt=leverage / trust)

    def _tilted(self, predicted: Tensor, excess: Tensor) -> Self:
        """A step of Fisher scoring."""
        basis = _basis(predicted)
        information = basis @ basis.mT + _TILT_PRIOR * torch.eye(2)
        score = (basis @ excess.clamp(max=10)[..., None])[..., 0] - _TILT_PRIOR * self.tilt
        return replace(self, tilt=self.tilt + torch.linalg.solve(information, score))

    def _variances(self, predicted: Tensor) -> Tensor:
        return self.variance * (self.tilt[:, None] @ _basis(predicted))[:, 0].clamp(-8, 8).exp()


def _basis(predicted: Tensor) -> Tensor:
    return torch.stack([predicted, predicted.tanh()], 1)
