"""The evaluations of Python targets that have been paid for. Rows are only ever added, until the user deletes them."""

import fcntl
import logging
import time
import uuid
from collections import defaultdict
from typing import IO

import sqlalchemy as sa
from safetensors import SafetensorError

from surro.targets.evaluations import Evaluations, Series, Stored
from surro.targets.python import Declaration
from surro_service.documents import EvaluationCounts, Page
from surro_service.errors import Conflict, NotFound
from surro_service.store.database import Database
from surro_service.store.files import local_faults
from surro_service.store.outbox import Outbox, Row
from surro_service.store.schema import evaluations
from surro_service.store.targets import refuse_while_training

_LOCKS = "locks"
_column = evaluations.c

log = logging.getLogger(__name__)


class EvaluationLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.outbox = Outbox(database)

    def of_job(self, declaration: Declaration, job: str) -> "JobEvaluations":
        return JobEvaluations(self._database, self, declaration, job)

    def recognise(self, declaration: Declaration) -> None:
        """Tie what format 1 stored for this very file to its fingerprint, which later edits of comments leave alone."""
        target, key = declaration.target, declaration.first_format_key
        last = sa.select(sa.func.max(_column.id)).where(_column.target == target.name, _column.fingerprint == key)
        with self._database.transaction() as connection:
            id = connection.scalar(last)
        if id:
            self.outbox.add(Row(f"{id}-{target.fingerprint}", target.name, target.fingerprint or "", "", key))

    def page(self, limit: int, after: str | None) -> Page[EvaluationCounts]:
        names = sa.select(_column.target).distinct().where(_column.points > 0, _column.target > (after or ""))
        with self._database.transaction() as connection:
            found = connection.scalars(names.order_by(_column.target).limit(limit + 1)).all()
            items = [_counts(connection, name) for name in found[:limit]]
        return Page[EvaluationCounts](items=items, next=found[limit - 1] if len(found) > limit else None)

    def delete(self, name: str, *, only_set_aside: bool, confirmed: bool) -> None:
        self.outbox.flush()
        with self._database.exclusive() as connection:
            counts = _counts(connection, name)
            if not counts.in_use + counts.set_aside:
                raise NotFound(f"No evaluations of {name[:100]!r} are stored. GET /evaluations lists those that are.")
            refuse_while_training(connection, name)
            if not confirmed:
                count = counts.set_aside + counts.in_use * (not only_set_aside)
                raise Conflict(
                    f"This would delete {count:,} evaluations of {name!r} for good. To do that, add confirm=true.",
                    evaluations=count,
                )
            doomed = evaluations.delete().where(_column.target == name)
            connection.execute(doomed.where(_column.series != _in_use(connection, name)) if only_set_aside else doomed)


class JobEvaluations:
    """The `EvaluationStore` of one job."""

    def __init__(self, database: Database, whole: EvaluationLog, declaration: Declaration, job: str) -> None:
        self._database, self._whole, self._declaration, self._job = database, whole, declaration, job
        self._name, self._fingerprint = declaration.target.name, declaration.target.fingerprint or ""
        self._lock: IO[bytes] | None = None

    def claim(self) -> bool:
        """Among the workers that share this data folder. The kernel drops the lock of one that is killed."""
        folder = self._database.data_dir / _LOCKS
        with local_faults("The data folder"):
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = self._lock or (folder / f"{self._name}.lock").open("wb")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def release(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock = None

    def read(self) -> Stored:
        self._whole.recognise(self._declaration)
        self._whole.outbox.flush()
        brief = sa.select(_column.fingerprint, _column.job, _column.series, _column.calls)
        with self._database.transaction() as connection:
            rows = connection.execute(brief.where(_column.target == self._name).order_by(_column.id.desc())).all()
            placed = [row for row in rows if row.series]
            ours = [row for row in placed if row.fingerprint == self._fingerprint]
            vouched = bool(ours)
            # Format 1 hashed the file's bytes, so after any edit only the re-check can tell what its last series is.
            if not ours and placed and placed[0].series == placed[0].fingerprint and not self._declaration.version:
                ours = placed[:1]
            ids = list(dict.fromkeys(row.series for row in ours))
            parts = _parts(connection, self._name, ids)
        own = [place for place, row in enumerate(ours) if row.job == self._job]
        return Stored(
            [Series(id, Evaluations.joined(parts[id]), vouched) for id in ids if parts[id]],
            before=next((row.series for row in ours[max(own, default=-1) + 1 :]), None),
            own=ours[own[0]].series if own else None,
            own_calls=sum(row.calls for row in rows if row.job == self._job),
            all_calls=sum(row.calls for row in rows),
        )

    def write(self, series: str | None, arrived: Evaluations | None, calls: int) -> None:
        id = f"{time.time_ns():020}{uuid.uuid4().hex[:8]}"
        points, data = (len(arrived), arrived.to_bytes()) if arrived else (0, None)
        self._whole.outbox.add(Row(id, self._name, self._fingerprint, self._job, series, calls, points, data))


def _parts(connection: sa.Connection, name: str, series: list[str]) -> dict[str, list[Evaluations]]:
    parts = defaultdict(list)
    rows = evaluations.select().where(_column.target == name, _column.series.in_(series), _column.data.is_not(None))
    for row in connection.execute(rows.order_by(_column.id)):
        try:
            parts[row.series].append(Evaluations.from_bytes(row.data))
        except (SafetensorError, KeyError, ValueError):
            log.error("Stored evaluations are damaged, and are passed over", extra={"target": name, "row": row.id})
    return parts


def _in_use(connection: sa.Connection, name: str) -> str | None:
    """Of the series that hold something, the one that a job used last."""
    of_target = _column.target == name
    filled = sa.select(_column.series).where(of_target, _column.points > 0).correlate(None)
    last = sa.select(_column.series).where(of_target, _column.series.in_(filled)).order_by(_column.id.desc())
    series: str | None = connection.scalar(last.limit(1))
    return series


def _counts(connection: sa.Connection, name: str) -> EvaluationCounts:
    sums = sa.select(_column.series, sa.func.sum(_column.points), sa.func.sum(sa.func.length(_column.data)))
    rows = connection.execute(sums.where(_column.target == name, _column.points > 0).group_by(_column.series)).all()
    points = {series: count for series, count, _ in rows}
    in_use = points.pop(_in_use(connection, name), 0)
    return EvaluationCounts(target=name, in_use=in_use, set_aside=sum(points.values()), bytes=sum(r[2] for r in rows))
