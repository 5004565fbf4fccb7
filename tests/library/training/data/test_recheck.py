import numpy as np
import pytest

from benchmarks.recheck import CASES, trial
from surro.targets.definition import Input, Output, Target
from surro.targets.evaluations import Evaluations, Series, Stored
from surro.training.data.recheck import Recheck
from surro.training.data.reuse import choose_series
from surro.training.data.space import Space

X = np.linspace(0, 1, 50)[:, None]
SPACE = Space.of(Target(name="f", kind="python", inputs=[Input(name="x", low=0, high=1)], outputs=[Output(name="y")]))


def made(function, x=X):
    return Evaluations(x, function(x), np.full(len(x), 60.0), [""] * len(x))


def recheck_of(function, calls_left=np.inf, seed=0):
    return Recheck(SPACE, lambda x: [made(function, x)], calls_left, 1, np.random.default_rng(seed))


def bump(x):
    return np.exp(x) + (np.abs(x - 0.3) < 0.015)


@pytest.mark.parametrize(
    ("function", "agreement"),
    [
        (np.exp, "same"),
        (lambda x: np.exp(x) * (1 + 2e-16), "same"),
        (lambda x: np.exp(x) + 1e-9, "changed"),
        (lambda x: np.exp(x) * (1 + (np.abs(x - 0.5) < 0.2)), "changed"),
        (lambda x: np.where(x < 0.7, np.nan, np.exp(x)), "same"),
        (lambda x: np.where(x < 0.7, np.nan, -np.exp(x)), "changed"),
        (lambda x: x * np.nan, "unknown"),
    ],
)
def test_only_a_value_that_differs_shows_a_change(function, agreement):
    assert recheck_of(function).agreement(made(np.exp)) == agreement


@pytest.mark.parametrize(
    ("case", "count", "seconds", "least", "most"),
    [
        ("none, a fifth of the calls fail", 60, 10, 0, 0),
        ("none, noisy, a fifth fail", 60, 10, 0, 0.03),
        ("none, noise that varies 100-fold", 60, 10, 0, 0.05),
        ("60 % of the box", 60, 10, 0.97, 1),
        ("60 %, noisy", 60, 10, 0.97, 1),
        ("5 % of the box", 400, 0.001, 0.95, 1),
    ],
)
def test_how_often_evaluations_are_set_aside(case, count, seconds, least, most):
    assert least <= np.mean([trial(*CASES[case], count, seconds, seed)[0] for seed in range(100)]) <= most


def test_a_noisy_class_is_seldom_taken_for_a_change():
    rng = np.random.default_rng(0)

    def coin(x):
        return 1.0 * (rng.random(x.shape) < x)

    assert [recheck_of(coin, seed=seed).agreement(made(coin)) for seed in range(100)].count("changed") <= 20


@pytest.mark.parametrize("calls_left", [1, 2, 3, 7, 12])
def test_no_call_is_made_past_the_cap(calls_left):
    rng = np.random.default_rng(0)
    recheck = recheck_of(lambda x: x + rng.random(x.shape), calls_left)
    recheck.agreement(made(np.exp))
    assert recheck.calls <= calls_left


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("function", "series"), [(np.exp, "plain"), (bump, "bump"), (np.sin, "sine")])
def test_series_that_differ_at_one_point_are_told_apart(function, series, seed):
    stored = Stored([Series("sine", made(np.sin)), Series("bump", made(bump)), Series("plain", made(np.exp))], "sine")
    reuse = choose_series(stored, recheck := recheck_of(function, seed=seed), 1)
    assert (reuse.series, reuse.changed) == (series, series != "sine")
    assert recheck.calls <= 10


def test_a_job_that_is_resumed_with_no_calls_left_keeps_its_own_series_and_its_finding():
    stored = Stored([Series("new", made(np.sin)), Series("old", made(np.exp))], before="old", own="new")
    reuse = choose_series(stored, recheck_of(np.sin, calls_left=0), 1)
    assert (reuse.series, reuse.changed) == ("new", True)


@pytest.mark.parametrize(("x", "reused"), [(X, True), (X / 2, False), (2 * X, False), (np.hstack([X, X]), False)])
def test_evaluations_of_unknown_origin_must_be_of_this_box(x, reused):
    stored = Stored([Series("old", made(lambda x: np.exp(x[:, :1]), x), vouched=False)])
    assert (choose_series(stored, recheck_of(np.exp), 1).series == "old") == reused
