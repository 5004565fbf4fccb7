"""Error for CPU time: Surro, through HTTP, against five peers, on published functions. Each fit has one core.

python -m benchmarks.accuracy [--lanes N] [FUNCTION ...]
"""

import argparse
import math
import os
import re
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

from benchmarks import fit_peers
from benchmarks.functions import CASES, Case
from surro.model.metrics import nrmse
from surro.targets.builtin import builtins
from surro.training.data.space import Space
from surro_service.client import Client
from tests.service.servers import Server

SECONDS = 10
PEER_POINTS, TRUE_POINTS = 20_000, 500_000


@dataclass(frozen=True)
class Fit:
    seconds: float  # from request to answer
    weights: int
    tolerance_met: bool | None
    reported: float  # NRMSE
    true: float
    reported_largest: float
    true_largest: float  # at the fresh points, and at the input that the card names
    true_relative: float


@dataclass(frozen=True)
class Result:
    case: str
    peers: dict[str, float]
    long: Fit
    short: Fit
    default: Fit

    @property
    def gain(self) -> float:
        return min(self.peers.values()) / self.long.true

    @property
    def best_learner(self) -> float:
        """The best neural or Kriging peer's error."""
        return min(error for peer, error in self.peers.items() if peer != "chebyshev")


def by_surro(server: Server, client: Client, case: Case, **settings: float) -> Fit:
    start = time.perf_counter()
    job = server.ask("POST", "/train", params={"wait": 120}, json={"target": case.name, **settings})
    seconds = time.perf_counter() - start
    model, metrics, target = client.model(case.name, job["version"]), job["metrics"], case.function.target
    rng = np.random.default_rng(1)
    x = Space.of(target).uniform(TRUE_POINTS, rng)
    small_ends = Space.of(target).spread_out.place(rng.uniform(-0.05, 1.05, (PEER_POINTS, case.inputs)).clip(0, 1))
    x = np.vstack([x, small_ends, list(metrics["max_abs_error_at"].values())])
    y, predicted = case.function.evaluate(x), model(x)
    misses = np.abs(predicted - y)
    true = float(nrmse(y[:TRUE_POINTS], predicted[:TRUE_POINTS])[0])
    relative = float((misses / y).max()) if case.group == "decades" else math.nan
    weights = server.ask("GET", f"/models/{case.name}/versions/{job['version']}")["architecture"]["weights"]
    reported = metrics["nrmse"], true, metrics["max_abs_error"], float(misses.max())
    return Fit(seconds, weights, job["tolerance_met"], *reported, relative)


def by_peers(case: Case) -> dict[str, float]:
    x = Space.of(case.function.target).uniform(PEER_POINTS, np.random.default_rng(1))
    with warnings.catch_warnings(action="ignore"):
        predictors = {name: fit_peers.fit(peer, case.function, SECONDS) for name, peer in fit_peers.PEERS.items()}
        return {name: float(nrmse(case.function.evaluate(x), predict(x))[0]) for name, predict in predictors.items()}


def lane(names: list[str]) -> tuple[list[Result], float]:
    """Some of the functions, on a server of their own. Also gives its worker's peak memory, in MiB."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder)).start()
        try:
            server.train("reciprocal_sum")
            for case in (case for case in CASES if case.name in names):
                if case.name not in builtins():
                    definition = case.function.target.model_dump(include={"name", "inputs", "outputs"})
                    server.ask("POST", "/targets", json=definition)
                with Client(server.url) as client, warnings.catch_warnings(action="ignore"):  # of missed goals
                    fit = partial(by_surro, server, client, case)
                    fits = fit(tolerance=0, time_limit=SECONDS), fit(tolerance=0, time_limit=0.5), fit(time_limit=5)
                results.append(Result(case.name, {} if case.group == "decades" else by_peers(case), *fits))
            status = Path(f"/proc/{server.children('worker')[0].pid}/status").read_text()
            return results, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
        finally:
            server.close()


def report(results: list[Result], mebibytes: float) -> None:
    cases = {case.name: case for case in CASES}
    raced = [result for result in results if result.peers]
    print(
        "| function | inputs | kind | best peer | its error | Surro | in | ratio | best learner | Surro, 0.5 s limit |"
    )
    for r in raced:
        case, best = cases[r.case], min(r.peers, key=r.peers.__getitem__)
        print(
            f"| {r.case}{' *' * case.held_out} | {case.inputs} | {case.group} | {best} | {r.peers[best]:.1e} "
            f"| {r.long.true:.1e} | {r.long.seconds:.1f} s | {r.gain:.2g} | {r.best_learner:.1e} "
            f"| {r.short.true:.1e} in {r.short.seconds:.2f} s |"
        )
    for held_out in (False, True, None):
        chosen = [r for r in raced if cases[r.case].group == "smooth" and held_out in (None, cases[r.case].held_out)]
        if gains := [r.gain for r in chosen if cases[r.case].inputs >= 3]:
            print(
                f"smooth, 3 to 10 inputs, held out {held_out}: mean {geometric_mean(gains):.2g}, least {min(gains):.2g}"
            )

    print("\n| function, default tolerance | seconds | weights | met | reported | true | largest relative error |")
    for r in results:
        d = r.default
        cells = f"{d.seconds:.2f} | {d.weights:,} | {d.tolerance_met} | {d.reported:.1e} | {d.true:.1e}"
        print(f"| {r.case} | {cells} | {'' if math.isnan(d.true_relative) else f'{d.true_relative:.1e}'} |")

    fits = [(r.case, fit) for r in results for fit in (r.long, r.short, r.default)]
    typical = sorted((fit.true / fit.reported, name) for name, fit in fits)
    largest = sorted((fit.true_largest / fit.reported_largest, name) for name, fit in fits)
    print(f"\ntrue over reported NRMSE: {typical[:3]} to {typical[-3:]}")
    print(f"true over reported largest error: {largest[:3]} to {largest[-3:]}")
    print(f"highest true NRMSE with tolerance_met: {max(fit.true for _, fit in fits if fit.tolerance_met):.2g}")
    overrun = max(max(r.long.seconds - SECONDS, r.short.seconds - 0.5, r.default.seconds - 5) for r in results)
    print(f"longest answer past the time limit: {overrun:.2f} s; a worker's peak memory: {mebibytes:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", default=[case.name for case in CASES])
    parser.add_argument("--lanes", type=int, default=1, help="functions at a time; no more than there are cores")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.lanes, get_context("spawn")) as pool:
        lanes = list(pool.map(lane, [options.functions[i :: options.lanes] for i in range(options.lanes)]))
    results = [result for some, _ in lanes for result in some]
    report(sorted(results, key=lambda result: options.functions.index(result.case)), max(peak for _, peak in lanes))


if __name__ == "__main__":
    main()
