from collections import namedtuple

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from surro.targets.calling import Caller, WrongShape
from surro.targets.definition import Output
from surro.targets.simulator import Simulator

FORMS = {
    "rows": lambda y, names: y,
    "transposed": lambda y, names: y.T,
    "list of rows": lambda y, names: y.tolist(),
    "tuple": lambda y, names: tuple(y.T),
    "tuple of mixed shapes": lambda y, names: (y[:, :1], *y.T[1:]),
    "dict in another order": lambda y, names: dict(list(zip(names, y.T, strict=True))[::-1]),
    "named tuple": lambda y, names: namedtuple("Result", names[::-1])(*y.T[::-1]),
    "squeezed": lambda y, names: y.squeeze(),
    "tensor with a gradient": lambda y, names: torch.tensor(y, requires_grad=True),
}


def caller(function, outputs, vectorized=True):
    declaration = Simulator.of(function, {"x": (0, 9)}, outputs, vectorized=vectorized).declaration
    return Caller(function, declaration, declaration.target.output_names)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(list(FORMS)), st.integers(1, 5), st.integers(1, 4))
def test_every_form_of_result_becomes_the_same_rows(form, points, outputs):
    assume(points != outputs or points == 1)
    y, names = np.arange(float(points * outputs)).reshape(points, outputs), [f"y{j}" for j in range(outputs)]
    assert caller(lambda x: FORMS[form](y, names), names)([[0.0]] * points) == y.tolist()


@pytest.mark.parametrize(
    "function",
    [lambda x: x + x[:, None], lambda x: float(x.sum()), lambda x: x[1:], lambda x: (x, x), lambda x: {"z": x}],
)
def test_nothing_is_broadcast(function):
    with pytest.raises(WrongShape):
        caller(function, ["y"])([[1.0], [2.0], [3.0]])


def test_complex_and_masked_values_are_not_passed_off_as_real():
    assert np.isnan(caller(lambda x: x**0.5, ["y"], vectorized=False)([[-1.0]])).all()
    assert np.isnan(caller(np.ma.sqrt, ["y"])([[-1.0], [4.0]])).tolist() == [[True], [False]]


def test_an_annotation_asks_for_float64_tensors():
    def precise(x: torch.Tensor):
        return x * (x.dtype == torch.float64)

    assert caller(precise, ["y"])([[0.1], [0.2]]) == [[0.1], [0.2]]


def test_a_class_is_its_label_or_its_index():
    outputs = [Output(name="phase", classes=["ice", "water"])]
    assert caller(lambda x: np.where(x > 0, "water", "ice"), outputs)([[1.0], [0.0]]) == [[1], [0]]
    assert caller(lambda x: x > 0, outputs, vectorized=False)([[1.0]]) == [[1]]
    with pytest.raises(ValueError, match="index"):
        caller(lambda x: x, outputs)([[0.5]])
