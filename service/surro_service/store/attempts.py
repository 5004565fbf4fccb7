"""Jobs as workers see them. Each run of a job is a numbered attempt, and every write is on condition that the job is
still running under that number: a worker that was cancelled, or stalled and replaced, can change nothing."""

import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from surro.model.card import Card
from surro.targets.definition import Target
from surro_service.documents import TrainRequest
from surro_service.store.database import Database
from surro_service.store.jobs import end
from surro_service.store.loose_files import LooseFiles
from surro_service.store.models import add_version
from surro_service.store.queue import Queue
from surro_service.store.schema import history, jobs, now, work, workers

MAX_CRASHES = 4
_OLDEST = sa.func.min(jobs.c.number)
_WAITING = sa.select(jobs.c.queue, _OLDEST).where(jobs.c.status == "queued").group_by(jobs.c.queue).order_by(_OLDEST)
_CARD_FIELDS = {"tolerance_met", "stop_reason", "evaluations", "cpu_seconds", "metrics", "failures", "warnings"}


@dataclass(frozen=True)
class Attempt:
    job: str
    number: int
    model: str
    request: TrainRequest
    target: Target
    values_key: str | None
    checkpoint: bytes | None


@dataclass(frozen=True)
class Report:
    progress: float
    evaluations: int
    points: Sequence[dict[str, Any]]
    checkpoint: bytes | None


class Attempts:
    def __init__(self, database: Database, queue: Queue, loose_files: LooseFiles) -> None:
        self._database = database
        self._queue = queue
        self._loose_files = loose_files

    def waiting(self, queues: Collection[str]) -> dict[str, int]:
        """The queues that hold a job, each with the number of its oldest, the oldest first."""
        with self._database.transaction() as connection:
            return {queue: number for queue, number in connection.execute(_WAITING) if queue in queues}

    def enqueue_again(self, number: int) -> None:
        """Give a queued job one more workflow. That is always safe, since only one of them can begin the job."""
        with self._database.exclusive() as connection:
            for job in connection.execute(
                jobs.select().where(jobs.c.number == number, jobs.c.status == "queued")
            ).all():
                self._queue.enqueue(connection, job.queue, job.id, workflow=f"{job.id}-{uuid.uuid4().hex}")

    def begin(self, id: str, worker: str) -> Attempt | None:
        """None if the job has ended, or another worker has it."""
        # A worker's own job is let through, for when the answer to its last try was lost.
        free = (jobs.c.status == "queued") | ((jobs.c.status == "running") & (jobs.c.worker == worker))
        started = sa.func.coalesce(jobs.c.started_at, now().timestamp())
        claim = jobs.update().where(jobs.c.id == id, free).returning(jobs)
        with self._database.exclusive() as connection:
            changes = {"status": "running", "worker": worker, "attempts": jobs.c.attempts + 1, "started_at": started}
            job = connection.execute(claim.values(changes)).first()
            if job is None:
                return None
            needs = connection.execute(work.select().where(work.c.job == id)).one()
        request, target = TrainRequest.model_validate(job.request), Target.model_validate(needs.definition)
        return Attempt(id, job.attempts, job.model, request, target, needs.values_key, needs.checkpoint)

    def report(self, attempt: Attempt, report: Report) -> bool:
        """Returns whether the job is still this attempt's."""
        progress = sa.case((jobs.c.progress > report.progress, jobs.c.progress), else_=report.progress)
        update = jobs.update().where(_owned(attempt)).values(progress=progress, evaluations=report.evaluations)
        with self._database.transaction() as connection:
            job = connection.execute(update.returning(jobs.c.latest)).first()
            if job is None:
                return False
            # The history only grows, even when a resumed job repeats steps or a report is sent twice.
            if points := [point for point in report.points if not job.latest or point["step"] > job.latest["step"]]:
                connection.execute(history.insert().values(job=attempt.job), points)
                connection.execute(jobs.update().where(jobs.c.id == attempt.job).values(latest=points[-1]))
            if report.checkpoint:
                connection.execute(work.update().where(work.c.job == attempt.job).values(checkpoint=report.checkpoint))
        return True

    def publish(
        self, attempt: Attempt, card: Card, file: bytes, why_not_promote: Callable[[int | None], str | None]
    ) -> None:
        """Write the file; then one transaction allots the version, perhaps makes it current, and ends the job."""
        key = f"models/{attempt.model}/{uuid.uuid4().hex}.pt"
        try:
            self._loose_files.write(key, file, attempt.job)
            with self._database.exclusive() as connection:
                if connection.execute(jobs.update().where(_owned(attempt)).values(progress=1)).rowcount:
                    self._loose_files.adopt(connection, key)
                    version, reason = add_version(connection, attempt.model, attempt.job, key, card, why_not_promote)
                    promotion = {"version": version, "promoted": reason is None, "promotion_reason": reason}
                    figures = card.model_dump(mode="json", include=_CARD_FIELDS)
                    end(connection, attempt.job, "succeeded", **promotion, **figures)
                    return
        except BaseException:
            self._loose_files.abandon(key)
            raise
        self._loose_files.delete(key)

    def fail(self, attempt: Attempt, error: str) -> None:
        with self._database.exclusive() as connection:
            if connection.scalar(sa.select(jobs.c.id).where(_owned(attempt))):
                end(connection, attempt.job, "failed", error=error)

    def hand_back(self, worker: str) -> None:
        """A worker leaves in good order: its job waits for another, and no crash is counted."""
        with self._database.exclusive() as connection:
            running = jobs.update().where(jobs.c.status == "running", jobs.c.worker == worker)
            connection.execute(running.values(status="queued", worker=None))
            connection.execute(workers.delete().where(workers.c.id == worker))

    def rescue(self) -> list[str]:
        """Queue again the jobs whose workers are gone, but fail those that keep killing them. Returns their ids."""
        orphans = jobs.select().where(jobs.c.status == "running", jobs.c.worker.not_in(sa.select(workers.c.id)))
        with self._database.transaction() as connection:
            if not connection.execute(orphans).first():
                return []
        with self._database.exclusive() as connection:
            rows = connection.execute(orphans).all()
            for job in rows:
                update = jobs.update().where(jobs.c.id == job.id)
                connection.execute(update.values(status="queued", worker=None, crashes=job.crashes + 1))
                if job.crashes + 1 >= MAX_CRASHES:
                    error = (
                        f"The worker died {MAX_CRASHES} times while running this job, so it is not tried again. "
                        "The usual cause of such a crash is running out of memory: try a smaller network or fewer "
                        "points. The service's log says how each worker ended."
                    )
                    end(connection, job.id, "failed", error=error)
        return [job.id for job in rows]


def _owned(attempt: Attempt) -> sa.ColumnElement[bool]:
    return (jobs.c.id == attempt.job) & (jobs.c.status == "running") & (jobs.c.attempts == attempt.number)
