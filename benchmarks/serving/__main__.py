"""Prints the tables of docs/benchmarks/serving.md, which also says how to install the peers."""

import argparse
import compileall
import json
import time
import timeit
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch

import surro
import surro_service
from benchmarks.serving import servers
from benchmarks.serving.load import Result, wrk
from benchmarks.serving.servers import MODEL, PEERS, Running, Server, rows_body, started
from surro.model.model import Model
from surro.model.network import AFFINE, Decoder, Encoder, Layer, Network
from surro.targets.definition import Input, Output, Target
from surro_service.prediction import NPY
from tests.library.model.examples import wrapped
from tests.service.publishing import publish
from tests.service.servers import KINKED
from tests.service.wire import npy

X = np.random.default_rng(0).uniform(-1, 1, (100_000, 8))


@dataclass(frozen=True)
class Figures:
    lone: Result
    crowd: Result
    bulk: Result
    start: float
    mib: float


@dataclass(frozen=True)
class Bench:
    folder: Path
    peers: Path
    seconds: int
    model: Model

    def start(self, server: Server):
        return started(server, self.peers, self.folder, X[:1])

    def load(self, running: Running, bodies: list[bytes], connections: int, query: str = "", **options) -> Result:
        url = f"http://127.0.0.1:{running.port}{running.server.path}{query}"
        return wrk(url, bodies, connections, options.pop("seconds", self.seconds), **options)

    def lone(self, running: Running) -> Result:
        return self.load(running, [running.server.body(X[:1])], 1)

    def start_seconds(self, server: Server) -> float:
        with self.start(server) as (_, seconds):
            return seconds

    def figures(self, server: Server) -> Figures:
        one, thousand = [server.body(X[:1])], [server.body(X[:1000])]
        starts = [self.start_seconds(server) for _ in range(2)]
        with self.start(server) as (running, start):
            np.testing.assert_allclose(running.predict(X[:1000]), self.model.network(X[:1000]), rtol=0, atol=1e-12)
            self.load(running, one, 32, seconds=3)  # lets every worker finish starting, and TorchScript warm up
            lone, crowd = self.lone(running), self.load(running, one, 32)
            return Figures(lone, crowd, self.load(running, thousand, 32), median([start, *starts]), running.total_mib())


def network(folder: Path) -> Model:
    """An 8-32-32-1 tanh network: as a bare TorchScript file for the peers, and as a model for Surro."""
    torch.manual_seed(0)
    first, second, last = (torch.nn.Linear(*shape).double() for shape in ((8, 32), (32, 32), (32, 1)))
    module = torch.nn.Sequential(first, torch.nn.Tanh(), second, torch.nn.Tanh(), last).eval()
    torch.jit.freeze(torch.jit.script(module)).save(folder / "network.pt")
    layers = zip((first, second, last), ("tanh", "tanh", "identity"), strict=True)
    member = tuple(Layer(layer.weight.detach().numpy(), layer.bias.detach().numpy(), name) for layer, name in layers)
    encoder = Encoder(np.arange(8), np.full(8, AFFINE), np.zeros(8), np.zeros(8), np.ones(8))
    inputs = [Input(name=f"x{i}", low=-1, high=1) for i in range(8)]
    target = Target(name=MODEL, kind="table", inputs=inputs, outputs=[Output(name="y")])
    return wrapped(Network(encoder, (member,), Decoder(np.zeros(1), np.ones(1), np.zeros(1))), target)


def compare(bench: Bench, contenders: list[Server]) -> dict[str, Figures]:
    print("| server | lone, median ms | requests/s, 32 connections | 1000-row requests/s | start, s | all MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    results = {}
    for server in contenders:
        results[server.name] = f = bench.figures(server)
        cells = f"{f.lone.median_ms:.3f} | {f.crowd.rate:,.0f} | {f.bulk.rate:,.0f} | {f.start:.2f} | {f.mib:.0f}"
        print(f"| {server.name} | {cells} |", flush=True)
    return results


def lead(ours: Figures, peers: dict[str, Figures]) -> None:
    print("\n| Surro's lead over | lone | 32 connections | 1000 rows | start |\n|---|--:|--:|--:|--:|")
    for name, f in peers.items():
        ratios = f.lone.median_ms / ours.lone.median_ms, ours.crowd.rate / f.crowd.rate, ours.bulk.rate / f.bulk.rate
        print(f"| {name} | {' | '.join(f'{ratio:.1f}x' for ratio in (*ratios, f.start / ours.start))} |")


def under_strain(bench: Bench, server: Server, best_rows: float | None) -> None:
    binary = {"query": f"?model={MODEL}", "content_type": NPY}
    with bench.start(server) as (running, _):
        bench.load(running, [server.body(X[:1])], 32, seconds=3)
        print(f"\nAPI process: {running.api_process_mib():.0f} MiB")
        rows = 10_000 * bench.load(running, [npy(X[:10_000])], 32, **binary).rate
        ratio = f", {rows / best_rows:.1f}x the best peer's JSON" if best_rows else ""
        print(f"10,000-row .npy: {rows:,.0f} rows/s{ratio}")
        print(f"lone p99, idle: {bench.lone(running).p99_ms:.2f} ms")
        for name, body, options in (("JSON", server.body(X), {}), (".npy", npy(X), binary)):
            with ThreadPoolExecutor() as threads:
                # A connection for each, so that they do not all go to the API process that the lone caller is not on.
                bulk = threads.submit(bench.load, running, [body], 1, keep_alive=False, **options)
                p99 = bench.lone(running).p99_ms
            print(f"lone p99, beside {bulk.result().rate:.0f} requests/s of 100,000 rows of {name}: {p99:.2f} ms")
        print(f"API process afterwards: {running.api_process_mib():.0f} MiB")
        print(f"lone p99, while a job trains: {while_training(bench, running).p99_ms:.2f} ms", flush=True)


def while_training(bench: Bench, running: Running) -> Result:
    running.ask("/targets", json.dumps(KINKED).encode())
    job = "/jobs/" + running.ask("/train", b'{"target": "kinked", "tolerance": 0, "time_limit": 600}')["id"]
    while not running.ask(job)["latest"]:
        time.sleep(0.1)
    result = bench.lone(running)
    running.ask(f"{job}/cancel", b"")  # raises if the job ended early
    return result


def many_models(bench: Bench, data_dir: Path) -> None:
    names = [f"{MODEL}{number}" for number in range(999)]
    publish(data_dir, bench.model, *names)
    with bench.start(servers.surro(data_dir)) as (running, start):
        bodies = [rows_body(X[:1], model=name) for name in [MODEL, *names]]
        first = median(timeit.timeit(partial(running.ask, "/predict", body), number=1) for body in bodies[-200:])
        bench.load(running, bodies, 32, seconds=12)  # until each API process has loaded them all
        one, every = bench.lone(running), bench.load(running, bodies, 1)
        print(f"\n1,000 models: start {start:.2f} s; a model's first request {1000 * first:.1f} ms")
        print(f"lone median {one.median_ms:.3f} ms on one, ", end="")
        print(f"{every.median_ms:.3f} ms on each in turn; API process {running.api_process_mib():.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers", type=Path, help="a folder with the peers' environments; without it, Surro runs alone"
    )
    parser.add_argument("--seconds", type=int, default=3, help="the length of each measurement")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", r"`?torch\.jit")
    torch.set_num_threads(1)
    for package in (surro, surro_service):  # as pip does when it installs a wheel, and has done for the peers
        compileall.compile_dir(package.__path__[0], quiet=1)
    with TemporaryDirectory() as name:
        folder = Path(name)
        bench = Bench(folder, (arguments.peers or folder).resolve(), arguments.seconds, network(folder))
        publish(folder / "data", bench.model, MODEL)
        server = servers.surro(folder / "data")
        results = compare(bench, [server, *(PEERS if arguments.peers else [])])
        ours = results.pop(server.name)
        if results:
            lead(ours, results)
        under_strain(bench, server, max((1000 * f.bulk.rate for f in results.values()), default=None))
        many_models(bench, folder / "data")


if __name__ == "__main__":
    main()
