"""How each server is started and what it is sent. All listen on loopback alone, with telemetry off."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil

MODEL = "net"
PEER_CODE = Path(__file__).parent / "peers"


def rows_body(x: np.ndarray, **fields: str) -> bytes:
    return json.dumps({**fields, "inputs": x.tolist()}).encode()


def tensor_body(x: np.ndarray) -> bytes:
    tensor = {"name": "inputs", "datatype": "FP64", "shape": x.shape, "data": x.ravel().tolist()}
    return json.dumps({"inputs": [tensor]}).encode()


@dataclass(frozen=True)
class Server:
    name: str
    command: str
    """In the environment's `bin`. `{port}` and `{spare}` stand for free ports, here and in `variables`."""
    environment: str | None = None
    """A folder under `--peers`; None is the one that runs the benchmark."""
    path: str = "/predict"
    body: Callable[[np.ndarray], bytes] = rows_body
    variables: dict[str, str] = field(default_factory=dict)


def surro(data_dir: Path, options: str = "") -> Server:
    command, variables = f"surro serve --port {{port}} {options}", {"SURRO_DATA_DIR": str(data_dir)}
    return Server("Surro", command, body=lambda x: rows_body(x, model=MODEL), variables=variables)


_UVICORN = "uvicorn --host 127.0.0.1 --port {port} --no-access-log with_fastapi:"
_MOSEC = "python -m with_mosec --address 127.0.0.1 --port {port} --log-level error"
_MLSERVER = {
    "HOST": "127.0.0.1",
    "HTTP_PORT": "{port}",
    "GRPC_PORT": "{spare}",
    "METRICS_ENDPOINT": "",
    "PARALLEL_WORKERS": "0",
    "DEBUG": "false",
    "GZIP_ENABLED": "false",
    "MODEL_NAME": MODEL,
    "MODEL_IMPLEMENTATION": "with_mlserver.Runtime",
}
PEERS = [
    Server("FastAPI, plain", _UVICORN + "plain", "common"),
    Server("FastAPI, tuned", _UVICORN + "tuned --workers 2", "common", variables={"FREEZE": "1"}),
    Server("LitServe", "python -m with_litserve {port}", "common"),
    Server(
        "BentoML",
        "bentoml serve with_bentoml:Service --host 127.0.0.1 --port {port}",
        "bentoml",
        variables={"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": "home"},
    ),
    Server(
        "MLServer",
        "mlserver start .",
        "mlserver",
        f"/v2/models/{MODEL}/infer",
        tensor_body,
        {f"MLSERVER_{name}": value for name, value in _MLSERVER.items()},
    ),
    Server("mosec", _MOSEC, "common", "/inference"),
    Server("mosec, batched", _MOSEC, "common", "/inference", variables={"BATCH": "16"}),
]


@dataclass(frozen=True)
class Running:
    server: Server
    process: psutil.Process
    port: int

    def ask(self, path: str, body: bytes | None = None) -> dict:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("GET" if body is None else "POST", path, body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            if answer.status >= 300:
                raise ConnectionError(f"{self.server.name} answered {answer.status}: {answer.read()[:300]}")
            return json.load(answer)
        finally:
            connection.close()

    def predict(self, x: np.ndarray) -> np.ndarray:
        outputs = self.ask(self.server.path, self.server.body(x))["outputs"]
        return np.reshape(outputs[0]["data"] if isinstance(outputs[0], dict) else outputs, (len(x), -1))

    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def total_mib(self) -> float:
        """Proportional set size, which counts a shared page once."""
        return sum(process.memory_full_info().pss for process in self.processes()) / 2**20

    def api_process_mib(self) -> float:
        """The resident size of the largest process that listens."""
        listening = [p for p in self.processes() if any(c.status == "LISTEN" for c in p.net_connections())]
        return max(process.memory_info().rss for process in listening) / 2**20


@contextmanager
def started(server: Server, peers: Path, folder: Path, x: np.ndarray) -> Iterator[tuple[Running, float]]:
    """The server, and the seconds from its launch to its first prediction. `folder` holds `network.pt`."""
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"port": one.getsockname()[1], "spare": other.getsockname()[1]}
    programs = peers / server.environment / "bin" if server.environment else Path(sys.executable).parent
    program, *arguments = server.command.format(**ports).split()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SURRO_")}
    if server.environment:
        variables |= {"PYTHONPATH": str(PEER_CODE), "NETWORK": str(folder / "network.pt"), "OMP_NUM_THREADS": "1"}
    variables |= {name: value.format(**ports) for name, value in server.variables.items()}
    log, began = folder / "server.log", time.perf_counter()
    with log.open("w") as output:
        process = psutil.Popen(
            [programs / program, *arguments], cwd=folder, env=variables, stdout=output, stderr=subprocess.STDOUT
        )
    running = Running(server, process, ports["port"])
    try:
        while True:
            with suppress(ConnectionError):
                running.predict(x)
                break
            if process.poll() is not None or time.perf_counter() - began > 60:
                raise RuntimeError(f"{server.name} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.01)
        yield running, time.perf_counter() - began
    finally:
        _stop(running)


def _stop(running: Running) -> None:
    with suppress(psutil.NoSuchProcess):
        processes = running.processes()
        running.process.terminate()
        psutil.wait_procs([running.process], timeout=3)
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
