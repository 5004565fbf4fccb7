import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.model.network import Decoder, Network
from surro.training.coding.outputs import averaged
from surro.training.coding.scalings import Feature, encoder
from surro.training.selection.candidate import Candidate, Score
from surro.training.selection.leaderboard import blend
from surro.training.selection.scheduling import successive_halving
from surro.training.solvers.mlp import Mlp


def mean_square(misses):
    return np.square(misses).mean(axis=1)


def test_errors_that_cancel_are_blended_within_the_cap():
    misses, sizes = np.array([[1.0, 1], [-3, -3], [9, -9]]), np.array([10.0, 10, 1])
    np.testing.assert_allclose(blend(misses, mean_square, sizes), [0.75, 0.25, 0])
    np.testing.assert_allclose(blend(misses, mean_square, sizes, max_weights=15), [1, 0, 0])


def test_halving_leaves_the_time_to_the_best_stream():
    def stream(name, shortfall):
        return (Candidate(name, None, score=Score(0, None, shortfall, shortfall), seconds=1) for _ in range(20))

    names = [each.method for each in successive_halving([*map(stream, "abcd", (5, 2, 9, 3))], 2)]
    assert [names.count(name) for name in "abcd"] == [2, 20, 2, 6]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.lists(st.integers(0, 3), min_size=1, unique=True), min_size=2, max_size=4), st.integers(0, 99))
def test_an_average_of_networks_with_their_own_scalings_is_exact(sources, seed):
    rng, networks = np.random.default_rng(seed), []
    for own in sources:
        mlp, decoder = Mlp.of(len(own), (3,), 2, "tanh"), Decoder(*rng.random((2, 2)), np.array([0.0, -1]))
        networks.append(Network(encoder(map(Feature, own)), (mlp.member(mlp.initial(rng)),), decoder))
    x, shares = rng.random((5, 4)), rng.dirichlet(np.ones(len(networks)))
    each, mean = np.array([network(x) for network in networks]), averaged(networks, shares)(x)
    assert mean[:, 0] == pytest.approx(shares @ each[..., 0])
    assert mean[:, 1] == pytest.approx(-np.exp(shares @ np.log(-each[..., 1])))
