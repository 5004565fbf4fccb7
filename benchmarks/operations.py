"""What the queue and the store cost, through HTTP, embedded and on PostgreSQL with S3.

python -m benchmarks.operations [embedded] [cluster]
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from surro_service.settings import ServiceSettings
from surro_service.store import schema
from surro_service.store.database import Database
from tests.service.backends import S3, PostgreSQL, cluster
from tests.service.servers import Server, until

QUICK = {"tolerance": 1e-3}
# A fixed amount of work, whatever else runs.
FIXED = {
    "network": {"hidden": [32, 32]},
    "optimizer": {"name": "adam", "max_steps": 3000},
    "sampling": {"points": 1000},
}
QUEUE = 6


def main(kinds: list[str]) -> None:
    for kind in kinds or ["embedded", "cluster"]:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            shared = {"data_dir": folder / "data"}
            if kind == "cluster":
                shared = cluster(stack.enter_context(PostgreSQL()), stack.enter_context(S3()))

            def start(name: str, stack=stack, folder=folder, shared=shared, **settings) -> Server:
                return stack.enter_context(Server(folder / name, **shared, **settings))

            print(kind)
            _measure(start)


def _measure(start: Callable[..., Server]) -> None:
    server = start("front", workers=0)
    first = start("first", command="worker", worker_niceness=None)
    server.train("reciprocal_sum", **QUICK)
    print(f"  an idle worker: {first.children('worker')[0].cpu_percent(2):.1f} % of a core")
    _show("request to start", [_start(server) for _ in range(15)])
    _show("added to a job", [_added(server) for _ in range(15)])
    _show("cancel to next job", [_cancel(server, after) for after in (0.1, 0.4, 0.9, 1.7, 3)])
    alone = _drain(server)
    second = start("second", command="worker", worker_niceness=None)
    together = _drain(server)
    print(f"  {QUEUE} jobs: {alone:.2f} s with one worker, {together:.2f} s with two: {alone / together:.2f}x")
    _show("takeover", [_takeover(server, [first, second])])
    server.long_job()
    _show("SIGTERM to exit, during a job", _timed((first if first.process.poll() is None else second).stop, 1))
    _scale(server)


def _show(name: str, seconds: list[float]) -> None:
    print(
        f"  {name:36} median {1e3 * statistics.median(seconds):8.1f} ms, most {1e3 * max(seconds):8.1f} ms", flush=True
    )


def _moment(job: dict, field: str) -> float:
    return datetime.fromisoformat(job[field]).timestamp()


def _start(server: Server) -> float:
    time.sleep(0.1)
    asked = time.time()
    return _moment(server.train("reciprocal_sum", **QUICK), "started_at") - asked


def _added(server: Server) -> float:
    """All the time that a waiting caller spends outside `fit`."""
    asked = time.perf_counter()
    job = server.ask("POST", "/train?wait=60", json={"target": "reciprocal_sum", **QUICK})
    waited = time.perf_counter() - asked
    return waited - server.ask("GET", f"/models/reciprocal_sum/versions/{job['version']}")["seconds"]


def _cancel(server: Server, after: float) -> float:
    """Until the only worker has begun the next job."""
    running, following = server.long_job(), server.submit("reciprocal_sum", **QUICK)
    time.sleep(after)
    asked = time.time()
    server.ask("POST", f"/jobs/{running['id']}/cancel")
    return _moment(server.finished(following), "started_at") - asked


def _drain(server: Server) -> float:
    began = time.time()
    jobs = [server.submit("sine_ratio", **FIXED) for _ in range(QUEUE)]
    return max(_moment(server.finished(job), "finished_at") for job in jobs) - began


def _takeover(server: Server, machines: list[Server]) -> float:
    job = server.long_job()
    [holder] = [machine for machine in machines if job["id"] in machine.log()]
    killed = time.perf_counter()
    holder.kill()
    until(lambda: server.job(job)["attempts"] == 2)
    taken = time.perf_counter()
    server.ask("POST", f"/jobs/{job['id']}/cancel")
    return taken - killed


def _scale(server: Server) -> None:
    def submit() -> None:
        submitted.append(server.submit("reciprocal_sum"))

    job = server.listed("/jobs", status="succeeded")[0]
    paths = ["/jobs", "/jobs?status=succeeded", "/jobs?status=failed", f"/jobs?model={job['model']}"]
    settings = ServiceSettings(data_dir=server.data_dir, database_url=server.settings.get("database_url"))
    with closing(Database(settings)) as database:
        for count in (100, 100_000):
            _clone(database, job["id"], count)
            for path in paths:
                _show(f"{count:,}: {path}", _timed(lambda path=path: server.http.get(path).raise_for_status()))
            submitted = []
            _show(f"{count:,}: POST /train", _timed(submit))
            for each in submitted:
                server.ask("POST", f"/jobs/{each['id']}/cancel")
        with database.transaction() as connection:
            points = [{"step": step, "seconds": step / 7, "train_loss": 1 / step} for step in range(10**4, 11 * 10**4)]
            connection.execute(schema.history.insert().values(job=job["id"]), points)
    for query in ("", "?limit=2000"):
        url = f"/jobs/{job['id']}/history{query}"
        _show(f"100,000 steps: history{query}", _timed(lambda url=url: server.http.get(url).raise_for_status(), 3))


def _timed(action: Callable[[], object], times: int = 21) -> list[float]:
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    return seconds


def _clone(database: Database, id: str, count: int) -> None:
    """Adds that many copies of a finished job, each with its DBOS workflow."""
    with database.transaction() as connection:
        namespace = None if database.embedded else "dbos"
        workflows = sa.Table("workflow_status", sa.MetaData(), schema=namespace, autoload_with=connection)
        counter = schema.counters.update().where(schema.counters.c.name == "jobs")
        last = connection.scalar(
            counter.values(value=schema.counters.c.value + count).returning(schema.counters.c.value)
        )
        numbers = sa.select(sa.cast(last - count + 1, sa.BigInteger).label("n")).cte(recursive=True, nesting=True)
        numbers = numbers.union_all(sa.select(numbers.c.n + 1).where(numbers.c.n < last))
        for table, key in ((schema.jobs, "id"), (workflows, "workflow_uuid")):
            own = {key: sa.cast(numbers.c.n, sa.Text), "number": numbers.c.n}
            copies = sa.select(*(own.get(column.name, column) for column in table.c)).where(table.c[key] == id)
            connection.execute(table.insert().from_select(table.c, copies.join_from(table, numbers, sa.true())))


if __name__ == "__main__":
    main(sys.argv[1:])
