from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.card import Errors, Metrics
from surro.model.model import Model
from surro.model.settings import Settings
from surro.targets.definition import Input
from surro_service.jobs.promotion import why_not_promote
from tests.library.model.examples import COLOURS, example

NUMBERS = example(inputs=["linear", "category"], signs=[0, 0])
CLASSES = example(signs=[0, 0], softmax=True)


def version(*errors, points=20_000, met=True, asked=None, worst=0.0, **target):
    """Of `NUMBERS` with two errors, one for each output; of `CLASSES` with one, its error rate."""
    model = NUMBERS if len(errors) == 2 else CLASSES
    each = [Errors(nrmse=error, rmse=error, max_abs_error=worst) for error in errors]
    each = each if model is NUMBERS else [Errors(accuracy=1 - errors[0])]
    outputs = dict(zip(model.card.target.output_names, each, strict=True))
    changes = {
        "metrics": Metrics(method="fresh", points=points, outputs=outputs, **dict(each[0])),
        "tolerance_met": met,
        "settings": Settings(**asked or {}),
        "target": model.card.target.model_copy(update=target),
    }
    made = Model(model.card, model.network, model.domain, replace(model.samples, y=np.eye(2)[:, : len(errors)]))
    object.__setattr__(made, "card", model.card.model_copy(update=changes))
    return made


def with_categories(*categories):
    return [NUMBERS.card.inputs[0], Input(name="x1", categories=list(categories))]


@pytest.mark.parametrize(
    ("new", "old", "reason"),
    [
        (version(1e-6, 1e-6), version(1e-6, 1e-6), None),
        (version(1e-7, 1e-7, met=False), version(1e-6, 1e-6), None),
        (version(1e-9, 2e-6), version(1e-5, 1e-6), "worse on 'y1'"),
        (version(1e-3, 1e-3, name="renamed", description="new words"), version(1e-6, 1e-6), "worse"),
        (version(0.9e-6, 0.9e-6, points=20), version(1e-6, 1e-6), "too uncertain"),
        (version(1e-7, 1e-7, points=20), version(1e-6, 1e-6), None),
        (version(0.0, points=30), version(0.002), "too uncertain"),
        (version(0.001), version(0.002), None),
        (version(1e-7, 1e-7, worst=0.2), version(1e-6, 1e-6, asked={"max_abs_error": {"y1": 0.1}}), "bound"),
        (version(1e-7, 1e-7, worst=0.05), version(1e-6, 1e-6, asked={"max_abs_error": 0.1}), None),
        # The target has changed.
        (version(0.5, 0.5, fingerprint="new", met=None), version(1e-6, 1e-6), None),
        (version(0.5, 0.5, fingerprint="new", met=False), version(0.9, 0.9), "missed its goal"),
        (version(0.5, 1.01, fingerprint="new", met=None), version(0.9, 0.9), "no better than the mean"),
        (version(0.99, 0.99, points=60, fingerprint="new", met=None), version(0.9, 0.9), "no better than the mean"),
        (version(0.49, points=60, fingerprint="new", met=None), version(0.1), "no better than the mean"),
        (version(0.2, points=60, fingerprint="new", met=None), version(0.1), None),
        (version(0, 0, inputs=NUMBERS.card.inputs[::-1]), version(0.1, 0.1), "inputs or outputs differ"),
        (version(0, 0, outputs=NUMBERS.card.outputs[::-1]), version(0.1, 0.1), "inputs or outputs differ"),
        (version(0, 0, inputs=with_categories("amber", *COLOURS)), version(0.1, 0.1), "inputs or outputs differ"),
        (version(0.2, 0.2, inputs=with_categories(*COLOURS, "white")), version(0.1, 0.1), None),
    ],
)
def test_auto(new, old, reason):
    found = why_not_promote("auto", new, old.card)
    assert found is None if reason is None else reason in found


def test_the_first_version_and_the_explicit_choices():
    bad, good = version(2, 2, met=False), version(0, 0)
    assert why_not_promote("auto", bad, None) is None
    assert why_not_promote("always", bad, good.card) is None
    assert "never" in why_not_promote("never", good, None)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(errors=st.lists(st.floats(0, 2), min_size=4, max_size=4), points=st.tuples(*[st.integers(2, 10**5)] * 2))
def test_on_the_same_target_no_output_ever_gets_worse(errors, points):
    new, old = version(*errors[:2], points=points[0]), version(*errors[2:], points=points[1])
    assert why_not_promote("auto", new, old.card) or (errors[0] <= errors[2] and errors[1] <= errors[3])
