"""What a running fit tells its caller, and what it needs to carry on after an interruption. No torch here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import safetensors.numpy

from surro.model.network import Network


@dataclass(frozen=True)
class Progress:
    """Losses are mean squared errors over the outputs' variance (NRMSE²), or a classifier's cross-entropy.

    They are finite, or None. Both are None while the target is being evaluated, and `step` then stands still.
    """

    step: int
    seconds: float
    train_loss: float | None
    validation_loss: float | None
    fraction: float  # of the work, from 0 to 1; it never falls
    evaluations: int


@dataclass(frozen=True)
class Checkpoint:
    """The best network so far, and what had been spent on it."""

    network: Network
    step: int
    seconds: float
    evaluations: int

    def to_bytes(self) -> bytes:
        spent = np.array([self.step, self.seconds, self.evaluations], dtype=np.float64)
        return safetensors.numpy.save({**self.network.tensors(), "spent": spent})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors = safetensors.numpy.load(data)
        step, seconds, evaluations = tensors["spent"].tolist()
        return cls(Network.from_tensors(tensors), int(step), seconds, int(evaluations))


@dataclass(frozen=True)
class Watcher:
    """The caller's hold on a fit. To cancel, raise from `on_progress`: the exception passes out of `fit`."""

    on_progress: Callable[[Progress], None] | None = None  # called at every step, so keep it cheap
    on_checkpoint: Callable[[Checkpoint], None] | None = None  # called every few seconds
    resume: Checkpoint | None = None
