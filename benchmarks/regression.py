"""Surro against itself: record every accuracy benchmark's fits over several seeds, and compare two records.

python -m benchmarks.regression record FILE [PATTERN ...] [--seeds 0 1 2] [--tables FOLDER] [--processes 2]
python -m benchmarks.regression compare BEFORE AFTER

A fit is named `suite/case`, and PATTERN is matched as by a shell. Only `surro.fit` is used, so any version of the
library can be recorded, by putting it on PYTHONPATH. Fits that FILE already holds are not made again.
"""

import argparse
import json
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, partial
from multiprocessing import get_context
from operator import attrgetter
from pathlib import Path
from statistics import geometric_mean
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

import surro
from benchmarks import exercises, simulators
from benchmarks.functions import CASES
from surro.arrays import Array
from surro.targets.builtin import builtins
from surro.targets.source import Function

FIGURES = "error", "seconds", "reported"
ROUNDING = 1e-12  # errors below this count as equal


@dataclass(frozen=True)
class Task:
    arguments: tuple[Any, ...]
    settings: dict[str, Any]
    truth: Callable[[], tuple[Array, Array]]


def on_fresh_points(function: Function, count: int = 100_000) -> tuple[Array, Array]:
    low, high = np.array([(column.low, column.high) for column in function.target.inputs]).T
    x = np.random.default_rng(1).uniform(low, high, (count, len(low)))
    return x, function.evaluate(x)


@cache
def simulated(simulator: Callable[..., Any]) -> tuple[Array, Array]:
    low, high = np.array(list(simulators.ALL[simulator].values())).T
    x = np.random.default_rng(1).uniform(low, high, (40_000 if len(low) == 2 else 3000, len(low)))
    return x, np.array([simulator(*point) for point in x]).reshape(len(x), -1)


def of_function(function: Function, **settings: Any) -> Task:
    return Task((function.target,), settings, partial(on_fresh_points, function))


def tasks(tables: Path | None) -> Iterator[tuple[str, Task]]:
    for simulator, bounds in simulators.ALL.items():
        for calls in (200, 2000):
            settings = {"max_evaluations": calls, "tolerance": 0, "time_limit": 20}
            yield (
                f"{calls}-calls/{simulator.__name__}",
                Task((simulator, bounds), settings, partial(simulated, simulator)),
            )
    for case in CASES:
        yield f"long/{case.name}", of_function(case.function, tolerance=0, time_limit=10)
        yield f"short/{case.name}", of_function(case.function, tolerance=0, time_limit=0.5)
        yield f"default/{case.name}", of_function(case.function, time_limit=5)
        if 5 <= case.inputs <= 10:
            yield f"few/{case.name}", of_function(case.function, max_evaluations=200, time_limit=20)
    for path in sorted(tables.glob("*.csv")) if tables else ():
        values = np.loadtxt(path, delimiter=",", skiprows=1)
        test = np.arange(len(values)) % 5 == 4
        x, y = values[:, :-1], values[:, -1:]
        yield f"tables/{path.stem}", Task(((x[~test], y[~test]),), {}, lambda x=x[test], y=y[test]: (x, y))
    yield from exercise_tasks()


def exercise_tasks() -> Iterator[tuple[str, Task]]:
    for name, whose, settings in exercises.REQUESTS:
        label = f"exercises/{name}, {whose}"
        if name == "quadratic_offset":
            yield label, Task((exercises.on_a_line(),), settings, exercises.on_a_line)
        elif name == "random_map":
            yield label, Task((name,), settings, partial(attrgetter("x", "y"), builtins()[name]))
        else:
            yield label, of_function(builtins()[name], **settings)
    yield "exercises/sine_ratio, noisy grid", of_function(builtins()["sine_ratio"], sampling=exercises.NOISY)
    for name, function in exercises.classifiers().items():
        yield f"regions/{name.strip('`')}", of_function(function)


def measure(tables: Path | None, name: str, seed: int) -> dict[str, Any]:
    """The error is the NRMSE over all outputs together, or the share of wrong classes."""
    task = dict(tasks(tables))[name]
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model = surro.fit(*task.arguments, seed=seed, **task.settings)
    seconds, card = time.perf_counter() - started, model.card
    x, y = task.truth()
    predicted = model(x, out_of_domain="allow")
    if card.metrics.accuracy is not None:
        error, reported = (predicted.argmax(axis=1) != y[:, 0]).mean(), 1 - card.metrics.accuracy
    else:
        error, reported = np.sqrt(np.square(predicted - y).mean()) / y.std(), card.metrics.nrmse
    figures = {"error": float(error), "reported": reported, "seconds": seconds, "met": card.tolerance_met}
    sizes = {"weights": card.architecture.weights, "evaluations": card.evaluations, "stop": card.stop_reason}
    return {"name": name, "seed": seed, **figures, **sizes}


def warm_up() -> None:
    surro.fit("reciprocal_sum", optimizer={"name": "adam", "max_steps": 1})  # as a worker has its libraries loaded


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def record(options: argparse.Namespace) -> None:
    done = {(fit["name"], fit["seed"]) for fit in read(options.file)}
    names = [name for name, _ in tasks(options.tables) if any(fnmatch(name, pattern) for pattern in options.patterns)]
    wanted = [(name, seed) for seed in options.seeds for name in names if (name, seed) not in done]
    with ProcessPoolExecutor(options.processes, get_context("spawn"), warm_up) as pool, options.file.open("a") as file:
        for (name, seed), job in [(fit, pool.submit(measure, options.tables, *fit)) for fit in wanted]:
            if error := job.exception():
                print(f"{name}, seed {seed}: {error!r}", flush=True)
            else:
                print(json.dumps(job.result()), file=file, flush=True)


def compare(options: argparse.Namespace) -> None:
    """Each figure is a geometric mean over the seeds that both records hold."""
    before, after = ({(f["name"], f["seed"]): f for f in read(path)} for path in (options.before, options.after))
    fits, suites = defaultdict(list), defaultdict(list)
    for key in filter(after.__contains__, before):
        fits[key[0]].append([[max(f[key][name], ROUNDING) for name in FIGURES] for f in (before, after)])
    print("| fit | error before | after | seconds before | after | reported / true, before | after |")
    print("|---" + "|--:" * 6 + "|")
    for name, seeds in fits.items():
        (old, took, claimed), (new, takes, claims) = np.exp(np.log(seeds).mean(axis=0))
        for suite in (name.partition("/")[0], "~all"):
            suites[suite].append((new / old, takes / took, name))
        if options.all or not 2 / 3 < new / old < 1.5 or takes > 1.3 * took + 0.1:
            honesty = f"{claimed / old:.2g} | {claims / new:.2g}"
            print(f"| {name} | {old:.1e} | {new:.1e} | {took:.2f} | {takes:.2f} | {honesty} |")
    print("\n| suite | cases | error, after / before | time | worst error |\n|---|--:|--:|--:|---|")
    for suite, found in sorted(suites.items()):
        errors, times, _ = zip(*found, strict=True)
        worst, _, name = max(found)
        means = f"{geometric_mean(errors):.2f} | {geometric_mean(times):.2f}"
        print(f"| {suite.strip('~')} | {len(found)} | {means} | {worst:.2f}, {name} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    recording, comparing = commands.add_parser("record"), commands.add_parser("compare")
    recording.add_argument("file", type=Path)
    recording.add_argument("patterns", nargs="*", default=["*"])
    recording.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    recording.add_argument("--tables", type=Path, help="a folder of CSV files, as for benchmarks.tables")
    recording.add_argument("--processes", type=int, default=2)
    recording.set_defaults(command=record)
    comparing.add_argument("before", type=Path)
    comparing.add_argument("after", type=Path)
    comparing.add_argument("--all", action="store_true", help="list every fit, not only those that changed")
    comparing.set_defaults(command=compare)
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
