"""The one loop: observe, fit candidates, choose among them, and then finish or buy more points and go round again."""

from dataclasses import replace
from functools import partial

import numpy as np

from surro.arrays import Array
from surro.training import preparation
from surro.training.assessment.domain import failure_region
from surro.training.budget import Budget, Run
from surro.training.checkpoints import Checkpoints
from surro.training.confirmation import confirm, try_again
from surro.training.data.data import Data
from surro.training.finishing import Learned, finish
from surro.training.goal import Goal
from surro.training.problem import Problem
from surro.training.sampling import spending
from surro.training.search import search

_ATTEMPTS = 3  # at the final test
_ANOTHER = 0.2  # of the time, that must be left for a further one


def learn(data: Data, goal: Goal, run: Run) -> Learned:
    budget, checkpoints = Budget.of(run), Checkpoints(run)
    sampler = spending.observe_first(data, goal, run)
    rounds = budget.share(spending.share_for_rounds(data, goal))
    problems: list[Problem] = []
    aim, attempts = goal, _ATTEMPTS
    while True:
        run.keep_for_closing(_closing_seconds(data))
        earlier = {tuple(problem.outputs): problem.leaderboard.latest for problem in problems}
        if sampler:
            problems = preparation.on_demand(data, sampler, aim, budget)
        else:
            if data.oracle:
                data.space = replace(data.space, failures=failure_region(data.space, data.oracle.record()))
            problems = preparation.on_given_rows(data, aim, budget, checkpoints.needs_one_fold(data))
        starts = [checkpoints.resume(problem) | earlier.get(tuple(problem.outputs), {}) for problem in problems]
        checkpoints.follow(problems)
        search(problems, budget if problems[0].last else rounds.turn(0.5), starts)
        claimed = all(problem.leaderboard.satisfied for problem in problems)
        if problems[0].last or (claimed and confirm(data, goal, partial(_preview, problems))):
            learned = finish(problems, budget, checkpoints)
            attempts -= 1
            worth_another = claimed and attempts and run.remaining > _ANOTHER * budget.planned
            if not (worth_another and try_again(data, goal, learned.assessment)):
                return learned
            aim = aim.halved()
        elif not claimed:
            advisers = [a for p in problems for candidate in p.leaderboard.latest.values() for a in candidate.advisers]
            sampler = spending.observe_more(data, advisers, goal, run, at_once=rounds.left <= 0)
        if len(data.known) > spending.MOST_IN_ROUNDS and data.calls_left and not data.test:  # from tests that failed
            sampler = spending.observe_more(data, [], goal, run, at_once=True)
        run.hurried = run.starved = False  # a round is meant to be brief
        budget = replace(budget, planned=Budget.of(run).planned - rounds.planned)


def _preview(problems: list[Problem], x: Array) -> Array:
    return np.hstack([problem.leaderboard.preview(x) for problem in problems])


def _closing_seconds(data: Data) -> float:
    """Roughly what the card will take: the search for the largest errors, and the figures for every column."""
    calls = min(data.test.calls, 25_000) * data.oracle.seconds_each if data.test and data.oracle else 0
    return 0.05 + calls + 0.005 * (len(data.space) + len(data.target.outputs))
