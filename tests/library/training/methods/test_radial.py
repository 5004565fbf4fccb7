import numpy as np

from surro.model.network import Decoder, Network
from surro.training.coding.scalings import Feature, encoder
from surro.training.methods.radial import members
from surro.training.solvers.gaussian_process import Family, GaussianProcess
from surro.training.solvers.kernels import Decaying


def test_the_members_are_the_mean_of_the_process():
    rng, family = np.random.default_rng(0), Family((Decaying(), Decaying(fine=True)), bent=False, powered=False)
    x, parameters = rng.standard_normal((9, 3)), family.prior(3)[0] + rng.normal(0, 0.5, 12)
    process = GaussianProcess(family, parameters, x[:5], 3 + rng.standard_normal((5, 2)))
    network = Network(encoder(map(Feature, range(3))), tuple(members(process)), Decoder(*np.array([[0.0, 1, 0]] * 2).T))
    np.testing.assert_allclose(network(x), process(x), atol=1e-12)
