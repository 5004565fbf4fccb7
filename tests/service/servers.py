"""Real `surro serve` and `surro worker` processes, on loopback, for tests and benchmarks."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

TIMEOUT_SECONDS = 180
# A function that no network fits exactly, so that a job on it runs until its time limit.
KINKED = {
    "name": "kinked",
    "inputs": [{"name": name, "low": -1, "high": 1} for name in "abcd"],
    "outputs": [{"name": "y", "formula": "abs(sin(3*a*b + 2*c)) * cos(a + 4*d*b)"}],
}


def until(condition, seconds=TIMEOUT_SECONDS, pause=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


@contextmanager
def reserved_port():
    """A port that refuses connections until a server listens on it. The kernel gives it to no other test meanwhile, nor
    while that server restarts."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def problem(answer, status):
    """The detail of an answer that must be a problem document with this status."""
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json"), answer.text
    return answer.json()["detail"]


class Server:
    """`settings` are those of `ServiceSettings`, and `env` holds any other variables.

    As a context manager, it is ready within the block and stopped after it.
    """

    def __init__(self, folder, *, command="serve", env=None, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.command = command
        self.log_file = folder / "log"
        self._exits = ExitStack()
        usual = {"api_processes": 1, "workers": 1, "worker_niceness": 0}  # a busy machine starves the nice
        self.settings = {"data_dir": folder / "data", "port": self._exits.enter_context(reserved_port())}
        self.settings |= usual | settings
        self.data_dir = Path(self.settings["data_dir"])
        self.env = env or {}
        self.process = self.url = self.http = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def launch(self):
        """Start the process, and do not wait for it."""
        env = {name: value for name, value in os.environ.items() if not name.startswith(("SURRO_", "AWS_"))}
        for name, value in self.settings.items():
            if value is not None:
                env[f"SURRO_{name.upper()}"] = os.pathsep.join(map(str, value)) if name == "targets" else str(value)
        with self.log_file.open("ab") as log:
            self._log_start = log.tell()
            command = [sys.executable, "-m", "surro_service", self.command]
            self.process = subprocess.Popen(command, env=env | self.env, stdout=log, stderr=log)
        return self

    def start(self):
        """Start, or start again on the same port and data, and wait until it is ready."""
        self.launch()
        if self.command == "worker":
            self.wait_for_log("A worker is ready")
            return self
        self.url = self.wait_for_log(r"Serving on (\S+)")[1]
        if self.http is None:
            headers = {"Authorization": f"Bearer {key}"} if (key := self.settings.get("api_key")) else {}
            self.http = httpx.Client(base_url=self.url, headers=headers, timeout=TIMEOUT_SECONDS + 30, trust_env=False)
        until(self._ready)
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log()
        with suppress(httpx.TransportError):
            return self.http.get("/ready").status_code == 200

    def log(self):
        """Since the last start."""
        return self.log_file.read_bytes()[self._log_start :].decode(errors="replace")

    def events(self):
        return [json.loads(line) for line in self.log().splitlines() if line.startswith("{") and line.endswith("}")]

    def wait_for_log(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log())
            assert match or not ended, self.log()
            return match

        return until(found)

    def children(self, role=None):
        """The living processes of a role, "api" or "worker"; or else all descendants."""
        found = []
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children(recursive=role is None):
                with suppress(psutil.NoSuchProcess):
                    if alive(child) and (role is None or child.name() == f"surro-{role}"):
                        found.append(child)
        return found

    def kill(self):
        """`kill -9` of everything."""
        children = self.children()
        self.process.kill()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self.process.wait()
        until(lambda: not any(map(alive, children)))

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        self.process.send_signal(signal.SIGCONT)  # in case a test has suspended it
        return self.process.wait(TIMEOUT_SECONDS)

    def close(self):
        if self.http:
            self.http.close()
        if self.process and self.process.poll() is None:
            self.stop()
        self._exits.close()

    def register(self, name, formula, **ranges):
        """`register("drag", "0.6*area*v^2", v=(0, 50), area=(0.5, 3))`; the output is `y`."""
        inputs = [{"name": column, "low": low, "high": high} for column, (low, high) in ranges.items()]
        body = {"inputs": inputs, "outputs": [{"name": "y", "formula": formula}]}
        return self.ask("PUT", f"/targets/{name}", json=body)

    def submit(self, target, **fields):
        return self.ask("POST", "/train", json={"target": target, **fields})

    def job(self, job):
        return self.ask("GET", f"/jobs/{job['id']}")

    def finished(self, job):
        """The job, once it has ended in any way."""
        job = self.ask("GET", f"/jobs/{job['id']}", params={"wait": TIMEOUT_SECONDS})
        assert job["status"] not in ("queued", "running"), (job, self.log())
        return job

    def train(self, target, **fields):
        """The job, once it has succeeded."""
        job = self.finished(self.submit(target, **fields))
        assert job["status"] == "succeeded", (job["error"], self.log())
        return job

    def long_job(self, **fields):
        """A job that has taken some steps, and goes on until it is cancelled or reaches a given `time_limit`."""
        self.ask("POST", "/targets", json=KINKED)
        job = self.submit("kinked", **{"tolerance": 0, "time_limit": 600, **fields})
        return until(lambda: (now := self.job(job))["latest"] and now)

    def predict(self, model, inputs, **fields):
        return self.ask("POST", "/predict", json={"model": model, "inputs": inputs, **fields})

    def listed(self, path, **filters):
        """The items of every page."""
        page = self.ask("GET", path, params=filters)
        return page["items"] + (self.listed(path, **filters | {"after": page["next"]}) if page["next"] else [])

    def ask(self, method, path, **options):
        """The JSON of an answer that must be a success."""
        answer = self.http.request(method, path, **options)
        assert answer.is_success, (answer.status_code, answer.text)
        return answer.json() if answer.content else None
