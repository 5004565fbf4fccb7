import json
import math
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.service.servers import until

EXAMPLES = Path(__file__).parents[3] / "examples"
RECHECKS = 4
SOURCE = """
import json, math, time
from pathlib import Path
import surro

FOLDER = Path(__file__).parent

def make(name):
    @surro.target(inputs={"a": (0, 1), "b": (1, 2)}, outputs=["y"], name=name)
    def function(a, b):
        knobs = json.loads((FOLDER / f"{name}.json").read_text())
        with (FOLDER / f"{name}.log").open("a+") as log:
            print(a, b, file=log)
            log.seek(0)
            calls = len(log.readlines())
        time.sleep(600 if calls == knobs.get("hang_at") else 0.002)
        if a > knobs.get("fails_above", 1):
            raise RuntimeError("no convergence")
        return knobs.get("gain", 1) * math.sin(knobs.get("frequency", 1) * a * b)
    return function

tighter, changed, killed, cancelled, retried = map(make, ["tighter", "changed", "killed", "cancelled", "retried"])

@surro.target(inputs={"a": (0, 1), "b": (1, 2)}, vectorized=True)
def cheap(a, b):
    return a * b
"""


class Bench:
    def __init__(self, folder, start_server):
        self.folder = folder
        (folder / "sim.py").write_text(SOURCE)
        (folder / "broken.py").write_text("import no_such_module")
        shutil.copytree(EXAMPLES, folder / "examples")
        files = ["broken.py", "sim.py", "examples/pendulum.py", "examples/fin.py"]
        self.server = start_server(targets=[folder / file for file in files])

    def set(self, name, **knobs):
        (self.folder / f"{name}.json").write_text(json.dumps(knobs))

    def calls(self, name):
        log = self.folder / f"{name}.log"
        return log.read_text().splitlines() if log.exists() else []

    def repeats(self, name):
        return sum(count - 1 for count in Counter(self.calls(name)).values())

    def value(self, job, *point):
        return self.server.predict(job["model"], [point], version=job["version"])["outputs"][0]


@pytest.fixture(scope="module")
def bench(module_server, tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("python_targets"), module_server)


def test_a_broken_file_harms_no_other(bench):
    page = bench.server.ask("GET", "/targets")
    assert {"tighter", "pendulum", "fin"} <= {target["name"] for target in page["items"]}
    [failure] = page["import_failures"]
    assert "no_such_module" in failure["traceback"]


def test_a_tighter_tolerance_pays_for_no_point_twice(bench):
    bench.set("tighter", frequency=6)  # so that the first points are too few for the tighter tolerance
    first = bench.server.train("tighter", tolerance=3e-2)
    second = bench.server.train("tighter", tolerance=1e-3)
    third = bench.server.train("tighter", tolerance=3e-2)
    assert second["tolerance_met"]
    assert third["evaluations"] == RECHECKS < second["evaluations"]
    assert len(bench.calls("tighter")) == first["evaluations"] + second["evaluations"] + RECHECKS
    assert bench.repeats("tighter") == 2 * RECHECKS


def test_a_repeated_request_gives_the_same_model_for_a_recheck(bench):
    first, second = (bench.server.train("cheap", tolerance=1e-3) for _ in range(2))
    assert second["evaluations"] == RECHECKS < first["evaluations"]
    assert bench.value(first, 0.3, 1.1) == bench.value(second, 0.3, 1.1)


def test_a_changed_function_is_given_no_stale_values(bench):
    def trained():
        job = bench.server.train("changed", tolerance=1e-2)
        return bench.value(job, 0.2, 1.25)[0] / math.sin(0.25), " ".join(job["warnings"])

    bench.set("changed")
    assert trained()[0] == pytest.approx(1, abs=0.05)
    bench.set("changed", gain=2)
    gain, warnings = trained()
    assert gain == pytest.approx(2, abs=0.1)
    assert "changed" in warnings
    (bench.folder / "sim.py").write_text(SOURCE.replace("math.sin", "-math.sin"))
    assert trained()[0] == pytest.approx(-2, abs=0.1)


def test_a_cancel_keeps_what_was_paid_for(bench):
    bench.set("cancelled", hang_at=20)
    job = bench.server.submit("cancelled")
    until(lambda: len(bench.calls("cancelled")) == 20)
    until(lambda: bench.server.job(job)["evaluations"] >= 20)
    bench.server.ask("POST", f"/jobs/{job['id']}/cancel")
    assert bench.server.finished(job)["status"] == "cancelled"
    bench.server.train("cancelled", tolerance=1e-2)
    assert bench.repeats("cancelled") <= RECHECKS + 1


def test_the_cap_holds_across_a_restart(bench):
    bench.set("killed", hang_at=20)
    job = bench.server.submit("killed", max_evaluations=50, time_limit=2)
    until(lambda: len(bench.calls("killed")) == 20)
    until(lambda: bench.server.job(job)["evaluations"] >= 20)
    bench.server.kill()
    job = bench.server.start().finished(job)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert len(bench.calls("killed")) <= job["evaluations"] <= 50
    assert bench.repeats("killed") <= RECHECKS + 1


def test_failures_are_kept_until_a_job_retries_them(bench):
    bench.set("retried", fails_above=0.8)
    failures = bench.server.train("retried", tolerance=3e-2)["failures"]
    assert "no convergence" in failures["example_error"]
    bench.set("retried")
    assert bench.server.train("retried", tolerance=3e-2)["failures"] == failures
    assert bench.server.train("retried", tolerance=3e-2, retry_failures=True)["failures"] is None


def test_the_example_that_solves_an_ode(bench):
    job = bench.server.train("pendulum", tolerance=1e-3, max_evaluations=100)
    period = 2 * math.pi / math.sqrt(9.81) * (1 + 0.5**2 / 16 + 11 * 0.5**4 / 3072)
    assert bench.value(job, 1, 0.5, 0) == pytest.approx([period / 2, 0.5], abs=5e-3)


def test_the_example_that_runs_a_program(bench):
    job = bench.server.train("fin", tolerance=1e-3, max_evaluations=60)
    decay = math.sqrt(2 * 50 / (200 * 0.002))
    assert bench.value(job, 0.05, 0.002, 50) == pytest.approx(
        [200 * 0.002 * decay * 60 * math.tanh(decay * 0.05)], rel=1e-2
    )
