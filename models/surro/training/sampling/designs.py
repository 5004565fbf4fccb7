"""Points that are chosen without looking at any value: the usual designs, and those that the options fix."""

import math

import numpy as np
from scipy.stats import qmc

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.model.settings import Settings
from surro.training import options
from surro.training.budget import Run
from surro.training.data.data import Data, Test
from surro.training.data.groups import hold_out_groups
from surro.training.data.observations import MAX_HELD_OUT, Observations, among, hold_out
from surro.training.data.oracles import Oracle
from surro.training.data.space import Space, on_faces, sobol, toward_edges
from surro.training.goal import Goal
from surro.training.options import grid_side

TEST_POINTS = 20_000
_DESIGN, _TESTS = np.random.SeedSequence(0).generate_state(2).tolist()  # seeds that no other stream has
_SCARCE_GROUPS = 200  # a table with fewer cannot spare a test set
_FEW_CORNERS = 64
FEWEST_FRESH = 20  # test points
_TEST_SECONDS = 3.0  # that a slow function may spend on fresh points, once it has given a quarter as many again


def unit_design(method: str | None, points: int, inputs: int, rng: np.random.Generator) -> Array:
    """By a `sampling.method`. A grid is the largest with at most so many points, or else the smallest."""
    if method == "grid":
        side = max(grid_side(points, inputs), 2)
        return np.indices((side,) * inputs).reshape(inputs, -1).T / (side - 1)
    if method == "lhs":
        return qmc.LatinHypercube(inputs, rng=rng).random(points)
    return rng.random((points, inputs)) if method == "uniform" else sobol(points, inputs, rng)


def design(space: Space, method: str | None, points: int, seed: int) -> Array:
    """The same for every job with this seed, so that it is paid for once. Sobol's is the start of one sequence."""
    return space.place(unit_design(method, points, len(space), np.random.default_rng([_DESIGN, seed])))


def first_design(space: Space, settings: Settings) -> Array:
    """Enough for a first fit, and no more than half of the calls unless they are very few."""
    cap = settings.max_evaluations or 10**9
    points = min(20 + 5 * len(space), max(cap // 2, 2 * len(space) + 2, 8), cap)
    return design(space, settings.sampling.method, points, settings.seed)


def held_back_points(space: Space, count: int) -> Array:
    """The first of the one sequence of test points. Every job draws the same, so that they are paid for once."""
    return space.uniform(count, np.random.default_rng(_TESTS))


def draw_tests(data: Data, count: int, early: bool = False) -> Observations:
    """The next of them."""
    x = held_back_points(data.space, data.tests_drawn + count)[data.tests_drawn :]
    data.tests_drawn += count
    return data.random(x, early)


def learn_tests(data: Data, rows: Observations) -> None:
    """`rows` end with the last that were drawn. None up to there will test a network again, even after a restart."""
    assert data.oracle
    data.known, data.oracle.run.tests_learned = data.known.then(rows), data.tests_drawn


def take_stock(data: Data, oracle: Oracle) -> Observations:
    """Counts the test points that are stored, and gives the other stored values."""
    record, learned = oracle.record(), oracle.run.tests_learned
    tests = held_back_points(data.space, learned + len(record))[learned:]
    data.tests_drawn, data.tests_stored = learned, learned + int(among(tests, record.x).sum())
    return record[~among(record.x, tests)].valued


def corners(space: Space, most: int, seed: int) -> Array:
    """All of them, if they are few and no more than `most`; otherwise some opposite corners and points on faces."""
    if 2 ** len(space) <= min(most, _FEW_CORNERS):
        return space.place(unit_design("grid", 1, len(space), np.random.default_rng(seed)))
    rng = np.random.default_rng(seed)
    half = rng.random((2 + len(space), len(space)))
    half = np.vstack([half[:1].round(), on_faces(half[1:], rng)])
    return space.place(np.stack([half, 1 - half], axis=1).reshape(-1, len(space)))[:most]


def observe_as_given(data: Data, goal: Goal, run: Run) -> None:
    """All of the points at once, less any that are held out for the test, and spoiled if that was asked for."""
    settings, sampling, rng = run.settings, run.settings.sampling, np.random.default_rng(run.settings.seed)
    shapes = options.shapes(data.target, settings, rng)
    if data.oracle:
        _observe_a_whole_design(data, data.oracle, goal, max(options.weights(data.target, s) for s in shapes), rng)
        needs_test = data.test is None or data.test.method == "holdout"
    else:
        data.known = data.known.at_most(sampling.points or len(data.known), rng)
        needs_test = bool(sampling.test_fraction) or (data.spares_groups and _keeps_test_rows(data.known, settings))
    if needs_test:
        count = options.rows_for(sampling.test_fraction, len(data.known))
        spare = len(data.known) - options.rows_for(sampling.validation_fraction, len(data.known)) - 1
        count = count or min(max(1, round(min(options.USUAL_TEST, MAX_HELD_OUT / len(data.known)) * spare)), spare)
        grouped = not all(column.categories for column in data.space.inputs)  # or nothing lies between the groups
        test, others = hold_out(data.known, min(max(count, 1), len(data.known) - 1), rng, grouped)
        if data.groupings and data.spares_groups:
            test = hold_out_groups(data.groupings, data.known, len(test) / len(data.known), rng)
            others = rng.permutation(np.setdiff1d(np.arange(len(data.known)), test))
        data.test = Test(data.known[test], "holdout", data.test.calls if data.test else 0)
        data.known = data.known[others]
    if options.is_spoiled(settings):
        data.unspoiled, data.known = data.known.y, _spoiled(data.known, settings, rng)


def _keeps_test_rows(rows: Observations, settings: Settings) -> bool:
    """Whether a table is too much to cross-validate with a network that is trained as the user says."""
    optimizer = settings.optimizer
    if not options.training_options(settings) or settings.sampling.test_fraction == 0:
        return False
    long = optimizer.max_steps or options.optimizer_name(optimizer) in options.FIRST_ORDER
    return bool(long or rows.groups.max() + 1 >= _SCARCE_GROUPS)


def _observe_a_whole_design(data: Data, oracle: Oracle, goal: Goal, weights: int, rng: np.random.Generator) -> None:
    """It is tested on fresh points, unless test rows are asked for, or the calls or the deadline leave too few."""
    settings, sampling, space = oracle.run.settings, oracle.run.settings.sampling, data.space
    if not sampling.points:
        time_a_call(data, oracle)
    budget = oracle.cap if sampling.points or oracle.cap < math.inf else max(oracle.budget, 3)
    points = sampling.points or _usual_points(data, settings, weights, budget)
    room = budget - points >= min(points / 10, 100)
    fresh = room if sampling.test_fraction is None else sampling.test_fraction == 0
    before = oracle.run.evaluations
    unit = unit_design(sampling.method, points, len(space), rng)
    if crowded := fresh and not sampling.method:  # toward the faces and small ends, where errors are largest
        unit[points // 2 :] = toward_edges(unit[points // 2 :])
    data.observe(
        np.where(crowded & (np.arange(len(unit)) % 3 == 0)[:, None], space.spread_out.place(unit), space.place(unit)),
        even=1 / 3 if crowded else float(sampling.method != "grid"),
    )
    if len(data.known) < 2:
        oracle.require_a_value()
        raise TrainingFailed(
            f"the function gave a value at {len(data.known)} of {points:,} points, too few to train on"
        )
    # An earlier job, or this one before an interruption, may have bought the test, and trained on all of the rest.
    run, each = oracle.run, max(oracle.seconds_each, 1e-9)
    take_stock(data, oracle)
    stored = data.free_tests
    spent = oracle.paid if stored and run.evaluations == before else run.evaluations
    in_time = max(oracle.last_call - run.elapsed, 0.25) / each
    calls = int(max(0, min(budget - spent, in_time, max(points / 4, FEWEST_FRESH, _TEST_SECONDS / each))))
    bound = sampling.test_fraction == 0 or stored or (run.resumed.network and not run.resumed.methods)
    if fresh and (bound or (in_time >= FEWEST_FRESH and calls >= 2)):
        tests = min(max(calls if data.target.classes else math.ceil(0.6 * calls), stored), TEST_POINTS)
        data.test = Test(draw_tests(data, tests), "fresh", max(calls - tests, 0))
    elif goal.bounds_largest and calls >= FEWEST_FRESH:
        data.test = Test(data.known[:0], "holdout", min(calls, TEST_POINTS // 2))
    data.allowance = 0


def _usual_points(data: Data, settings: Settings, weights: int, budget: float) -> int:
    """Plenty for an optimiser that takes batches of the size that suits it, and few for one that takes all at once."""
    optimizer, sampling = settings.optimizer, settings.sampling
    wanted = 20_000 if data.target.classes else min(max(10 * weights, 4000), 50_000)
    if optimizer.name == "lbfgs" or (optimizer.learning_rate and not optimizer.batch_size):
        wanted = 4000
    others = 1 - (sampling.test_fraction or 0)
    validation = (
        options.USUAL_VALIDATION * others if sampling.validation_fraction is None else sampling.validation_fraction
    )
    wanted = int(max(wanted, optimizer.batch_size or 0) / max(others - validation, 1e-3))
    points = int(min(wanted, options.most_points(data.target), 0.8 * budget))
    return max(points, 2 ** len(data.space) if sampling.method == "grid" else 2)


def _spoiled(rows: Observations, settings: Settings, rng: np.random.Generator) -> Observations:
    sampling = settings.sampling
    y = rows.y + rng.uniform(-1, 1, rows.y.shape) * (sampling.noise or 0)
    if count := round((sampling.outliers or 0) * len(y)):
        for column, spread in zip(y.T, np.ptp(rows.y, axis=0), strict=True):
            column[rng.choice(len(y), count, replace=False)] += rng.uniform(-1, 1, count) * spread
    return Observations(rows.x, y, rows.ids)


def time_a_call(data: Data, oracle: Oracle) -> None:
    if not oracle.in_process:
        count = int(min(8, oracle.cap / 20))
        oracle(design(data.space, None, count, oracle.run.settings.seed), oracle.last_call)
