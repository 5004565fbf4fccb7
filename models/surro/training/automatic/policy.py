"""What is tried, in which order, and when to stop."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from surro.arrays import Array
from surro.model.card import Findings, StopReason
from surro.model.network import Network
from surro.targets.source import Function
from surro.training.automatic import batches
from surro.training.automatic.growth import Growth
from surro.training.automatic.judge import Judge, Verdict
from surro.training.automatic.learner import Learner
from surro.training.automatic.pool import Pool
from surro.training.automatic.race import Lap, race
from surro.training.automatic.separating import Separating, in_turns
from surro.training.automatic.shapes import FOR_BATCHES, FOR_GROWING, frame_of
from surro.training.automatic.task import Task
from surro.training.examination import time_to_keep
from surro.training.goal import Goal
from surro.training.metrics import worst_mse
from surro.training.mlp import Mlp
from surro.training.outcome import Fitted
from surro.training.outputs import combined, part
from surro.training.run import Run

_MOST_NETWORKS = 8  # each output has its own, up to here
_SEPARATING_SHARE = 0.4  # of the time, at most
_TIME_FOR_A_RACE = 2  # seconds; with fewer, each way of descent enters one shape
_BEYOND_DESCENT = 1e-9  # an NRMSE that descent does not better


def learn(
    function: Function, goal: Goal, run: Run, most_evaluations: float = np.inf, known: tuple[Array, Array] | None = None
) -> Fitted:
    """Points at which the function is not finite are passed over. `known` points and values cost no evaluations."""
    pool = Pool(function, run.rng, most_evaluations, known)
    outputs, cap = np.arange(len(pool.target.outputs)), run.settings.network.max_weights
    groups = np.array_split(outputs, 1 if cap else min(len(outputs), _MOST_NETWORKS))  # combining adds weights
    tasks = [Task.of(pool, run, goal, own, cap or np.inf) for own in groups]
    judges = [Judge(task) for task in tasks]
    for task, judge in zip(tasks, judges, strict=True):
        if run.resumed and (resumed := part(run.resumed, task.outputs)).members:
            judge.consider(resumed, "resumed")

    def best() -> Network:
        return combined([judge.best.network for judge in judges])

    def left() -> float:
        return run.remaining - sum(time_to_keep(judge.best.network) for judge in judges)

    def share() -> float:
        return left() / max(len(working), 1)

    # The tasks take turns, so that the easy ones finish and leave their time to the rest.
    working = [_attempts(task, judge, share) for task, judge in zip(tasks, judges, strict=True)]
    while working and left() > 0:
        for attempts in list(working):
            if verdict := next(attempts, None):
                run.step(verdict.train_loss, verdict.loss)
                run.keep(best)
            else:
                working.remove(attempts)

    network = best()
    run.step(max(judge.best.train_loss for judge in judges), max(judge.best.loss for judge in judges))
    reason: StopReason = "stalled" if pool.allowance else "max_evaluations"
    if all(judge.satisfied for judge in judges) or (not working and all(j.best.missed <= 1 for j in judges)):
        reason = "tolerance"
    elif working:
        reason = run.time_reason
    methods = {name: judge.method for task, judge in zip(tasks, judges, strict=True) for name in task.names}
    train_mse = worst_mse(pool.y[:4096], network(pool.x[:4096]))
    return Fitted(network, reason, train_mse, Findings(used={"method": dict(methods)}))


def _attempts(task: Task, judge: Judge, seconds: Callable[[], float]) -> Iterator[Verdict]:
    """The policy for one network."""
    if not len(task.inputs):
        return
    growth = Growth(task, judge, seconds)
    yield from judge.until_satisfied(growth.glance(frame_of(task, task.decoders[0])))
    # Also when satisfied already: separation is quick, and may well give a smaller network.
    ladders = [Separating(task, judge, decoder, _SEPARATING_SHARE * seconds()) for decoder in task.decoders]
    yield from in_turns(ladders)
    floor = max(_BEYOND_DESCENT, *(3 * ladder.noise for ladder in ladders))
    if judge.best.loss > floor**2 or judge.best.shortfall > judge.best.missed:
        yield from judge.until_satisfied(lap.verdict for lap in _descents(growth))


def _descents(growth: Growth) -> Iterator[Lap]:
    """Shapes and scalings race within each of two ways of descent, and then the two winners race."""
    task, judge, seconds = growth.task, growth.judge, growth.seconds
    if judge.method == "resumed" and _by_descent(resumed := judge.best.network):
        frame, (mlp, weights) = replace(resumed, members=resumed.members[:-1]), Mlp.of_member(resumed.members[-1])
        if len(mlp.activations) > 3:
            return batches.laps(task, judge, seconds, frame, mlp, weights)
        return growth.onward(Learner.continuing(task, frame, mlp, weights))
    frames = [frame_of(task, decoder) for decoder in task.decoders]
    planned = task.run.settings.time_limit * len(task.outputs) / len(task.pool.target.outputs)
    size, heat = min(batches.size_for(planned, len(task.inputs)), task.max_weights), min(planned / 70, 0.3)
    if planned < _TIME_FOR_A_RACE:
        frame = frames[0]
        large = batches.laps(task, judge, seconds, frame, FOR_BATCHES[-1].mlp(frame, size))
        return race([growth.from_nothing(frame, FOR_GROWING[0]), large], 4 * heat)
    growing = [growth.from_nothing(frame, shape) for shape in FOR_GROWING for frame in frames]
    batched = [batches.laps(task, judge, seconds, f, shape.mlp(f, size)) for shape in FOR_BATCHES for f in frames]
    return race([race(growing, heat / len(frames)), race(batched, 1.5 * heat / len(frames))], 13 * heat)


def _by_descent(network: Network) -> bool:
    return any(layer.activation == "algebraic" for layer in network.members[-1])
