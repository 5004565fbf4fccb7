"""Evaluation in process: `model(x)` against the same model in TorchScript, onnxruntime and NumPy, on one thread."""

import io
import os
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
from threadpoolctl import threadpool_limits

import surro
from surro.model.model import Model
from tests.library.model.examples import example, points

TARGETS = "reciprocal_sum", "quadratic_offset", "sine_ratio", "control_law"
BULK = 10_000

FIRST_PREDICTION = """
import time
start = time.perf_counter()
import sys, surro
model = surro.load(sys.argv[1])
loaded = time.perf_counter()
model(model.domain.low)
done = time.perf_counter()
import psutil
mebibytes = psutil.Process().memory_info().rss / 2**20
print(f"import and load {loaded - start:.2f} s, first call {(done - loaded) * 1e6:.0f} µs, {mebibytes:.0f} MiB RSS")
"""


def seconds(call: Callable[[], object]) -> float:
    """The median of 7 batches of about 20 ms, after the warm-up that TorchScript's optimiser needs."""
    once = min(timeit.repeat(call, number=1, repeat=5))
    number = max(1, int(0.02 / once))
    return float(np.median(timeit.repeat(call, number=number, repeat=7))) / number


def evaluators(model: Model, x: np.ndarray) -> dict[str, Callable[[], object]]:
    """Each peer gets its own type of array ready made, and checks no range. TorchScript is frozen."""
    with warnings.catch_warnings(action="ignore"):
        module = torch.jit.freeze(torch.jit.load(io.BytesIO(model.export("torchscript"))).eval())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.export("onnx"), options)
    tensor, feed = torch.from_numpy(x), {"inputs": x}
    return {
        "Surro": lambda: model(x),
        "TorchScript": lambda: module(tensor),
        "onnxruntime": lambda: session.run(None, feed),
        "NumPy": lambda: model.network(x),
    }


def compare(models: dict[str, Model], rows: int) -> None:
    print(f"\nµs a row, {rows:,} row(s) a call\n")
    print(
        "| model | non-zero weights | Surro | TorchScript | onnxruntime | NumPy | TorchScript / Surro | best / Surro |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, model in models.items():
        x = points(model, rows)
        ours, *peers = (seconds(call) / rows * 1e6 for call in evaluators(model, x).values())
        layers = [layer for member in model.network.members for layer in member]
        weights = sum(np.count_nonzero(layer.weight) + np.count_nonzero(layer.bias) for layer in layers)
        times = " | ".join(f"{time:.3g}" for time in (ours, *peers))
        print(f"| {name} | {weights:,} | {times} | {peers[0] / ours:.1f} | {min(peers) / ours:.1f} |")


def ways_of_calling(model: Model) -> None:
    x = np.random.default_rng(0).random((400, 3))
    table = surro.fit((x, np.sin(x.sum(axis=1))), time_limit=1)
    row = points(model)[5]
    values = row.tolist()
    named = dict(zip(model.card.target.input_names, values, strict=True))
    calls = {
        "model(array)": lambda: model(row),
        "model(list)": lambda: model(values),
        "model(**named)": lambda: model(**named),
        "table_model(array)": lambda: table(x[0]),
        "model.jacobian(array)": lambda: model.jacobian(row),
        "model.hessian(array)": lambda: model.hessian(row),
        'model.export("torchscript")': lambda: model.export("torchscript"),
    }
    print("\n| call | µs |\n|---|--:|")
    for name, call in calls.items():
        print(f"| `{name}` | {seconds(call) * 1e6:,.1f} |")


def first_prediction(model: Model) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.pt"))
        print("\nIn a new process:", flush=True)
        subprocess.run([sys.executable, "-c", FIRST_PREDICTION, path], check=True)


def main() -> None:
    models = {name: surro.fit(name) for name in TARGETS}
    models["sine_ratio, tolerance 0"] = surro.fit("sine_ratio", tolerance=0, time_limit=10)
    models["8-32-32-1 tanh"] = fixed = example(["linear"] * 8, [[(32, "tanh"), (32, "tanh")]])
    models["2-1500-1 sin"] = example(members=[[(1500, "sin")]])
    torch.set_num_threads(1)
    with threadpool_limits(1), torch.inference_mode():
        compare(models, 1)
        compare(models, BULK)
        ways_of_calling(fixed)
    first_prediction(fixed)


if __name__ == "__main__":
    main()
