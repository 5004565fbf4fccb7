import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from surro.training.progress import Checkpoint
from surro_service.store.attempts import MAX_CRASHES
from tests.service.servers import TIMEOUT_SECONDS, alive, problem, reserved_port, until


def checkpoint(server, job):
    with closing(sqlite3.connect(server.data_dir / "surro.db")) as database:
        [(saved,)] = database.execute("SELECT checkpoint FROM work WHERE job = ?", [job["id"]])
    return saved and Checkpoint.from_bytes(saved)


def test_after_kill_9_of_everything_jobs_resume_and_models_answer(new_server):
    server = new_server()
    server.train("reciprocal_sum", tolerance=1e-2)
    before = server.predict("reciprocal_sum", [[2, 3]])
    running = server.long_job()
    queued = server.submit("reciprocal_sum", model="queued", tolerance=1e-2)
    until(lambda: checkpoint(server, running))
    server.kill()
    saved = checkpoint(server, running)

    server.start()
    assert server.predict("reciprocal_sum", [[2, 3]]) == before
    later = until(lambda: (now := checkpoint(server, running)).seconds != saved.seconds and now)
    assert later.seconds > saved.seconds
    assert later.step > saved.step
    assert server.ask("POST", f"/jobs/{running['id']}/cancel")["attempts"] == 2
    assert server.finished(queued)["status"] == "succeeded"


def test_sigterm_answers_open_requests_checkpoints_and_leaves_nothing(new_server):
    server = new_server()
    job = server.long_job()
    children = server.children()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.http.post, "/train?wait=3000", json={"target": "sine_ratio"})
        until(lambda: server.listed("/jobs", status="queued"))
        assert server.stop() == 0
        assert waiting.result().status_code == 202
    assert not any(map(alive, children))
    assert checkpoint(server, job).step >= job["latest"]["step"]
    with closing(sqlite3.connect(server.data_dir / "surro.db")) as database:
        assert database.execute("SELECT DISTINCT status, crashes FROM jobs").fetchall() == [("queued", 0)]
    assert [event for event in server.events() if event["level"] != "info"] == []


def test_dead_processes_are_replaced_until_a_job_has_killed_too_many(new_server):
    server = new_server()
    job = server.long_job()
    for attempt in range(1, MAX_CRASHES + 1):
        until(lambda attempt=attempt: server.job(job)["attempts"] == attempt)
        server.children("worker")[0].kill()
    assert "worker died" in server.finished(job)["error"]
    assert "by signal 9" in server.log()

    [api] = server.children("api")
    api.kill()
    server.wait_for_log(f'"child": {api.pid}')
    assert server.train("reciprocal_sum", tolerance=0.1)["attempts"] == 1

    children = server.children()
    server.process.kill()
    until(lambda: not any(map(alive, children)))


def test_logs_tie_a_request_to_its_job(server):
    answer = server.http.post("/train?wait=170", json={"target": "reciprocal_sum", "model": "logged", "tolerance": 0.1})
    server.wait_for_log(f"A job has ended.*{answer.json()['id']}")
    events = {event["message"]: event for event in server.events() if event.get("job_id") == answer.json()["id"]}
    assert events["A job was accepted"]["request_id"] == answer.headers["x-request-id"]
    assert events["A job has ended"]["status"] == "succeeded"


def test_a_generated_key_is_private_lasting_and_never_printed(new_server):
    server = new_server(workers=0, generate_key=True)
    file = server.data_dir / "api_key"
    key = file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert f"cat {file}" in server.log()
    server.stop()
    server.start()
    problem(server.http.get("/jobs"), 401)
    server.ask("GET", "/jobs", headers={"Authorization": f"Bearer {key}"})
    assert key not in server.log_file.read_text()


def refusal(new_server, **settings):
    """The one line with which the command refuses to run."""
    server = new_server(wait=False, workers=0, **settings)
    assert server.process.wait(TIMEOUT_SECONDS) != 0
    [line] = [line for line in server.log().splitlines() if not line.startswith("{")]
    assert "Traceback" not in server.log()
    return line


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "0.0.0.0"}, "SURRO_API_KEY"),
        ({"predict_key": "secret"}, "SURRO_API_KEY"),
        ({"targets": ["absent.py"]}, "absent.py"),
        ({"database_url": "secret"}, "SURRO_DATABASE_URL"),
        ({"command": "worker"}, "nothing to run"),
    ],
)
def test_a_bad_start_is_refused(new_server, settings, cause):
    assert cause in refusal(new_server, **settings)


def test_a_port_in_use_is_refused(new_server, server):
    assert "--port" in refusal(new_server, port=server.settings["port"])


def test_a_database_out_of_reach_is_named_without_its_password(new_server):
    with reserved_port() as port:
        line = refusal(new_server, database_url=f"postgresql://me:hunter2@127.0.0.1:{port}/surro")
    assert "Cannot use the database" in line
    assert "hunter2" not in line


def test_data_from_a_newer_release_is_refused(new_server, tmp_path):
    with closing(sqlite3.connect(tmp_path / "surro.db")) as database:
        database.executescript("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    assert "newer release" in refusal(new_server, data_dir=tmp_path)


def test_a_job_that_its_worker_cannot_even_read_does_not_run_for_ever(new_server):
    server = new_server(workers=0)
    job = server.submit("sine_ratio")
    server.stop()
    with closing(sqlite3.connect(server.data_dir / "surro.db")) as database:
        database.executescript(f"UPDATE work SET definition = '{{}}'; UPDATE jobs SET crashes = {MAX_CRASHES - 1}")
    server.settings["workers"] = 1
    assert server.start().finished(job)["status"] == "failed"
