"""Copies one installation into another that is empty: a backup, a restore, or a move to PostgreSQL and S3."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from pydantic import SecretStr

from surro.errors import InvalidInput
from surro_service.errors import Conflict, Unavailable
from surro_service.settings import ServiceSettings
from surro_service.store import schema
from surro_service.store.database import OUTAGES, SQLITE_FILE, Database
from surro_service.store.soundness import UNFINISHED_COPY, is_whole, refuse_damaged_database, refuse_unfinished_copy
from surro_service.store.store import Store

ROWS_AT_ONCE = 500
_COPIED = "copied"  # a counter that tells the copy of an empty installation from one that never got its rows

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
    damaged_files: list[str]
    """Keys of files that are cut short or corrupt in the source. They are copied as they are."""


def backup(settings: ServiceSettings, folder: Path) -> Copied:
    """Make `folder` a data folder that holds the installation as it was at one moment. It may be running."""
    with _opened(settings) as source:
        return _copy(source, _embedded(folder))


def copy(folder: Path, settings: ServiceSettings) -> Copied:
    """Fill an empty installation from a data folder, which may be a backup."""
    with _opened(_embedded(folder)) as source:
        with source.database.transaction() as connection:
            copied = connection.execute(schema.counters.select().where(schema.counters.c.name == _COPIED)).first()
            if not copied and _is_empty(connection):
                raise InvalidInput(f"{folder} holds no targets, jobs or models. If it is a backup, it was cut short.")
        return _copy(source, settings)


def _embedded(folder: Path) -> ServiceSettings:
    return ServiceSettings(data_dir=folder, database_url=None, storage_url=None)


@contextmanager
def _opened(settings: ServiceSettings) -> Iterator[Store]:
    """An older data folder is read through an upgraded copy of its database, so that its release can still open it."""
    with ExitStack() as stack:
        if settings.database_url is None:
            path = _sound_database(settings.data_dir)
            with closing(Database(settings)) as database:
                is_current = database.revision() == schema.REVISION
            if not is_current:
                twin = Path(stack.enter_context(TemporaryDirectory()), SQLITE_FILE)
                with closing(sqlite3.connect(path)) as original, closing(sqlite3.connect(twin)) as upgraded:
                    original.backup(upgraded)
                settings = settings.model_copy(update={"database_url": SecretStr(f"sqlite:///{twin}")})
        source = stack.enter_context(closing(Store(settings)))
        source.check()
        try:
            source.evaluations.outbox.flush()
            yield source
        except OUTAGES as error:
            raise Unavailable(f"Nothing was copied, since a database failed: {error.__cause__ or error}") from None


def _sound_database(folder: Path) -> Path:
    refuse_unfinished_copy(folder)
    if not (path := folder / SQLITE_FILE).is_file():
        raise InvalidInput(f"{folder} is not a Surro data folder: it has no {SQLITE_FILE}.")
    refuse_damaged_database(path)
    return path


def _copy(source: Store, settings: ServiceSettings) -> Copied:
    mark = settings.data_dir / UNFINISHED_COPY
    if settings.database_url is None and not (settings.data_dir / SQLITE_FILE).exists():
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.touch()
    with closing(Store(settings)) as destination:
        destination.check()
        with destination.database.transaction() as connection:
            _require_empty(connection)
        copied = _copy_a_snapshot(source, destination)
    mark.unlink(missing_ok=True)
    return copied


def _copy_a_snapshot(source: Store, destination: Store) -> Copied:
    written: set[str] = set()
    missing: set[str] = set()
    damaged: set[str] = set()
    while True:
        with _snapshot(source.database) as snapshot:
            keys = set(snapshot.scalars(_KEYS))
            for key in keys - written - missing:
                with suppress(FileNotFoundError):
                    destination.files.write(key, content := source.files.read(key))
                    written.add(key)
                    damaged |= set() if is_whole(key, content) else {key}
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
            return Copied(targets, models, jobs, len(keys & written), sorted(keys & missing), sorted(keys & damaged))


@contextmanager
def _snapshot(database: Database) -> Iterator[sa.Connection]:
    with database.transaction() as connection:
        if database.embedded:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield connection


def _is_empty(connection: sa.Connection) -> bool:
    tables = schema.targets, schema.jobs, schema.models, schema.evaluations
    return not any(connection.execute(table.select().limit(1)).first() for table in tables)


def _require_empty(connection: sa.Connection) -> None:
    if not _is_empty(connection):
        raise Conflict("The destination has targets, jobs or models already. Copy into an empty one.")


def _copy_rows(snapshot: sa.Connection, connection: sa.Connection, destination: Store) -> None:
    _require_empty(connection)
    connection.execute(schema.counters.delete())
    for table in schema.metadata.sorted_tables:
        if table is schema.workers:
            continue
        for rows in snapshot.execute(table.select().execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions():
            connection.execute(table.insert(), [dict(row) for row in rows])
    connection.execute(schema.counters.delete().where(schema.counters.c.name == _COPIED))
    connection.execute(schema.counters.insert().values(name=_COPIED, value=1))
    jobs = schema.jobs
    connection.execute(jobs.update().where(jobs.c.status == "running").values(status="queued", worker=None))
    for job in connection.execute(jobs.select().where(jobs.c.status == "queued").order_by(jobs.c.number)).all():
        destination.queue.enqueue(connection, job.queue, job.id, workflow=job.id)
