"""Model files and tables' values, in a folder or a bucket. A key is written once, and is either whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from surro.errors import InvalidInput
from surro_service.errors import Unavailable
from surro_service.settings import ServiceSettings
from surro_service.store.folders import SCRATCH, held_folder, sweep

_STORE = "The file store"


class FolderFault(Unavailable):
    """The operating system refused to read or write in a folder."""


class Files(Protocol):
    """Every method raises Unavailable for a fault of the store."""

    def read(self, key: str) -> bytes:
        """Raises FileNotFoundError for a key that is not there."""

    def write(self, key: str, content: bytes | Path) -> None: ...

    def delete(self, key: str) -> None:
        """A key that is not there is no error."""

    def check(self) -> None: ...


def open_files(settings: ServiceSettings) -> Files:
    if settings.storage_url is None:
        return Folder(settings.data_dir)
    url = urlsplit(settings.storage_url)
    if url.scheme == "file" and not url.netloc:
        return Folder(Path(unquote(url.path)))
    if url.scheme == "s3" and url.netloc and "@" not in url.netloc:
        return Bucket(settings.storage_url)
    raise InvalidInput("SURRO_STORAGE_URL must look like s3://bucket/prefix or file:///path/to/folder")


@contextmanager
def local_faults(what: str, except_for: type[OSError] | tuple[()] = ()) -> Iterator[None]:
    """Marks a folder's faults as outages, which may pass. An OSError from anywhere else is not the store's."""
    try:
        yield
    except except_for:
        raise
    except OSError as error:
        raise FolderFault(f"{what} cannot be used: {error.strerror or type(error).__name__}.") from error


class Folder:
    """Not obstore's LocalStore, which never syncs to disk and leaves a partial file beside the key when killed."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def read(self, key: str) -> bytes:
        with local_faults(_STORE, except_for=FileNotFoundError):
            return (self.root / key).read_bytes()

    @local_faults(_STORE)
    def write(self, key: str, content: bytes | Path) -> None:
        path = self.root / key
        sweep(self.root / SCRATCH)
        with held_folder(self.root / SCRATCH) as scratch:
            draft = scratch / "draft"
            if isinstance(content, Path):
                shutil.copyfile(content, draft)
            else:
                draft.write_bytes(content)
            _sync(draft)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(path)
        for folder in Path(key).parents:
            _sync(self.root / folder)

    @local_faults(_STORE)
    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)

    def check(self) -> None:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot use the folder {self.root}: {error.strerror}.") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Bucket:
    def __init__(self, url: str) -> None:
        from obstore.store import S3Store

        self._store = S3Store.from_url(
            url,
            client_options={"allow_http": True},  # the operator who gives an http:// endpoint means it
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
        )

    def read(self, key: str) -> bytes:
        with _reachable():
            return bytes(self._store.get(key).bytes())

    def write(self, key: str, content: bytes | Path) -> None:
        with _reachable():
            self._store.put(key, content, max_concurrency=4)

    def delete(self, key: str) -> None:
        with _reachable(), suppress(FileNotFoundError):
            self._store.delete(key)

    def check(self) -> None:
        from obstore.exceptions import BaseError

        try:
            self._store.list_with_delimiter()
        except (BaseError, FileNotFoundError) as error:
            raise Unavailable(f"Cannot use SURRO_STORAGE_URL: {str(error).splitlines()[0]}") from None


@contextmanager
def _reachable() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except BaseError as error:
        raise Unavailable("The file store cannot be reached, or refused the request. Try again shortly.") from error
