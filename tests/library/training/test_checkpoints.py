import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from surro.errors import TrainingFailed
from surro.model.settings import Settings
from surro.targets.evaluations import Evaluations
from surro.targets.simulator import Simulator
from surro.training import plan
from surro.training.fit import train
from surro.training.progress import Checkpoint, MethodState, Watcher
from tests.library.training.fitting import fit, true_nrmse, uniform, watcher
from tests.library.training.frozen_work import REQUESTS, ROWS, SQUARE, simulate
from tests.library.training.stores import EvaluationStore

FORMATS = sorted((Path(__file__).parent / "frozen").iterdir())
SLANTED_KINKS = "abs(sin(3*a*b + 2*c)) * cos(a + 4*d*b)", dict.fromkeys("abcd", (-1, 1))


class Interrupted(Exception):
    pass


def interrupted(*arguments, when, **settings):
    """The first checkpoint that `when` accepts, after being stored. The clock runs fast, so that they come often."""

    def interrupt(checkpoint):
        if checkpoint.network and when(checkpoint):
            raise Interrupted(checkpoint.to_bytes())

    with pytest.raises(Interrupted) as caught:
        fit(*arguments, watcher=Watcher(None, interrupt, clock=lambda: 10 * time.process_time()), **settings)
    return Checkpoint.from_bytes(caught.value.args[0])


@pytest.mark.parametrize("name", REQUESTS)
@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_released_checkpoint_is_kept_when_no_time_is_left(folder, name):
    saved, (arguments, settings) = Checkpoint.from_bytes((folder / f"{name}.safetensors").read_bytes()), REQUESTS[name]
    model = fit(*arguments, time_limit=saved.seconds, watcher=watcher(resume=saved), **settings)
    x = uniform(model.card.target, 2000)
    kept, before = model(x, out_of_domain="allow"), saved.network(x)
    assert np.sqrt(np.square(kept - before).mean()) < 0.03 * before.std()
    if arguments[0] is ROWS:  # on rows that it never saw, so the noise shows in full
        assert (model.card.metrics.method, model.card.metrics.rmse > 0.04) == ("holdout", True)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_released_evaluations_are_reused(folder):
    stored = Evaluations.from_bytes((folder / "evaluations.safetensors").read_bytes())
    card = simulate(EvaluationStore([stored]), watcher()).card
    assert (card.tolerance_met, card.used["stored_evaluations"]) == (True, len(stored))
    assert card.evaluations <= len(stored) / 4 + card.settings.max_evaluations - len(stored)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "state"), [("growth", "damping"), ("natural_gradient", "rounds")])
def test_a_checkpoint_names_its_method_and_that_method_goes_on(monkeypatch, method, state):
    chosen = [each for each in plan.METHODS if each.name in ("linear", method)]
    with monkeypatch.context() as patch:
        patch.setattr(plan, "PLAN", tuple(plan.Stage((each,)) for each in chosen))
        saved = interrupted(*SLANTED_KINKS, when=lambda checkpoint: checkpoint.methods[0].method == method)
    assert state in saved.methods[0].state
    seen = []
    model = fit(*SLANTED_KINKS, time_limit=saved.seconds + 1.5, watcher=watcher(seen.append, resume=saved))
    assert min(progress.step for progress in seen) >= saved.step
    assert model.card.used["method"] == {"output": method}
    assert true_nrmse(model) < 0.9 * true_nrmse(replace_network(model, saved.network))


def replace_network(model, network):
    return type(model)(model.card, network, model.domain, model.samples, None)


def test_a_checkpoint_of_several_outputs_is_kept_when_no_time_is_left():
    formulas, bounds = {"wave": "sin(3*x)", "flat": "2"}, {"x": (0, 1)}
    checkpoint = Checkpoint(fit(formulas, bounds).network, step=10, seconds=61, evaluations=0)
    assert fit(formulas, bounds, watcher=watcher(resume=checkpoint)).card.tolerance_met


@pytest.mark.slow
def test_a_blend_of_several_outputs_is_measured_on_the_fold_that_it_never_saw():
    x, y = ROWS
    rows = x, np.column_stack([y, y[::-1] * 0.1 + x[:, 0] ** 2])
    saved = interrupted(rows, time_limit=600, when=lambda checkpoint: checkpoint.network.weights > 100)
    assert [each.method for each in saved.methods] == ["blend", "blend"]
    metrics = fit(rows, time_limit=saved.seconds, watcher=watcher(resume=saved)).card.metrics
    assert (metrics.method, 0.04 < metrics.outputs["y1"].rmse < 0.08) == ("holdout", True)


def test_time_inside_the_function_counts_toward_the_deadline_after_a_resume():
    saved = []

    def stop(checkpoint):
        saved.append(Checkpoint.from_bytes(checkpoint.to_bytes()))
        raise Interrupted

    with pytest.raises(Interrupted):
        fit(lambda a, b: time.sleep(600), SQUARE, watcher=Watcher(None, stop, clock=lambda: 20 * time.perf_counter()))
    assert (saved[0].network, saved[0].elapsed >= 2 > saved[0].seconds) == (None, True)
    late = replace(saved[0], seconds=5, elapsed=3598.5)
    card = fit(*SLANTED_KINKS, watcher=watcher(resume=late)).card
    assert (card.stop_reason, card.seconds) == ("deadline", pytest.approx(3600, abs=0.6))


def stored_fit(store, function=lambda a, b: np.sin(9 * a * b), resume=None, **settings):
    simulator = replace(Simulator.of(function, SQUARE, ["y"]), store=store)
    return train(simulator, Settings(**settings), Watcher(resume=resume))


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"max_evaluations": 75}, {"deadline": 100}])
def test_a_whole_design_keeps_its_fresh_test_when_repeated_or_resumed_late(limit):
    recipe = {"network": {"hidden": [30]}, "optimizer": {"max_steps": 30}, **limit}
    recipe["sampling"] = {"points": 60, "validation_fraction": 0}
    store, slow = EvaluationStore(), lambda a, b: time.sleep(0.015) or np.sin(9 * a * b)
    first = stored_fit(store, slow, **recipe)
    late = Checkpoint(first.network, 30, 1.0, 0, 90.0, (MethodState([0], "fixed_network", {}),))
    again = stored_fit(store, slow, late, **recipe)
    assert again.card.metrics.method == "fresh"
    assert sorted(again.samples.x.tolist()) == sorted(first.samples.x.tolist())
    assert "deadline" in limit or again.card.evaluations <= 75 / 4


def test_a_recheck_during_an_outage_changes_nothing_that_is_stored():
    stored_fit(store := EvaluationStore(), max_evaluations=20, tolerance=10)
    before = store.count
    with pytest.raises(TrainingFailed, match="ZeroDivisionError"):
        stored_fit(store, lambda a, b: a / 0, max_evaluations=20)
    assert store.count == before


@pytest.mark.slow
def test_a_long_formula_that_is_resumed_at_its_deadline_keeps_its_checkpoint():
    formula = " + ".join(f"sin(a*b/{k})" for k in range(1, 200))
    network = fit(formula, SQUARE, tolerance=1e-2).network
    card = fit(formula, SQUARE, tolerance=1e-2, watcher=watcher(resume=Checkpoint(network, 9, 5, 0, 3600.0))).card
    assert (card.tolerance_met, card.architecture.weights) == (True, network.weights)
