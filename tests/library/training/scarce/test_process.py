import numpy as np
import pytest

from surro.training.scarce.blend import FAMILIES
from surro.training.scarce.process import Likelihood, Process
from surro.training.scarce.warps import BoxCox


def example(family):
    rng = np.random.default_rng(0)
    u, (mean, _) = rng.random((25, 3)), family.prior(3)
    y, parameters = np.exp(np.sin(u @ [1, 2, 3])), mean + 0.3 * rng.standard_normal(len(mean))
    parameters[0] = -5
    return parameters, u, y, BoxCox.of(y)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_gradient_matches_finite_differences(family):
    parameters, *data = example(family)

    def misfit(at):
        return Likelihood(family, at, *data).misfit()

    steps = 1e-6 * np.eye(len(parameters))
    expected = [(misfit(parameters + step)[0] - misfit(parameters - step)[0]) / 2e-6 for step in steps]
    np.testing.assert_allclose(misfit(parameters)[1], expected, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_leaving_out_matches_conditioning_again(family):
    parameters, u, y, warp = example(family)
    again = [Process(family, parameters, np.delete(u, i, 0), np.delete(y, i), warp)(u[[i]])[0] for i in range(5)]
    np.testing.assert_allclose(Process(family, parameters, u, y, warp).left_out[:5], again, rtol=1e-8)


@pytest.mark.parametrize("y", [[1, 5, 90], [-90, -5, -1], [-3, 0, 4], [1e6, 1e6 + 1, 1e6 + 3]])
@pytest.mark.parametrize("power", [-1, 0, 1, 2.5])
def test_a_warp_is_undone(y, power):
    y = np.array(y, dtype=float)
    warp = BoxCox.of(y)
    np.testing.assert_allclose(warp.inverse(warp(y, power)[0], power), y, rtol=1e-10, atol=1e-12)
