"""Keeps files and rows in step without a transaction that spans both.

A key is noted as loose before its file is written, and the transaction that first refers to it strikes the note out.
The transaction that drops the last reference notes it again. Only noted keys are ever deleted, so a crash leaves no
file behind for good, and a wrong database cannot empty a bucket.
"""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from surro_service.errors import Unavailable
from surro_service.store.database import OUTAGES, Database
from surro_service.store.files import Files
from surro_service.store.schema import loose_files, now, work

STORE_OUTAGES = (*OUTAGES, OSError, Unavailable)
WRITING_TIME = timedelta(minutes=15)


class LooseFiles:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def write(self, key: str, content: bytes | Path, job: str | None = None) -> None:
        """Write a file that is deleted again unless it is adopted soon, and before `job` ends."""
        with self._database.transaction() as connection:
            connection.execute(loose_files.insert().values(key=key, job=job, keep_until=now() + WRITING_TIME))
        self._files.write(key, content)

    def adopt(self, connection: sa.Connection, key: str) -> None:
        # Well inside the time, so that no machine with a clock a little ahead is deleting the file.
        in_time = loose_files.c.keep_until > now() + WRITING_TIME / 3
        if not connection.execute(loose_files.delete().where(loose_files.c.key == key, in_time)).rowcount:
            raise Unavailable("The file took too long to store. Try again.")

    def release(self, connection: sa.Connection, key: str) -> None:
        connection.execute(loose_files.insert().values(key=key, keep_until=now() - WRITING_TIME))

    def abandon(self, key: str) -> None:
        """Give up a written file at once, unless it was adopted."""
        with suppress(*STORE_OUTAGES), self._database.exclusive() as connection:
            connection.execute(loose_files.update().where(loose_files.c.key == key).values(keep_until=now()))
        self.sweep()

    def sweep(self) -> None:
        """Delete the files that nothing needs. What fails now is left for the next sweep."""
        ended = loose_files.c.job.is_not(None) & loose_files.c.job.not_in(sa.select(work.c.job))
        needed = sa.exists().where(work.c.values_key == loose_files.c.key)
        unwanted = sa.select(loose_files.c.key).where((loose_files.c.keep_until <= now()) | ended, ~needed)
        with suppress(*STORE_OUTAGES):
            with self._database.transaction() as connection:
                keys = connection.scalars(unwanted).all()
            for key in keys:
                self.delete(key)

    def delete(self, key: str) -> None:
        self._files.delete(key)
        with self._database.transaction() as connection:
            connection.execute(loose_files.delete().where(loose_files.c.key == key))
