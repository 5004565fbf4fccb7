"""Folders that belong to a process. The kernel drops a lock when its holder dies, even by `kill -9`, so a folder
that can be locked has been abandoned."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH = "scratch"  # where, in a data folder, unfinished files are kept


@contextmanager
def held_folder(parent: Path, prefix: str = "") -> Iterator[Path]:
    """A new folder, removed at the end of the block or by `sweep` after this process has died."""
    parent.mkdir(parents=True, exist_ok=True)
    while True:
        folder = parent / f"{prefix}{uuid.uuid4().hex}"
        folder.mkdir(mode=0o700)
        with _locked(folder, fcntl.LOCK_EX) as held:
            if held and folder.exists():  # a sweep may have come between making and locking
                try:
                    yield folder
                finally:
                    shutil.rmtree(folder, ignore_errors=True)
                return


def abandoned(parent: Path, prefix: str = "") -> Iterator[Path]:
    for folder in parent.glob(f"{prefix}*"):
        with _locked(folder, fcntl.LOCK_SH | fcntl.LOCK_NB) as held:
            if held:
                yield folder


def sweep(parent: Path, prefix: str = "") -> None:
    for folder in abandoned(parent, prefix):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path, operation: int) -> Iterator[bool]:
    descriptor, held = None, False
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError, BlockingIOError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        fcntl.flock(descriptor, operation)
        held = True
    try:
        yield held
    finally:
        if descriptor is not None:
            os.close(descriptor)
