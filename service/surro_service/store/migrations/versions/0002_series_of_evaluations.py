"""Evaluations belong to a series, and each row says how many it holds."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_HEADER_BYTES = 1024  # of a safetensors file with four tensors, at most


def upgrade() -> None:
    op.add_column("evaluations", sa.Column("series", sa.Text))
    op.add_column("evaluations", sa.Column("points", sa.Integer, nullable=False, server_default="0"))
    op.execute("UPDATE evaluations SET series = fingerprint")
    connection = op.get_bind()
    heads = sa.text(f"SELECT id, substr(data, 1, {_HEADER_BYTES}) FROM evaluations WHERE data IS NOT NULL")
    if counts := [{"id": id, "points": _points(bytes(head))} for id, head in connection.execute(heads)]:
        connection.execute(sa.text("UPDATE evaluations SET points = :points WHERE id = :id"), counts)


def _points(head: bytes) -> int:
    try:
        return int(json.loads(head[8 : 8 + int.from_bytes(head[:8], "little")])["x"]["shape"][0])
    except (ValueError, KeyError):  # one damaged row must not keep the rest from opening
        return 0
