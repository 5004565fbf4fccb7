import numpy as np
import pytest
from scipy import stats

from surro.model.network import ONE_HOT, Decoder, Layer, Network
from surro.training.assessment.sensitivity import sensitivity
from surro.training.coding.scalings import Feature, encoder
from tests.library.training.tabular import table

CUBE = table([[0, 0, 0], [1, 1, 1]]).target
PLAIN = encoder(Feature(i) for i in range(3))


def linear(weight, features=PLAIN, scale=1.0, softmax=False):
    zeros = np.zeros(len(weight))
    layer = Layer(np.array(weight, dtype=np.float64), zeros, "identity")
    return Network(features, ((layer,),), Decoder(zeros, zeros + scale, zeros, softmax))


def shares(target, network, rows=None):
    indices = sensitivity(target, network, np.random.default_rng(0), rows)
    return np.array([list(indices.first_order["y0"].values()), list(indices.total["y0"].values())])


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_a_sum_is_shared_by_its_terms_and_an_idle_input_gets_zero(scale):
    found = shares(CUBE, linear([[3, 4, 1e-7]], scale=scale))
    np.testing.assert_allclose(found, [[0.36, 0.64, 0]] * 2, atol=0.005)
    assert not found[:, 2].any()


def test_interactions_agree_with_scipy():
    rng = np.random.default_rng(1)
    member = Layer(4 * rng.standard_normal((6, 3)), np.zeros(6), "sin"), Layer(np.ones((1, 6)), np.zeros(1), "identity")
    network = Network(PLAIN, (member,), linear([[0, 0, 0]]).decoder)
    expected = stats.sobol_indices(func=lambda x: network(x.T).T, n=1 << 15, dists=[stats.uniform()] * 3, rng=rng)
    assert (expected.total_order > expected.first_order + 0.1).all()
    np.testing.assert_allclose(shares(CUBE, network), [expected.first_order, expected.total_order], atol=0.02)


def test_a_constant_depends_on_nothing():
    assert not shares(CUBE, linear([[0, 0, 0]])).any()


def test_a_table_varies_its_inputs_as_its_columns_do():
    rng = np.random.default_rng(2)
    rows = table(np.column_stack([rng.random(5000) < 0.2, 0.4 * rng.standard_normal(5000)]), categories={0: 2})
    network = linear([[1, 1]], encoder([Feature(0, ONE_HOT, 1), Feature(1)]))
    np.testing.assert_allclose(shares(rows.target, network, rows.x), 0.5, atol=0.03)


def test_a_classifier_has_one_set_of_shares():
    target = table([[0, 0, 0], [1, 1, 1]], classes=["a", "b", "c"]).target
    found = shares(target, linear([[0, 0, 0], [0, 5, 0], [0, -5, 0]], softmax=True))
    np.testing.assert_allclose(found, [[0, 1, 0]] * 2, atol=0.01)
