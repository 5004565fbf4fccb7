"""Training one network on given rows, by the best method for their size, in bounded time and memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydantic import JsonValue
from torch import Tensor

from surro.model.card import StopReason
from surro.model.network import Decoder, Encoder, Network
from surro.model.settings import OptimizerSettings
from surro.targets.source import Table
from surro.training.goal import Goal
from surro.training.mlp import Mlp
from surro.training.recipe.coding import network_of
from surro.training.recipe.design import at_most, is_exact
from surro.training.recipe.method import Method
from surro.training.recipe.objective import Examples, Objective, Step
from surro.training.recipe.referee import Referee, judged_rows
from surro.training.recipe.stopping import Allowance, Best, OutOfTime
from surro.training.run import Run

_BLOW_UP = 1e10  # times the first loss
_ROUNDING = 1e-28  # a loss that float64 cannot better
_PRIOR = 2.0  # one over the variance that a weight is expected to have
_ANNEALING = 0.4  # the last share of the work, over which a rate of Surro's choosing falls to 0


@dataclass(frozen=True)
class Descent:
    """The best weights that a descent came upon. Losses are in the units of `Progress`."""

    network: Network
    weights: Tensor
    stop_reason: StopReason
    steps: int
    train_loss: float | None
    validation_loss: float | None
    used: dict[str, JsonValue]
    learned: bool  # whether it beats a constant

    @property
    def score(self) -> float:
        losses = (self.validation_loss, self.train_loss)
        return next((loss for loss in losses if loss is not None), math.inf)


@dataclass(frozen=True)
class Stage:
    """A descent's place in a larger piece of work."""

    goal: Goal | None = None
    rival: tuple[Network, float] | None = None  # an earlier network, which checkpoints keep until its score is beaten
    steps_taken: int = 0  # before an interruption
    span: tuple[float, float] = (0.0, 0.0)  # of the progress bar
    share: float = 1.0  # of the time limit
    recorded: bool = True  # whether its steps and weights belong in the job's history and checkpoints


def descend(
    mlp: Mlp,
    encoder: Encoder,
    decoder: Decoder,
    training: Table,
    validation: Table | None,
    run: Run,
    seconds: float,
    options: OptimizerSettings = OptimizerSettings(),  # noqa: B008
    *,
    start: Tensor | None = None,
    stage: Stage = Stage(),
) -> Descent:
    """With no validation rows, the lowest training loss is kept and nothing stops early."""
    settings, device, allowance = run.settings, run.device(mlp.size), Allowance(run, seconds)
    planned = stage.share * min(settings.time_limit, settings.deadline)
    exact = is_exact(training.target, settings.sampling)
    method = Method.choose(options, mlp, len(training.x), planned, exact)
    loss = "cross_entropy" if decoder.softmax else options.loss or ("huber" if settings.sampling.outliers else "mse")
    judged = at_most(validation or training, judged_rows(mlp, planned), run.rng)
    referee = Referee(mlp, Examples(judged, encoder, decoder, device), loss, run.pulse, validation is not None)
    examples = Examples(training, encoder, decoder, device)
    whole = Objective(mlp, examples, None, referee.loss, options.l2 or 0.0, allowance.pulse)
    if start is None:  # textbook learning rates assume torch's start for a layer, which has a third of the variance
        start = mlp.initial(run.rng) / (math.sqrt(3) if options.learning_rate else 1)

    loop = _Loop(whole, referee, options, allowance, run, stage, Best(start.to(device), math.inf, stage.steps_taken))
    if options.l2 is None and method.name == "lm" and validation and not exact and settings.network.scaling != "none":
        loop.prior = _PRIOR / (len(training.x) * mlp.widths[-1])
    try:
        reason = loop.descend(method)
    except OutOfTime:
        reason = run.time_reason
    train, score = (value if math.isfinite(value) else None for value in (loop.best.train_loss, loop.best.score))
    losses = (train, score) if referee.validates else (score, None)
    used = {**options.model_dump(exclude_none=True), **method.used(), "loss": loss, "l2": loop.whole.l2}
    learned = loop.best.step > 0 and loop.best.score < referee.score_of_constant()
    return Descent(loop.network(), loop.best.weights, reason, loop.steps, *losses, used, learned)


@dataclass
class _Loop:
    whole: Objective
    referee: Referee
    options: OptimizerSettings
    allowance: Allowance
    run: Run
    stage: Stage
    best: Best
    prior: float = 0.0  # l2 over the validation loss, which stands in for the variance of the noise
    steps: int = 0
    ceiling: float = math.inf  # a training loss above it has diverged

    def descend(self, method: Method) -> StopReason:
        """A rate or a batch that was left to Surro is refined each time that progress ends."""
        self.steps = self.stage.steps_taken
        self.best.offer(self.best.weights, self.referee.score(self.best.weights), self.steps, math.inf)
        self.ceiling = _BLOW_UP * max(self.best.score, 1)
        self._adapt()
        while (reason := self._follow(method)) in ("stalled", "diverged") and (finer := method.refined()):
            if self._out_of_patience():
                break
            method, self.best.milestone_step = finer, self.steps
        return reason

    def network(self) -> Network:
        examples = self.whole.examples
        return network_of(examples.encoder, self.whole.mlp.member(self.best.weights), examples.decoder)

    def _follow(self, method: Method) -> StopReason:
        """Step from the best weights so far until there is a reason not to."""
        weights, optimizer, duration = self.best.weights, method.optimizer(self.best.weights), 0.0
        interval = min(max(1, len(self.referee) // (4 * method.batch)), self.options.patience or 200)
        batches = self._batches(method.batch)
        while self.steps < (last := self.options.max_steps or math.inf):
            if method.name == "lm" and self.allowance.left < duration / 2:  # its step cannot be cut short
                raise OutOfTime
            objective, before = next(batches), self.run.seconds
            step = optimizer.step(objective, weights, self._rate(method))
            weights, duration, self.steps = step.weights, self.run.seconds - before, self.steps + 1
            ending = self.steps == last or step.stalled or self.allowance.left < 2 * duration
            if reason := self._weigh(step, method, scored=ending or self.steps % interval == 0):
                return reason
            if step.stalled and objective.batch is None:
                return "stalled"
        return "max_steps"

    def _batches(self, size: int) -> Iterator[Objective]:
        """Shuffled for each pass. Rows that do not fill a last batch wait for another pass."""
        rows = len(self.whole)
        while size >= rows:
            yield self.whole
        while True:
            order = self.run.rng.permutation(rows)
            yield from (replace(self.whole, batch=order[i : i + size]) for i in range(0, rows - size + 1, size))

    def _rate(self, method: Method) -> float:
        if self.options.learning_rate or self.options.decay is not None:
            return method.rate / (1 + (self.options.decay or 0) * self.steps)
        done = max(self.steps / (self.options.max_steps or math.inf), self.allowance.spent)
        return method.rate * min(1, (1 - done) / _ANNEALING)

    def _weigh(self, step: Step, method: Method, scored: bool) -> StopReason | None:
        train_loss = max(step.objective - self.whole.penalty(step.weights), 0) / self.referee.variance
        score = self.referee.score(step.weights) if scored else None
        improved = score is not None and self.best.offer(step.weights, score, self.steps, train_loss)
        self._record(train_loss, score)
        if not (train_loss < self.ceiling and math.isfinite(score or 0)):
            return "diverged"
        if improved and self.stage.goal and self.referee.meets(self.stage.goal):
            return "tolerance"
        if improved:
            self._adapt()
        return "stalled" if scored and self._stalled(method) else None

    def _adapt(self) -> None:
        """Huber's threshold and an automatic penalty follow the best loss down, and fade away on exact values."""
        if self.referee.tighten() or self.prior:
            noise = min(self.best.score, 0.1) * self.referee.variance  # more might keep it from learning at all
            self.whole = replace(self.whole, l2=self.prior * noise or self.whole.l2)

    def _stalled(self, method: Method) -> bool:
        waited = self.steps - self.best.milestone_step
        if self._out_of_patience():
            return True
        if method.refined():
            return waited >= max(method.patience / 2, self.steps / 8)
        if self.options.patience or (self.options.max_steps and not self.referee.validates):
            return False
        return self.best.score < _ROUNDING or waited >= max(method.patience, self.steps / 4)

    def _out_of_patience(self) -> bool:
        return self.steps - self.best.step >= (self.options.patience or math.inf)

    def _record(self, train_loss: float, score: float | None) -> None:
        if not self.stage.recorded:
            return
        (low, high), rival = self.stage.span, self.stage.rival
        fraction = low + (high - low) * self.steps / (self.options.max_steps or math.inf)
        if self.referee.validates:
            self.run.step(train_loss, score, fraction)
        else:
            self.run.step(train_loss if score is None else score, None, fraction)
        self.run.keep(lambda: rival[0] if rival and rival[1] < self.best.score else self.network())
