"""The database's tables. A change here needs a migration and a new `REVISION`."""

from datetime import UTC, datetime

import sqlalchemy as sa

REVISION = "0002"


class Key(sa.TypeDecorator[str]):
    """Text that is looked up by what a user typed. PostgreSQL refuses NUL, even in a search that finds nothing."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Moment(sa.TypeDecorator[datetime]):
    """Stored as seconds since 1970, since SQLite keeps no time zone."""

    impl = sa.Double
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> float | None:
        return value.timestamp() if value else None

    def process_result_value(self, value: float | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


def now() -> datetime:
    return datetime.now(UTC)


metadata = sa.MetaData()
Json = sa.JSON(none_as_null=True)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", Key, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)

targets = sa.Table(
    "targets",
    metadata,
    sa.Column("name", Key, primary_key=True),
    sa.Column("values_key", Key),
    sa.Column("definition", Json, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False, unique=True),  # in order of arrival
    sa.Column("idempotency_key", Key, unique=True),
    sa.Column("target", Key, nullable=False),
    sa.Column("model", Key, nullable=False),
    sa.Column("status", Key, nullable=False),
    sa.Column("queue", Key, nullable=False),
    sa.Column("worker", Key),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("crashes", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("started_at", Moment),
    sa.Column("finished_at", Moment),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("evaluations", sa.BigInteger, nullable=False),
    sa.Column("latest", Json),
    sa.Column("request", Json, nullable=False),
    sa.Column("result", Json),  # the fields of a job that its end settles
    sa.Index("jobs_by_status", "status", "number"),
    sa.Index("jobs_by_model", "model", "number"),
)

# What an unfinished job needs: its target as it was when the job was accepted, and where to carry on from.
work = sa.Table(
    "work",
    metadata,
    sa.Column("job", Key, primary_key=True),
    sa.Column("values_key", Key),
    sa.Column("definition", Json, nullable=False),
    sa.Column("checkpoint", sa.LargeBinary),
)

history = sa.Table(
    "history",
    metadata,
    sa.Column("job", Key, primary_key=True),
    sa.Column("step", sa.BigInteger, primary_key=True),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("train_loss", sa.Double),
    sa.Column("validation_loss", sa.Double),
    sqlite_with_rowid=False,
)

# A deleted model keeps its row, so that its version numbers are never used again.
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", Key, primary_key=True),
    sa.Column("current_version", sa.Integer),
    sa.Column("last_number", sa.Integer, nullable=False),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("model", Key, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("job", Key, nullable=False, unique=True),
    sa.Column("file_key", Key, nullable=False),
    sa.Column("summary", Json, nullable=False),
    sa.Column("signature", Json, nullable=False),  # inputs and outputs
    sa.Column("card", Json, nullable=False),
)

# Files that no target or version refers to: not yet, or no longer.
loose_files = sa.Table(
    "loose_files",
    metadata,
    sa.Column("key", Key, primary_key=True),
    sa.Column("job", Key),  # that is writing it
    sa.Column("keep_until", Moment, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("seen_at", Moment, nullable=False),
    sa.Column("targets", Json, nullable=False),  # the Python targets that it can train
    sa.Column("import_failures", Json, nullable=False),
)

# A row is what arrived from a Python function at one moment, and how many calls its job began then. A series
# holds what the function gave while it behaved in one way; the newest row that names one says which is in use.
evaluations = sa.Table(
    "evaluations",
    metadata,
    sa.Column("id", Key, primary_key=True),  # in order of time
    sa.Column("target", Key, nullable=False),
    sa.Column("fingerprint", Key, nullable=False),
    sa.Column("job", Key, nullable=False),
    sa.Column("calls", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary),
    sa.Column("series", Key),  # null where a row only counts the calls of a re-check
    sa.Column("points", sa.Integer, nullable=False, server_default="0"),  # in `data`
    sa.Index("evaluations_by_target", "target"),
)
