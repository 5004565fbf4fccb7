"""Copies one installation into another that is empty: a backup, a restore, or a move to PostgreSQL and S3."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from surro.errors import InvalidInput
from surro_service.errors import Conflict, Unavailable
from surro_service.settings import ServiceSettings
from surro_service.store import schema
from surro_service.store.database import OUTAGES, SQLITE_FILE, Database
from surro_service.store.store import Store

ROWS_AT_ONCE = 500

_KEYS = sa.union(
    sa.select(schema.versions.c.file_key),
    *(sa.select(table.c.values_key).where(table.c.values_key.is_not(None)) for table in (schema.targets, schema.work)),
)


@dataclass(frozen=True)
class Copied:
    targets: int
    models: int
    jobs: int
    files: int
    missing_files: list[str]
    """Keys that the source's database names, but its file store does not have."""


def backup(settings: ServiceSettings, folder: Path) -> Copied:
    """Make `folder` a data folder that holds the installation as it was at one moment. It may be running."""
    if settings.database_url is None:
        _require_database(settings.data_dir)
    return _copy(settings, _embedded(folder))


def copy(folder: Path, settings: ServiceSettings) -> Copied:
    """Fill an empty installation from a data folder, which may be a backup."""
    source = _embedded(folder)
    _require_database(source.data_dir)
    return _copy(source, settings)


def _embedded(folder: Path) -> ServiceSettings:
    return ServiceSettings(data_dir=folder, database_url=None, storage_url=None)


def _require_database(folder: Path) -> None:
    if not (folder / SQLITE_FILE).is_file():
        raise InvalidInput(f"{folder} is not a Surro data folder: it has no {SQLITE_FILE}.")


def _copy(source_settings: ServiceSettings, settings: ServiceSettings) -> Copied:
    with closing(Store(source_settings)) as source, closing(Store(settings)) as destination:
        source.check()
        destination.check()
        try:
            with destination.database.transaction() as connection:
                _require_empty(connection)
            return _copy_a_snapshot(source, destination)
        except OUTAGES as error:
            raise Unavailable(f"Nothing was copied, since a database failed: {error.__cause__ or error}") from None


def _copy_a_snapshot(source: Store, destination: Store) -> Copied:
    written: set[str] = set()
    missing: set[str] = set()
    while True:
        with _snapshot(source.database) as snapshot:
            keys = set(snapshot.scalars(_KEYS))
            for key in keys - written - missing:
                with suppress(FileNotFoundError):
                    destination.files.write(key, source.files.read(key))
                    written.add(key)
            # A file may have been deleted after the snapshot began. Only a second miss means that it is lost.
            if newly_missing := keys - written - missing:
                missing |= newly_missing
                continue
            for key in written - keys:
                destination.files.delete(key)
            with destination.database.exclusive() as connection:
                _copy_rows(snapshot, connection, destination)
            targets, models, jobs = (
                snapshot.scalar(sa.select(sa.func.count(column.distinct()))) or 0
                for column in (schema.targets.c.name, schema.versions.c.model, schema.jobs.c.id)
            )
            return Copied(targets, models, jobs, len(keys & written), sorted(keys & missing))


@contextmanager
def _snapshot(database: Database) -> Iterator[sa.Connection]:
    with database.transaction() as connection:
        if database.embedded:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield connection


def _require_empty(connection: sa.Connection) -> None:
    if any(
        connection.execute(table.select().limit(1)).first() for table in (schema.targets, schema.jobs, schema.models)
    ):
        raise Conflict("The destination has targets, jobs or models already. Copy into an empty one.")


def _copy_rows(snapshot: sa.Connection, connection: sa.Connection, destination: Store) -> None:
    _require_empty(connection)
    connection.execute(schema.counters.delete())
    for table in schema.metadata.sorted_tables:
        if table is schema.workers:
            continue
        for rows in snapshot.execute(table.select().execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions():
            connection.execute(table.insert(), [dict(row) for row in rows])
    jobs = schema.jobs
    connection.execute(jobs.update().where(jobs.c.status == "running").values(status="queued", worker=None))
    for job in connection.execute(jobs.select().where(jobs.c.status == "queued").order_by(jobs.c.number)).all():
        destination.queue.enqueue(connection, job.queue, job.id, workflow=job.id)
