"""From the chosen candidates to one network, and the one assessment of it."""

from dataclasses import dataclass, field, replace

import numpy as np

from surro.arrays import Array
from surro.model.metrics import Assessment, joined
from surro.model.moments import mean_and_deviation
from surro.model.network import LOG, Network
from surro.model.samples import Samples
from surro.targets.source import box
from surro.training.assessment.testing import Tester
from surro.training.budget import Budget, Run
from surro.training.checkpoints import Checkpoints
from surro.training.coding.outputs import combined
from surro.training.data.data import Data, Test
from surro.training.data.groups import Grouping
from surro.training.data.observations import Observations
from surro.training.data.space import sobol
from surro.training.distillation import distil
from surro.training.problem import Problem
from surro.training.search import record
from surro.training.selection.leaderboard import Stack

_SPREAD_POINTS, _SPREAD_WORK = 16_384, 3e8
_SMALL_TEST, _REFITTED = 1000, 0.5  # points; and a finished network's error over the held-out one, at the least
_CLOSE = 0.1  # an NRMSE
_TRAINING_POINTS = 5000  # that are looked through for errors


@dataclass(frozen=True)
class Learned:
    network: Network
    problems: list[Problem]
    assessment: Assessment
    single: Samples  # typical points; for a table with `grouped`, rows that were held out singly
    grouped: dict[Grouping, Samples] = field(default_factory=dict)  # rows that were held out with their whole group


def finish(problems: list[Problem], budget: Budget, checkpoints: Checkpoints) -> Learned:
    """A teacher goes first, since the blend may change once it is known how well the network has learned from it."""
    data, networks, students = problems[0].data, [], []
    for problem, turn in zip(problems, budget.turns(len(problems)), strict=True):
        board = problem.leaderboard
        if isinstance(board, Stack) and (share := board.share_of("teacher")):
            student, compared = distil(problem, board.latest["teacher"], turn.turn(0.7 + 0.3 * share), checkpoints)
            board.enter(student)
            students += [(problem, compared)] if compared else []
        networks.append(board.finish(turn))
    losses = [problem.leaderboard.score.loss if problem.leaderboard.score else 0 for problem in problems]
    worst = int(np.argmax(losses))
    record(problems[worst], networks[worst], problems[worst].leaderboard.score)
    network = _to_the_ends(combined(networks), data)
    if data.oracle:
        seen = _with_deviation(_with_departures(_of_function(problems, network), network, students), network, data)
        return Learned(network, problems, seen, seen.samples)
    return _of_table(problems, network)


def _of_function(problems: list[Problem], network: Network) -> Assessment:
    """A small test can miss what the many more held-out rows met, though their fits were a little worse."""
    data, validation = problems[0].data, problems[0].validation
    if not data.test:
        return validation.assessment(_held_out(problems))
    seen = _tested(network, data, data.test, validation.run)
    if len(data.test.rows) > _SMALL_TEST or data.target.classes or not validation.folds:
        return seen
    held = validation.assessment(_held_out(problems))
    return replace(seen, floor=np.maximum(seen.floor, _REFITTED * held.rmse), least_bound=_REFITTED * held.nrmse_upper)


def _of_table(problems: list[Problem], network: Network) -> Learned:
    data, validation = problems[0].data, problems[0].validation
    tested = _tested(network, data, data.test, validation.run) if data.test else None
    if tested and not any(validation.parts):
        return Learned(network, problems, tested, tested.samples)
    held = _held_out(problems)
    single = tested.samples if tested else held[validation.parts[None]]
    grouped = {grouping: held[own] for grouping, own in validation.parts.items() if grouping}
    return Learned(network, problems, validation.assessment(held), single, grouped)


def _to_the_ends(network: Network, data: Data) -> Network:
    """Where the space stops just short of 0, logarithms are taken from as far below it, so that 0 has a value."""
    encoder, short = network.encoder, data.space.low - box(data.target)[0]
    return replace(
        network, encoder=replace(encoder, origin=encoder.origin - (encoder.kind == LOG) * short[encoder.source])
    )


def _tested(network: Network, data: Data, test: Test, run: Run) -> Assessment:
    """A function's training rows count too, since a feature that was met but not learned may show in them alone."""
    true = data.oracle and data.unspoiled is None
    seen = (data.landmarks or data.known[:0]).then(data.known[:_TRAINING_POINTS]) if true else None
    found = Tester(data.space, replace(data, allowance=test.calls).evaluate, network, run).assess(
        test, seen, data.edges
    )
    if not data.groupings or not len(runs := data.groupings[0].inputs):
        return found
    return replace(found, groups=Observations.of(found.samples.x[:, runs], found.samples.y).groups)


def _with_deviation(seen: Assessment, network: Network, data: Data) -> Assessment:
    """Few points give a poor idea of a function's standard deviation; a network that is close gives a good one."""
    count = int(min(_SPREAD_POINTS, _SPREAD_WORK / network.work))
    if data.target.classes or not 0 < 4 * len(seen.samples.x) < count or seen.nrmse.max() > _CLOSE:
        return seen
    x = data.space.place(sobol(count, len(data.space), np.random.default_rng(0)))
    y = network(x[data.space.allows(x)])
    return replace(seen, deviation=mean_and_deviation(y)[1]) if len(y) and np.isfinite(y).all() else seen


def _held_out(problems: list[Problem]) -> Samples:
    """Fold after fold, each by the fits that did not see it."""
    data, held = problems[0].data, np.concatenate(problems[0].folds)
    predicted = np.hstack([problem.leaderboard.predictions() for problem in problems])
    return Samples(data.known.x[held], (data.known.y if data.unspoiled is None else data.unspoiled)[held], predicted)


def _with_departures(seen: Assessment, network: Network, students: list[tuple[Problem, Assessment]]) -> Assessment:
    """A network may stray from its teacher where none of the few points lie. The teacher's values stand as true."""
    if not students:
        return seen
    outputs, strays = np.eye(len(network.decoder.scale)), []
    floor: Array = np.zeros(len(outputs))
    for problem, compared in students:
        every, shares = compared.everything, problem.leaderboard.share_of("teacher") * outputs[problem.outputs]
        strays.append(Samples(every.x, (y := network(every.x)) - (every.predicted - every.y) @ shares, y))
        floor += compared.rmse @ shares
    extremes, weights = joined(*filter(None, [seen.extremes]), *strays), np.zeros(0)
    if seen.extremes:
        weights = np.broadcast_to(seen.extreme_weights, len(seen.extremes.x))
    weights = np.pad(weights, (0, len(extremes.x) - len(weights)))
    return replace(seen, extremes=extremes, extreme_weights=weights, floor=np.maximum(seen.floor, floor))
