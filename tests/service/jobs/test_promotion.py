from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.metrics import Assessment, measure
from surro.model.samples import Samples
from surro.model.settings import Settings
from surro.targets.definition import Input
from surro.targets.source import Function, Table
from surro.training.data.observations import Observations
from surro_service.jobs.promotion import Calls, why_not_promote
from tests.library.model.examples import COLOURS, example, points

NUMBERS = example(inputs=["linear", "category"], signs=[0, 0])
CLASSES = example(signs=[0, 0], softmax=True)
SMOOTH = example(signs=[0, 0])


def version(
    *errors, of=NUMBERS, rows=1000, met=True, asked=None, shift=0, held_out_by=(), old=False, used=None, **target
):
    """`of`, off by these shares of each output's spread, and tested against `of` itself, moved by `shift` of it."""
    x = points(of, rows)
    spread, decoder = of(points(of, 1000)).std(axis=0), of.network.decoder
    network = replace(of.network, decoder=replace(decoder, centre=decoder.centre + np.add(errors, shift) * spread))
    y = of(x).argmax(axis=1)[:, None] * 1.0 if of is CLASSES else of(x) + shift * spread
    samples = Samples(x, y, network(x))
    metrics = measure(of.card.target, Assessment(samples, "fresh")).model_copy(update={"held_out_by": [*held_out_by]})
    if old:
        outputs = {name: each.model_copy(update={"nrmse_upper": None}) for name, each in metrics.outputs.items()}
        metrics = metrics.model_copy(update={"nrmse_upper": None, "outputs": outputs})
    changes = {"metrics": metrics, "tolerance_met": met, "settings": Settings(**asked or {}), "used": used or {}}
    made = replace(of, network=network, samples=samples)
    object.__setattr__(
        made, "card", of.card.model_copy(update=changes | {"target": of.card.target.model_copy(update=target)})
    )
    return made


def more_rows(*errors, **fields):
    return version(*errors, **{"rows": 1200, "met": None, "fingerprint": "new"} | fields)


def function(*errors, kind="python", **fields):
    return version(*errors, of=SMOOTH, kind=kind, **fields)


def with_categories(*categories):
    return [NUMBERS.card.inputs[0], Input(name="x1", categories=list(categories))]


def assert_reason(found, reason):
    assert found is None if reason is None else reason in (found or "")


@pytest.mark.parametrize(
    ("new", "old", "reason"),
    [
        (version(1e-6, 1e-6), version(1e-6, 1e-6), None),
        (version(1e-7, 1e-7, met=False), version(1e-6, 1e-6), None),
        (version(1e-9, 2e-6), version(1e-5, 1e-6), "worse on 'y1'"),
        (version(1e-3, 1e-3, name="renamed", description="new words"), version(1e-6, 1e-6), "worse"),
        (version(0.9e-6, 0.9e-6, rows=20), version(1e-6, 1e-6), "on 'y"),
        (version(1e-7, 1e-7, rows=20), version(1e-6, 1e-6), None),
        (version(1e-6, 1e-6), version(1e-6, 1e-6, old=True), None),
        (version(2e-6, 1e-6), version(1e-6, 1e-6, old=True), "worse on 'y0'"),
        (version(0, 0, of=CLASSES, rows=30), version(0, 0, of=CLASSES), "too uncertain"),
        (version(0, 0.01, of=CLASSES), version(0, 1, of=CLASSES), None),
        # A card that held out whole runs answers a harder question than one that did not.
        (version(2e-3, 2e-3, held_out_by=["x1"]), version(1e-3, 1e-3, old=True), None),
        (version(0.3, 0.3, held_out_by=["x1"]), version(1e-3, 1e-3, old=True), "worse"),
        # The table has changed.
        (more_rows(0.008, 0.008), version(0.005, 0.005), None),
        (more_rows(0.005, 0.485), version(0.005, 0.005), "worse on 'y1'"),
        (more_rows(1e-3, 1e-3), version(1e-6, 1e-6), "worse"),
        (more_rows(1e-3, 1e-3, met=True), version(1e-6, 1e-6), None),
        (more_rows(0.3, 0.3, shift=2), version(1e-6, 1e-6), None),
        (more_rows(0.5, 0.5, met=False), version(0.9, 0.9), "missed its goal"),
        (more_rows(0.5, 1.1), version(0.9, 0.9), "no better than the mean"),
        (more_rows(0, 99, of=CLASSES), version(0, 0, of=CLASSES), "no better than the mean"),
        (version(0, 0, inputs=NUMBERS.card.inputs[::-1]), version(0.1, 0.1), "inputs or outputs differ"),
        (version(0, 0, outputs=NUMBERS.card.outputs[::-1]), version(0.1, 0.1), "inputs or outputs differ"),
        (version(0, 0, inputs=with_categories("amber", *COLOURS)), version(0.1, 0.1), "inputs or outputs differ"),
        (version(0.2, 0.2, inputs=with_categories(*COLOURS, "white")), version(0.1, 0.1), None),
    ],
)
def test_a_table(new, old, reason):
    assert_reason(why_not_promote(new, old, Table(new.card.target, new.samples.x, new.samples.y)), reason)


@pytest.mark.parametrize(
    ("new", "old", "reason"),
    [
        (function(1e-6, 1e-6), function(1e-6, 1e-6), None),
        (function(1e-9, 2e-6), function(1e-5, 1e-6), "worse on 'y1'"),
        # Its results have changed, in one output, whether or not this is the job that noticed.
        (function(1e-3, 1e-3, shift=np.array([1, 0]), met=False), function(1e-6, 1e-6), None),
        (function(1e-4, 2e-3, shift=np.array([1e-3, 0]), used={"function_changed": True}), function(-1e-3, 1e-3), None),
        (
            function(1e-4, 2e-3, shift=np.array([1e-3, 0])),
            function(-1e-3, 1e-3, used={"evaluation_series": "left"}),
            None,
        ),
        # Only its fingerprint has changed, with the way in which that is made.
        (
            function(1e-3, 1e-3, fingerprint="new", used={"evaluation_series": "old"}),
            function(0, 0, fingerprint="old"),
            "worse",
        ),
        # Its source has changed.
        (function(1e-3, 1e-3, fingerprint="new"), function(1e-6, 1e-6), None),
        (function(1e-3, 1e-3, fingerprint="new", shift=1, met=False), function(1e-6, 1e-6), None),
        (function(1e-3, 1e-3, fingerprint="new", met=False), function(1e-6, 1e-6), "worse"),
        (function(1e-3, 0, fingerprint="new", shift=1, met=False, asked={"tolerance": 1e-4}), function(0, 0), "missed"),
    ],
)
def test_a_python_function(new, old, reason):
    assert_reason(why_not_promote(new, old, Calls(Observations.of(new.samples.x, new.samples.y), ["left"])), reason)


def test_a_bound_on_the_largest_error_is_kept():
    old, new = version(1e-6, 1e-6, asked={"max_abs_error": {"y1": 0.1}}), version(1e-7, 1e-7)
    table = Table(new.card.target, new.samples.x, new.samples.y)
    assert why_not_promote(new, old, table) is None
    new.card.metrics.outputs["y1"] = new.card.metrics.outputs["y1"].model_copy(update={"max_abs_error": 0.2})
    assert "bound" in why_not_promote(new, old, table)


def test_a_slow_job_does_not_bring_back_an_earlier_formula():
    slow, later = function(0, 0, kind="formula", fingerprint="earlier"), function(0, 0, kind="formula", shift=1)
    formula = Function(slow.card.target, SMOOTH)
    assert why_not_promote(slow, later, formula) is None
    assert "since this job was submitted" in why_not_promote(slow, later, formula, overtaken=True)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(errors=st.lists(st.integers(1, 2000), min_size=4, max_size=4), rows=st.tuples(*[st.integers(3, 1000)] * 2))
def test_on_the_same_formula_no_output_ever_gets_worse(errors, rows):
    new, old = (function(*np.divide(errors[2 * i : 2 * i + 2], 1000), kind="formula", rows=rows[i]) for i in (0, 1))
    promoted = why_not_promote(new, old, Function(new.card.target, SMOOTH)) is None
    assert promoted == (errors[0] <= errors[2] and errors[1] <= errors[3])
