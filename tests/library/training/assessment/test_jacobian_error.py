import numpy as np
import pytest

from surro.model.network import AFFINE, LOG, Decoder, Encoder, Layer, Network
from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function, box
from surro.training.assessment.jacobian_error import jacobian_errors


def errors(formulas, weights, kind=AFFINE, **column):
    """Of the linear network with these weights, on two inputs that are both `column`."""
    target = Target(
        name="f",
        inputs=[Input(name=name, **column) for name in "ab"],
        outputs=[Output(name=f"y{i}", formula=formula) for i, formula in enumerate(formulas)],
    )
    function, (low, high), zeros = Function.of_formulas(target), box(target), np.zeros(len(formulas))

    def inside(x):
        assert ((low <= x) & (x <= high)).all()
        return function.evaluate(x)

    encoder = Encoder(np.arange(2), np.full(2, kind), np.zeros(2), np.zeros(2), np.ones(2))
    member = (Layer(np.array(weights, float), zeros, "identity"),)
    network = Network(encoder, (member,), Decoder(zeros, zeros + 1, zeros))
    return jacobian_errors(Function(target, inside), network, np.random.default_rng(0))


def test_known_errors():
    exact, off, constant = errors(["3*a + 4*b", "3*a + 4*b", "7"], [[3, 4], [3, 4.5], [0, 0]], low=-1, high=1)
    assert exact < 1e-11
    assert off == pytest.approx(0.1)
    assert constant is None


def test_a_log_input_is_stepped_in_proportion():
    assert errors(["log(a) - log(b)"], [[1, -1]], LOG, low=1e-9, high=1, scale="log")[0] < 1e-9


def test_a_narrow_range_far_from_zero():
    assert errors(["a - b"], [[1, -1]], low=1e9, high=1e9 + 1)[0] < 1e-9


def test_a_jump_is_not_taken_for_a_slope():
    assert errors(["a + floor(100*b)"], [[1, 0]], low=0, high=1)[0] < 1e-9
