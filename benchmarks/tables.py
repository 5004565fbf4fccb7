"""Surro's default request against four scikit-learn models on real tables; and a million rows. Each fit has one core.

python -m benchmarks.tables FOLDER [--processes 2] [--no-million]

FOLDER holds CSV files with a header, whose last column is the output. Every fifth row is kept for the test.
"""

import argparse
import os
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.neural_network import MLPRegressor

import surro
from surro.arrays import Array

TUNING_ROWS = 1000  # for the Gaussian process's kernel; it is then conditioned on every row


@dataclass(frozen=True)
class Result:
    rmse: float
    reported: float
    reported_by_row: float
    ungrouped: float  # the RMSE with `groups=[]`
    covered: Array  # each test row
    accepted: float
    weights: int
    seconds: float


def split(path: Path) -> tuple[Array, Array, Array, Array]:
    values = np.loadtxt(path, delimiter=",", skiprows=1)
    test = np.arange(len(values)) % 5 == 4
    return values[~test, :-1], values[~test, -1], values[test, :-1], values[test, -1]


def rmse(predicted: Array, y: Array) -> float:
    return float(np.sqrt(np.square(predicted - y).mean()))


def by_surro(x: Array, y: Array, x_test: Array, y_test: Array) -> Result:
    model = surro.fit((x, y))
    answer = model.predict(x_test, "allow", interval=0.95)
    covered = (answer.lower[:, 0] <= y_test) & (y_test <= answer.upper[:, 0])
    accepted = 1 - len(answer.out_of_domain_rows) / len(x_test)
    card = model.card
    error = rmse(answer.outputs[:, 0], y_test)
    metrics, by_row, ungrouped = card.metrics, card.metrics.rmse, error
    if metrics.row_wise_nrmse is not None:
        by_row = metrics.row_wise_nrmse * y.std()
        ungrouped = rmse(surro.fit((x, y), groups=[])(x_test, out_of_domain="allow")[:, 0], y_test)
    return Result(error, metrics.rmse, by_row, ungrouped, covered, accepted, card.architecture.weights, card.seconds)


def by_peers(x: Array, y: Array, x_test: Array, y_test: Array) -> dict[str, float]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    u, u_test, z = (
        (x - x.mean(axis=0)) / x.std(axis=0),
        (x_test - x.mean(axis=0)) / x.std(axis=0),
        (y - y.mean()) / y.std(),
    )
    some = np.random.default_rng(0).permutation(len(x))[:TUNING_ROWS]
    kernel = ConstantKernel() * Matern(np.full(x.shape[1], 2.0), nu=2.5) + WhiteKernel(0.01, (1e-8, 1))
    tuned = GaussianProcessRegressor(kernel).fit(u[some], z[some]).kernel_
    peers = {
        "MLP": MLPRegressor(
            hidden_layer_sizes=(100, 100),
            max_iter=500,
            tol=1e-6,
            n_iter_no_change=30,
            early_stopping=len(x) > 3000,
            random_state=0,
        ),
        "boosting": HistGradientBoostingRegressor(
            max_iter=1000, learning_rate=0.05, min_samples_leaf=5, random_state=0
        ),
        "extra trees": ExtraTreesRegressor(300, random_state=0),
        "Gaussian process": GaussianProcessRegressor(tuned, optimizer=None),
    }
    return {name: rmse(peer.fit(u, z).predict(u_test) * y.std() + y.mean(), y_test) for name, peer in peers.items()}


def million_rows() -> str:
    """Friedman's first function of 5 inputs, 14 inputs with no effect, and noise of deviation 0.1."""

    def friedman(x: Array) -> Array:
        return 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]

    rng = np.random.default_rng(0)
    x, fresh = rng.random((1_000_000, 19)), rng.random((20_000, 19))
    y = friedman(x) + 0.1 * rng.standard_normal(len(x))
    fit, started = surro.fit, time.perf_counter()
    model = fit((x, y))
    seconds, mebibytes = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    error = rmse(model(fresh, out_of_domain="allow")[:, 0], friedman(fresh))
    return (
        f"1,000,000 rows of 20 columns: {seconds:.0f} s, {mebibytes:.0f} MiB at most, reported RMSE "
        f"{model.card.metrics.rmse:.4f}, RMSE against the function without noise {error:.4f}"
    )


def report(names: list[str], ours: list[Result], theirs: list[dict[str, float]]) -> None:
    ratios = [result.rmse / min(peers.values()) for result, peers in zip(ours, theirs, strict=True)]
    columns = [
        "table",
        *theirs[0],
        "Surro",
        "/ best peer",
        "`groups=[]`",
        "on its card",
        "row-wise",
        "covered",
        "in domain",
        "weights",
        "s",
    ]
    print("|", " | ".join(columns), "|\n|---" + "|--:" * (len(columns) - 1) + "|")
    for name, r, peers, ratio in zip(names, ours, theirs, ratios, strict=True):
        errors = " | ".join(f"{error:#.3g}" for error in (*peers.values(), r.rmse))
        print(
            f"| {name} | {errors} | {ratio:.2f} | {r.ungrouped:#.3g} | {r.reported:#.3g} | {r.reported_by_row:#.3g} "
            f"| {r.covered.mean():.1%} | {r.accepted:.1%} "
            f"| {r.weights:,} | {r.seconds:.0f} |"
        )
    print(f"\nSurro / best peer: geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    print(f"95 % intervals cover {np.concatenate([r.covered for r in ours]).mean():.1%} of all test rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--million", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    tables = {path.stem: split(path) for path in sorted(options.folder.glob("*.csv"), key=lambda p: -p.stat().st_size)}
    with ProcessPoolExecutor(options.processes, get_context("spawn")) as processes:
        million = processes.submit(million_rows) if options.million else None  # first, so that the peak is its own
        ours, theirs = ([processes.submit(fit, *rows) for rows in tables.values()] for fit in (by_surro, by_peers))
        report(list(tables), [job.result() for job in ours], [job.result() for job in theirs])
        if million:
            print(million.result())


if __name__ == "__main__":
    main()
