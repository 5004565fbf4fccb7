import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.stats import norm

import surro
from surro.model.activations import ACTIVATIONS
from surro.model.network import LOG, ONE_HOT, Network
from tests.library.model.examples import KINDS, example, models, points


def in_torch(network: Network, row: torch.Tensor) -> torch.Tensor:
    encoder, decoder, tensor = network.encoder, network.decoder, torch.tensor
    t = row[encoder.source]
    log, hot, origin = tensor(encoder.kind == LOG), tensor(encoder.kind == ONE_HOT), tensor(encoder.origin)
    t = torch.where(log, torch.where(log, t - origin, 1).abs().log(), torch.where(hot, (t == origin).double(), t))
    z = 0 * row.sum()
    for member in network.members:
        a = (t - tensor(encoder.centre)) * tensor(encoder.scale)
        for layer in member:
            a = ACTIVATIONS[layer.activation].value(torch, tensor(layer.weight) @ a + tensor(layer.bias))
        z = z + a
    y, sign = tensor(decoder.centre) + tensor(decoder.scale) * z, tensor(decoder.sign)
    return y.softmax(0) if decoder.softmax else torch.where(sign != 0, sign * (y * sign.abs()).exp(), y)


@given(models())
@settings(max_examples=40, deadline=None, derandomize=True)
def test_against_autograd(model):
    x = points(model, 4)
    prediction = model.predict(x, jacobian=True, hessian=True)

    def jacobian(row):
        return torch.autograd.functional.jacobian(lambda r: in_torch(model.network, r), row, create_graph=True)

    row = torch.tensor(x[3], requires_grad=True)
    first, second = jacobian(row).detach().numpy(), torch.autograd.functional.jacobian(jacobian, row).numpy()
    for actual, expected in ((prediction.jacobian[3], first), (prediction.hessian[3], second)):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("kind", ["many_units", "everything"])
def test_blocks_of_rows_join_up(kind):
    model = example(**KINDS[kind])
    x = points(model, 500)
    for derivative in (model.jacobian, model.hessian):
        np.testing.assert_allclose(derivative(x)[-3:], derivative(x[-3:]), atol=1e-12)


def test_black_scholes_price_and_greeks():
    strike, rate = 100, 0.05
    d1 = f"(log(spot/{strike}) + ({rate} + vol^2/2)*years) / (vol*sqrt(years))"
    d2 = f"{d1} - vol*sqrt(years)"
    price = f"spot*(1 + erf(({d1})/sqrt(2)))/2 - {strike}*exp(-{rate}*years)*(1 + erf(({d2})/sqrt(2)))/2"
    model = surro.fit(price, {"spot": (80, 120), "vol": (0.15, 0.4), "years": (0.5, 2)}, time_limit=300)

    x = np.random.default_rng(0).uniform([82, 0.16, 0.6], [118, 0.39, 1.9], (500, 3))
    spot, vol, years = x.T
    spread = vol * np.sqrt(years)
    d = (np.log(spot / strike) + rate * years) / spread + spread / 2
    found = model.predict(x, jacobian=True, hessian=True)
    checks = {
        "price": (
            found.outputs[:, 0],
            spot * norm.cdf(d) - strike * np.exp(-rate * years) * norm.cdf(d - spread),
            1e-4,
        ),
        "delta": (found.jacobian[:, 0, 0], norm.cdf(d), 1e-3),
        "vega": (found.jacobian[:, 0, 1], spot * norm.pdf(d) * np.sqrt(years), 1e-3),
        "gamma": (found.hessian[:, 0, 0, 0], norm.pdf(d) / (spot * spread), 1e-2),
    }
    for name, (actual, exact, share) in checks.items():
        assert np.abs(actual - exact).max() < share * exact.max(), name
    assert 0 < model.card.metrics.jacobian_nrmse < 1e-3
