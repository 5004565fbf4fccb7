"""How a limited number of evaluations is spent.

Up to about a thousand, a teacher learns more from them than a network can. It chooses them in rounds, and is then
distilled into a network on as many of its own, free, values as that takes. Past that, the network is trained directly.
"""

from dataclasses import replace

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput, TrainingFailed
from surro.model.samples import Samples
from surro.targets.source import Function
from surro.training import automatic
from surro.training.examination import TEST_POINTS, evidence
from surro.training.goal import Goal
from surro.training.outcome import Outcome
from surro.training.run import Run
from surro.training.sampling import on_faces, place
from surro.training.scarce.account import Account, FormulaAccount, among
from surro.training.scarce.distillation import distil
from surro.training.scarce.teacher import Teacher

FEWEST_POINTS = 3
MOST_TAUGHT = 1000  # points
SURVEY = (8, 64, 256, 1024)  # points by which a function must still seem cheap: a rare hang can make it dear
_TRIAL = 200  # points that a teacher may try, when there will be enough to train directly
_PLENTY, _CHEAP_SECONDS = 20_000, 1e-4  # from so many calls this quick, a teacher saves less than it costs
_FEWEST_DIRECT = 40  # points that leave some to test and to choose on
_GROWTH = 1.5
_MARGIN = 0.6  # the rounds end at this share of the goal: an estimate can be low, and distilling adds a little


def learn(function: Function, goal: Goal, run: Run) -> Outcome:
    """A formula under `max_evaluations`. The function counts its calls in the run."""
    return spend(FormulaAccount(function, run), goal)


def plentiful(account: Account) -> bool:
    return account.budget >= _PLENTY and account.seconds_each <= _CHEAP_SECONDS


def spend(account: Account, goal: Goal) -> Outcome:
    if account.cap < FEWEST_POINTS:
        raise InvalidInput(f"max_evaluations is {account.cap}, but a model and its error need at least {FEWEST_POINTS}")
    if plentiful(account) or len(account) > MOST_TAUGHT or _too_slow_to_teach(account):
        return _directly(account, goal)
    teacher = _in_rounds(account, goal)
    if teacher is None:
        return _directly(account, goal)
    return distil(teacher, "tolerance" if teacher.shortfall.max() <= _MARGIN else account.limit, account.run)


def _too_slow_to_teach(account: Account) -> bool:
    """Each output has its own processes, and even their first fits could leave the network no time."""
    points, settings = account.budget if account.budget <= MOST_TAUGHT else _TRIAL, account.run.settings
    seconds = len(account.target.outputs) * (0.02 + 0.2 * (points / MOST_TAUGHT) ** 2)  # on a nominal core
    return points >= _FEWEST_DIRECT and seconds > 0.7 * min(settings.time_limit, settings.deadline)


def _in_rounds(account: Account, goal: Goal) -> Teacher | None:
    """A cross-validated teacher, or none if the rest of the budget is better spent on direct training."""
    run, inputs = account.run, len(account.target.inputs)
    _spread(account, min(20 + 5 * inputs, max(account.budget // 2, 2 * inputs + 2, 8)))
    if goal.bounds_largest:
        _visit_faces(account)
    teacher, for_rounds = None, run.seconds + 0.3 * run.remaining
    while True:
        untaught, last = _untaught(account, goal), not account.affordable
        teacher = untaught.fitted(teacher, run, 0.3 * run.remaining if last else (for_rounds - run.seconds) / 2)
        # A function that has been constant so far may yet have a feature somewhere.
        if last or (teacher.shortfall.max() <= _MARGIN and (np.ptp(teacher.y, axis=0).any() or len(account) >= _TRIAL)):
            checked = teacher.cross_validated(run, 0.2 * run.remaining)
            if last or checked.shortfall.max() <= _MARGIN:
                if _visit_faces(account):
                    continue
                return checked
        loss = float(teacher.errors[0].max() ** 2)
        run.step(loss, loss)
        if len(account) >= _TRIAL and account.budget > MOST_TAUGHT:
            return None
        _next_round(account, teacher)
        if run.seconds > for_rounds:  # the time that is left belongs to the last teacher and to the network
            _spread(account, account.budget if account.budget <= MOST_TAUGHT else _TRIAL)


def _untaught(account: Account, goal: Goal) -> Teacher:
    while len(known := account.learnable()) < FEWEST_POINTS:
        if not _spread(account, len(account) + 8):
            raise TrainingFailed(f"{account.limit} left {len(known)} points with a value; {FEWEST_POINTS} are needed")
    goal.check(account.target, known.y)
    return Teacher(account.target, goal, known.x, known.y, account.domain())


def _next_round(account: Account, teacher: Teacher) -> None:
    before, count = len(account), int(len(account) * (_GROWTH - 1)) + 1
    count = account.affordable if account.affordable < 1.4 * count else count
    account.buy(teacher.next_points(count, account.run), patience=-account.fitting_reserve)
    _spread(account, before + count)


def _visit_faces(account: Account) -> bool:
    """Errors are largest in corners and on faces, of which points inside say little. Returns whether any was added."""
    before, inputs = len(account), len(account.target.inputs)
    rng = np.random.default_rng(account.run.settings.seed)
    half = rng.random((2 + inputs, inputs))
    half = np.vstack([half[:1].round(), on_faces(half[1:], rng)])
    faces = place(account.target, np.stack([half, 1 - half], axis=1).reshape(-1, inputs))[: account.budget // 5]
    account.buy(faces[~among(faces, account.everything().x)][: account.affordable], patience=-account.fitting_reserve)
    return len(account) > before


def _spread(account: Account, total: int) -> bool:
    """Add evenly spread points until there are this many in all. Returns whether any was added."""
    before = len(account)
    if (count := min(total - before, account.affordable)) > 0:
        design = account.design(before + count)
        account.buy(design[~among(design, account.everything().x)][:count], patience=-account.fitting_reserve)
    return len(account) > before


def _directly(account: Account, goal: Goal) -> Outcome:
    run, budget, cheap = account.run, account.budget, plentiful(account)
    tests = min(budget // 8, TEST_POINTS if cheap else 2000)
    search = tests * 2 // 3
    account.buy(account.tests(tests), patience=-account.fitting_reserve)
    if cheap:  # it asks for the points that any earlier job asked for, so stored ones change nothing but the cost
        known, allowance = account.learnable().take(np.arange(0)), budget - SURVEY[-1] - 2 * tests
        run.rng = np.random.default_rng(run.settings.seed)
    else:
        known, allowance = account.learnable(), max(0, account.affordable - search)
    seen = [known.x]

    def evaluate(x: Array) -> Array:
        seen.append(x.copy())
        return account.function.evaluate(x)

    fitted = automatic.learn(Function(account.target, evaluate), goal, run, allowance, (known.x, known.y))
    if fitted.stop_reason == "max_evaluations":
        fitted = replace(fitted, stop_reason=account.limit)
    run.rng = account.testing_rng()
    ample = budget > 50 * TEST_POINTS
    typical, extremes = evidence(account.function, fitted.network, run, 5 * tests if ample else tests + search)
    fresh = ~among(typical.x, np.vstack(seen))
    return Outcome(fitted, Samples(typical.x[fresh], typical.y[fresh], typical.predicted[fresh]), "fresh", extremes)
