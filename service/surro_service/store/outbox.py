"""Adds rows of evaluations to the database, and holds those that it refuses, so that a job's calls go on meanwhile.

A row that is refused waits in a file of the data folder or, if the disk is full too, in memory. Any process that
shares the folder may deliver it, and to deliver one twice does no harm.
"""

import json
import logging
from collections import deque
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from surro.files import replacing
from surro_service.store.database import Database
from surro_service.store.schema import evaluations

FOLDER = "outbox"
_AT_ONCE = 200  # rows in one transaction: a long outage leaves thousands, and a worker must not miss its heartbeat

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    id: str
    target: str
    fingerprint: str
    job: str
    series: str | None
    calls: int = 0
    points: int = 0
    data: bytes | None = None


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.data_dir / FOLDER
        self._in_memory: deque[Row] = deque()
        self._last_file: Path | None = None

    def add(self, row: Row) -> None:
        """Never raises. While earlier rows wait, the database is left alone, since each try can take seconds."""
        if not self._in_memory and not (self._last_file and self._last_file.exists()):
            try:
                return self._insert([row])
            except sa.exc.SQLAlchemyError as error:
                log.warning("Evaluations wait for the database", extra={"cause": str(error.__cause__ or error)})
        try:
            self._write(row)
        except OSError:
            self._in_memory.append(row)
        return None

    def flush(self) -> None:
        """Deliver all that waits. Raises the database's error, if it still fails."""
        rows = list(self._in_memory.copy())
        self._insert(rows)
        for row in rows:
            with suppress(ValueError):
                self._in_memory.remove(row)
        paths = sorted(self._folder.glob("*.row"))
        for some in (paths[start : start + _AT_ONCE] for start in range(0, len(paths), _AT_ONCE)):
            self._insert(list(filter(None, map(_read, some))))
            for path in some:
                path.unlink(missing_ok=True)

    def _write(self, row: Row) -> None:
        self._folder.mkdir(exist_ok=True)
        with replacing(path := self._folder / f"{row.id}.row") as file:
            file.write(json.dumps(asdict(row) | {"data": None}).encode() + b"\n" + (row.data or b""))
        self._last_file = path

    def _insert(self, rows: list[Row]) -> None:
        insert = sqlite.insert(evaluations) if self._database.embedded else postgresql.insert(evaluations)
        if rows:
            with self._database.transaction() as connection:
                connection.execute(insert.on_conflict_do_nothing(), [asdict(row) for row in rows])


def _read(path: Path) -> Row | None:
    """None if another process has just delivered it."""
    try:
        head, _, data = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return Row(**json.loads(head) | {"data": data or None})
