"""Which workers live, and which Python targets they have."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from surro.targets.definition import Target
from surro_service.documents import ImportFailure
from surro_service.store.database import Database
from surro_service.store.schema import now, workers

ALIVE = timedelta(seconds=10)
TARGETS_LISTED = timedelta(seconds=60)  # longer, so that targets do not vanish while a worker restarts


@dataclass(frozen=True)
class ScannedTargets:
    """What a worker found in its `--targets` files."""

    targets: list[Target] = field(default_factory=list)
    import_failures: list[ImportFailure] = field(default_factory=list)


class Workers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def beat(self, worker: str, scanned: ScannedTargets) -> dict[str, datetime]:
        """Say that `worker` lives, and learn when each worker last said so."""
        with self._database.transaction() as connection:
            if not connection.execute(workers.update().where(workers.c.id == worker).values(seen_at=now())).rowcount:
                targets = {target.name: target.model_dump(mode="json") for target in scanned.targets}
                failures = [failure.model_dump() for failure in scanned.import_failures]
                connection.execute(
                    workers.insert().values(id=worker, seen_at=now(), targets=targets, import_failures=failures)
                )
            return {row.id: row.seen_at for row in connection.execute(sa.select(workers.c.id, workers.c.seen_at))}

    def remove(self, ids: Iterable[str]) -> None:
        with self._database.transaction() as connection:
            connection.execute(workers.delete().where(workers.c.id.in_(ids)))

    def ids(self) -> set[str]:
        with self._database.transaction() as connection:
            return set(connection.scalars(sa.select(workers.c.id)))

    def alive(self) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(workers.c.seen_at > now() - ALIVE)) or 0

    def import_failures(self) -> list[ImportFailure]:
        with self._database.transaction() as connection:
            lists = connection.scalars(sa.select(workers.c.import_failures).where(_listed()).order_by(workers.c.id))
            return list(dict.fromkeys(ImportFailure(**failure) for failures in lists for failure in failures))


def python_targets(connection: sa.Connection) -> dict[str, Target]:
    by_worker = connection.scalars(sa.select(workers.c.targets).where(_listed()).order_by(workers.c.seen_at))
    newest = {name: definition for targets in by_worker for name, definition in targets.items()}
    return {name: Target.model_validate(definition) for name, definition in newest.items()}


def _listed() -> sa.ColumnElement[bool]:
    return workers.c.seen_at > now() - TARGETS_LISTED
