"""Each optimiser's step and each loss against a reference: torch's own, autograd, or the dense formula."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.network import Decoder
from surro.model.settings import OptimizerSettings
from surro.training.coding import examples
from surro.training.coding.scalings import Feature, Scaling, encoder
from surro.training.data.observations import Observations
from surro.training.options import MAX_SYSTEM
from surro.training.solvers import levenberg_marquardt as lm
from surro.training.solvers.losses import CrossEntropy, Huber, SquaredError
from surro.training.solvers.mlp import Linearisation, Mlp, blocks
from surro.training.solvers.optimizers import Batches, Objective, Schedule


def regression(hidden=(5,), rows=40, l2=0.0):
    rng = np.random.default_rng(0)
    source = Observations.of(rng.standard_normal((rows, 3)), rng.standard_normal((rows, 2)))
    unscaled = Scaling(encoder(map(Feature, range(3))), Decoder(np.zeros(2), np.ones(2), np.zeros(2)))
    batches = Batches(examples.Examples(source, np.arange(2), unscaled, np.arange(rows)))
    mlp = Mlp.of(3, hidden, 2, "tanh")
    return Objective(mlp, batches, None, SquaredError.mean, l2, lambda: None), mlp.initial(rng)


def by_autograd(whole, weights):
    x, y = whole.rows[slice(None)]
    weights = weights.clone().requires_grad_()
    value = torch.nn.functional.mse_loss(whole.mlp(weights, x), y) + whole.l2 * weights.square().sum()
    return value.item(), torch.autograd.grad(value, weights)[0]


def test_gradient_over_many_blocks_of_rows_that_are_encoded_as_they_are_needed(monkeypatch):
    monkeypatch.setattr(examples, "HELD_VALUES", 0)
    whole, weights = regression((600,), rows=1000, l2=0.01)
    assert len(list(blocks(whole.mlp, 1000))) > 3
    torch.testing.assert_close(whole.with_gradient(weights), by_autograd(whole, weights))


@pytest.mark.parametrize(
    ("name", "momentum", "rule"),
    [
        ("sgd", 0.0, lambda g, v, s, t: g),
        ("sgd", 0.5, lambda g, v, s, t: v.mul_(0.5).add_(g)),
        ("adagrad", 0.0, lambda g, v, s, t: g / (s.add_(g * g).sqrt() + 1e-10)),
        ("rmsprop", 0.5, lambda g, v, s, t: v.mul_(0.5).add_(g / (s.lerp_(g * g, 0.01).sqrt() + 1e-8))),
        (
            "adam",
            0.8,
            lambda g, v, s, t: (
                v.lerp_(g, 0.2) / (1 - 0.8**t) / ((s.lerp_(g * g, 0.001) / (1 - 0.999**t)).sqrt() + 1e-8)
            ),
        ),
    ],
)
def test_first_order_steps_are_the_published_ones(name, momentum, rule):
    whole, weights = regression()
    optimizer, expected, state = (
        Schedule(name, 40, 40, 40, momentum=momentum).optimizer(weights),
        weights,
        torch.zeros(2, len(weights)).double(),
    )
    for t in range(1, 6):
        weights = optimizer.step(whole, weights, 0.05).weights
        expected = expected - 0.05 * rule(by_autograd(whole, expected)[1], *state, t)
    torch.testing.assert_close(weights, expected)


def test_lbfgs_solves_least_squares_and_then_stalls():
    whole, weights = regression(())
    optimizer = Schedule("lbfgs", 40, 40, 40).optimizer(weights)
    for _ in range(100):
        step = optimizer.step(whole, weights, 0)
        weights = step.weights
    rows = whole.rows.examples
    solution = np.linalg.lstsq(np.column_stack([rows.x, np.ones(40)]), rows.y)[0]
    np.testing.assert_allclose(weights.view(2, 4).T, solution, atol=1e-6)
    assert step.stalled


def test_kernel_is_the_jacobian_times_its_transpose():
    whole, weights = regression((6, 5), rows=7)
    x, root = whole.least_squares.x, torch.linspace(0.5, 2, 14).double().view(2, 7)
    scaled = torch.autograd.functional.jacobian(lambda w: (root * whole.mlp(w, x)).ravel(), weights)
    torch.testing.assert_close(lm.kernel(Linearisation(whole.mlp, weights, x), root, lambda: None), scaled @ scaled.T)


@pytest.mark.parametrize("l2", [0.0, 0.3])
def test_dual_step_is_the_damped_newton_step_of_a_linear_model(l2):
    whole, weights = regression((), rows=3, l2=l2)
    problem = lm.LeastSquares(whole.mlp, whole.least_squares.x, whole.least_squares.loss, l2)
    jacobian = torch.autograd.functional.jacobian(lambda w: whole.mlp(w, problem.x).ravel(), weights)
    matrix = jacobian.T @ jacobian / 6 + (l2 + 0.1) * torch.eye(8, dtype=torch.float64)
    expected = weights - torch.linalg.solve(matrix, by_autograd(whole, weights)[1] / 2)
    moved = lm.step(problem, lm.State(weights, 0.1), by_values=True)
    torch.testing.assert_close(moved.weights, expected)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(classes=st.integers(2, 6), seed=st.integers(0, 99), size=st.sampled_from([0.1, 3.0, 500.0]))
def test_losses_match_torchs(classes, seed, size):
    rng, logits = np.random.default_rng(seed), 1 if classes == 2 else classes
    z = torch.tensor(size * rng.standard_normal((logits, 9)), requires_grad=True)
    labels, target = torch.tensor(rng.integers(classes, size=9)), torch.tensor(rng.standard_normal(z.shape))
    padded = torch.cat([z.new_zeros(classes - len(z), 9), z])
    for loss, expected in (
        (CrossEntropy.of(labels[None].double(), classes, logits), torch.nn.functional.cross_entropy(padded.T, labels)),
        (Huber(target, torch.full((len(z), 1), 0.5)), 2 * torch.nn.functional.huber_loss(z, target, delta=0.5)),
    ):
        half_gradient, curvature = loss.derivatives(z)
        torch.testing.assert_close(loss(z), expected)
        torch.testing.assert_close(2 * half_gradient, torch.autograd.grad(expected, z)[0])
        assert (curvature >= 0).all()


@pytest.mark.parametrize(
    ("widths", "rows", "exact", "name", "whole"),
    [
        ((2, 12, 12, 1), 1000, False, "lm", True),
        ((20, 16, 16, 1), 10**6, False, "lm", False),
        ((8, 100, 100, 1), 50_000, True, "lm", False),
        ((1000, 100, 10), 100, False, "lm", True),
        ((20, 256, 256, 1), 10**6, False, "adam", False),
        ((2, 2000, 2000, 1), 50_000, True, "adam", False),
        ((5, 50, 50, 40), 1000, False, "lbfgs", True),
    ],
)
def test_the_schedule_follows_the_size(widths, rows, exact, name, whole):
    schedule = Schedule.choose(OptimizerSettings(), Mlp(widths, ("tanh",) * (len(widths) - 2)), rows, 60, exact)
    assert (schedule.name, schedule.batch == rows) == (name, whole)


@settings(derandomize=True, deadline=None)
@given(
    features=st.integers(1, 2000),
    hidden=st.lists(st.integers(1, 1000), max_size=3),
    outputs=st.integers(1, 200),
    rows=st.integers(2, 10**7),
    seconds=st.floats(0.01, 10**5),
    exact=st.booleans(),
)
def test_a_second_order_system_stays_bounded_as_its_batch_grows(features, hidden, outputs, rows, seconds, exact):
    mlp = Mlp.of(features, tuple(hidden), outputs, "tanh")
    schedule = Schedule.choose(OptimizerSettings(name="lm"), mlp, rows, seconds, exact)
    while finer := schedule.refined():
        schedule = finer
    assert 1 <= schedule.batch <= rows
    assert min(mlp.size, schedule.batch * outputs) <= MAX_SYSTEM
    assert schedule.batch * sum(mlp.widths) <= 4e6
