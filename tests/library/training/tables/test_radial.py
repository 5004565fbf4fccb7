import numpy as np
from scipy.optimize import approx_fprime

from surro.model.network import Decoder, Network
from surro.training.scaling import Feature, encoder
from surro.training.tables.radial import Kernel, _misfit, _unpack


def test_a_member_is_its_kernel_expansion():
    rng = np.random.default_rng(0)
    kernel, x = Kernel(np.array([0.1, 3, 1]), 0.01, 0.7), rng.standard_normal((9, 3))
    centres, coefficients = x[:5], rng.standard_normal((5, 2))
    plain = Decoder(np.zeros(2), np.ones(2), np.zeros(2))
    network = Network(encoder(Feature(i) for i in range(3)), (kernel.member(centres, coefficients),), plain)
    np.testing.assert_allclose(network(x), kernel(x, centres)[0] @ coefficients, atol=1e-12)


def test_the_likelihood_has_the_gradient_that_is_claimed():
    rng = np.random.default_rng(1)
    patches = [(rng.standard_normal((rows, 3)), rng.standard_normal((rows, 2))) for rows in (12, 7)]
    logs = rng.normal(-1, 0.5, 11)
    numerical = approx_fprime(logs, lambda logs: _misfit(*_unpack(logs, 3), patches)[0], 1e-7)
    np.testing.assert_allclose(_misfit(*_unpack(logs, 3), patches)[1], numerical, atol=1e-5)
