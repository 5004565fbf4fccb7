"""uvicorn around the application.

FastAPI and the routes take a third of the time to start, and `/predict` needs neither. So they are loaded in a thread
while predictions already flow, and other requests wait for them.
"""

import asyncio
import gc
import socket
from contextlib import AsyncExitStack, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from surro_service.api import formats
from surro_service.api.acceptor import Acceptor, ProcessSlot
from surro_service.api.auth import AuthMiddleware, Authorizer
from surro_service.api.cache import ModelCache
from surro_service.api.instrumentation import InstrumentationMiddleware
from surro_service.api.predictor import PREDICT_POLICY, Predictor
from surro_service.api.protocol import HttpProtocol, ShortCut
from surro_service.api.route_policy import PolicyMiddleware, PolicyTable
from surro_service.api.shared_state import SharedState
from surro_service.settings import ServiceSettings
from surro_service.store.store import Store

if TYPE_CHECKING:
    from fastapi import FastAPI

_HEAD_START_SECONDS = 0.1  # for predictions that are waiting, which would otherwise share the GIL with the import
_GRACE_SECONDS = 6
_IDLE_SECONDS = 75  # longer than a proxy or a client keeps an idle connection, so that they never race


class Server(uvicorn.Server):
    def __init__(
        self, settings: ServiceSettings, listener: socket.socket, runtime_dir: Path, slot: ProcessSlot
    ) -> None:
        """`runtime_dir` is a folder that the processes of one `surro serve` share, and nothing else uses."""
        self._settings, self._store, self._scanning = settings, Store(settings), runtime_dir / "scanning"
        self._wanted, self._closing, self._exits = asyncio.Event(), asyncio.Event(), AsyncExitStack()
        self._predictor = Predictor(ModelCache(self._store, SharedState(runtime_dir), settings.model_cache_mib << 20))
        authorizer = Authorizer.of(settings)
        route = Route("/predict", PREDICT_POLICY(partial(formats.respond, self._predictor)), methods=["POST"])
        self._predict_alone = PolicyMiddleware(
            InstrumentationMiddleware(AuthMiddleware(Router([route]), authorizer)), PolicyTable([route])
        )
        config = uvicorn.Config(
            self._dispatch,
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._acceptor = Acceptor(listener, runtime_dir, slot, self.server_state.connections)
        self._protocol = partial(
            HttpProtocol, ShortCut(self._predictor, authorizer), self._acceptor.recount, config=config
        )

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._app.done():
            await self._app.result()(scope, receive, send)
        elif (scope["method"], scope["path"]) == ("POST", "/predict"):
            await self._predict_alone(scope, receive, send)
        else:
            self._wanted.set()
            await (await asyncio.shield(self._app))(scope, receive, send)

    async def _load(self) -> ASGIApp:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wanted.wait(), _HEAD_START_SECONDS)
        module = await asyncio.to_thread(import_module, "surro_service.api.app")
        app: FastAPI = module.create_app(self._settings, self._store, self._predictor, self._closing, self._scanning)
        await self._exits.enter_async_context(app.router.lifespan_context(app))
        gc.freeze()
        gc.enable()
        return app

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._app = asyncio.create_task(self._load())
        self._exits.callback(self._store.close)
        self._exits.callback(asyncio.create_task(self._predictor.cache.follow()).cancel)
        await super().startup([])
        self._acceptor.start(partial(self._protocol, server_state=self.server_state, app_state={}))

    async def main_loop(self) -> None:
        await asyncio.gather(super().main_loop(), self._app)  # an application that fails to load ends the process

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._closing.set()  # long polls and event streams end at once
        self._acceptor.close()
        await super().shutdown()
        await self._exits.aclose()
