import numpy as np
import pytest

from surro.errors import TrainingFailed
from surro.training.methods.teacher import FAMILIES
from surro.training.solvers.gaussian_process import BoxCox, Family, GaussianProcess, misfit
from surro.training.solvers.kernels import Decaying

RADIAL = Family((Decaying(), Decaying(fine=True)), bent=False, powered=False)


def example(family, points=25):
    """The radial family has two columns and no warp."""
    rng = np.random.default_rng(points)
    u, mean = rng.random((points, 3)), family.prior(3)[0]
    y, parameters = np.exp(np.sin(u @ [[1], [2], [3]])), mean + 0.3 * rng.standard_normal(len(mean))
    parameters[0] = -5
    return (parameters, u, np.c_[y, u[:, 0]], None) if family == RADIAL else (parameters, u, y, BoxCox.of(y))


@pytest.mark.parametrize("family", [*FAMILIES, RADIAL])
def test_the_gradient_over_several_patches_matches_finite_differences(family):
    parameters, u, y, warp = example(family)
    patches = [(u, y), example(family, 12)[1:3]]

    def value(at):
        return misfit(family, at, patches, warp)[0]

    expected = [(value(parameters + step) - value(parameters - step)) / 2e-6 for step in 1e-6 * np.eye(len(parameters))]
    np.testing.assert_allclose(misfit(family, parameters, patches, warp)[1], expected, atol=1e-5)


@pytest.mark.parametrize("family", [*FAMILIES, RADIAL])
def test_leaving_out_matches_conditioning_again(family):
    parameters, u, y, warp = example(family)
    without = [GaussianProcess(family, parameters, np.delete(u, i, 0), np.delete(y, i, 0), warp) for i in range(5)]
    again = [process(u[[i]])[0] for i, process in enumerate(without)]
    np.testing.assert_allclose(GaussianProcess(family, parameters, u, y, warp).left_out[:5], again, rtol=1e-8)


def test_a_singular_covariance_is_mended_and_a_senseless_one_refused():
    parameters, u, y, _ = example(RADIAL, 400)
    parameters[0], u, y = -700, np.tile(u[:4], (100, 1)), np.tile(y[:4], (100, 1))
    np.testing.assert_allclose(GaussianProcess(RADIAL, parameters, u, y)(u), y, atol=1e-6)
    with pytest.raises(TrainingFailed, match="factorised"):
        GaussianProcess(RADIAL, parameters, u * np.nan, y)


@pytest.mark.parametrize("y", [[1, 5, 90], [-90, -5, -1], [-3, 0, 4], [1e6, 1e6 + 1, 1e6 + 3]])
@pytest.mark.parametrize("power", [-1, 0, 1, 2.5])
def test_a_warp_is_undone(y, power):
    y = np.array(y, dtype=float)
    warp = BoxCox.of(y)
    np.testing.assert_allclose(warp.inverse(warp(y, power)[0], power), y, rtol=1e-10, atol=1e-12)
