import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Shell:
    """Runs `surro` in a folder of its own, against one server."""

    url: str
    folder: Path

    def start(self, *arguments, env=None, **streams):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("SURRO_")}
        env = clean | {"SURRO_URL": self.url, "PYTHONWARNINGS": "always::ResourceWarning"} | (env or {})
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        command = [sys.executable, "-m", "surro_service", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=env, encoding="utf-8", **streams)

    def __call__(self, *arguments, stdin="", code=0, env=None):
        with self.start(*arguments, env=env) as process:
            out, err = process.communicate(stdin)
        assert process.returncode == code, (out, err)
        assert "Traceback" not in err
        return subprocess.CompletedProcess(arguments, code, out, err)

    def refused(self, *arguments, code=2, **options):
        """The one line that the command gives, and nothing else."""
        result = self(*arguments, code=code, **options)
        [line] = result.stderr.splitlines()
        assert line.startswith("error: ")
        assert not result.stdout
        return line


@pytest.fixture
def surro(server, tmp_path):
    return Shell(server.url, tmp_path)


@pytest.fixture(scope="session")
def drag(server):
    """The name of a model of `y = 0.6 * area * v^2`."""
    server.register("cli-drag", "0.6*area*v^2", v=(0, 50), area=(0.5, 3))
    server.train("cli-drag", tolerance=1e-5)
    return "cli-drag"


@pytest.fixture(autouse=True)
def interruptible():
    """A shell's background job ignores SIGINT, and the commands that a test starts would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
