"""Training one network on given rows, by one optimiser, in bounded time and memory."""

import importlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor

from surro.model.card import StopReason
from surro.model.metrics import Assessment
from surro.model.network import Network
from surro.model.samples import Samples
from surro.model.settings import OptimizerSettings
from surro.training.budget import Budget, OutOfTime
from surro.training.coding.examples import Examples
from surro.training.goal import Goal
from surro.training.selection.candidate import Score
from surro.training.solvers.losses import CrossEntropy, Huber, Loss, SquaredError
from surro.training.solvers.mlp import Mlp, blocks
from surro.training.solvers.optimizers import Batches, Objective, Schedule, Step, rows_per_second

_BLOW_UP = 1e10  # times the first loss
_ROUNDING = 1e-28  # a loss that float64 cannot better
_PRIOR = 2.0  # one over the variance that a weight is expected to have
_ANNEALING = 0.4  # the last share of the work, over which a rate of Surro's choosing falls to 0
_GAIN = 0.998  # a score must fall below this share of the last milestone to count as progress


@dataclass
class Best:
    """The lowest score so far, and the last one that was a real gain."""

    weights: Tensor
    score: float
    step: int
    train_loss: float = math.inf
    milestone: float = math.inf
    milestone_step: int = 0

    def offer(self, weights: Tensor, score: float, step: int, train_loss: float) -> bool:
        """Whether these weights are the new best."""
        if score < _GAIN * self.milestone:
            self.milestone, self.milestone_step = score, step
        if better := score < self.score:
            self.weights, self.score, self.step, self.train_loss = weights, score, step, train_loss
        return better


class Descent:
    """It keeps the weights with the best validation loss. With no validation rows, nothing stops early, and it keeps
    those with the best training loss. Losses are in the units of `Progress`."""

    def __init__(
        self,
        mlp: Mlp,
        training: Examples,
        validation: Examples,
        options: OptimizerSettings,
        budget: Budget,
        *,
        exact: bool = False,
        goal: Goal | None = None,
        start: Tensor | None = None,
        steps_taken: int = 0,
    ) -> None:
        run, self._scaling, self._options, self._goal = budget.run, training.scaling, options, goal
        self.validates, self.steps = bool(len(validation)), steps_taken
        self.stop_reason: StopReason | None = None
        self._budget, self._allowed, device = budget, budget.left, run.device(mlp.size)
        self._schedule = Schedule.choose(options, mlp, len(training), budget.planned, exact)
        usual = "huber" if run.settings.sampling.outliers else "mse"
        self._loss_name = "cross_entropy" if self._scaling.decoder.softmax else options.loss or usual
        scored = max(100, min(50_000, 2_000_000 // mlp.widths[-1], int(rows_per_second(mlp) * budget.planned / 50)))
        self._scored = Batches((validation or training)[:scored], device)
        self._target = self._z = torch.cat([self._scored[b][1] for b in blocks(mlp, len(self._scored))], dim=1)
        self._threshold = self._target.new_full((len(self._target), 1), math.inf)  # Huber's
        softmax = self._scaling.decoder.softmax
        self._variance = 1.0 if softmax else float(self._target.var(1, correction=0).mean()) or 1.0
        self._whole = Objective(mlp, Batches(training, device), None, self._loss, options.l2 or 0.0, budget.check)
        if start is None:  # textbook learning rates assume torch's start for a layer, which has a third of the variance
            start = mlp.initial(run.rng) / (math.sqrt(3) if options.learning_rate else 1)
        self.best = Best(start.to(device), math.inf, steps_taken)
        automatic = options.l2 is None and self._schedule.name == "lm" and run.settings.network.scaling != "none"
        # l2 over the validation loss, which stands in for the variance of the noise
        self._prior = _PRIOR / (len(training) * mlp.widths[-1]) if automatic and self.validates and not exact else 0.0

    def __iter__(self) -> Iterator[tuple[float, float | None]]:
        """Takes steps, and yields each one's training loss and, if it was scored, its score."""
        self.best.offer(self.best.weights, self._score(self.best.weights), self.steps, math.inf)
        ceiling, schedule = _BLOW_UP * max(self.best.score, 1), self._schedule
        self._adapt()
        if schedule.name != "lm":
            with self._budget.run.paused():  # a second or so, once in a process, as torch.optim is first used
                importlib.import_module("torch._dynamo")
        try:
            while True:  # a rate or a batch that was left to Surro is refined each time that progress ends
                yield from self._follow(schedule, ceiling)
                finer = schedule.refined()
                if self.stop_reason not in ("stalled", "diverged") or not finer or self._out_of_patience():
                    return
                schedule, self.best.milestone_step = finer, self.steps
        except OutOfTime:
            self.stop_reason = self._budget.run.time_reason

    def complete(self) -> None:
        for _ in self:
            pass

    def network(self) -> Network:
        return self._scaling.network(self._whole.mlp.member(self.best.weights))

    @property
    def beats_a_constant(self) -> bool:
        if self._scaling.decoder.softmax:
            constant = float(torch.special.entr(self._target[0].long().bincount() / len(self._scored)).sum())
        else:
            constant = self._share(self._target.mean(dim=1, keepdim=True))
        return self.best.step > 0 and self.best.score < constant

    def used(self) -> dict[str, JsonValue]:
        given = self._options.model_dump(exclude_none=True)
        return {**given, **self._schedule.used(), "loss": self._loss_name, "l2": self._whole.l2, "steps": self.steps}

    def _follow(self, schedule: Schedule, ceiling: float) -> Iterator[tuple[float, float | None]]:
        """Steps from the best weights so far, until there is a reason not to."""
        run, last = self._budget.run, self._options.max_steps or math.inf
        weights, optimizer, duration = self.best.weights, schedule.optimizer(self.best.weights), 0.0
        interval = min(max(1, len(self._scored) // (4 * schedule.batch)), self._options.patience or 200)
        batches, self.stop_reason = self._batches(schedule.batch), "max_steps" if self.steps >= last else None
        while not self.stop_reason:
            if schedule.name == "lm" and self._budget.lacks(duration / 2):  # its step cannot be cut short
                raise OutOfTime
            objective, before = next(batches), run.seconds
            step = optimizer.step(objective, weights, self._rate(schedule))
            weights, duration, self.steps = step.weights, run.seconds - before, self.steps + 1
            ending = self.steps == last or step.stalled or self._budget.left < 2 * duration
            train_loss = max(step.objective - self._whole.penalty(weights), 0) / self._variance
            score = self._score(weights) if ending or self.steps % interval == 0 else None
            self.stop_reason = self._reason(step, schedule, train_loss if train_loss < ceiling else math.inf, score)
            if not self.stop_reason and step.stalled and objective.batch is None:
                self.stop_reason = "stalled"
            yield train_loss, score

    def _reason(self, step: Step, schedule: Schedule, train_loss: float, score: float | None) -> StopReason | None:
        improved = score is not None and self.best.offer(step.weights, score, self.steps, train_loss)
        if not math.isfinite(train_loss + (score or 0)):
            return "diverged"
        if improved and self._meets_goal():
            return "tolerance"
        if improved:
            self._adapt()
        if score is not None and self._stalled(schedule):
            return "stalled"
        return "max_steps" if self.steps == self._options.max_steps else None

    def _batches(self, size: int) -> Iterator[Objective]:
        """Shuffled for each pass. Rows that do not fill a last batch wait for another pass."""
        rows = len(self._whole)
        while size >= rows:
            yield self._whole
        while True:
            order = self._budget.run.rng.permutation(rows)
            yield from (replace(self._whole, batch=order[i : i + size]) for i in range(0, rows - size + 1, size))

    def _rate(self, schedule: Schedule) -> float:
        if self._options.learning_rate or self._options.decay is not None:
            return schedule.rate / (1 + (self._options.decay or 0) * self.steps)
        spent = 1 - left / self._allowed if 0 < (left := self._budget.left) <= self._allowed else float(left <= 0)
        return schedule.rate * min(1, (1 - max(self.steps / (self._options.max_steps or math.inf), spent)) / _ANNEALING)

    def _loss(self, target: Tensor) -> Loss:
        if self._loss_name == "cross_entropy":
            return CrossEntropy.of(target, self._scaling.columns, self._scaling.trained_columns)
        return Huber(target, self._threshold) if self._loss_name == "huber" else SquaredError.mean(target)

    def _score(self, weights: Tensor) -> float:
        """It keeps the outputs."""
        mlp, parts = self._whole.mlp, []
        for block in blocks(mlp, len(self._scored)):
            self._budget.run.pulse()
            parts.append(mlp(weights, self._scored[block][0]))
        self._z = torch.cat(parts, dim=1)
        return self._share(self._z)

    def _share(self, z: Tensor) -> float:
        """Of the variance. Huber's threshold moves, so the mean absolute error stands in for that loss."""
        loss = (z - self._target).abs().mean().square() if self._loss_name == "huber" else self._loss(self._target)(z)
        return float(loss) / self._variance

    def _meets_goal(self) -> bool:
        goal, rows, z = self._goal, self._scored.examples, self._z.cpu().numpy().T
        if goal is None or not goal.bounds.all() or np.isinf(goal.bounds).all():
            return False
        decoder = self._scaling.decoder
        if self._loss_name == "mse" and not decoder.is_log.any() and self.best.score > goal.tolerance.max() ** 2:
            return False  # far off, which is quick to tell
        with np.errstate(all="ignore"):
            predicted = decoder(np.pad(z, [(0, 0), (self._scaling.columns - z.shape[1], 0)]))
        return Score.of(goal, Assessment(Samples(rows.inputs, rows.y, predicted), "holdout")).shortfall <= 1

    def _adapt(self) -> None:
        """Huber's threshold and an automatic penalty follow the best loss down, and fade away on exact values."""
        tightened = False
        if self._loss_name == "huber":  # near 1.345 robust deviations of the residuals
            wanted = 2 * (self._z - self._target).abs().median(dim=1, keepdim=True).values.clamp_min(1e-100)
            if tightened := bool((1.25 * wanted < self._threshold).any()):
                self._threshold = wanted
        if tightened or self._prior:
            noise = min(self.best.score, 0.1) * self._variance  # more might keep it from learning at all
            self._whole = replace(self._whole, l2=self._prior * noise or self._whole.l2)

    def _stalled(self, schedule: Schedule) -> bool:
        waited = self.steps - self.best.milestone_step
        if self._out_of_patience():
            return True
        if schedule.refined():
            return waited >= max(schedule.stall_steps / 2, self.steps / 8)
        if self._options.patience or (self._options.max_steps and not self.validates):
            return False
        return self.best.score < _ROUNDING or waited >= max(schedule.stall_steps, self.steps / 4)

    def _out_of_patience(self) -> bool:
        return self.steps - self.best.step >= (self._options.patience or math.inf)
