"""Learning a user's Python function: reuse what is stored, find out what a call costs, and spend accordingly."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.targets.definition import Output, Target
from surro.targets.evaluations import Evaluations, Ledger
from surro.targets.simulator import Simulator
from surro.targets.source import Function
from surro.training.goal import Goal
from surro.training.outcome import Outcome
from surro.training.recheck import recheck
from surro.training.recipe import manual
from surro.training.run import Run
from surro.training.scarce import strategy
from surro.training.scarce.strategy import SURVEY
from surro.training.simulator_account import SimulatorAccount


def with_outputs(simulator: Simulator, run: Run) -> Simulator:
    """The same, with the outputs that its first result shows, if they were not declared."""
    if simulator.outputs_known:
        return simulator
    arrivals: list[Evaluations] = []
    with _account(simulator, run) as account:
        for point in account.design(SURVEY[-1]):
            arrivals += account.call(point[None], patience=0)
            if not arrivals or not arrivals[-1].failed.all() or run.elapsed > run.settings.deadline:
                break
        account.require_a_value()
    names = account.pool.outputs or []
    paid = [replace(a, y=np.full((len(a), len(names)), np.nan)) if a.failed.all() else a for a in arrivals]
    target = Target.model_validate(dict(simulator.target) | {"outputs": [Output(name=name) for name in names]})
    declaration = simulator.declaration.model_copy(update={"target": target})
    return replace(simulator, declaration=declaration, outputs_known=True, paid=Evaluations.joined(paid))


def learn(simulator: Simulator, goal: Goal, run: Run) -> Outcome:
    with _account(simulator, run) as account:
        if simulator.paid:
            account.add(simulator.paid)
        if simulator.ledger:
            _reuse(account, simulator.ledger)
        reused = len(account) - len(simulator.paid or ())
        outcome = (_by_recipe if manual.applies(simulator.target, run.settings) else _automatically)(account, goal)
    if outcome.fitted.stop_reason == "max_evaluations":
        account.warnings += _about_the_budget(account, reused)
    findings = outcome.fitted.findings
    notes = {
        "failures": account.failures(),
        "used": findings.used | {"stored_evaluations": reused, "seconds_per_evaluation": account.seconds_each},
        "warnings": findings.warnings + account.warnings,
    }
    fitted = replace(outcome.fitted, findings=findings.model_copy(update=notes))
    return replace(outcome, fitted=fitted, domain=account.domain())


def _about_the_budget(account: SimulatorAccount, reused: int) -> list[str]:
    if not account.run.settings.max_evaluations:
        return [
            f"An evaluation takes {account.seconds_each:.2g} s, so Surro stopped at {len(account)}. "
            "Set max_evaluations higher than that to spend more."
        ]
    return [f"{reused} stored evaluations counted toward max_evaluations; raise it to add more."] if reused else []


@contextmanager
def _account(simulator: Simulator, run: Run) -> Iterator[SimulatorAccount]:
    account = SimulatorAccount(simulator, run)
    try:
        account.wait_for_turn()
        yield account
    finally:
        account.pool.close()
        if simulator.ledger:
            simulator.ledger.release()


def _reuse(account: SimulatorAccount, ledger: Ledger) -> None:
    run = account.run
    parts, run.evaluations = ledger.read()
    if not parts:
        return None
    stored = Evaluations.joined(parts)
    worked = stored.take(np.flatnonzero(~stored.failed))
    if not worked:  # whatever kept it from working at all may have been mended
        return ledger.discard()

    def afresh(x: Array) -> Array:
        y = np.full((len(x), worked.y.shape[1]), np.nan)
        for arrived in account.call(x, patience=0, store=False):
            y[[np.flatnonzero((x == point).all(axis=1))[0] for point in arrived.x]] = arrived.y
        if run.elapsed > run.settings.deadline:
            raise TrainingFailed("the deadline passed while stored evaluations were being checked")
        return y

    # With no calls left, this job has been interrupted after it checked or made these evaluations itself.
    left = account.cap - run.evaluations
    verdict = recheck(worked, left, afresh) if left > 0 else "same"
    if verdict == "changed":
        account.require_a_value()  # a function that cannot be called just now has not shown that it changed
        account.warnings.append(
            f"The function's results have changed, so {len(stored)} stored evaluations were dropped."
        )
        return ledger.discard()
    if verdict == "noisy":
        account.warnings.append(
            "The function is noisy. Its stored evaluations agree with it within that noise, and were reused; "
            "give it a new `version` after a change that is smaller than the noise."
        )
    account.add(stored)
    if run.settings.retry_failures:
        known = account.everything()
        for arrived in account.call(known.x[known.failed], patience=-account.fitting_reserve):
            account.add(arrived)
    return None


def _automatically(account: SimulatorAccount, goal: Goal) -> Outcome:
    for count in SURVEY:
        _sample(account, count if count == SURVEY[0] or strategy.plentiful(account) else 0)
    _find_a_value(account)
    return strategy.spend(account, goal)


def _by_recipe(account: SimulatorAccount, goal: Goal) -> Outcome:
    """A recipe chooses its own points, and keeps to `max_evaluations`; so a slow function is given one."""
    run, requested = account.run, account.run.settings
    if not requested.sampling.points:
        _sample(account, min(SURVEY[0], int(min(account.cap, 1e9)) // 20))
        if account.seconds_each and not requested.max_evaluations:
            most = run.evaluations + max(account.affordable, 1)
            run.settings = requested.model_copy(update={"max_evaluations": most})
    try:
        return manual.learn(Function(account.target, lambda x: account.values(x, early=not run.steps)), goal, run)
    finally:
        run.settings = requested


def _sample(account: SimulatorAccount, count: int) -> None:
    account.buy(account.design(count), patience=-account.fitting_reserve)


def _find_a_value(account: SimulatorAccount) -> None:
    """Go on along the design until a call works, or the account gives up."""
    for count in range(len(account) + 4, SURVEY[-1], 4):
        if not account.everything().failed.all() or not account.affordable:
            break
        _sample(account, count)
    account.require_a_value()
