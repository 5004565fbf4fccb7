"""Breaks a busy service in seeded ways, and then checks that it has lost nothing and left nothing behind."""

import errno
import random
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field

import httpx
import psutil
import sqlalchemy as sa

import surro
from surro_service.settings import ServiceSettings
from surro_service.store import schema
from surro_service.store.database import Database
from tests.service.backends import S3, PostgreSQL
from tests.service.servers import Server, alive, until
from tests.service.traffic import Traffic

PAUSES = {"predict": 0.2, "poll": 0.5, "browse": 5, "formula": 2.5, "upload": 12}


def fill(folder):
    """Fills the small disk that holds `folder`, and returns the file that did it."""
    assert psutil.disk_usage(str(folder)).total < 1 << 30
    filler = folder / "filler"
    try:
        with filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
    return filler


@dataclass
class Harness:
    """The server is embedded, on a small disk, unless `postgresql` and `s3` are given."""

    server: Server
    seed: int
    postgresql: PostgreSQL | None = None
    s3: S3 | None = None
    longest_stall: float = 14  # past both the takeover and the supervisor's limit on a stall
    done: Counter = field(default_factory=Counter)

    def run(self, faults):
        """`faults` are names of methods. Returns how the acknowledged work ended."""
        self.rng = random.Random(self.seed)
        self.server.train("reciprocal_sum", tolerance=1e-2)
        with Traffic(self.server.url, self.seed, PAUSES) as self.traffic:
            for fault in faults:
                self._wait_for_work()
                getattr(self, fault)()
                self.done[fault] += 1
                print(self.done.total(), fault, flush=True)
        assert not self.traffic.surprises
        return self._audit()

    def _wait_for_work(self):
        def running():
            with suppress(httpx.TransportError):
                return self.server.http.get("/jobs", params={"status": "running"}).json().get("items")

        if self.rng.random() < 0.8:  # the rest come while processes are starting
            until(running, 600, pause=0.1)
        time.sleep(self.rng.expovariate(2))

    def _one(self, role):
        return self.rng.choice(until(lambda: self.server.children(role)))

    def kill_worker(self):
        with suppress(psutil.NoSuchProcess):
            self._one("worker").kill()

    def kill_api(self):
        self._one("api").kill()

    def kill_supervisor(self):
        self._restart(self.server.process.kill)

    def kill_all(self):
        self._restart(self.server.kill)

    def terminate(self):
        self._restart(self.server.stop)
        assert self.status == 0

    def _restart(self, end):
        children = self.server.children()
        end()
        self.status = self.server.process.wait()
        until(lambda: not any(map(alive, children)))
        self.server.start()

    def stall_worker(self):
        worker = self._one("worker")
        with suppress(psutil.NoSuchProcess):
            worker.suspend()
            time.sleep(self.rng.uniform(0.1, 1) * self.longest_stall)
            worker.resume()

    def fill_disk(self):
        self._load_the_model()
        filler = fill(self.server.data_dir)
        time.sleep(self.rng.uniform(1, 4))
        self._predict()
        filler.unlink()

    def kill_database(self):
        self._load_the_model()
        self.postgresql.kill()
        self._predict()
        assert self.server.http.get("/jobs").status_code == 503
        time.sleep(self.rng.uniform(0, 3))
        self.postgresql.start()

    def kill_file_store(self):
        self.s3.kill()
        self.s3.start()

    def _load_the_model(self):
        def answers():
            with suppress(httpx.TransportError, AssertionError):
                return self._predict()

        until(answers)

    def _predict(self):
        [[value]] = self.server.predict("reciprocal_sum", [[2, 2]])["outputs"]
        assert abs(value - 1) < 0.05
        return True

    def _audit(self):
        server, traffic = self.server, self.traffic
        self._load_the_model()
        until(lambda: not any(server.listed("/jobs", status=status) for status in ("queued", "running")), 600, 0.5)
        assert traffic.targets.items() <= {target["name"]: target for target in server.listed("/targets")}.items()
        jobs = {job["id"]: job for job in server.listed("/jobs")}
        assert traffic.jobs.keys() <= jobs.keys()
        for job in jobs.values():
            assert job["status"] == "succeeded" or "worker died" in job["error"], job
        versions = [
            (version["job"], (model["name"], version["version"]))
            for model in server.listed("/models")
            for version in server.ask("GET", f"/models/{model['name']}")["versions"]
        ]
        succeeded = {id: (job["model"], job["version"]) for id, job in jobs.items() if job["status"] == "succeeded"}
        assert sorted(versions) == sorted(succeeded.items())  # one version for each job, and no other
        assert traffic.published.items() <= succeeded.items()
        for id, (model, version) in versions:
            card = surro.load(server.http.get(f"/models/{model}/versions/{version}/file").content).card
            assert card.target.name == jobs[id]["target"]
        until(self._files_are_accounted_for)
        return {
            "targets": len(traffic.targets),
            **Counter(job["status"] for job in jobs.values()),
            "interrupted jobs": sum(job["attempts"] > 1 for job in jobs.values()),
            "predictions": traffic.counts["predict"],
        }

    def _files_are_accounted_for(self):
        """Each belongs to a version or a target, or is an upload's whole file, noted for deletion."""
        data_dir, settings = self.server.data_dir, self.server.settings
        local = {str(path.relative_to(data_dir)) for path in data_dir.glob("*/**/*") if path.is_file()}
        present = local | (self.s3.keys(settings["storage_url"]) if self.s3 else set())
        database = Database(ServiceSettings(data_dir=data_dir, database_url=settings.get("database_url")))
        with closing(database), database.transaction() as connection:
            used = {*connection.scalars(sa.select(schema.versions.c.file_key))}
            used |= {*connection.scalars(sa.select(schema.targets.c.values_key))} - {None}
            noted = {*connection.scalars(sa.select(schema.loose_files.c.key).where(schema.loose_files.c.job.is_(None)))}
        assert used <= present
        return present - used <= noted
