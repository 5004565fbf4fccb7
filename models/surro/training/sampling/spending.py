"""How the calls are spent: what is observed before the first fit, what after each round, and what is kept for the test.

Few calls are spent in rounds, each at the points that the last fit knows least about. Past `MOST_IN_ROUNDS`, all the
rest are spread evenly at once; and with thousands to spare, methods draw their own points from a `Sampler`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.training import options
from surro.training.budget import Run
from surro.training.data.data import Data, Test
from surro.training.data.observations import among
from surro.training.data.oracles import Oracle
from surro.training.goal import Goal
from surro.training.sampling import designs
from surro.training.sampling.designs import TEST_POINTS, observe_as_given, time_a_call
from surro.training.sampling.landmarks import find_landmarks
from surro.training.sampling.probes import clear_of_zeros
from surro.training.sampling.sampler import Sampler
from surro.training.sampling.variance import Adviser, next_points

MOST_IN_ROUNDS = 1000  # points: a Gaussian process's cost grows as their cube
TRIAL = 200  # points that go in rounds, in case they suffice, when there could be far more
_ON_DEMAND = 5000  # calls left, from which methods draw their own points
_PLENTY, _CHEAP_SECONDS = 20_000, 1e-4  # from so many calls this quick, rounds save less than they cost
_SURVEY = (64, 256, 1024)  # points by which a function must still seem cheap: a rare hang can make it dear
_CHEAP_CORNERS = 8  # so few are worth their calls from the start
_FEWEST_EVEN = 300  # points, which meet a feature of 1 % of the domain 19 times in 20
_FIRST_SECONDS = 10.0  # of calls, that are spent on evenly spread points however soon the goal seems met
_GROWTH = 1.5  # of the known points, in a round


def observe_first(data: Data, goal: Goal, run: Run) -> Sampler | None:
    """A sampler, if methods are to draw their own points."""
    settings, oracle = run.settings, data.oracle
    if oracle is None or options.fixing_points(settings):
        observe_as_given(data, goal, run)
        if oracle and data.test and data.test.calls > _ON_DEMAND and not data.target.classes:
            data.allowance = calls = int(min(data.test.calls // 4, TEST_POINTS))
            find_landmarks(data, calls, np.random.default_rng(settings.seed))
            data.test, data.allowance = replace(data.test, calls=data.test.calls - calls), 0
        return None
    if data.target.classes:
        time_a_call(data, oracle)
    elif not (oracle.in_process and _is_plentiful(oracle)):
        first = designs.first_design(data.space, settings)
        _buy(data, oracle, first, max(len(first) - len(oracle.record()), 0), float(settings.sampling.method != "grid"))
        for count in () if oracle.in_process else _SURVEY:
            if _is_plentiful(oracle):
                oracle(designs.design(data.space, None, count, settings.seed), oracle.last_call)
    stored = designs.take_stock(data, oracle)
    if not oracle.in_process:
        spread = designs.design(data.space, None, len(oracle.record()), settings.seed)
        data.known, data.even = stored, max(data.even, int(among(stored.x, spread).sum()))
    if data.target.classes or _is_plentiful(oracle) or len(data.known) > MOST_IN_ROUNDS:
        return _observe_the_rest(data, oracle, goal, run)
    while len(data.known) < options.FEWEST_POINTS:
        if not _spread(data, oracle, oracle.paid + 8):
            oracle.require_a_value()
            raise TrainingFailed(
                f"{oracle.limit} left {len(data.known)} points with a value; {options.FEWEST_POINTS} are needed"
            )
    # Errors are largest in corners, of which points inside say little; and a grid says nothing of what lies between.
    if settings.sampling.method == "grid":
        _spread(data, oracle, oracle.paid + min(20 + 5 * len(data.space), oracle.affordable))
    if goal.bounds_largest or 2 ** len(data.space) <= min(oracle.budget // 7, _CHEAP_CORNERS):
        _buy(data, oracle, designs.corners(data.space, min(oracle.budget // 5, 32), settings.seed))
    return None


def share_for_rounds(data: Data, goal: Goal) -> float:
    """Of the time, for all the rounds but the last. They get less if all that they can do is place points."""
    never_enough = data.oracle and data.oracle.budget > MOST_IN_ROUNDS and not goal.bounds.all()
    return 0.12 if never_enough else 0.3


def observe_more(data: Data, advisers: Sequence[Adviser], goal: Goal, run: Run, at_once: bool) -> Sampler | None:
    """The next round's points; or `at_once` all that are left, when there is no time for more rounds."""
    oracle = data.oracle
    assert oracle
    before, budget = oracle.paid, oracle.budget
    used = before - data.free_tests
    if budget > MOST_IN_ROUNDS and (used >= TRIAL or at_once):
        return _observe_the_rest(data, oracle, goal, run)
    count = int(used * (_GROWTH - 1)) + 1
    if free := data.free_tests:
        designs.learn_tests(data, designs.draw_tests(data, free if at_once else min(count, free)))
        return None
    count = oracle.affordable if oracle.affordable < 1.4 * count else count
    rng = np.random.default_rng([run.settings.seed, len(data.known)])  # however many jobs it took to gather them
    _buy(data, oracle, next_points(advisers, data.space, count, rng))
    _spread(data, oracle, budget if at_once else before + count)
    if oracle.paid == before:
        data.allowance = 0
    return None


def points_to_see(data: Data) -> int:
    """How many more evenly spread points must be seen before the calls may end early."""
    assert data.oracle
    bought = _FIRST_SECONDS / max(data.oracle.seconds_each, 1e-9)
    return max(int(np.clip(bought, _FEWEST_EVEN, TEST_POINTS)) - data.even, 0)


def _is_plentiful(oracle: Oracle) -> bool:
    free = oracle.in_process and oracle.cap == math.inf
    return free or (oracle.budget >= _PLENTY and oracle.seconds_each <= _CHEAP_SECONDS)


def _buy(data: Data, oracle: Oracle, x: Array, most: float = math.inf, even: float = 0.0) -> bool:
    """Observes those of the points that are new, as far as they can be paid for. Returns whether any was."""
    before = oracle.paid
    data.observe(x[~among(x, np.vstack([data.known.x, oracle.record().x]))][: int(min(most, oracle.affordable))], even)
    return oracle.paid > before


def _spread(data: Data, oracle: Oracle, total: int) -> bool:
    """Adds evenly spread points until so many are paid for."""
    count = min(total - oracle.paid, oracle.affordable)
    seed = oracle.run.settings.seed
    return count > 0 and _buy(data, oracle, designs.design(data.space, None, oracle.paid + count, seed), count, 1)


def _observe_the_rest(data: Data, oracle: Oracle, goal: Goal, run: Run) -> Sampler | None:
    """The test points come first, lest the deadline leave none."""
    budget, cheap, classes = oracle.budget, _is_plentiful(oracle), data.target.classes
    tests = min(max(budget // (4 if classes else 8), 1), TEST_POINTS if cheap or classes else 2000)
    search = 0 if classes else tests * 2 // 3
    if cheap and budget > 50 * TEST_POINTS:
        search = budget // 12 if oracle.in_process else 4 * tests
    if cheap and goal.unstated:
        data.space = clear_of_zeros(data, np.random.default_rng(run.settings.seed))
    if not cheap and data.free_tests > tests:
        designs.learn_tests(data, designs.draw_tests(data, data.free_tests - tests))
    tests = tests if cheap else int(max(min(tests, data.calls_left), 1))
    data.test = Test(designs.draw_tests(data, tests, early=True), "fresh", search)
    if cheap:  # it asks for the points that any earlier job asked for, so stored ones change nothing but the cost
        data.known, data.allowance = data.known[:0], budget - tests - search - _SURVEY[-1] * (not oracle.in_process)
    else:
        data.allowance = max(0, oracle.affordable - search)
    if not classes and (cheap or data.allowance > _ON_DEMAND):
        find_landmarks(data, int(data.allowance // 30), np.random.default_rng(run.settings.seed))
    sampler = Sampler(data, np.random.default_rng([run.settings.seed, len(data.known)]) if data.known else run.rng)
    method = None if data.known else run.settings.sampling.method
    if classes:  # enough to see some 80 mistakes at the goal's rate
        sampler.begin(
            method or "sobol", int(min(max(80 / max(goal.tolerance[0], 1e-9), 2000), options.most_probed(data.target)))
        )
    elif cheap or len(data.known) + data.allowance > _ON_DEMAND:
        sampler.begin(method)
    else:
        sampler.extend(len(data.known) + int(data.allowance))
        data.allowance = 0
        return None
    return sampler
