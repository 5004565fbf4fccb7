"""The FastAPI application: every route, behind the middleware that they share."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path

import surro
from surro.errors import suggestion
from surro_service.api import (
    evaluations,
    formulas,
    health,
    jobs,
    models,
    open_inference,
    pages,
    predict,
    problems,
    targets,
    umbridge,
    uploads,
)
from surro_service.api.auth import AuthMiddleware, Authorizer
from surro_service.api.bodies import JsonBodyMiddleware
from surro_service.api.cache import CacheRefreshMiddleware
from surro_service.api.instrumentation import InstrumentationMiddleware
from surro_service.api.predictor import Predictor
from surro_service.api.route_policy import PolicyMiddleware, PolicyTable
from surro_service.settings import ServiceSettings
from surro_service.store.store import Store

ROUTE_MODULES = (jobs, predict, uploads, targets, evaluations, formulas, models, open_inference, umbridge, health)


def create_app(
    settings: ServiceSettings, store: Store, predictor: Predictor, closing: asyncio.Event, scanning: Path
) -> FastAPI:
    """`closing` is set when the process is told to stop. The file `scanning` exists until `--targets` are read."""
    files = pages.routes()
    policies = PolicyTable([*(route for module in ROUTE_MODULES for route in module.router.routes), *files])
    app = FastAPI(
        title="Surro",
        version=surro.__version__,
        description="Turns a function into a small, very accurate neural network, and serves it. "
        "Try `POST /train` with its example, then `POST /predict`.",
        openapi_url=None,  # `pages` serves the document, and /docs
        middleware=[
            Middleware(PolicyMiddleware, policies),
            Middleware(InstrumentationMiddleware),
            Middleware(AuthMiddleware, Authorizer.of(settings)),
            Middleware(JsonBodyMiddleware),
            Middleware(CacheRefreshMiddleware, predictor.cache),
        ],
        # FastAPI would answer these in its own way. Every other error reaches InstrumentationMiddleware.
        exception_handlers={HTTPException: _refuse_route, RequestValidationError: _refuse_content},
    )
    app.state.settings, app.state.store, app.state.predictor = settings, store, predictor
    app.state.closing, app.state.scanning = closing, scanning
    for module in ROUTE_MODULES:
        app.include_router(module.router)
    app.router.routes.extend(files)
    app.openapi = partial(pages.description, app, policies)  # type: ignore[method-assign]
    return app


async def _refuse_content(request: Request, error: Any) -> Response:
    # A location begins with "body", "query", "path" or "header", which is worth saying only when it is all.
    faults = [{**fault, "loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors()]
    body = request.scope["route"].body_field
    fields = list(getattr(body and body.field_info.annotation, "model_fields", ()))
    return problems.response(request.scope["path"], problems.failure(problems.invalid(faults, fields)))


async def _refuse_route(request: Request, error: Any) -> Response:
    path, failure = request.scope["path"], problems.failure(error)
    if failure.detail == "Not Found":
        hint = suggestion(path, request.app.openapi()["paths"]) or " The routes are listed at /docs."
        failure = problems.Failure(404, f"there is no route {path[:200]!r}.{hint}")
    elif failure.status == 405:  # Starlette lists only the methods of the first route that has the path
        routes = request.app.openapi()["paths"].items()
        methods = {method.upper() for url, item in routes if compile_path(url)[0].match(path) for method in item}
        allowed = ", ".join(sorted(methods)) or "GET"
        failure = problems.Failure(405, f"{path[:200]!r} takes {allowed}, not {request.method}", {}, {"Allow": allowed})
    return problems.response(path, failure)
