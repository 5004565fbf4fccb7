"""The evaluations of Python targets that have been paid for."""

import fcntl
import time
import uuid
from typing import IO

import sqlalchemy as sa

from surro.targets.definition import Target
from surro.targets.evaluations import Evaluations
from surro_service.documents import UNFINISHED
from surro_service.store.database import Database
from surro_service.store.schema import evaluations, jobs

MAX_BYTES = 64 << 20  # for each target; the oldest go first
_LOCKS = "locks"


class StoredEvaluations:
    """The `EvaluationStore` of one job."""

    def __init__(self, database: Database, target: Target, job: str) -> None:
        self._database = database
        self._row = {"target": target.name, "fingerprint": target.fingerprint, "job": job}
        self._of_target = evaluations.c.target == target.name
        self._of_function = self._of_target & (evaluations.c.fingerprint == target.fingerprint)
        self._lock: IO[bytes] | None = None

    def claim(self) -> bool:
        """Among the workers that share this data folder. The kernel drops the lock of one that is killed."""
        folder = self._database.data_dir / _LOCKS
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = self._lock or (folder / f"{self._row['target']}.lock").open("wb")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def release(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock = None

    def read(self) -> tuple[list[Evaluations], int]:
        stored = sa.select(evaluations.c.data).where(self._of_function, evaluations.c.data.is_not(None))
        calls = sa.select(sa.func.sum(evaluations.c.calls)).where(
            self._of_target, evaluations.c.job == self._row["job"]
        )
        with self._database.transaction() as connection:
            self._prune(connection)
            parts = [Evaluations.from_bytes(data) for data in connection.scalars(stored.order_by(evaluations.c.id))]
            return parts, connection.scalar(calls) or 0

    def write(self, arrived: Evaluations | None, calls: int) -> None:
        row = {"id": f"{time.time_ns():020}{uuid.uuid4().hex[:8]}", "data": arrived.to_bytes() if arrived else None}
        with self._database.transaction() as connection:
            connection.execute(evaluations.insert().values(self._row | row | {"calls": calls}))

    def discard(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(evaluations.update().where(self._of_function).values(data=None))

    def _prune(self, connection: sa.Connection) -> None:
        newer = sa.func.sum(sa.func.length(evaluations.c.data)).over(order_by=evaluations.c.id.desc())
        sizes = sa.select(evaluations.c.id, newer.label("bytes")).where(self._of_target).subquery()
        oldest = evaluations.c.id.in_(sa.select(sizes.c.id).where(sizes.c.bytes > MAX_BYTES))
        ended = evaluations.c.job.not_in(sa.select(jobs.c.id).where(jobs.c.status.in_(UNFINISHED)))
        ours = evaluations.c.job == self._row["job"]
        connection.execute(
            evaluations.delete().where(self._of_target, ended, ~ours, evaluations.c.data.is_(None) | oldest)
        )
