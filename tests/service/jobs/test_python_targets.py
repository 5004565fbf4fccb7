import json
import math
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from surro_service.client import Client
from surro_service.errors import Conflict
from tests.service.cli.conftest import Shell
from tests.service.servers import until

EXAMPLES = Path(__file__).parents[3] / "examples"
QUICK = {"max_evaluations": 30, "tolerance": 0, "time_limit": 1}
SOURCE = """
import json, math, random, time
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
        while calls == knobs.get("wait_at") and not (FOLDER / f"{name}.go").exists():
            time.sleep(0.01)
        if a > knobs.get("fails_above", 1) or random.Random(calls).random() < knobs.get("flaky", 0):
            raise RuntimeError("no convergence")
        return knobs.get("gain", 1) * math.sin(knobs.get("frequency", 1) * a * b)
    return function

tighter, changed, killed, cancelled, retried = map(make, ["tighter", "changed", "killed", "cancelled", "retried"])
flaky, edited, outage, deleted = map(make, ["flaky", "edited", "outage", "deleted"])

@surro.target(inputs={"a": (0, 1), "b": (1, 2)}, vectorized=True)
def cheap(a, b):
    return a * b
"""


def rechecks(stored):
    return max(6, stored / 4)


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

    def used(self, job):
        return self.server.ask("GET", f"/models/{job['model']}/versions/{job['version']}")["used"]

    def counts(self, name):
        found = [each for each in self.server.listed("/evaluations") if each["target"] == name]
        return (found[0]["in_use"], found[0]["set_aside"]) if found else None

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
    first = bench.server.train("tighter", tolerance=3e-2, max_evaluations=60)
    second = bench.server.train("tighter", tolerance=1e-3, max_evaluations=300)
    third = bench.server.train("tighter", tolerance=3e-2, max_evaluations=300)
    assert second["tolerance_met"]
    points = len(set(bench.calls("tighter")))
    assert len(bench.calls("tighter")) == first["evaluations"] + second["evaluations"] + third["evaluations"]
    assert bench.repeats("tighter") <= rechecks(first["evaluations"]) + rechecks(points)


def test_a_repeated_request_gives_the_same_model_for_a_recheck(bench):
    first, second = (bench.server.train("cheap", tolerance=1e-3) for _ in range(2))
    assert second["evaluations"] <= 300 < first["evaluations"]
    assert bench.value(first, 0.3, 1.1) == bench.value(second, 0.3, 1.1)


def test_a_changed_function_is_given_no_stale_values(bench):
    def trained():
        job = bench.server.train("changed", tolerance=1e-2, max_evaluations=100)
        return bench.value(job, 0.2, 1.25)[0] / math.sin(0.25), " ".join(job["warnings"])

    bench.set("changed")
    assert trained()[0] == pytest.approx(1, abs=0.05)
    first, _ = bench.counts("changed")
    bench.set("changed", gain=2)
    gain, warnings = trained()
    assert gain == pytest.approx(2, abs=0.1)
    assert "changed" in warnings
    assert bench.counts("changed")[1] == first
    bench.set("changed")
    gain, warnings = trained()
    assert (gain, f"agrees with {first} earlier" in warnings) == (pytest.approx(1, abs=0.05), True)
    bench.set("changed", gain=2)
    (bench.folder / "sim.py").write_text(SOURCE.replace("math.sin", "-math.sin"))
    assert trained()[0] == pytest.approx(-2, abs=0.1)


def test_a_cancel_keeps_what_was_paid_for(bench):
    bench.set("cancelled", hang_at=20)
    job = bench.server.submit("cancelled")
    until(lambda: len(bench.calls("cancelled")) == 20)
    until(lambda: bench.server.job(job)["evaluations"] >= 20)
    bench.server.ask("POST", f"/jobs/{job['id']}/cancel")
    assert bench.server.finished(job)["status"] == "cancelled"
    bench.server.train("cancelled", tolerance=1e-2, max_evaluations=100)
    assert bench.repeats("cancelled") <= rechecks(20) + 1


def test_the_cap_and_the_finding_of_a_change_hold_across_a_restart(bench):
    bench.set("killed", gain=2)
    before = bench.server.train("killed", **QUICK)["evaluations"]
    bench.set("killed", hang_at=before + 20)
    job = bench.server.submit("killed", max_evaluations=50, time_limit=2)
    until(lambda: len(bench.calls("killed")) == before + 20)
    until(lambda: bench.server.job(job)["evaluations"] >= 20)
    bench.server.kill()
    job = bench.server.start().finished(job)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert len(bench.calls("killed")) - before <= job["evaluations"] <= 50
    assert (bench.used(job)["function_changed"], bench.used(job)["stored_evaluations"] >= 15) == (True, True)


def test_calls_that_fail_at_random_set_nothing_aside_and_each_job_checks_other_points(bench):
    bench.set("flaky", flaky=0.3)
    bench.server.train("flaky", **QUICK)
    checked = set()
    for _ in range(3):
        before = len(bench.calls("flaky"))
        assert "function_changed" not in bench.used(bench.server.train("flaky", **QUICK))
        checked.add(frozenset(bench.calls("flaky")[before:]))
    assert (bench.counts("flaky"), len(checked)) == ((30, 0), 3)


def test_an_edit_of_the_code_sets_evaluations_aside_until_it_is_undone(bench):
    def reused(source):
        (bench.folder / "sim.py").write_text(source)
        return bench.used(bench.server.train("edited", **QUICK))["stored_evaluations"]

    bench.set("edited")
    assert reused(SOURCE) == 0
    assert reused(SOURCE.replace("0.002", "0.001")) == 0
    assert reused(SOURCE.replace("name=name", "name=name, workers=2") + "# A comment.") == 30
    (bench.folder / "sim.py").write_text(SOURCE)


def test_calls_go_on_while_the_database_refuses_their_results(bench):
    bench.set("outage", wait_at=5)
    job = bench.server.submit("outage", **QUICK)
    until(lambda: len(bench.calls("outage")) == 5)
    with closing(sqlite3.connect(bench.server.data_dir / "surro.db", timeout=20)) as database:
        database.execute("ALTER TABLE evaluations RENAME TO elsewhere")
        (bench.folder / "outage.go").touch()
        job = bench.server.finished(job)
        database.execute("ALTER TABLE elsewhere RENAME TO evaluations")
    assert (job["status"], job["evaluations"], bench.repeats("outage")) == ("succeeded", 30, 0)
    until(lambda: bench.counts("outage") == (30, 0))


def test_only_the_user_deletes_evaluations_and_is_asked_first(bench):
    for gain in (1, 2):
        bench.set("deleted", gain=gain)
        bench.server.train("deleted", **QUICK)
    in_use, _ = bench.counts("deleted")
    surro = Shell(bench.server.url, bench.folder)
    assert "deleted" in surro("targets", "evaluations").stdout
    command = "targets", "delete-evaluations", "deleted", "--only-set-aside"
    with surro.start(*command) as process:
        assert "Delete 30 evaluations" in process.communicate("n\n")[1]
    assert bench.counts("deleted") == (in_use, 30)
    surro(*command, stdin="y\n")
    with Client(bench.server.url) as client:
        with pytest.raises(Conflict, match=f"{in_use} evaluations"):
            client.delete_evaluations("deleted")
        assert bench.counts("deleted") == (in_use, 0)
        client.delete_evaluations("deleted", confirm=True)
        assert "deleted" not in [each.target for each in client.stored_evaluations()]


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
