"""From a teacher to a network, with errors that count the teacher's and the network's alike."""

import time
from dataclasses import replace

import numpy as np

from surro.arrays import Array
from surro.model.card import StopReason
from surro.targets.source import Function
from surro.training import automatic
from surro.training.examination import evidence
from surro.training.goal import Goal
from surro.training.metrics import joined, measure, worst_mse
from surro.training.outcome import Fitted, Outcome
from surro.training.run import Run
from surro.training.sampling import uniform
from surro.training.scaling import rms
from surro.training.scarce.teacher import Teacher

_LESSON_POINTS = (80_000, 20_000, 5000, 1500)
_COMPARED_POINTS = 7000


def distil(teacher: Teacher, reason: StopReason, run: Run) -> Outcome:
    """`teacher` is cross-validated, and `reason` is why it was given no more points."""
    lesson = _lesson(teacher, run)
    student = automatic.learn(lesson, _closeness(teacher), run, _lesson_points(teacher, run))
    network = student.network
    compared, strays = evidence(lesson, network, run, _COMPARED_POINTS)
    typical, known = teacher.typical, teacher.left_out
    departure = network(typical.x) - teacher(typical.x)
    # The network may stray where none of the few points lie, so its departure counts at its size over the whole box.
    if len(compared.x):
        departure *= np.maximum(1, rms(compared.predicted - compared.y) / np.maximum(rms(departure), 1e-300))
    typical = replace(typical, predicted=typical.predicted + departure)
    unseen = replace(known, predicted=known.predicted + (network(known.x) - teacher(known.x)))
    extremes = joined(unseen, compared, *filter(None, [strays]))
    if teacher.goal.met(measure(teacher.target, typical, "cross_validation", extremes)):
        reason = "tolerance"
    elif reason == "tolerance":
        reason = student.stop_reason if student.stop_reason in ("time_limit", "deadline") else "stalled"
    findings = student.findings.model_copy(update={"used": student.findings.used | {"teacher_points": len(known.x)}})
    train_mse = worst_mse(known.y, network(known.x))
    return Outcome(Fitted(network, reason, train_mse, findings), typical, "cross_validation", extremes)


def _closeness(teacher: Teacher) -> Goal:
    """Errors add in squares, so a quarter of the teacher's costs 3 %. More will do if the goal leaves room."""
    share = np.maximum(1 / 4, 0.15 / np.maximum(teacher.shortfall, 1e-12))
    typical, absolute, relative = np.maximum(teacher.errors * share, 1e-13)
    goal = teacher.goal
    return Goal(
        np.minimum(typical, 0.05),
        np.where(np.isfinite(goal.max_abs_error), absolute, np.inf),
        np.where(np.isfinite(goal.max_rel_error), relative, np.inf),
    )


def _lesson_points(teacher: Teacher, run: Run) -> int:
    """A teacher's values are free, but not quick: they may take a quarter of the time."""
    probe, started = uniform(teacher.target, 256, run.rng), time.process_time()
    teacher(probe)
    affordable = len(probe) * run.remaining / 4 / max(time.process_time() - started, 1e-6)
    return next((count for count in _LESSON_POINTS if count <= affordable), _LESSON_POINTS[-1])


def _lesson(teacher: Teacher, run: Run) -> Function:
    def evaluate(x: Array) -> Array:
        y = np.full((len(x), teacher.y.shape[1]), np.nan)
        for rows in np.array_split(np.flatnonzero(teacher.allowed(x)), 1 + len(x) // 2000):
            y[rows] = teacher(x[rows])
            run.report()
        return y

    return Function(teacher.target, evaluate)
