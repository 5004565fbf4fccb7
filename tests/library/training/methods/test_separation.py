"""Separation's parts, on functions of [-1, 1]^d whose ranks, jumps and couplings are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.activations import ACTIVATIONS
from surro.training.methods.separation import axis
from surro.training.methods.separation.axis import Cube, OutOfReach
from surro.training.methods.separation.tree import assemble, plan, separate


def cube(function, axes, afford=lambda flops: None):
    contexts = np.random.default_rng(0).uniform(-1, 1, (320, axes))
    return Cube(lambda t: function(*t.T).reshape(-1, len(t)).T, contexts, afford)


def error(known, accuracy):
    a = t = np.random.default_rng(1).uniform(-1, 1, (3000, known.contexts.shape[1]))
    for layer in assemble(separate(known, plan(known), accuracy)):
        a = ACTIVATIONS[layer.activation].value(np, a @ layer.weight.T + layer.bias)
    return np.sqrt(np.square(a - known.evaluate(t)).mean())


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(1, 7), st.integers(1, 3), st.sampled_from([1e-3, 1e-7, 1e-12]), st.integers(0, 99))
def test_a_sum_of_products_is_met_to_the_accuracy_asked(axes, terms, accuracy, seed):
    rates, phases = np.random.default_rng(seed).uniform(0.3, 2, (2, terms, axes, 1))
    assert error(cube(lambda *t: np.cos(rates * t + phases).prod(axis=1).sum(axis=0), axes), accuracy) < 3 * accuracy


def test_several_outputs_share_one_tree():
    assert error(cube(lambda a, b, c: np.array([np.sin(a * b), a + np.exp(c)]), 3), 1e-9) < 3e-9


def test_a_basis_has_the_rank_of_the_function():
    root = separate(cube(lambda a, b: np.sin(a + 2 * b) + a * b, 2), (0, 1), 1e-10)
    assert [len(leaf.mixing) for leaf in root.source] == [3, 3]


def test_inputs_that_depend_on_each_other_are_paired():
    pairs = plan(cube(lambda a, b, c, d: np.sin(3 * a * d) + 1 / (3 + b + c), 4))
    assert sorted(map(sorted, pairs)) == [[0, 3], [1, 2]]


def test_a_jump_is_found_to_rounding_and_costs_no_accuracy():
    known = cube(lambda a, b: np.sin(a) + (a > 0.3137) * (2 + b), 2)
    sides, heights = known.jumps(0, 10)
    assert sides.mean() == pytest.approx(0.3137, abs=1e-14)
    np.testing.assert_allclose(heights[0, :, 0], 2 + known.contexts[:10, 1])
    assert not known.jumps(1, 10)[0].size
    assert error(known, 1e-9) < 3e-9


def test_panels_crowd_around_a_kink():
    mesh = axis.mesh(cube(lambda a: np.abs(a - 0.4), 1), 0, 1e-8)
    assert mesh.centres[mesh.widths.argmin()] == pytest.approx(0.4, abs=1e-3)
    assert np.square(mesh.weights).sum() == pytest.approx(1)


def test_a_slanted_jump_is_out_of_reach():
    with pytest.raises(OutOfReach):
        error(cube(lambda a, b: 1.0 * (a + b > 0.1), 2), 1e-6)


def test_work_that_cannot_be_afforded_is_not_begun():
    def afford(flops):
        raise OutOfReach

    with pytest.raises(OutOfReach):
        error(cube(np.multiply, 2, afford), 1e-6)
