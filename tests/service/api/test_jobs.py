import json
import time

import pytest

from tests.service.servers import problem, until

STEPS = {"network": {"hidden": [4]}, "optimizer": {"name": "adam", "max_steps": 300}, "sampling": {"points": 64}}


def events(text):
    return [dict(line.split(": ", 1) for line in block.splitlines()) for block in text.strip().split("\n\n")]


def test_two_requests_give_two_sevenths(any_server):
    answer = any_server.http.post("/train?wait=170", json={"target": "sine_ratio", "model": "sevenths"})
    job = answer.json()
    assert (answer.status_code, answer.headers["location"]) == (200, f"/jobs/{job['id']}")
    expected = {"status": "succeeded", "progress": 1, "version": 1, "promoted": True, "tolerance_met": True}
    assert expected.items() <= job.items()
    assert job["metrics"]["nrmse"] <= 1e-5
    assert any_server.predict("sevenths", [[0, 0]])["outputs"] == [[pytest.approx(2 / 7, abs=2e-5)]]


def test_a_job_is_followed_live_and_cancelled(any_server):
    http, job = any_server.http, any_server.long_job(model="followed")
    url = f"/jobs/{job['id']}"
    assert http.get(url, params={"wait": 0.1}).json()["status"] == "running"
    assert until(lambda: http.get(f"{url}/history", params={"after": job["latest"]["step"]}).json()["points"])
    assert job["id"] in problem(http.delete("/targets/kinked"), 409)

    waiting = http.post("/train?wait=0.1", json={"target": "sine_ratio", "model": "followed"})
    assert (waiting.status_code, waiting.json()["status"]) == (202, "queued")
    assert [job["id"] for job in any_server.listed("/jobs", status="queued")] == [waiting.json()["id"]]
    assert http.post(f"{waiting.headers['location']}/cancel").json()["status"] == "cancelled"

    with http.stream("GET", f"{url}/events") as stream:
        lines = stream.iter_lines()
        assert {next(lines).partition(": ")[0] for _ in range(2)} == {"id", "data"}
        assert http.post(f"{url}/cancel").json()["status"] == "cancelled"
        assert json.loads([line for line in lines if line][-1].removeprefix("data: "))["status"] == "cancelled"
    assert "ended" in problem(http.post(f"{url}/cancel"), 409)
    assert any_server.train("reciprocal_sum", model="followed", tolerance=1e-2)["version"] == 1


def test_events_are_the_history_and_resume(any_server):
    job = any_server.train("sine_ratio", model="events", **STEPS)
    url = f"/jobs/{job['id']}"
    points = any_server.ask("GET", f"{url}/history")["points"]
    assert points[-1] == job["latest"]
    assert list(points[0]) == ["step", "seconds", "train_loss", "validation_loss"]
    *messages, last = events(any_server.http.get(f"{url}/events").text)
    assert [json.loads(message["data"]) for message in messages] == points
    assert (last["event"], json.loads(last["data"])) == ("job", job)
    resumed = any_server.http.get(f"{url}/events", headers={"Last-Event-ID": messages[1]["id"]})
    assert events(resumed.text)[:-1] == messages[2:]
    assert any_server.ask("GET", f"{url}/history?limit=2")["points"] == [points[0], points[-1]]


def test_an_idempotency_key_gives_the_same_job(any_server):
    def send(**fields):
        body = {"target": "reciprocal_sum", "model": "once", "tolerance": 1e-2, **fields}
        return any_server.http.post("/train?wait=170", json=body, headers={"Idempotency-Key": "once"})

    assert send().json() == send().json()
    assert "different request" in problem(send(seed=1), 409)
    assert len(any_server.listed("/jobs", model="once")) == 1


def test_jobs_are_listed_newest_first(any_server):
    jobs = [any_server.submit("reciprocal_sum", model="listed", tolerance=0.1) for _ in range(3)]
    ended = [any_server.finished(job) for job in jobs]
    assert any_server.listed("/jobs", model="listed", limit=2) == ended[::-1]
    assert [job["version"] for job in ended] == [1, 2, 3]


def test_a_formula_that_is_not_finite_fails_its_job_and_names_a_point(server):
    server.register("undefined", "log(x)", x=(-1, 1))
    job = server.finished(server.submit("undefined"))
    assert job["status"] == "failed"
    assert "not finite" in job["error"]
    assert "'x'" in job["error"] or "x=" in job["error"].replace(" ", "")
    problem(server.http.get("/models/undefined"), 404)


def test_a_constant_trains(server):
    server.register("constant", "42", x=(0, 1))
    assert server.train("constant")["metrics"]["nrmse"] == 0
    assert server.predict("constant", [[0.3]])["outputs"] == [[42]]


def test_a_missed_goal_is_a_success_that_says_so(server):
    job = server.train("sine_ratio", model="missed", tolerance=1e-9, **STEPS)
    assert (job["tolerance_met"], job["stop_reason"]) == (False, "max_steps")


@pytest.mark.parametrize(
    ("path", "fields", "status", "cause"),
    [
        ("/train", {"target": "sine_ration"}, 404, "'sine_ratio'"),
        ("/train", {"tolerence": 1}, 422, "tolerence"),
        ("/train", {"tolerance": "1e-3"}, 422, "tolerance"),
        ("/train", {"tolerance": {"z": 1}}, 422, "no output 'z'"),
        ("/train", {"time_limit": True}, 422, "time_limit"),
        ("/train", {"model": "a/b"}, 422, "model"),
        ("/train", {"network": {"hidden": [10**6, 10**6]}}, 422, "weights"),
        ("/train?wiat=1", {}, 422, "Did you mean 'wait'"),
        ("/train?wait=nan", {}, 422, "wait"),
        ("/jobs/none/cancel", {}, 404, "no job"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(server, path, fields, status, cause):
    assert cause in problem(server.http.post(path, json={"target": "sine_ratio", **fields}), status)


def test_a_cancel_as_the_job_starts_is_no_error(server):
    before = len(server.events())
    for pause in range(0, 100, 5):
        job = server.submit("circle", model="cancelled_at_once", tolerance=0)
        time.sleep(pause / 1000)
        assert server.ask("POST", f"/jobs/{job['id']}/cancel")["status"] == "cancelled"
    assert server.train("reciprocal_sum", model="cancelled_at_once", tolerance=0.1)["version"] == 1
    assert [event for event in server.events()[before:] if event["level"] == "error"] == []
