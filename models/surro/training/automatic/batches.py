"""A large network, trained on a small new batch at every step. Best on kinks, jumps and many inputs.

Each step is the least change of weights, starting from most of the last step, that fits the batch to first order
(Goldshlager, Abrahamsen and Lin's SPRING, 2024). It solves for as many unknowns as the batch has values, however many
weights there are. Batches favour the points with large errors, which are weighted down to make up for it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from surro.model.network import Network
from surro.training.automatic.judge import Judge
from surro.training.automatic.race import FLOPS, Lap
from surro.training.automatic.task import Task
from surro.training.dual import kernel
from surro.training.levenberg_marquardt import solve
from surro.training.mlp import Linearisation, Mlp, columns

_VALUES = 160  # in a batch
_STEPS = 40  # in a lap
_CANDIDATES = 3  # looked at for each point that is chosen
_MOMENTUM = 0.93
_DAMPING = 3e-3  # times the batch's error
_LONGEST_STEP = 0.3
_AVERAGING = 0.1  # weight of the newest step in the running mean, which is the network that is judged


def size_for(seconds: float, inputs: int) -> float:
    """How many weights so much time can train."""
    return min(1000 * np.sqrt(seconds), 12_000) + 1000 + 60 * inputs


def laps(
    task: Task, judge: Judge, seconds: Callable[[], float], frame: Network, mlp: Mlp, start: Tensor | None = None
) -> Iterator[Lap]:
    """Ends when the last two thirds of the laps have gained nothing."""
    run, device, allowed = task.run, task.run.device(mlp.size), seconds()
    weights = (mlp.initial(run.rng) if start is None else start).to(device)
    mean, velocity = weights, torch.zeros_like(weights)
    batch = max(_VALUES // len(task.outputs), 24)
    values = batch * len(task.outputs)
    cost = _STEPS * (6e-4 + (3 * values**2 * sum(mlp.widths) + values**3 + 30 * batch * mlp.size) / FLOPS)
    lap, milestone, lowest = 0, 0, np.inf
    while lap < max(3 * milestone, 20):
        task.pool.extend((lap + 3) * batch * _STEPS)
        # Steps shorten as the noise of the batches comes to matter, and to nothing in the last of the time.
        rate = (1 + (lap if start is None else lap + 200) / 10) ** -0.5 * np.clip(1.5 * seconds() / allowed, 0, 1)
        for x, target, root in _batches(task, frame, mlp, weights, batch):
            if run.remaining <= 0:
                break
            velocity = _velocity(Linearisation(mlp, weights, x), target, root, _MOMENTUM * velocity)
            weights = weights + velocity * rate * min(1, _LONGEST_STEP / max(float(velocity.norm()), 1e-300))
            mean = mean.lerp(weights, _AVERAGING)
            run.report()
        verdict = judge.consider(replace(frame, members=(*frame.members, mlp.member(mean))), "natural_gradient")
        yield Lap(verdict, cost)
        lap += 1
        if verdict.shortfall < lowest / 1.03:
            milestone, lowest = lap, verdict.shortfall


def _velocity(at: Linearisation, target: Tensor, root: Tensor, carried: Tensor) -> Tensor:
    residual = root * (target - at.outputs)
    matrix = kernel(at, root, lambda: None)
    matrix.diagonal().add_(_DAMPING * residual.norm() + 1e-12 * matrix.trace())
    factor, failed = torch.linalg.cholesky_ex(matrix)
    if failed:
        return 0 * carried
    left = residual - root * at.along(carried)[0]
    return carried + at.pull_back(root * solve(factor, left.view(-1)).view_as(root))


def _batches(task: Task, frame: Network, mlp: Mlp, weights: Tensor, size: int) -> Iterator[tuple[Tensor, ...]]:
    """A lap's features, targets and square roots of weights, each with points along its last axis."""
    rng, device = task.run.rng, weights.device
    rows = rng.integers(len(task.pool.x), size=_CANDIDATES * _STEPS * size)
    x, target = columns(frame.encoder(task.pool.x[rows]), device), columns(task.unexplained(frame, rows), device)
    outputs = torch.cat([mlp(weights, part) for part in torch.split(x, 2048, dim=1)], dim=1)
    errors = (outputs - target).abs().amax(dim=0).cpu().numpy()
    chance = 1 + errors / (errors.mean() + 1e-300)
    for chosen in rng.choice(len(rows), (_STEPS, size), p=chance / chance.sum()):
        root = columns(np.sqrt(chance.mean() / chance[chosen, None] / size / len(target)), device)
        yield x[:, chosen], target[:, chosen], root.expand(len(target), -1)
