"""From the chosen candidates to one network, and the one assessment of it."""

from dataclasses import dataclass, replace

import numpy as np

from surro.arrays import Array
from surro.model.metrics import Assessment, Weighted, joined
from surro.model.network import LOG, Network
from surro.model.samples import Samples
from surro.targets.source import box
from surro.training.assessment.testing import Tester
from surro.training.budget import Budget, Run
from surro.training.checkpoints import Checkpoints
from surro.training.coding.outputs import combined
from surro.training.data.data import Data, Test
from surro.training.distillation import distil
from surro.training.problem import Problem
from surro.training.search import record
from surro.training.selection.leaderboard import Stack

_TRAINING_POINTS = 5000  # that are looked through for errors


@dataclass(frozen=True)
class Learned:
    network: Network
    problems: list[Problem]
    assessment: Assessment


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
    if data.test:
        return Learned(network, problems, _tested(network, data, data.test, budget.run))
    return Learned(network, problems, _with_departures(_held_out(problems), network, students))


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
    return Tester(data.space, replace(data, allowance=test.calls).evaluate, network, run).assess(test, seen, data.edges)


def _held_out(problems: list[Problem]) -> Assessment:
    """By the fits that did not see each fold."""
    first, data = problems[0], problems[0].data
    predicted = np.hstack([problem.leaderboard.predictions() for problem in problems])
    held, volumes = np.concatenate(first.folds), first.validation.volumes
    every = Samples(data.known.x[held], (data.known.y if data.unspoiled is None else data.unspoiled)[held], predicted)
    assessment = Assessment(every, "cross_validation" if len(first.folds) > 1 else "holdout")
    if volumes is None:
        return assessment
    return replace(assessment, samples=every[first.validation.typical], weighted=Weighted(every, volumes))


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
    return replace(seen, extremes=joined(*strays), extreme_weights=0.0, floor=floor)
