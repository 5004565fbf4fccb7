"""Whether it matters how observations arrive: as a function's calls, as a table of them, or by a sampling method.

python -m benchmarks.parity [NAME ...] [--calls 90 2000] [--seeds 0 1 2] [--seconds 10] [--methods lhs grid]
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from statistics import geometric_mean

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

import surro
from benchmarks.functions import CASES
from surro.model.metrics import nrmse
from surro.model.settings import Settings
from surro.targets.source import Function
from surro.training.data.space import Space
from surro.training.fit import train
from surro.training.progress import Watcher

FUNCTIONS = {case.name: case.function for case in CASES}
USUAL = ["franke", "hartmann3", "friedman", "otl_circuit", "piston", "borehole"]


def errors(name: str, calls: int, seed: int, seconds: float, methods: list[str]) -> list[float]:
    """As a function, as a table, and with each method."""
    function, seen = FUNCTIONS[name], []
    logged = Function(function.target, lambda x: seen.append(x) or function.evaluate(x))
    settings = {"tolerance": 0, "time_limit": seconds, "seed": seed}
    models = [train(logged, Settings(max_evaluations=calls, **settings), Watcher())]
    models.append(surro.fit((x := np.vstack(seen), function.evaluate(x)), **settings))
    models += [surro.fit(function.target, max_evaluations=calls, sampling={"method": m}, **settings) for m in methods]
    x = Space.of(function.target).uniform(20_000, np.random.default_rng(1))
    return [float(nrmse(function.evaluate(x), model(x, out_of_domain="allow"))[0]) for model in models]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=USUAL)
    parser.add_argument("--calls", nargs="+", type=int, default=[90])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--methods", nargs="*", default=["lhs"])
    options = parser.parse_args()
    ways = ["a table", *options.methods]
    print("| function | calls | error |", " | ".join(f"{way} / that" for way in ways), "|")
    print("|---" + "|--:" * (2 + len(ways)) + "|")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        jobs = {
            case: [pool.submit(errors, *case, seed, options.seconds, options.methods) for seed in options.seeds]
            for case in product(options.names, options.calls)
        }
        for (name, calls), own in jobs.items():
            error, *others = map(geometric_mean, zip(*(job.result() for job in own), strict=True))
            print(
                f"| `{name}` | {calls} | {error:.1e} |", " | ".join(f"{e / error:.2f}" for e in others), "|", flush=True
            )


if __name__ == "__main__":
    main()
