"""Before calls end early, fresh points must bear the claim out. If they do not, they are learned from."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from surro.arrays import Array
from surro.model.metrics import Assessment, measure
from surro.model.moments import mean_and_deviation
from surro.model.samples import Samples
from surro.training.assessment.testing import hardest
from surro.training.assessment.verdict import is_met
from surro.training.data.data import Data, Test
from surro.training.data.observations import Observations, among
from surro.training.data.space import near_faces
from surro.training.goal import Goal
from surro.training.sampling.designs import FEWEST_FRESH, corners, draw_tests, learn_tests
from surro.training.sampling.landmarks import on_edges, round_points
from surro.training.sampling.spending import points_to_see
from surro.training.selection.candidate import Score

_FIRST_POINTS = 32  # and then as many again each time, so that a false claim costs few
_ENOUGH = 128  # fresh points for a narrow bound, if more are not due
_FEW_POINTS = 4  # at round numbers, however few calls are left
_NEAR_FACES, _MOST_NEAR_FACES = 24, 200  # points; the latter when a largest error is bounded


def confirm(data: Data, goal: Goal, predict: Callable[[Array], Array]) -> bool:
    """Whether the predictions meet the goal. The points are then the final test."""

    def due(rows: Observations) -> int:
        return int(min(max(points_to_see(data), _ENOUGH - len(rows), data.free_tests), data.calls_left))

    def score(rows: Observations, others: Observations) -> Score:
        typical, extremes = (
            Samples(at.x, at.y, predict(at.x)) for at in (_allowed(data, rows), _allowed(data, others))
        )
        # The landmarks' errors count as they will at the end, lest all the calls be spent on a claim that they refute.
        floor = np.abs(extremes.predicted - extremes.y).max(axis=0, initial=0) * np.sqrt(2 / (len(rows) + due(rows)))
        return Score.of(goal, Assessment(typical, "fresh", extremes, floor=floor))

    assert data.oracle
    seed, holds = data.oracle.run.settings.seed, False
    landmarks = _round_numbers(data, predict, np.random.default_rng(seed))
    rows = draw_tests(data, int(min(_FIRST_POINTS, data.calls_left)), early=True)
    if len(_allowed(data, rows)) >= FEWEST_FRESH and score(rows, landmarks).may_hold:
        landmarks = landmarks.then(_rim(data, goal, seed))
        while (found := score(rows, landmarks)).may_hold:
            if not due(rows) or not len(more := draw_tests(data, min(len(rows), due(rows)), early=True)):
                break
            rows = rows.then(more)
        holds = found.shortfall <= 1
    if holds:
        data.test, data.landmarks = Test(_allowed(data, rows), "fresh"), landmarks
    else:
        learn_tests(data, landmarks.then(rows))
    if not len(rows):  # the function has stopped giving values
        data.allowance = 0
    return holds


def _allowed(data: Data, rows: Observations) -> Observations:
    return rows[data.space.allows(rows.x)]


def _round_numbers(data: Data, predict: Callable[[Array], Array], rng: np.random.Generator) -> Observations:
    """Where the error at one stands out, the function may have a value there alone."""
    left, inputs = data.calls_left - data.free_tests, np.arange(len(data.space))
    x = round_points(data, int(max(min(left, points_to_see(data)) // 8, min(left // 3, _FEW_POINTS))), rng)
    x = x[~among(x, data.known.x)]
    rows = Observations.of(x, data.evaluate(x, early=True, tentative=True))
    misses = np.nan_to_num(np.abs(predict(x) - rows.y) / np.maximum(np.ptp(data.known.y, axis=0), 1e-300)).max(axis=1)
    if len(x) and misses.max() > max(100 * np.quantile(misses, 0.25), 1e-6) and left > len(x) + 2 * len(inputs) + 20:
        on_edges(data, rows[np.full_like(inputs, misses.argmax())], inputs, 1)
    return rows.valued


def _rim(data: Data, goal: Goal, seed: int) -> Observations:
    """Corners, and points just inside the faces."""
    left, space = int(data.calls_left - data.free_tests), data.space
    count = min(left // 4, _MOST_NEAR_FACES) if goal.bounds_largest else min(left // 12, _NEAR_FACES)
    inside = space.place(near_faces(count, len(space), np.random.default_rng(seed)))
    x = np.vstack([corners(space, left // 2, seed), inside])
    return data.valued(x[~among(x, data.known.x)], early=True)


def try_again(data: Data, goal: Goal, seen: Assessment) -> bool:
    """Learns from a final test that did not bear a claim out, if another can be had."""
    test = data.test
    if not test or test.method != "fresh" or data.target.classes:
        return False
    if is_met(goal, measure(data.target, seen)) is not False:
        return False
    if data.allowance is None:  # in rounds, where cross-validation will judge if no calls are left
        learn_tests(data, (data.landmarks or test.rows[:0]).then(test.rows))
        data.test = data.landmarks = None
        return True
    if data.calls_left < 2 * len(test.rows) + test.calls:
        return False
    learn_tests(data, test.rows)
    data.known = hardest(seen.everything, mean_and_deviation(data.known.y)[1]).then(data.known)
    data.test = replace(test, rows=draw_tests(data, len(test.rows)))
    data.allowance -= test.calls
    return True
