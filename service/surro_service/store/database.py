"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from surro.errors import InvalidInput
from surro_service.settings import ServiceSettings
from surro_service.store.schema import REVISION, counters

SQLITE_FILE = "surro.db"
# A database that cannot be reached, is locked, has a full disk or ended a stalled transaction. A later try may work.
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)

_CATALOGUE_LOCK = 0x5375_7272_6F
_STALL_SECONDS = 5  # PostgreSQL ends a transaction whose client is silent this long, which frees its locks


class Database:
    """Connects at first use, and then brings the schema up to date."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.data_dir = settings.data_dir
        self.url = _url(settings)
        self.embedded = self.url.drivername == "sqlite"
        self.engine = _sqlite(self.url) if self.embedded else _postgresql(self.url)
        self._prepared = False

    def prepare(self) -> None:
        if self._prepared:
            return
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.revision() != REVISION:
            from surro_service.store.migrations import upgrade  # Alembic is slow to import, and seldom needed

            upgrade(self)
        self._prepared = True

    def revision(self) -> str | None:
        with self.engine.connect() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """For reading, and for writes that do not depend on an earlier read."""
        self.prepare()
        with self.engine.begin() as connection:
            yield connection

    @contextmanager
    def exclusive(self) -> Iterator[sa.Connection]:
        """One such transaction runs at a time, across all machines, so what it has read stays true."""
        with self.transaction() as connection:
            self.lock(connection)
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def lock(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if self.embedded else f"SELECT pg_advisory_xact_lock({_CATALOGUE_LOCK})"
        )


def increment(connection: sa.Connection, counter: str) -> int:
    update = counters.update().where(counters.c.name == counter).values(value=counters.c.value + 1)
    value: int = connection.execute(update.returning(counters.c.value)).scalar_one()
    return value


def _url(settings: ServiceSettings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / SQLITE_FILE))
    advice = "SURRO_DATABASE_URL must look like postgresql://user:password@host/database or sqlite:////path/to/file"
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput(advice) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidInput(advice)
    return url.set(drivername="sqlite")


def _sqlite(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": 20}, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA synchronous=FULL")  # what is acknowledged must survive a power cut

    return engine


def _postgresql(url: sa.URL) -> sa.Engine:
    limits = {
        "connect_timeout": 3,
        "tcp_user_timeout": 10_000,
        "options": f"-c idle_in_transaction_session_timeout={_STALL_SECONDS}s",
    }
    return sa.create_engine(
        url,
        connect_args={name: value for name, value in limits.items() if name not in url.query},
        pool_size=3,
        pool_timeout=5,
        pool_pre_ping=True,
        hide_parameters=True,
    )
