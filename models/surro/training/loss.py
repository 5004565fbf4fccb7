"""What an optimiser lowers."""

from dataclasses import dataclass
from typing import Protocol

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
