"""From a teacher to a network, which learns from it as from a formula. The errors count the teacher's and its own."""

import time
from dataclasses import replace

import numpy as np

from surro.model.metrics import Assessment
from surro.training import preparation
from surro.training.assessment.testing import Tester
from surro.training.budget import Budget
from surro.training.checkpoints import Checkpoints
from surro.training.coding.outputs import combined
from surro.training.data.data import Data, Test
from surro.training.data.oracles import TeacherOracle
from surro.training.goal import Goal
from surro.training.problem import Problem
from surro.training.sampling.sampler import Sampler
from surro.training.search import search
from surro.training.selection.candidate import Candidate, Score

_LESSON_POINTS = (80_000, 20_000, 5000, 1500)  # few choices, so that the clock seldom changes the outcome
_TYPICAL_POINTS, _SEARCH_POINTS = 4200, 2800  # at which the network is compared with its teacher


def distil(
    problem: Problem, taught: Candidate, budget: Budget, checkpoints: Checkpoints
) -> tuple[Candidate, Assessment | None]:
    """The candidate with a network in place of its teacher; and for a function, the two compared over the space."""
    run, teacher, space, held = budget.run, taught.teacher, problem.data.space, problem.validation.rows
    if teacher is None or taught.score is None or taught.predicted is None:
        return taught, None
    logs = zip(problem.target.outputs, problem.scalings[0].decoder.is_log, strict=True)
    outputs = [output.model_copy(update={"scale": "log" if log else "linear"}) for output, log in logs]
    data = Data.of_oracle(TeacherOracle(problem.target.model_copy(update={"outputs": outputs}), teacher, run), space)
    probe, started = space.uniform(256, run.rng), time.process_time()
    teacher(probe)  # its values are free, but not quick: they may take a quarter of the time
    affordable = len(probe) * budget.left / 4 / max(time.process_time() - started, 1e-6)
    data.allowance = next((count for count in _LESSON_POINTS if count <= affordable), _LESSON_POINTS[-1])
    sampler = Sampler(data, run.rng)
    sampler.begin()
    students = preparation.on_demand(data, sampler, _closeness(problem.goal, taught.score), budget)
    checkpoints.follow_students(problem, students)
    search(students, budget, [{} for _ in students])
    network = combined([student.leaderboard.finish(budget) for student in students])

    departure, compared = np.nan_to_num(network(held.x) - teacher(held.x)), None
    if problem.data.oracle and len(problem.data.test.rows if problem.data.test else ()) < _TYPICAL_POINTS:
        data.allowance = None
        test = Test(data.valued(space.uniform(_TYPICAL_POINTS, run.rng)), "fresh", _SEARCH_POINTS)
        if len(test.rows):  # it may stray where none of the few points lie
            compared = Tester(space, data.evaluate, network, run).assess(test)
    predicted = taught.predicted + departure
    score, weights = problem.validation.score(predicted), network.weights
    return replace(taught, network=network, predicted=predicted, score=score, weights=weights, teacher=None), compared


@np.errstate(all="ignore")
def _closeness(goal: Goal, teacher: Score) -> Goal:
    """Errors add in squares, so a quarter of the teacher's costs 3 %. More will do if the goal leaves room."""
    errors = np.minimum(np.nan_to_num(teacher.errors, nan=1), 1e100)
    shortfall = (errors / np.maximum(goal.bounds, 1e-100)).max(axis=0)
    typical, *largest = np.maximum(errors * np.maximum(1 / 4, 0.15 / np.maximum(shortfall, 1e-12)), 1e-13)
    return Goal(np.minimum(typical, 0.05), *np.where(np.isfinite(goal.bounds[1:]), largest, np.inf))
