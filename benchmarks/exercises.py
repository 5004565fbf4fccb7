"""The five exercises with the textbook's settings and with Surro's; decision regions; and very large requests.

Name sections to run only those: `python -m benchmarks.exercises regions limits`.
"""

import resource
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

import surro
from surro.arrays import Array
from surro.model.card import Card
from surro.model.settings import Settings
from surro.targets.builtin import builtins
from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function, Table
from surro.training.fit import train
from surro.training.progress import Progress, Watcher

GRID = {"method": "grid", "points": 1024}
NOISY = GRID | {"noise": 0.1, "outliers": 0.02}
MEMORISE = {"validation_fraction": 0}
SHAPES = {
    "ring": ("hypot(a, b) > 0.4 and hypot(a, b) < 0.8", 2, 2),
    "4×4 checkerboard": ("sin(2*pi*a) * sin(2*pi*b) > 0", 2, 2),
    "spiral": ("sin(2*atan2(b, a) + 10*hypot(a, b)) > 0", 2, 2),
    "five bands": ("floor(2.499 * (1 + sin(2*a + 2*b^2)))", 2, 5),
    "ball, 5 inputs": ("a^2 + b^2 + c^2 + d^2 + f^2 < 1.5", 5, 2),
}


def textbook(hidden: list[int], sampling: dict[str, Any], rate: float, steps: int, **more: Any) -> dict[str, Any]:
    return {
        "network": {"hidden": hidden, "activation": "relu", "scaling": "none"},
        "optimizer": {"name": "sgd", "learning_rate": rate, "max_steps": steps, **more},
        "sampling": sampling,
    }


LINEAR = {
    "network": {"hidden": [2], "activation": "identity", "scaling": "minmax"},
    "optimizer": {"name": "sgd", "learning_rate": 0.01, "batch_size": 50, "max_steps": 360},
    "sampling": {"test_fraction": 0.1},
}
MANY = {"method": "uniform", "points": 10_000}
REQUESTS = [
    ("reciprocal_sum", "textbook", textbook([10, 10], MANY, 0.2, 200)),
    ("reciprocal_sum", "Surro", {}),
    ("control_law", "textbook", textbook([50, 50], MANY, 0.0015, 400)),
    ("control_law", "Surro", {}),
    ("sine_ratio", "textbook, grid", textbook([20, 20], GRID, 0.1, 32_000, momentum=0.9, decay=1e-4)),
    ("sine_ratio", "Surro, grid, 100 steps", {"sampling": GRID, "optimizer": {"max_steps": 100}}),
    ("sine_ratio", "Surro", {}),
    ("quadratic_offset", "textbook, table", LINEAR),
    ("quadratic_offset", "Surro, table", {}),
    ("random_map", "textbook", textbook([100], MEMORISE, 1e-4, 10_001)),
    ("random_map", "Surro, 10 s", {"network": {"hidden": [100]}, "sampling": MEMORISE, "time_limit": 10}),
]


def row(*cells: object) -> str:
    return "| " + " | ".join(f"{cell:.2g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"


def on_a_line() -> tuple[Array, Array]:
    line = np.column_stack([np.linspace(10, 20, 1000), np.linspace(100, 400, 1000)])
    return line, builtins()["quadratic_offset"].evaluate(line)


def exercises() -> Iterator[str]:
    yield row("exercise", "settings", "test NRMSE", "training MSE", "steps", "CPU s")
    yield "|---|---|--:|--:|--:|--:|"
    for name, whose, settings in REQUESTS:
        card, history = traced(on_a_line() if name == "quadratic_offset" else name, **settings)
        steps = history[-1].step if history else 0
        yield row(f"`{name}`", whose, card.metrics.nrmse, card.metrics.train_mse, steps, f"{card.cpu_seconds:.1f}")


def traced(what: Any, **settings: Any) -> tuple[Card, list[Progress]]:
    history: list[Progress] = []
    return surro.fit(what, watcher=Watcher(history.append), **settings).card, history


def grid() -> Iterator[str]:
    histories = [traced("sine_ratio", sampling=GRID, tolerance=0.01, seed=seed)[1] for seed in range(5)]
    steps = [next(p.step for p in history if (p.validation_loss or 1) < 1e-3) for history in histories]
    errors = [surro.fit("sine_ratio", sampling=NOISY, seed=seed).card.metrics.rmse for seed in range(5)]
    yield row("over 5 seeds", "least", "median", "most")
    yield "|---|--:|--:|--:|"
    yield row("steps to a validation NRMSE² under 1e-3", min(steps), statistics.median_low(steps), max(steps))
    yield row("RMSE with noise and outliers", *(f"{pick(errors):.4f}" for pick in (min, statistics.median, max)))


def classifiers() -> dict[str, Function]:
    functions = {f"`{name}`": builtins()[name] for name in ("triangle", "polygon", "circle", "two_regions")}
    for name, (formula, inputs, classes) in SHAPES.items():
        columns = [Input(name=column, low=-1, high=1) for column in "abcdf"[:inputs]]
        output = Output(name="y", formula=formula, classes=[str(k) for k in range(classes)])
        functions[name] = Function.of_formulas(Target(name="regions", inputs=columns, outputs=[output]))
    return functions


def regions() -> Iterator[str]:
    yield row("regions", "right", "reported", "weights", "CPU s")
    yield "|---|--:|--:|--:|--:|"
    for name, function in classifiers().items():
        model = surro.fit(function.target)
        card, x = model.card, np.random.default_rng(1).uniform(-1, 1, (200_000, len(function.target.inputs)))
        right = (model(x).argmax(axis=1) == function.evaluate(x)[:, 0]).mean()
        yield row(
            name, f"{right:.2%}", f"{card.metrics.accuracy:.2%}", card.architecture.weights, f"{card.cpu_seconds:.1f}"
        )


def limits() -> Iterator[str]:
    requests = [
        ("control_law", [100, 100], None, 10),
        ("control_law", [48, 48], "lm", 1),
        ("control_law", [1000, 1000], "lbfgs", 5),
        ("control_law", [2200, 2200], None, 5),
        ("sine_ratio", [50_000], None, 5),
        ("1,000,000 × 20 table", [32, 32], None, 10),
    ]
    yield row("target", "hidden", "optimiser", "time limit", "seconds", "peak MiB", "NRMSE")
    yield "|---|---|---|--:|--:|--:|--:|"
    for request in requests:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            yield process.submit(strained, *request).result()


def strained(name: str, hidden: list[int], optimizer: str | None, seconds: float) -> str:
    """The peak includes writing the model's file, as a worker does."""
    source = builtins().get(name) or million_rows()
    settings = Settings(network={"hidden": hidden}, optimizer={"name": optimizer}, tolerance=0, time_limit=seconds)
    surro.fit("reciprocal_sum", optimizer={"max_steps": 1})  # a worker has its libraries loaded
    started = time.perf_counter()
    model = train(source, settings, Watcher())
    took = time.perf_counter() - started
    model.export("torchscript")
    used, peak = model.card.used["optimizer"], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    method = f"{used['name']}, batches of {used['batch_size']:,}"
    return row(name, "-".join(map(str, hidden)), method, seconds, f"{took:.2f}", peak, model.card.metrics.nrmse)


def million_rows() -> Table:
    x = np.random.default_rng(0).uniform(-1, 1, (10**6, 20))
    inputs = [Input(name=f"x{i}", low=-1, high=1) for i in range(20)]
    target = Target(name="rows", kind="table", inputs=inputs, outputs=[Output(name="y")], rows=len(x))
    return Table(target, x, np.sin(3 * x[:, :1] * x[:, 1:2]) + x[:, 2:].mean(axis=1, keepdims=True) ** 2)


def main() -> None:
    sections = {section.__name__: section for section in (exercises, grid, regions, limits)}
    for name in sys.argv[1:] or sections:
        print(*sections[name](), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
