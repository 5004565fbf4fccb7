"""Five other ways to fit a function, each at settings that suit it, on one core.

A peer is given points in [-1, 1]^d, standardised values and a budget in CPU-seconds, and returns a predictor.
"""

import math
import time
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
import torch
import torch_levenberg_marquardt as tlm
from numpy.polynomial.chebyshev import chebvander
from sklearn.neural_network import MLPRegressor
from smt.surrogate_models import KRG

from surro.arrays import Array
from surro.targets.source import Function, box
from surro.training.data.space import sobol

Predictor = Callable[[Array], Array]
Peer = Callable[[Array, Array, float], Predictor]


def scikit_learn(u: Array, y: Array, seconds: float) -> Predictor:
    regressor = MLPRegressor(
        hidden_layer_sizes=(32, 32),
        activation="tanh",
        solver="lbfgs",
        alpha=0,
        tol=1e-14,
        max_iter=10**6,
        max_fun=round(500 * seconds),
        random_state=0,
    )
    return regressor.fit(u[:2048], y[:2048]).predict


def adam(u: Array, y: Array, seconds: float) -> Predictor:
    network, predict = _tanh_network(u.shape[1], 64)
    points, values = torch.tensor(u), torch.tensor(y).unsqueeze(1)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    end = time.process_time() + seconds
    while (left := end - time.process_time()) > 0:
        optimiser.param_groups[0]["lr"] = 1e-2 * math.sin(math.pi / 2 * left / seconds) ** 2  # cosine decay
        batch = torch.randint(len(points), (256,))
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(points[batch]), values[batch]).backward()
        optimiser.step()
    return predict


def torch_lm(u: Array, y: Array, seconds: float) -> Predictor:
    network, predict = _tanh_network(u.shape[1], 16)
    count = 2048 if u.shape[1] < 5 else 4096
    points, values = torch.tensor(u[:count]), torch.tensor(y[:count]).unsqueeze(1)
    trainer = tlm.training.LevenbergMarquardtModule(model=network, loss_fn=tlm.loss.MSELoss(), solve_method="cholesky")
    end = time.process_time() + seconds
    while time.process_time() < end:
        trainer.training_step(points, values)
    return predict


def kriging(u: Array, y: Array, seconds: float) -> Predictor:
    """SMT's. It has no clock: the number of points sets its time."""
    count = 300 if u.shape[1] < 5 else 200
    process = KRG(theta0=[0.1], n_start=3, print_global=False)
    process.set_training_values(u[:count], y[:count])
    process.train()
    return _in_blocks(process.predict_values)


def chebyshev(u: Array, y: Array, seconds: float) -> Predictor:
    """Least squares on all terms up to a total degree: at most 40, and at most 2,000 terms."""
    inputs = u.shape[1]
    degree = next(k for k in range(40, 0, -1) if math.comb(inputs + k, k) <= 2000)
    terms = combinations_with_replacement(range(inputs + 1), degree)  # the extra symbol pads a term of lower degree
    degrees = np.array([[term.count(i) for i in range(inputs)] for term in terms])

    def design(v: Array) -> Array:
        return math.prod(chebvander(v[:, i], degree)[:, degrees[:, i]] for i in range(inputs))

    coefficients = np.linalg.lstsq(design(u), y)[0]
    return _in_blocks(lambda v: design(v) @ coefficients)


PEERS: dict[str, Peer] = {peer.__name__: peer for peer in (scikit_learn, adam, torch_lm, kriging, chebyshev)}


def fit(peer: Peer, function: Function, seconds: float = 10, points: int = 4096) -> Predictor:
    """A predictor from (rows, inputs) to (rows, 1), in the function's own units."""
    low, high = box(function.target)
    unit = sobol(points, len(low), np.random.default_rng(0))
    y = function.evaluate(low + unit * (high - low))[:, 0]
    predict = peer(2 * unit - 1, (y - y.mean()) / y.std(), seconds)
    return lambda x: y.mean() + y.std() * predict(2 * (x - low) / (high - low) - 1).reshape(-1, 1)


def _tanh_network(inputs: int, width: int) -> tuple[torch.nn.Module, Predictor]:
    torch.manual_seed(0)
    hidden = [part for size in (inputs, width) for part in (torch.nn.Linear(size, width), torch.nn.Tanh())]
    network = torch.nn.Sequential(*hidden, torch.nn.Linear(width, 1)).double()
    return network, lambda v: network(torch.tensor(v)).detach().numpy()


def _in_blocks(predict: Predictor) -> Predictor:
    return lambda v: np.concatenate([predict(v[start : start + 2000]) for start in range(0, len(v), 2000)])
