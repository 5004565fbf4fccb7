"""What the client and the command line cost: `python -m benchmarks.client`."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from surro_service.client import AsyncClient, Client
from tests.service.servers import Server

MODEL = "control_law"  # 8 inputs
CALLS = 1500
# The child reports its own peak, since a forked one inherits the figure of its parent.
PEAK = "import atexit, sys; atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))"


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def report(times):
    bare = statistics.median(next(iter(times.values())))
    for name, each in times.items():
        print(f"{name:40}{statistics.median(each) * 1e6:8.0f} µs{statistics.median(each) / bare:8.2f}x")


def one_row(client, row):
    """The calls take turns, so that a drift in the machine's speed falls on all alike."""
    f, body = client.model(MODEL), {"model": MODEL, "inputs": [row]}
    named = {column.name: value for column, value in zip(f.inputs, row, strict=True)}
    with httpx.Client(trust_env=False) as http:
        calls = {
            "httpx.Client.post": lambda: http.post(f"{client.url}/predict", json=body).json(),
            "f(row)": lambda: f(row),
            "f(**named)": lambda: f(**named),
            "client.predict": lambda: client.predict(MODEL, [row]),
        }
        turns = [[seconds(call) for call in calls.values()] for _ in range(CALLS)]
    report(dict(zip(calls, zip(*turns, strict=True), strict=True)))


async def one_row_async(url, row):
    async with AsyncClient(url) as client, httpx.AsyncClient(trust_env=False) as http:
        f, body = await client.model(MODEL), {"model": MODEL, "inputs": [row]}
        times = {"httpx.AsyncClient.post": [], "await f(row)": []}
        for _ in range(CALLS):
            started = time.perf_counter()
            (await http.post(f"{url}/predict", json=body)).json()
            between = time.perf_counter()
            await f(row)
            times["httpx.AsyncClient.post"].append(between - started)
            times["await f(row)"].append(time.perf_counter() - between)
    report(times)


def command(name, repeats, url, *arguments):
    words = [sys.executable, "-c", f"{PEAK}; from surro_service.cli import main; main()", *arguments]
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        done = subprocess.run(
            words, env=os.environ | {"SURRO_URL": url}, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        times.append(time.perf_counter() - started)
    peak = int(done.stderr.partition(b"VmHWM:")[2].split()[0]) / 1024
    print(f"{name:40}{statistics.median(times):8.2f} s {peak:8.0f} MiB")


def main():
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        client = Client(server.url)
        f = client.model(client.train(MODEL))
        print(f"{f!r}, {f.card.architecture.weights:,} weights")
        low, high = np.array([column.bounds for column in f.inputs]).T
        x = np.random.default_rng(0).uniform(low, high, (1_000_000, len(low)))
        one_row(client, x[0].tolist())
        asyncio.run(one_row_async(server.url, x[0].tolist()))
        print(f"{'f(1,000,000 rows)':40}{statistics.median(seconds(lambda: f(x)) for _ in range(3)):8.2f} s")
        command("surro --help", 9, server.url, "--help")
        command("surro models", 3, server.url, "models")
        for rows, repeats in ((10, 3), (100_000, 1), (1_000_000, 1)):
            path = Path(folder, "rows.csv")
            pl.DataFrame(x[:rows], schema=[column.name for column in f.inputs]).write_csv(path)
            command(f"surro predict, {rows:,} rows", repeats, server.url, "predict", MODEL, path)


if __name__ == "__main__":
    main()
