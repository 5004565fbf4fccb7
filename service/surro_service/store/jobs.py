"""Jobs as their callers see them: submitting, reading and cancelling."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from surro.targets.definition import Target
from surro_service.documents import UNFINISHED, Job, Page, Status, TrainRequest
from surro_service.errors import Busy, Conflict, NotFound
from surro_service.store import targets
from surro_service.store.database import OUTAGES, Database, increment
from surro_service.store.queue import Queue, queue_of
from surro_service.store.schema import history, jobs, now, work


class Jobs:
    def __init__(self, database: Database, queue: Queue, max_queued: int) -> None:
        self._database = database
        self._queue = queue
        self._max_queued = max_queued

    def submit(self, request: TrainRequest, idempotency_key: str | None, check: Callable[[Target], None]) -> Job:
        """Store a job together with its place in the queue, once `check` has accepted its target."""
        _ = self._queue.client  # its first use is slow, and must not be under the lock
        with self._database.exclusive() as connection:
            if idempotency_key and (earlier := _repeated(connection, idempotency_key, request)):
                return earlier
            target, values_key = targets.find(connection, request.target)
            check(target)
            if _count(connection, "queued") >= self._max_queued:
                raise Busy(f"The queue is full, with {self._max_queued} jobs. Try again when some have run.")
            new = jobs.insert().values(
                id=uuid.uuid4().hex,
                number=increment(connection, "jobs"),
                idempotency_key=idempotency_key,
                target=target.name,
                model=request.model or target.name,
                status="queued",
                queue=queue_of(target),
                attempts=0,
                crashes=0,
                created_at=now(),
                progress=0,
                evaluations=0,
                request=request.model_dump(mode="json", exclude_unset=True),
            )
            row = connection.execute(new.returning(jobs)).one()
            definition = target.model_dump(mode="json", exclude_defaults=True)
            connection.execute(work.insert().values(job=row.id, definition=definition, values_key=values_key))
            self._queue.enqueue(connection, row.queue, row.id, workflow=row.id)
        return document(row)

    def get(self, id: str) -> Job:
        with self._database.transaction() as connection:
            return document(_find(connection, id))

    def page(self, limit: int, after: int | None, status: Status | None, model: str | None) -> Page[Job]:
        """Newest first."""
        query = jobs.select().order_by(jobs.c.number.desc()).limit(limit + 1)
        if after is not None:
            query = query.where(jobs.c.number < after)
        if status is not None:
            query = query.where(jobs.c.status == status)
        if model is not None:
            query = query.where(jobs.c.model == model)
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        last = str(rows[limit - 1].number) if len(rows) > limit else None
        return Page[Job](items=[document(row) for row in rows[:limit]], next=last)

    def counts(self) -> dict[Status, int]:
        with self._database.transaction() as connection:
            return {status: _count(connection, status) for status in UNFINISHED}

    def history(
        self, id: str, after: int, thin_to: int | None = None, first: int | None = None
    ) -> list[dict[str, Any]]:
        """The points past step `after`: all, the `first` so many, or at most `thin_to`, evenly spread."""
        step, theirs = history.c.step, (history.c.job == id) & (history.c.step > after)
        query = sa.select(step, history.c.seconds, history.c.train_loss, history.c.validation_loss).where(theirs)
        with self._database.transaction() as connection:
            _find(connection, id)
            if thin_to:
                span = sa.select(sa.func.count(), sa.func.min(step), sa.func.max(step)).where(theirs)
                count, low, high = connection.execute(span).one()
                if count > thin_to:
                    width = -(-(high - low) // (thin_to - 1))
                    stretch = (step - sa.literal(low - width + 1, literal_execute=True)) // width
                    ends = sa.select(sa.func.max(step)).where(theirs, step <= high).group_by(stretch).correlate(None)
                    query = query.where(step.in_(ends))
            rows = connection.execute(query.order_by(step).limit(first)).all()
        return [{"step": n, "seconds": s, "train_loss": t, "validation_loss": v} for n, s, t, v in rows]

    def cancel(self, id: str) -> Job:
        """The job ends here and now. Its worker learns of that at its next report, and can publish nothing."""
        with self._database.exclusive() as connection:
            status = _find(connection, id).status
            if status not in UNFINISHED:
                raise Conflict(f"Job {id} has ended already: its status is {status!r}.")
            end(connection, id, "cancelled")
        if status == "queued":
            with suppress(*OUTAGES):  # a worker would only find that there is nothing to do
                self._queue.client.cancel_workflow(id)
        return self.get(id)


def end(connection: sa.Connection, id: str, status: Status, **result: Any) -> None:
    connection.execute(jobs.update().where(jobs.c.id == id).values(status=status, finished_at=now(), result=result))
    connection.execute(work.delete().where(work.c.job == id))


def document(row: sa.Row[Any]) -> Job:
    columns = {name: value for name, value in row._mapping.items() if name in Job.model_fields}
    return Job.model_validate(columns | (row.result or {}))


def _find(connection: sa.Connection, id: str) -> sa.Row[Any]:
    if row := connection.execute(jobs.select().where(jobs.c.id == id)).first():
        return row
    raise NotFound(f"There is no job with the id {id[:100]!r}. GET /jobs lists them.")


def _count(connection: sa.Connection, status: Status) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(jobs.c.status == status)) or 0


def _repeated(connection: sa.Connection, idempotency_key: str, request: TrainRequest) -> Job | None:
    row = connection.execute(jobs.select().where(jobs.c.idempotency_key == idempotency_key)).first()
    job = document(row) if row else None
    if job and job.request.model_dump() != request.model_dump():
        raise Conflict(f"This Idempotency-Key was used for job {job.id}, with a different request. Use a new key.")
    return job
