"""Whether a data folder and its files are whole, so that a copy does not pass damage on in silence."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import safetensors.numpy

from surro.errors import InvalidInput

UNFINISHED_COPY = "unfinished-copy"  # a file that is in a new data folder for as long as a copy is filling it


def refuse_unfinished_copy(folder: Path) -> None:
    if (folder / UNFINISHED_COPY).exists():
        raise InvalidInput(f"{folder} is a backup or a copy that was cut short. Make it again, or use another.")


def refuse_damaged_database(path: Path) -> None:
    try:
        with closing(sqlite3.connect(path, timeout=20)) as connection:
            [fault] = connection.execute("PRAGMA quick_check(1)").fetchone()
            pages = connection.execute("PRAGMA page_count").fetchone()[0]
            page_bytes = connection.execute("PRAGMA page_size").fetchone()[0]
    except sqlite3.DatabaseError as error:
        fault, pages, page_bytes = str(error), 1, 1
    if not pages or path.stat().st_size % page_bytes:  # SQLite takes the missing end of a file for zeros
        fault = "it was cut short"
    if fault != "ok":
        raise InvalidInput(f"{path} cannot be read whole, so nothing was copied: {' '.join(fault.split())}.")


def is_whole(key: str, content: bytes) -> bool:
    """A table's values have their lengths in their header, and a model's archive has a checksum for each entry."""
    try:
        if key.endswith(".safetensors"):
            safetensors.numpy.load(content)
            return True
        with ZipFile(io.BytesIO(content)) as archive:
            return archive.testzip() is None
    except MemoryError:
        raise
    except Exception:  # each reader fails on bad bytes in several ways of its own
        return False
