"""Several machines, which share a database and a bucket but no disk."""

import signal

import pytest

from tests.service.backends import cluster
from tests.service.servers import until

SIMULATOR = """
import surro

@surro.target(inputs={"x": (0, 1)}, outputs=["y"])
def square(x):
    return x * x

@surro.target(inputs={"x": (0, 1)}, outputs=["y"])
def circle(x):
    return x
"""


def test_jobs_go_to_workers_that_can_run_them_and_outlive_those(new_server, postgresql, s3, tmp_path):
    shared = cluster(postgresql, s3)
    (tmp_path / "simulator.py").write_text(SIMULATOR)
    front, plain = new_server(workers=0, **shared), new_server(command="worker", **shared)
    job = front.long_job(time_limit=5)
    [stalled] = plain.children("worker")
    stalled.suspend()
    plain.process.send_signal(signal.SIGSTOP)  # the whole machine stalls, so its supervisor cannot help

    special = new_server(command="worker", targets=[tmp_path / "simulator.py"], **shared)
    job = front.finished(job)
    assert (job["status"], job["attempts"], job["version"]) == ("succeeded", 2, 1)
    plain.process.send_signal(signal.SIGCONT)
    stalled.resume()
    plain.wait_for_log("A job has ended|is restarted")
    assert [version["version"] for version in front.ask("GET", "/models/kinked")["versions"]] == [1]
    assert len(s3.keys(shared["storage_url"])) == 1

    [failure] = front.ask("GET", "/targets")["import_failures"]
    assert "Another target is named 'circle'" in failure["traceback"]
    busy = front.submit("square", tolerance=1e-2, max_evaluations=40)
    waiting = front.submit("square", tolerance=1e-2, max_evaluations=40)
    assert [front.finished(each)["status"] for each in (busy, waiting)] == ["succeeded"] * 2
    assert waiting["id"] in special.log()
    assert waiting["id"] not in plain.log()
    assert front.predict("square", [[0.5]])["outputs"] == [[pytest.approx(0.25, abs=0.02)]]

    special.stop()
    until(lambda: front.http.get("/targets/square").status_code == 404)
