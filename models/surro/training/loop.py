"""The one loop: observe, fit candidates, choose among them, and then finish or buy more points and go round again."""

from dataclasses import dataclass, replace

import numpy as np

from surro.model.metrics import joined
from surro.model.network import Network
from surro.model.samples import Samples
from surro.training import preparation
from surro.training.assessment.domain import failure_region
from surro.training.budget import Budget, Run
from surro.training.checkpoints import Checkpoints
from surro.training.coding.outputs import combined
from surro.training.data.data import Data
from surro.training.distillation import distil
from surro.training.goal import Goal
from surro.training.problem import Problem
from surro.training.sampling import spending
from surro.training.search import record, search
from surro.training.selection.leaderboard import Stack


@dataclass(frozen=True)
class Learned:
    network: Network
    problems: list[Problem]
    strays: Samples | None = None  # points at which a network was compared with its teacher, whose values stand as true


def learn(data: Data, goal: Goal, run: Run) -> Learned:
    budget, checkpoints = Budget.of(run), Checkpoints(run)
    sampler = spending.observe_first(data, goal, run)
    rounds = budget.share(spending.share_for_rounds(data, goal))
    problems: list[Problem] = []
    while True:
        run.keep_for_closing(_closing_seconds(data))
        earlier = {tuple(problem.outputs): problem.leaderboard.latest for problem in problems}
        if sampler:
            problems = preparation.on_demand(data, sampler, goal, budget)
        else:
            if data.oracle:
                data.space = replace(data.space, failures=failure_region(data.space, data.oracle.record()))
            problems = preparation.on_given_rows(data, goal, budget, checkpoints.needs_one_fold(data))
        starts = [checkpoints.resume(problem) | earlier.get(tuple(problem.outputs), {}) for problem in problems]
        checkpoints.follow(problems)
        search(problems, budget if problems[0].last else rounds.turn(0.5), starts)
        if problems[0].last:
            break
        # A function that has been constant so far may yet have a feature somewhere.
        varied = np.ptp(data.known.y, axis=0).any() or len(data.known) >= spending.TRIAL
        if not (varied and all(problem.leaderboard.satisfied for problem in problems)):
            advisers = [a for p in problems for candidate in p.leaderboard.latest.values() for a in candidate.advisers]
            sampler = spending.observe_more(data, advisers, goal, run, at_once=rounds.left <= 0)
        elif not spending.observe_blind_spots(data):
            break
        run.hurried = run.starved = False  # a round is meant to be brief
        budget = replace(budget, planned=Budget.of(run).planned - rounds.planned)
    return _finish(problems, budget, checkpoints)


def _closing_seconds(data: Data) -> float:
    """Roughly what the card will take: the search for the largest errors, and the figures for every column."""
    calls = min(data.test.calls, 25_000) * data.oracle.seconds_each if data.test and data.oracle else 0
    return 0.05 + calls + 0.005 * (len(data.space) + len(data.target.outputs))


def _finish(problems: list[Problem], budget: Budget, checkpoints: Checkpoints) -> Learned:
    """A teacher goes first, since the blend may change once it is known how well the network has learned from it."""
    networks, departures = [], []
    for problem, turn in zip(problems, budget.turns(len(problems)), strict=True):
        board = problem.leaderboard
        if isinstance(board, Stack) and (share := board.share_of("teacher")):
            student, compared = distil(problem, board.latest["teacher"], turn.turn(0.7 + 0.3 * share), checkpoints)
            board.enter(student)
            if compared:
                own = board.share_of("teacher") * (compared.predicted - compared.y)
                departures.append((compared.x, own @ np.eye(len(problem.data.target.outputs))[problem.outputs]))
        networks.append(board.finish(turn))
    losses = [problem.leaderboard.score.loss if problem.leaderboard.score else 0 for problem in problems]
    worst = int(np.argmax(losses))
    record(problems[worst], networks[worst], problems[worst].leaderboard.score)
    network = combined(networks)
    strays = [Samples(x, (predicted := network(x)) - departure, predicted) for x, departure in departures]
    return Learned(network, problems, joined(*strays) if strays else None)
