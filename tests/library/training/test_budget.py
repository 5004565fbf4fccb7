"""Time: what a fit gives when it has too little, and what it then says."""

import itertools
import time

import numpy as np
import pytest

from surro.model.settings import Settings
from surro.targets.builtin import builtins
from surro.training.budget import Budget, Run
from surro.training.data.oracles import FormulaOracle
from surro.training.progress import Watcher
from tests.library.training.fitting import fit
from tests.library.training.tabular import table

TIMES = np.linspace(0.1, 2, 200)
BOX = {"k": (0.5, 1), "w": (1, 2)}


def curve(k, w):
    return np.exp(-k * TIMES) * np.cos(w * TIMES / 2)


def busy(times):
    """The clock of a machine that gives the fit one part in so many of a core."""
    return Watcher(clock=lambda: times * time.process_time())


def test_a_long_series_of_evaluations_is_reported_now_and_then():
    now, seen = [0.0], []
    oracle = FormulaOracle(builtins()["sine_ratio"], Run(Settings(), Watcher(seen.append, clock=lambda: now[0])))
    for _ in range(12):
        now[0] += 1 / 16
        oracle(np.zeros((1, 2)), np.inf)
    assert [progress.evaluations for progress in seen] == [4, 8, 12]


def test_turns_pass_on_what_they_leave_and_a_pause_costs_only_the_deadline():
    now = [0.0]
    budget = Budget.of(Run(Settings(time_limit=12, deadline=30), Watcher(clock=lambda: now[0])))
    lefts = []
    for turn, used in zip(budget.turns(3), (1, 6, 0), strict=True):
        lefts.append(turn.left)
        now[0] += used
    assert lefts == [4, 5.5, 5]
    with budget.run.paused():
        now[0] += 20
    assert (budget.run.seconds, budget.left, budget.run.time_reason) == (7, 3, "deadline")


SOURCES = {
    "formula": lambda **more: fit("exp(-k) * cos(w)", BOX, **more),
    "few calls": lambda **more: fit("exp(-k) * cos(w)", BOX, max_evaluations=60, **more),
    "thousands of calls": lambda **more: fit("exp(-k) * cos(w)", BOX, max_evaluations=3000, **more),
    "table": lambda **more: fit(
        table(x := np.random.default_rng(0).random((300, 2)), np.exp(x[:, 0]) * x[:, 1]), **more
    ),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_no_time_at_all_still_gives_a_fit_and_names_the_time_limit(source):
    ticks = itertools.count()
    card = source(time_limit=1e-3, watcher=Watcher(clock=lambda: next(ticks) / 100)).card
    assert (card.stop_reason, card.metrics.nrmse < 0.4) == ("time_limit", True)


@pytest.mark.slow
def test_200_outputs_on_a_busy_machine_give_a_model_that_says_what_bound_it():
    card = fit(curve, BOX, max_evaluations=200, time_limit=5, watcher=busy(20)).card
    assert card.architecture.weights > 0
    assert card.metrics.nrmse < 0.3
    assert card.stop_reason == "time_limit"
    assert any("busy" in warning for warning in card.warnings)


@pytest.mark.slow
def test_a_whole_core_gives_no_warning_and_few_calls_are_named_as_the_limit():
    card = fit("abs(k - w/2) + k", BOX, max_evaluations=30, time_limit=2, watcher=busy(1)).card
    assert (card.stop_reason, card.warnings) == ("max_evaluations", [])


@pytest.mark.slow
def test_the_deadline_holds_at_100_inputs_by_100_outputs():
    bounds = {f"x{i}": (0, 1) for i in range(100)}
    formulas = {f"y{j}": " + ".join(f"sin(x{(i + j) % 100}*x{i})" for i in range(0, 100, 4)) for j in range(100)}
    card = fit(formulas, bounds, deadline=5).card
    assert card.seconds < 5.5
    assert (card.stop_reason, card.metrics.nrmse < 0.6) == ("deadline", True)
