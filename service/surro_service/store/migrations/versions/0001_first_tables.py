"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    counters = op.create_table(
        "counters",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(counters, [{"name": "jobs", "value": 0}, {"name": "models", "value": 0}])
    op.create_table(
        "targets",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("values_key", sa.Text),
        sa.Column("definition", sa.JSON, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False, unique=True),
        sa.Column("idempotency_key", sa.Text, unique=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("target", "model", "status", "queue")),
        sa.Column("worker", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("evaluations", sa.BigInteger, nullable=False),
        sa.Column("latest", sa.JSON),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("result", sa.JSON),
        sa.Index("jobs_by_status", "status", "number"),
        sa.Index("jobs_by_model", "model", "number"),
    )
    op.create_table(
        "work",
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("values_key", sa.Text),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("checkpoint", sa.LargeBinary),
    )
    op.create_table(
        "history",
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("step", sa.BigInteger, primary_key=True),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("train_loss", sa.Double),
        sa.Column("validation_loss", sa.Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "models",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("current_version", sa.Integer),
        sa.Column("last_number", sa.Integer, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("job", sa.Text, nullable=False, unique=True),
        sa.Column("file_key", sa.Text, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("summary", "signature", "card")),
    )
    op.create_table(
        "loose_files",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("job", sa.Text),
        sa.Column("keep_until", sa.Double, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.Column("targets", sa.JSON, nullable=False),
        sa.Column("import_failures", sa.JSON, nullable=False),
    )
    op.create_table(
        "evaluations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary),
    )
    op.create_index("evaluations_by_target", "evaluations", ["target"])
