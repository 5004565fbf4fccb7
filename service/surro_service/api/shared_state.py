"""What the API processes of one server tell each other, through files in a folder of their own."""

import fcntl
import mmap
import os
from contextlib import suppress
from pathlib import Path
from threading import Lock

Location = tuple[int, str]  # a version's number, and its file's key


class SharedState:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._file = os.open(folder / "revision", os.O_RDWR | os.O_CREAT, 0o600)
        os.ftruncate(self._file, 8)
        self.revision = memoryview(mmap.mmap(self._file, 8)).cast("q")
        """One number: the newest revision of the stored models that any process has seen."""

    def advance(self, revision: int) -> None:
        if revision > self.revision[0]:
            with self._lock:
                fcntl.flock(self._file, fcntl.LOCK_EX)
                self.revision[0] = max(self.revision[0], revision)
                fcntl.flock(self._file, fcntl.LOCK_UN)

    def save_location(self, name: str, version: int | None, location: Location | None) -> None:
        """Notes where a version is, or that it is gone, against the time when the database cannot say."""
        file = self._location_file(name, version)
        with self._lock, suppress(OSError):  # a full disk must not fail a prediction
            if location is None:
                file.unlink()
            elif location != self.last_location(name, version):
                partial = self._folder / f"partial-{os.getpid()}"
                partial.write_text(f"{location[0]} {location[1]}")
                partial.replace(file)

    def last_location(self, name: str, version: int | None) -> Location | None:
        try:
            number, _, key = self._location_file(name, version).read_text().partition(" ")
        except OSError:
            return None
        return int(number), key

    def _location_file(self, name: str, version: int | None) -> Path:
        return self._folder / f"{name.encode().hex()}-{version or 'current'}"  # some file systems ignore case
