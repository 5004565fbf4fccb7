"""From a teacher to a network, with errors that count the teacher's and the network's alike."""

import numpy as np

from surro.arrays import Array
from surro.model.card import StopReason
from surro.model.samples import Samples
from surro.targets.source import Function
from surro.training import automatic
from surro.training.examination import compare
from surro.training.goal import Goal
from surro.training.metrics import joined, measure, nrmse
from surro.training.outcome import Fitted, Outcome
from surro.training.run import Run
from surro.training.sampling import uniform
from surro.training.scaling import rms
from surro.training.scarce.teacher import Teacher

_LESSON_POINTS = 80_000  # a teacher's values are free, but not quick
_COMPARED_POINTS = 5000


def distil(teacher: Teacher, reason: StopReason, goal: Goal, run: Run) -> Outcome:
    """`teacher` is cross-validated, and `reason` is why it was given no more points."""
    lesson = _lesson(teacher, run)
    student = automatic.learn(lesson, _closeness(teacher, goal), run, _LESSON_POINTS)
    compared = compare(lesson, student.network, uniform(teacher.target, _COMPARED_POINTS, run.rng))
    answers = student.network(teacher.x)
    departure, rows = answers - teacher(teacher.x), teacher.typical
    # The network may stray where none of the few points lie, so its departure counts at its size over the whole box.
    if len(compared.x):
        departure *= np.maximum(1, rms(compared.predicted - compared.y) / np.maximum(rms(departure[rows]), 1e-300))
    everything = Samples(teacher.x, teacher.y, teacher.left_out + departure)
    typical = Samples(teacher.x[rows], teacher.y[rows], everything.predicted[rows])
    extremes = joined(everything, compared)
    if goal.met(measure(teacher.target, typical, "cross_validation", extremes)):
        reason = "tolerance"
    elif reason == "tolerance":
        reason = student.stop_reason if student.stop_reason in ("time_limit", "deadline") else "stalled"
    used = student.findings.used | {"teacher_points": len(teacher.x)}
    train_mse = float(min(rms(answers - teacher.y).max(), 1e150) ** 2)
    fitted = Fitted(student.network, reason, train_mse, student.findings.model_copy(update={"used": used}))
    return Outcome(fitted, typical, "cross_validation", extremes)


def _closeness(teacher: Teacher, goal: Goal) -> Goal:
    """Errors add in squares, so a quarter of the teacher's costs 3 %. More will do if the goal leaves room."""
    error = nrmse(teacher.y[teacher.typical], teacher.left_out[teacher.typical])
    share = np.maximum(1 / 4, 0.15 / np.maximum(teacher.shortfall(goal), 1e-12))
    unbounded = np.full(len(error), np.inf)
    return Goal(np.clip(error * share, 1e-13, 0.05), unbounded, unbounded)


def _lesson(teacher: Teacher, run: Run) -> Function:
    def evaluate(x: Array) -> Array:
        y = np.full((len(x), teacher.y.shape[1]), np.nan)
        for rows in np.array_split(np.flatnonzero(teacher.allowed(x)), 1 + len(x) // 2000):
            y[rows] = teacher(x[rows])
            run.report()
        return y

    return Function(teacher.target, evaluate)
