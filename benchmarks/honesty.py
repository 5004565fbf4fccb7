"""Whether cards tell the truth: fit many functions and tables, and compare each card with the error on new points.

python -m benchmarks.honesty FILE [PATTERN ...] [--seeds 0 1] [--processes 2]

A fit is named `family/case`, and PATTERN is matched as by a shell. A seed also deals the calls and tolerances, so
other seeds are other requests. Fits that FILE already holds are not made again.
"""

import argparse
import json
import os
import time
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

import surro
from benchmarks import simulators
from benchmarks.functions import CASES
from surro.arrays import Array
from surro.targets.equations import formula_target
from surro.training.progress import Watcher

TIME_LIMIT = 6
CALLS = (30, 60), (100, 200, 400), (1000, 2000, 6000, 20_000)  # each case is given one of each
ROUNDING = 1e-12  # errors below this count as equal
Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Problem:
    what: Any
    ranges: Ranges
    values: Callable[[Array], Array]
    points: int = 200_000  # on which the true error is measured
    most_calls: int = 20_000

    def uniform(self, count: int, rng: np.random.Generator) -> Array:
        return rng.uniform(*np.array(list(self.ranges.values())).T, (count, len(self.ranges)))


def simulated(simulator: Callable[..., float], ranges: Ranges, points: int, most_calls: int) -> Problem:
    return Problem(simulator, ranges, lambda x: np.array([simulator(*point) for point in x]), points, most_calls)


def written(formula: str, **ranges: tuple[float, float]) -> Problem:
    return Problem(formula, ranges, formula_target("f", formula, ranges).formulas()[0])


def published(name: str) -> Problem:
    target = next(case.function.target for case in CASES if case.name == name)
    return written(target.outputs[0].formula, **{column.name: column.bounds for column in target.inputs})


def nitrogen_viscosity(T, p):
    return simulators.state("Nitrogen", p, T).viscosity()


def methane_sound_speed(T, p):
    return simulators.state("Methane", p, T).speed_sound()


@cache
def functions() -> dict[str, Problem]:
    s, unit = simulators, {"x": (0, 1), "y": (0, 1)}
    found = {
        f"simulators/{simulator.__name__}": simulated(simulator, ranges or s.ALL[simulator], points, calls)
        for simulator, ranges, points, calls in [
            (s.co2_heat_capacity, {"T": (300, 800), "p": (8e6, 3e7)}, 100_000, 20_000),
            (s.water_density, {"T": (470, 800), "p": (1e5, 2e6)}, 100_000, 20_000),
            (nitrogen_viscosity, {"T": (135, 600), "p": (1e5, 2e7)}, 40_000, 20_000),
            (methane_sound_speed, {"T": (200, 500), "p": (1e5, 2e7)}, 40_000, 20_000),
            (s.american_put, None, 6000, 6000),
            (s.flame_temperature, None, 6000, 2000),
            (s.ignition_delay, None, 3000, 1000),
            (s.thermal_block, None, 10_000, 6000),
        ]
    }
    smooth = "franke", "ishigami", "hartmann3", "genz_corner_peak", "otl_circuit", "borehole", "planck"
    rough = "easom", "bukin", "shekel", "genz_discontinuous", "genz_continuous", "sobol_g", "robot_arm"
    found |= {f"smooth/{name}": published(name) for name in smooth}
    found |= {f"rough/{name}": published(name) for name in rough}
    return found | {
        "hidden/disc": written("x + 2*y + 3*((x - 0.37)^2 + (y - 0.61)^2 < 0.08^2)", **unit),
        "hidden/corner": written("x*y + 2*(x + y > 1.85)", **unit),
        "hidden/line": written("1 + x/2 + exp(-((x - 0.63)/0.01)^2)", x=(0, 1)),
        "hidden/resonance": written("1/hypot(1 - x^2, 2*y*x)", x=(0, 3), y=(0.01, 0.5)),
    }


@cache
def truth(name: str) -> tuple[Array, Array]:
    problem = functions()[name]
    x = problem.uniform(problem.points, np.random.default_rng(1))
    return x, problem.values(x)


def scattered(problem: Problem, rng: np.random.Generator) -> Array:
    return problem.uniform(rng.choice([40, 150, 600, 2000]), rng)


def runs(problem: Problem, rng: np.random.Generator) -> Array:
    """Each has the same values of the last input."""
    count, steps = rng.choice([15, 30, 60]), rng.choice([10, 25])
    x = np.repeat(problem.uniform(count, rng), steps, axis=0)
    x[:, -1] = np.tile(np.linspace(*list(problem.ranges.values())[-1], steps), count)
    return x


def levels(problem: Problem, rng: np.random.Generator) -> Array:
    """A map: a few levels of each input, and many of the last."""
    counts = [*rng.choice([3, 4, 6], len(problem.ranges) - 1), rng.choice([8, 30])]
    axes = [np.linspace(*ends, count) for ends, count in zip(problem.ranges.values(), counts, strict=True)]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))


@cache
def tables() -> dict[str, tuple[Problem, Callable[..., Array], float]]:
    """Each with the layout of its rows, and its noise as a share of its deviation."""
    charging = written("1 - exp(-t/R)", R=(1, 10), t=(0, 20))
    damped = written("a*exp(-z*w*t)*cos(w*t)", a=(1, 2), z=(0.05, 0.4), w=(1, 3), t=(0, 4))
    growth = written("K/(1 + 20*exp(-r*t))", K=(1, 3), r=(0.4, 1.5), t=(0, 10))
    sound = functions()["simulators/methane_sound_speed"]
    kinds = {
        ("scattered", scattered): {"damped": damped, "sound": sound, "borehole": published("borehole")},
        ("runs", runs): {"damped": damped, "growth": growth, "ishigami": published("ishigami")},
        ("maps", levels): {"charging": charging, "growth": growth, "sound": sound, "hartmann3": published("hartmann3")},
    }
    return {
        f"{family}/{name}{', noisy' * bool(noise)}": (problem, layout, noise)
        for (family, layout), problems in kinds.items()
        for name, problem in problems.items()
        for noise in (0, 0.03)
    }


def requests(seed: int) -> Iterator[dict[str, Any]]:
    for name in [*functions(), *tables()]:
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        most = functions()[name].most_calls if name in functions() else 0
        for calls in [int(min(rng.choice(each), most)) for each in CALLS] if most else [None]:
            tolerance = float(rng.choice([0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4]))
            yield {"name": name, "seed": seed, "calls": calls, "tolerance": tolerance}


def fitted(name: str, seed: int, calls: int | None, tolerance: float) -> tuple[surro.Model, Array, Array]:
    """The model, and new points with their values."""
    watcher = Watcher(clock=time.perf_counter if name.startswith("simulators") else time.process_time)
    fit = partial(surro.fit, seed=seed, tolerance=tolerance, time_limit=TIME_LIMIT, watcher=watcher)
    if calls:
        problem = functions()[name]
        return fit(problem.what, problem.ranges, max_evaluations=calls), *truth(name)
    (problem, layout, noise), rng = tables()[name], np.random.default_rng([seed, zlib.crc32(name.encode()), 1])
    x, new = layout(problem, rng), problem.uniform(5000, rng)
    y, true = problem.values(x), problem.values(new)
    y, true = (values + noise * y.std() * rng.standard_normal(len(values)) for values in (y, true))
    return fit((x, y)), new, true


def measure(request: dict[str, Any]) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        model, x, y = fitted(**request)
    answer, card = model.predict(x, "allow", interval=0.95 if model.card.metrics.points >= 19 else None), model.card
    accepted = np.delete(np.arange(len(x)), answer.out_of_domain_rows)
    held = None if answer.lower is None else (answer.lower[:, 0] <= y) & (y <= answer.upper[:, 0])
    return request | {
        "error": float(np.sqrt(np.square(answer.outputs[:, 0] - y)[accepted].mean()) / y[accepted].std()),
        "reported": card.metrics.nrmse,
        "upper": getattr(card.metrics, "nrmse_upper", None) or card.metrics.nrmse,
        "met": card.tolerance_met,
        "covered": None if held is None else float(held[accepted].mean()),
        "accepted": len(accepted) / len(x),
        "method": card.metrics.method,
        "evaluations": card.evaluations,
        "seconds": card.seconds,
    }


def report(fits: list[dict[str, Any]]) -> None:
    def share(marks: list[bool]) -> str:
        return f"{sum(marks)} of {len(marks)}"

    families = defaultdict(list)
    for fit in fits:
        fit |= {figure: max(fit[figure], ROUNDING) for figure in ("error", "reported", "upper")}
        families[fit["name"].partition("/")[0]].append(fit)
    print("| family | falsely met | within the bound | card within 3x | rightly met | covered | bound / true |")
    print("|---" + "|--:" * 6 + "|")
    for family, own in [*families.items(), ("all", fits)]:
        covered = [fit["covered"] for fit in own if fit["covered"] is not None]
        cells = [
            share([bool(fit["met"]) and fit["error"] > 1.5 * fit["tolerance"] for fit in own]),
            share([fit["error"] <= fit["upper"] for fit in own]),
            share([1 / 3 <= fit["reported"] / fit["error"] <= 3 for fit in own]),
            share([bool(fit["met"]) for fit in own if fit["error"] < fit["tolerance"] / 3]),
            f"{np.mean(covered):.1%}",
            f"{median(fit['upper'] / fit['error'] for fit in own):.1f}",
        ]
        print(f"| {family} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    fits = [json.loads(line) for line in options.file.read_text().splitlines()] if options.file.exists() else []
    wanted = [
        request
        for seed in options.seeds
        for request in requests(seed)
        if any(fnmatch(request["name"], pattern) for pattern in options.patterns)
        and not any(request.items() <= fit.items() for fit in fits)
    ]
    with ProcessPoolExecutor(options.processes, get_context("spawn")) as pool, options.file.open("a") as file:
        for request, job in [(request, pool.submit(measure, request)) for request in wanted]:
            if error := job.exception():
                print(f"{request}: {error!r}", flush=True)
            else:
                fits.append(job.result())
                print(json.dumps(fits[-1]), file=file, flush=True)
    report(fits)


if __name__ == "__main__":
    main()
