"""An empty database to start from. Without one, three processes of each new server would import the migrations."""

from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from surro_service.settings import ServiceSettings
from surro_service.store.database import SQLITE_FILE, Database


def add_empty_database(data_dir: Path) -> None:
    data_dir.mkdir(mode=0o700)
    (data_dir / SQLITE_FILE).write_bytes(_migrated())


@cache
def _migrated() -> bytes:
    with TemporaryDirectory() as folder:
        with closing(Database(ServiceSettings(data_dir=folder, database_url=None))) as database:
            database.prepare()
        assert not Path(folder, f"{SQLITE_FILE}-wal").exists()  # the last connection to close empties it into the file
        return Path(folder, SQLITE_FILE).read_bytes()
