"""What a running fit tells its caller, and what it needs to carry on after an interruption. No torch here."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import safetensors.numpy

from surro.arrays import Array
from surro.model.network import Network, section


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
class MethodState:
    """The method that leads on some outputs, and what it needs besides the network to carry on."""

    outputs: list[int]
    method: str
    state: Mapping[str, Array]


@dataclass(frozen=True)
class Checkpoint:
    """The best network so far, and what had been spent on it. One of format 1 has no `elapsed` and no `methods`."""

    network: Network | None  # None until there is one
    step: int
    seconds: float  # of fitting
    evaluations: int
    elapsed: float = 0.0  # seconds, counting everything
    methods: tuple[MethodState, ...] = ()
    tests_learned: int = 0  # how many of a function's first test points it may have been trained on

    def to_bytes(self) -> bytes:
        spent = np.array(
            [self.step, self.seconds, self.evaluations, self.elapsed, self.tests_learned], dtype=np.float64
        )
        names = json.dumps([(each.outputs, each.method) for each in self.methods]).encode()
        states = {
            f"state.{i}.{name}": np.ascontiguousarray(array)
            for i, each in enumerate(self.methods)
            for name, array in each.state.items()
        }
        network = self.network.tensors() if self.network else {}
        return safetensors.numpy.save({**network, **states, "spent": spent, "methods": np.frombuffer(names, np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors = safetensors.numpy.load(data)
        step, seconds, evaluations, elapsed, learned = np.append(tensors["spent"], [0, 0])[:5].tolist()
        names = json.loads(tensors["methods"].tobytes()) if "methods" in tensors else []
        methods = tuple(MethodState(own, name, section(tensors, f"state.{i}")) for i, (own, name) in enumerate(names))
        network = Network.from_tensors(tensors) if section(tensors, "decoder") else None
        return cls(network, int(step), seconds, int(evaluations), max(seconds, elapsed), methods, int(learned))


@dataclass(frozen=True)
class Watcher:
    """The caller's hold on a fit. To cancel, raise from `on_progress`: the exception passes out of `fit`."""

    on_progress: Callable[[Progress], None] | None = None  # called at every step, so keep it cheap
    on_checkpoint: Callable[[Checkpoint], None] | None = None  # called every few seconds
    resume: Checkpoint | None = None
    clock: Callable[[], float] = time.perf_counter  # on which `time_limit` and `deadline` run
