"""What a browser loads, all from this server: the dashboard, and the interactive description of the API."""

from importlib import resources
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from surro_service.api.problems import PROBLEM
from surro_service.api.route_policy import PolicyTable, RoutePolicy
from surro_service.documents import Problem

_DASHBOARD = Path(__file__).parents[1] / "dashboard"
_SWAGGER = Path(str(resources.files("fastapi_swagger.resources")))
_HEADERS = {"cache-control": "no-cache", "x-content-type-options": "nosniff", "x-frame-options": "DENY"}
_CONTENT_SECURITY_POLICY = (  # for the dashboard, which shows users' text
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


def routes() -> list[Route]:
    """One for each file, so that no request's text ever becomes a path."""
    files = {f"/{path.relative_to(_DASHBOARD).as_posix()}": path for path in _DASHBOARD.rglob("*.*")}
    files |= {f"/docs/{path.name}": path for path in _SWAGGER.iterdir()}
    files = {url: path for url, path in files.items() if path.is_file() and path.suffix not in (".py", ".pyc")}
    if index := files.pop("/index.html", None):
        files["/"] = index
    return [
        Route("/docs", _docs),
        Route("/openapi.json", _openapi),
        *(_file_route(url, path) for url, path in files.items()),
    ]


def _file_route(url: str, path: Path) -> Route:
    @RoutePolicy(key="none")
    async def file(request: Request) -> Response:
        response = StaticFiles().file_response(path, path.stat(), request.scope)
        response.headers.update(_HEADERS | {"content-security-policy": _CONTENT_SECURITY_POLICY})
        return response

    return Route(url, file)


@RoutePolicy(key="none")
async def _openapi(request: Request) -> Response:
    return JSONResponse(request.app.openapi())


@RoutePolicy(key="none")
async def _docs(request: Request) -> Response:
    page = get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Surro API",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="docs/favicon-32x32.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    page.headers.update(_HEADERS)
    return page


def inline_schema(document: type[BaseModel]) -> Any:
    """The schema with no references, for a body that FastAPI does not read and so does not list as a component."""
    schema = document.model_json_schema()
    definitions = schema.pop("$defs", {})

    def resolved(part: Any) -> Any:
        if isinstance(part, list):
            return [resolved(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return resolved(definitions[part["$ref"].rpartition("/")[2]])
        return {key: resolved(value) for key, value in part.items()}

    return resolved(schema)


def description(app: FastAPI, policies: PolicyTable) -> dict[str, Any]:
    """FastAPI's OpenAPI document, with what the middleware adds to every route: the key and the errors."""
    if app.openapi_schema:
        return app.openapi_schema
    document = FastAPI.openapi(app)
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas["Problem"] = Problem.model_json_schema()
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    problem = {"description": "An error.", "content": {PROBLEM: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"].pop("422", None)
            operation["responses"].setdefault("default", problem)
            operation["security"] = [] if policies.find(method.upper(), path).key == "none" else [{"key": []}, {}]
    return document
