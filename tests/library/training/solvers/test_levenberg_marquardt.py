import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.activations import ACTIVATIONS
from surro.training.solvers import levenberg_marquardt as lm
from surro.training.solvers.levenberg_marquardt import gram
from surro.training.solvers.losses import SquaredError
from surro.training.solvers.mlp import Linearisation, Mlp

widths = st.integers(1, 5)


def tensor(rng, *shape):
    return torch.from_numpy(rng.standard_normal(shape))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(widths, st.lists(widths, max_size=3), widths, st.integers(0, 99))
def test_derivatives_are_those_of_autograd(activation, inputs, hidden, outputs, seed):
    rng, mlp = np.random.default_rng(seed), Mlp.of(inputs, tuple(hidden), outputs, activation)
    weights, x, v, u = mlp.initial(rng), tensor(rng, inputs, 7), tensor(rng, mlp.size), tensor(rng, outputs, 7)
    at = Linearisation(mlp, weights, x)
    jacobian = torch.autograd.functional.jacobian(lambda w: mlp(w, x).ravel(), weights)

    def velocity(w):
        return torch.autograd.functional.jvp(lambda each: mlp(each, x), w, v, create_graph=True)[1]

    torch.testing.assert_close(at.outputs, mlp(weights, x))
    torch.testing.assert_close(at.pull_back(u), jacobian.T @ u.ravel())
    torch.testing.assert_close(gram(at, u**2).tril(), (jacobian.T * u.ravel() ** 2 @ jacobian).tril())
    torch.testing.assert_close(at.along(v), torch.autograd.functional.jvp(velocity, weights, v))


def test_the_matrix_is_the_same_over_many_blocks_of_points():
    rng, mlp = np.random.default_rng(0), Mlp.of(3, (20, 20), 1, "tanh")
    weights, x, curvature = mlp.initial(rng), tensor(rng, 3, 2500), tensor(rng, 1, 2500) ** 2
    parts = zip(x.split(500, dim=1), curvature.split(500, dim=1), strict=True)
    expected = sum(gram(Linearisation(mlp, weights, some), their) for some, their in parts)
    torch.testing.assert_close(gram(Linearisation(mlp, weights, x), curvature).tril(), expected.tril())


def test_widening_keeps_the_function():
    rng, mlp = np.random.default_rng(0), Mlp.of(2, (3, 4), 2, "sin")
    weights, x = mlp.initial(rng), tensor(rng, 2, 9)
    wider, more = mlp.widened(weights, (6, 5), rng)
    torch.testing.assert_close(wider(more, x), mlp(weights, x))


def test_every_step_descends_and_a_hundred_go_far_below_first_order_methods():
    rng, mlp = np.random.default_rng(0), Mlp.of(2, (8, 8), 1, "algebraic")
    x = torch.from_numpy(rng.uniform(-1, 1, (2, 600)))
    problem = lm.LeastSquares(mlp, x, SquaredError.mean(torch.sin(x[:1] * x[1:] + x[:1])))
    states = [lm.State(mlp.initial(rng))]
    for _ in range(100):
        states.append(lm.step(problem, states[-1]))
    assert (np.diff([state.objective for state in states[1:]]) < 0).all()
    assert states[-1].objective < 2e-5**2


def test_a_penalty_gives_ridge_regression():
    rng, mlp = np.random.default_rng(0), Mlp.of(3, (), 1, "identity")
    x, y = tensor(rng, 3, 40), tensor(rng, 1, 40)
    problem, state = lm.LeastSquares(mlp, x, SquaredError.mean(y), 0.3), lm.State(mlp.initial(rng))
    while not state.stalled:
        state = lm.step(problem, state)
    design = torch.cat([x, torch.ones(1, 40)])
    expected = torch.linalg.solve(design @ design.T / 40 + 0.3 * torch.eye(4, dtype=torch.float64), design @ y[0] / 40)
    torch.testing.assert_close(state.weights, expected)


def test_a_large_step_can_be_abandoned_part_of_the_way():
    mlp, x, pulses = Mlp.of(1, (20, 20), 1, "tanh"), torch.linspace(-1, 1, 8000, dtype=torch.float64)[None], []
    problem = lm.LeastSquares(mlp, x, SquaredError.mean(x.sin()))
    lm.step(problem, lm.State(mlp.initial(np.random.default_rng(0))), lambda: pulses.append(None))
    assert len(pulses) > 8


@pytest.mark.parametrize("by_values", [False, True])
def test_a_system_that_cannot_be_factorised_gives_no_step(by_values):
    mlp, x = Mlp.of(1, (3,), 1, "tanh"), torch.linspace(-1, 1, 5, dtype=torch.float64)[None]
    start = lm.State(mlp.initial(np.random.default_rng(0)))
    state = lm.step(lm.LeastSquares(mlp, x, SquaredError.mean(x), -1e12), start, by_values=by_values)
    assert state.stalled
    assert torch.equal(state.weights, start.weights)
