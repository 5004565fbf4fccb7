"""SGD, Adam, AdaGrad and RMSProp, with torch's defaults.

They go through torch's functional interface, as building one of its optimiser objects first loads its compiler, which
takes longer than many a whole fit.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop
from torch.optim.sgd import sgd

from surro.training.recipe.objective import Objective, Step


class FirstOrder:
    def __init__(self, name: str, momentum: float, like: Tensor) -> None:
        self.rule = RULES[name]
        self.momentum = momentum
        self.velocity, self.squares = torch.zeros_like(like), torch.zeros_like(like)
        self.count = torch.zeros((), dtype=torch.float64)

    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        value, gradient = objective.with_gradient(weights)
        moved = weights.clone()
        self.rule(self, moved, gradient, rate)
        return Step(moved, value)


def _sgd(state: FirstOrder, weights: Tensor, gradient: Tensor, rate: float) -> None:
    sgd(
        [weights], [gradient], [state.velocity], lr=rate, momentum=state.momentum,
        dampening=0, nesterov=False, weight_decay=0, maximize=False,
    )  # fmt: skip


def _adam(state: FirstOrder, weights: Tensor, gradient: Tensor, rate: float) -> None:
    adam(
        [weights], [gradient], [state.velocity], [state.squares], [], [state.count], lr=rate, beta1=state.momentum,
        beta2=0.999, eps=1e-8, amsgrad=False, weight_decay=0, maximize=False,
    )  # fmt: skip


def _adagrad(state: FirstOrder, weights: Tensor, gradient: Tensor, rate: float) -> None:
    adagrad(
        [weights], [gradient], [state.squares], [state.count], lr=rate,
        lr_decay=0, eps=1e-10, weight_decay=0, maximize=False,
    )  # fmt: skip


def _rmsprop(state: FirstOrder, weights: Tensor, gradient: Tensor, rate: float) -> None:
    rmsprop(
        [weights], [gradient], [state.squares], [], [state.velocity], [state.count], lr=rate, momentum=state.momentum,
        alpha=0.99, eps=1e-8, centered=False, weight_decay=0,
    )  # fmt: skip


RULES: dict[str, Callable[[FirstOrder, Tensor, Tensor, float], None]] = {
    "sgd": _sgd,
    "adam": _adam,
    "adagrad": _adagrad,
    "rmsprop": _rmsprop,
}
