import math
import time

import numpy as np
import psutil
import pytest

import surro
from surro.training.progress import Watcher
from surro.training.sampling import spending

pytestmark = pytest.mark.slow

SQUARE = {"a": (0, 1), "b": (1, 2)}


def logged(function, log):
    def call(a, b):
        with log.open("a") as file:
            print(a, b, file=file)
        return function(a, b)

    return call


def test_a_cheap_lambda_is_tested_on_fresh_points():
    gain = 3
    model = surro.fit(lambda a, b: gain * math.sin(a) * b, SQUARE, tolerance=1e-4)
    assert model.card.tolerance_met
    assert model.card.failures is None
    assert model([[0.5, 1.5]])[0, 0] == pytest.approx(4.5 * math.sin(0.5), abs=1e-3)


def test_the_first_result_names_the_outputs():
    def both(x):
        return {"sum": x[:, 0] + x[:, 1], "product": x[:, 0] * x[:, 1]}

    model = surro.fit(
        both, [(0, 1), (1, 2)], vectorized=True, max_evaluations=30, tolerance={"sum": 1e-3, "product": 1e-3}
    )
    assert model.card.columns == ["sum", "product"]
    np.testing.assert_allclose(model([[0.5, 1.5]]), [[2, 0.75]], atol=1e-2)


@pytest.mark.parametrize("options", [{}, {"network": {"hidden": [4]}, "optimizer": {"max_steps": 5}}])
def test_every_call_counts_toward_the_cap(tmp_path, options):
    log = tmp_path / "log"
    model = surro.fit(logged(lambda a, b: abs(a - b / 2) + a, log), SQUARE, max_evaluations=40, time_limit=3, **options)
    calls = log.read_text().splitlines()
    assert len(set(calls)) == len(calls) == model.card.evaluations <= 40


def test_a_dear_function_is_noticed(monkeypatch):
    monkeypatch.setattr(spending, "_FIRST_SECONDS", 0.1)
    model = surro.fit(lambda a, b: time.sleep(0.005) or math.exp(a * b), SQUARE, tolerance=1e-3, time_limit=600)
    assert model.card.tolerance_met
    assert 300 <= model.card.evaluations < 400
    assert model.card.metrics.unseen_share < 0.01


@pytest.mark.parametrize("cap", [None, 120])
def test_failures_are_counted_and_their_region_is_refused(cap):
    def patchy(a, b):
        if a > 0.7:
            raise RuntimeError("no convergence")
        return a * b

    model = surro.fit(patchy, SQUARE, max_evaluations=cap, tolerance=2e-3, time_limit=600)
    failures = model.card.failures
    assert failures.count > 3
    assert failures.example_inputs["a"] > 0.7
    assert "no convergence" in failures.example_error
    assert model([[0.1, 1.8]])[0, 0] == pytest.approx(patchy(0.1, 1.8), abs=0.02)
    with pytest.raises(surro.OutOfDomain) as refusal:
        model([[0.9, 1.5]])
    assert refusal.value.facts["reason"] == "failure_region"


@pytest.mark.parametrize("outputs", [None, ["y"]])
@pytest.mark.parametrize("options", [{}, {"max_evaluations": 10}, {"network": {"hidden": [4]}}])
def test_a_function_that_always_fails_ends_soon_with_its_error(tmp_path, outputs, options):
    with pytest.raises(surro.TrainingFailed, match="ZeroDivisionError"):
        surro.fit(logged(lambda a, b: a / 0, tmp_path / "log"), SQUARE, outputs=outputs, **options)
    assert len((tmp_path / "log").read_text().splitlines()) <= 70


def test_a_result_of_the_wrong_shape_is_refused():
    with pytest.raises(surro.InvalidInput, match="shape"):
        surro.fit(lambda a, b: a + b[:, None], SQUARE, vectorized=True)


def test_the_deadline_keeps_what_there_is(tmp_path):
    log = tmp_path / "log"

    def stalls(a, b):
        time.sleep(0.01 if len(log.read_text().splitlines()) < 20 else 600)
        return abs(a - b / 2) + a

    model = surro.fit(logged(stalls, log), SQUARE, deadline=4)
    assert (model.card.stop_reason, model.card.tolerance_met) == ("deadline", False)
    assert 3 <= model.card.metrics.points < 20


def test_a_cancel_takes_hold_inside_a_call(tmp_path):
    def cancel(progress):
        if (tmp_path / "log").exists():
            raise KeyboardInterrupt

    before = psutil.Process().children()
    with pytest.raises(KeyboardInterrupt):
        surro.fit(logged(lambda a, b: time.sleep(600), tmp_path / "log"), SQUARE, watcher=Watcher(cancel))
    assert set(psutil.Process().children()) <= set(before)


def test_points_that_would_take_past_the_deadline_leave_a_tested_model():
    def slow(a):
        time.sleep(0.03)
        return 2 * a

    card = surro.fit(slow, {"a": (0, 1)}, deadline=4, network={"hidden": []}, sampling={"points": 5000}).card
    assert card.metrics.method == "holdout"
    assert card.metrics.nrmse < 1e-3


def test_a_model_that_cannot_be_tested_is_not_returned():
    calls = []

    def failing_later(a):
        calls.append(a)
        return a if len(calls) <= 30 else np.nan

    with pytest.raises(surro.TrainingFailed, match="no value at any test point"):
        surro.fit(failing_later, {"a": (0, 1)}, max_evaluations=40, network={"hidden": []}, sampling={"points": 30})


def test_with_no_calls_left_for_a_test_some_points_are_held_out():
    card = surro.fit(lambda a, b: a + b, SQUARE, max_evaluations=11, sampling={"points": 10}, time_limit=0.5).card
    assert (card.metrics.method, card.evaluations) == ("holdout", 11)
