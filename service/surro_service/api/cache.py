"""The models that one API process has loaded, and how it knows that they are still the right ones.

The database counts every promotion and deletion in one revision. Before an answer that could reveal such a change goes
out, its process writes that revision to the shared state. An entry is good while that shows no later revision than the
one at which it was looked up, so a hit costs one read of shared memory.
"""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

from pydantic import TypeAdapter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surro.errors import DamagedModel
from surro.model.file import load
from surro.schema import Name
from surro_service.api.route_policy import policy_of
from surro_service.api.served import Served
from surro_service.api.shared_state import Location, SharedState
from surro_service.errors import NotFound
from surro_service.store.loose_files import STORE_OUTAGES
from surro_service.store.store import Store

_POLL_SECONDS = 0.25  # how soon a change that no answer of this server has revealed is noticed
_LOOKUP_TIMEOUT_SECONDS = 2  # with a silent database, before a model's last known place is used
_NAME: TypeAdapter[str] = TypeAdapter(Name)

Wanted = tuple[str, int | None]  # a model's name, and a version or None for the current one


class ModelCache:
    def __init__(self, store: Store, shared: SharedState, capacity: int) -> None:
        self._store, self._shared, self._capacity = store, shared, capacity
        self._revision = shared.revision
        self._entries: OrderedDict[Wanted, tuple[Served, int]] = OrderedDict()  # least recently used first
        self._size = 0
        self._by_file: WeakValueDictionary[Location, Served] = WeakValueDictionary()
        self._loading: dict[tuple[Wanted, int], asyncio.Task[Served]] = {}
        self._outage: int | None = None  # while the database is down, the revision at which it went

    def loaded(self, name: str, version: int | None) -> Served | None:
        entry = self._entries.get(wanted := (name, version))
        if entry is None or entry[1] < self._revision[0]:
            return None
        self._entries.move_to_end(wanted)
        return entry[0]

    async def get(self, name: str, version: int | None) -> Served:
        if served := self.loaded(name, version):
            return served
        if not _NAME.validator.isinstance_python(name):
            raise NotFound(f"There is no model named {name[:100]!r}.")
        attempt = (name, version), self._revision[0]
        if not (task := self._loading.get(attempt)):
            task = self._loading[attempt] = asyncio.create_task(self._load(*attempt))
            task.add_done_callback(lambda _: self._loading.pop(attempt))
        return await asyncio.shield(task)

    async def refresh(self) -> None:
        """Brings the shared state up to the database's revision."""
        with suppress(*STORE_OUTAGES):
            self._shared.advance(await asyncio.to_thread(self._store.models.revision))
            if self._outage is not None:  # what was looked up meanwhile was only the last that was known
                self._outage = None
                self._entries = OrderedDict((wanted, (served, -1)) for wanted, (served, _) in self._entries.items())

    async def follow(self) -> None:
        while True:
            with suppress(Exception):  # whatever ails the store, the routes report it, and this must outlast it
                await self.refresh()
            await asyncio.sleep(_POLL_SECONDS)

    async def _load(self, wanted: Wanted, revision: int) -> Served:
        location, sure = await self._locate(wanted)
        while not (served := self._by_file.get(location)):
            try:
                self._by_file[location] = served = await asyncio.to_thread(self._read, wanted[0], location)
            except DamagedModel:
                tried, (location, sure) = location, await self._locate(wanted)  # it may have been deleted since
                if location == tried:
                    raise
        if not sure:
            self._outage = revision
        self._forget(wanted)
        self._entries[wanted] = served, revision
        self._size += served.size
        while self._size > self._capacity and len(self._entries) > 1:
            self._forget(next(iter(self._entries)))
        return served

    async def _locate(self, wanted: Wanted) -> tuple[Location, bool]:
        """Where the version is, and whether that is the database's word and not merely the last known."""
        known = self._shared.last_location(*wanted)
        if known and self._outage == self._revision[0]:
            return known, False
        try:
            async with asyncio.timeout(_LOOKUP_TIMEOUT_SECONDS if known else None):
                return await asyncio.to_thread(self._ask, wanted), True
        except NotFound:
            self._forget(wanted)
            raise
        except STORE_OUTAGES:  # TimeoutError is among them
            if not known:
                raise
            return known, False

    def _ask(self, wanted: Wanted) -> Location:
        try:
            location = self._store.models.locate(*wanted)
        except NotFound:
            self._shared.save_location(*wanted, None)
            raise
        finally:
            self._shared.advance(self._store.models.revision())
        self._shared.save_location(*wanted, location)
        return location

    def _read(self, name: str, location: Location) -> Served:
        version, key = location
        try:
            return Served(name, version, load(self._store.files.read(key)))
        except (FileNotFoundError, DamagedModel) as error:
            cause = error if isinstance(error, DamagedModel) else "its file is missing"
            message = f"version {version} of model {name!r} is damaged: {cause}"
            raise DamagedModel(message, model=name, version=version) from None

    def _forget(self, wanted: Wanted) -> None:
        if entry := self._entries.pop(wanted, None):
            self._size -= entry[0].size


@dataclass(frozen=True)
class CacheRefreshMiddleware:
    """Middleware: whatever an answer says of a model's versions, every API process already acts on."""

    app: ASGIApp
    cache: ModelCache

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not policy_of(scope).refreshes_cache:
            await self.app(scope, receive, send)
            return

        async def refreshed(message: Message) -> None:
            if message["type"] == "http.response.start":
                await self.cache.refresh()
            await send(message)

        try:
            await self.app(scope, receive, refreshed)
        except NotFound:  # which reveals a deletion, and becomes an answer further out
            await self.cache.refresh()
            raise
