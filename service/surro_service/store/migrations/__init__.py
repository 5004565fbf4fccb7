"""Brings a database to this release's schema: Surro's tables by Alembic, and the queue's by DBOS."""

import fcntl
import os
from pathlib import Path
from typing import TYPE_CHECKING

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

import surro
from surro.errors import SurroError
from surro_service.store import queue

if TYPE_CHECKING:
    from surro_service.store.database import Database


def upgrade(database: "Database") -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (found := database.revision()) and found not in known:
        raise SurroError(
            f"The database has format {found}, from a newer release than this one (Surro {surro.__version__}, "
            f"format {max(known)}). Upgrade Surro, or restore a backup that this release made."
        )
    folder = os.open(database.data_dir, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # SQLite does not wait its turn to change the journal mode
        if database.embedded:
            with database.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        queue.migrate(database)  # first, so that a current revision vouches for both
        with database.engine.begin() as connection:
            database.lock(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    finally:
        os.close(folder)
