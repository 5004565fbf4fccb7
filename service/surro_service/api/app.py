"""The FastAPI application: every route, behind the middleware that they share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response

import surro
from surro.errors import suggestion
from surro_service.api import health, jobs, models, open_inference, pages, predict, problems, targets, umbridge, uploads
from surro_service.api.board import Board
from surro_service.api.bodies import CheckedJson
from surro_service.api.cache import ModelCache, Revealing
from surro_service.api.guard import Guard, Guarded
from surro_service.api.observed import Observed
from surro_service.api.predictor import Predictor
from surro_service.settings import ServiceSettings
from surro_service.store.store import Store

_ROUTERS = (jobs, predict, uploads, targets, models, open_inference, umbridge, health)
_CHECKS = ("/health", "/ready", "/v2/health/live", "/v2/health/ready")


def create_app(settings: ServiceSettings, runtime_dir: Path) -> FastAPI:
    """`runtime_dir` is a folder that the API processes of one server share, and nothing else uses."""
    store, files = Store(settings), pages.routes()
    cache = ModelCache(store, Board(runtime_dir), settings.model_cache_mib << 20)
    guard = Guard.of(settings, frozenset([*_CHECKS, "/openapi.json", *(route.path for route in files)]))
    app = FastAPI(
        title="Surro",
        version=surro.__version__,
        description="Turns a function into a small, very accurate neural network, and serves it. "
        "Try `POST /train` with its example, then `POST /predict`.",
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        middleware=[
            Middleware(Observed),
            Middleware(Guarded, guard),
            Middleware(CheckedJson),
            Middleware(Revealing, cache),
        ],
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
    )
    app.state.settings, app.state.store, app.state.guard = settings, store, guard
    app.state.predictor, app.state.closing = Predictor(cache), asyncio.Event()
    app.state.scanning = runtime_dir / "scanning"
    for module in _ROUTERS:
        app.include_router(module.router)
    app.router.routes.extend(files)
    app.openapi = partial(pages.description, app, guard.public)  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    following = asyncio.create_task(app.state.predictor.cache.follow())
    yield
    following.cancel()
    app.state.store.close()


async def _refuse(request: Request, error: Exception) -> Response:
    """Answers the errors that FastAPI would answer in its own way. All others reach `Observed`."""
    failure, path = problems.failure(error), request.scope["path"]
    if failure.detail == "Not Found":
        hint = suggestion(path, request.app.openapi()["paths"]) or " The routes are listed at /docs."
        failure = problems.Failure(404, f"there is no route {path[:200]!r}.{hint}")
    elif failure.status == 405:
        allowed = failure.headers.get("Allow", "")
        failure = problems.Failure(405, f"{path[:200]!r} takes {allowed}, not {request.method}", {}, failure.headers)
    return problems.response(path, failure)
