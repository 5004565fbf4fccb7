"""Surro against SMT's Kriging, each on 200 evaluations of a function of 5 to 10 inputs.

python -m benchmarks.few_evaluations [--seconds 20] [--processes 2] [NAME ...]
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from statistics import geometric_mean

import numpy as np

import surro
from benchmarks import fit_peers
from benchmarks.functions import CASES, Case
from surro.model.metrics import nrmse
from surro.training.data.space import Space

EVALUATIONS = 200
TEST_POINTS = 20_000
BY_NAME = {case.name: case for case in CASES if 5 <= case.inputs <= 10}


@dataclass(frozen=True)
class Result:
    name: str
    kriging: float
    error: float
    reported: float
    evaluations: int
    cpu_seconds: float

    @property
    def case(self) -> Case:
        return BY_NAME[self.name]


def measure(name: str, seconds: float) -> Result:
    function = BY_NAME[name].function
    x = Space.of(function.target).uniform(TEST_POINTS, np.random.default_rng(2024))
    y = function.evaluate(x)
    model = surro.fit(function.target, max_evaluations=EVALUATIONS, time_limit=seconds)
    peer, card = fit_peers.fit(fit_peers.kriging, function), model.card
    errors = (float(nrmse(y, predicted)[0]) for predicted in (peer(x), model(x)))
    return Result(name, *errors, card.metrics.nrmse, card.evaluations, card.cpu_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(BY_NAME))
    parser.add_argument("--seconds", type=float, default=20, help="Surro's time_limit")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    print("| function | inputs | Kriging | Surro | Surro / Kriging | reported / true | evaluations | CPU s |")
    print("|---" * 8 + "|")
    results = []
    with ProcessPoolExecutor(options.processes, get_context("spawn")) as processes:
        for r in processes.map(partial(measure, seconds=options.seconds), options.names):
            results.append(r)
            notes = " (held out)" * r.case.held_out + " (rough)" * (r.case.group != "smooth")
            print(
                f"| `{r.name}`{notes} | {r.case.inputs} | {r.kriging:.1e} | {r.error:.1e} | {r.error / r.kriging:.2g} "
                f"| {r.reported / r.error:.2f} | {r.evaluations} | {r.cpu_seconds:.0f} |",
                flush=True,
            )
    smooth = [r for r in results if r.case.group == "smooth"]
    for label, chosen in {"smooth": smooth, "smooth and held out": [r for r in smooth if r.case.held_out]}.items():
        if ratios := [r.error / r.kriging for r in chosen]:
            print(f"\nSurro / Kriging, {label}: geometric mean {geometric_mean(ratios):.2g}, worst {max(ratios):.2g}")


if __name__ == "__main__":
    main()
