import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings

from surro.model.activations import ACTIVATIONS, Activation
from surro.model.kernel.assembler import Processor
from surro.model.kernel.program import MachineCode, Program, machine_code
from surro.model.network import Decoder, Encoder, Layer, Network
from tests.library.model.examples import KINDS, assert_agrees, example, models, points

ONE, ZERO = np.ones(1), np.zeros(1)
ANY_NUMBER = np.array([[-np.inf, np.inf, 0]])


def unit(activation: str = "identity", sign: float = 0) -> Callable:
    """The activation, or the decoder's exp, of the one input."""
    encoder = Encoder(np.zeros(1, int), np.zeros(1, int), ZERO, ZERO, ONE)
    member = Layer(ONE[None], ZERO, activation), Layer(ONE[None], ZERO, "identity")
    return Program(Network(encoder, (member,), Decoder(ZERO, ONE, sign * ONE)), ANY_NUMBER, 1, machine_code()).run


def magnitudes(least: float, most: float) -> np.ndarray:
    rng = np.random.default_rng(0)
    return np.concatenate([10 ** rng.uniform(least, most, 50_000), rng.uniform(0, 25, 50_000)]) * rng.choice(
        [-1, 1], 100_000
    )


@pytest.mark.parametrize(
    ("activation", "sign", "exact", "z"),
    [
        ("tanh", 0, np.tanh, magnitudes(-300, 300)),
        ("sin", 0, np.sin, magnitudes(-300, 300)),
        ("sin", 0, np.sin, magnitudes(0, 8)),
        ("identity", 1, np.exp, np.concatenate([magnitudes(-20, 2.8), np.linspace(-750, 709.78, 9999)])),
    ],
)
def test_elementary_functions_are_accurate_to_rounding(activation, sign, exact, z):
    y, clean = unit(activation, sign)(z[:, None])
    assert clean
    np.testing.assert_array_max_ulp(y[:, 0], exact(z), maxulp=6)


def test_what_is_not_finite_is_reported():
    for activation in ACTIVATIONS:
        y, clean = unit(activation)(np.array([np.nan]))
        assert np.isnan(y).all()
        assert not clean
    assert not unit("sin")(np.array([np.inf]))[1]
    y, clean = unit(sign=-1)(np.array([[709.79], [1e300], [-1e300]]))
    assert (y.ravel().tolist(), clean) == ([-np.inf, -np.inf, 0], False)


@given(models())
@settings(max_examples=100, deadline=None, derandomize=True)
def test_agrees_with_the_reference(model):
    x = points(model)
    assert_agrees(model(x), model.network(x))


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_has_the_same_answer_in_any_company(kind):
    model = example(**KINDS[kind])
    x = points(model, 600)
    y = model(x)
    assert_agrees(y, model.network(x))
    for rows in (0, 1, 2, 7, 8, 9, 17):
        np.testing.assert_array_equal(model(x[5 : 5 + rows]), y[5 : 5 + rows])


def test_a_processor_without_wide_vectors():
    model = example(**KINDS["everything"])
    ranges = np.column_stack([model.domain.low, model.domain.high, np.zeros(5)])
    program = Program(model.network, ranges, 3, MachineCode(list(ACTIVATIONS), Processor("generic", "")))
    x = points(model)
    assert_agrees(program.run(x)[0], model.network(x))
    assert_agrees(program.run(x[3])[0], model.network(x[3:4]))


def test_threads_share_a_model():
    model = example(**KINDS["many_units"])
    batches = [points(model, 2000, seed) for seed in range(4)]
    together = threading.Barrier(len(batches))

    def evaluate(x):
        together.wait()
        return model(x)

    with ThreadPoolExecutor(len(batches)) as pool:
        np.testing.assert_array_equal(list(pool.map(evaluate, batches)), list(map(model, batches)))


def test_an_activation_that_changes_is_compiled_anew(monkeypatch):
    assert unit("tanh")(ONE)[0].item() == pytest.approx(np.tanh(1))
    monkeypatch.setitem(ACTIVATIONS, "tanh", Activation(lambda xp, z: xp.exp(-(z**2)), None, None))
    assert unit("tanh")(ONE)[0].item() == pytest.approx(np.exp(-1))


def test_predicting_imports_nothing_heavy(tmp_path):
    example().save(tmp_path / "model.pt")
    script = (
        "import sys, surro; surro.load('model.pt').predict([0, 0], jacobian=True, hessian=True);"
        "assert not {'torch', 'scipy', 'onnx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", script], cwd=tmp_path, check=True)
