"""Middleware: each request gets an id, an answer whatever it raises, a count and a line in the log."""

import logging
import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPMethod
from itertools import count

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surro_service import logs
from surro_service.api import metrics, problems
from surro_service.api.route_policy import policy_of

_log = logging.getLogger(__name__)
_SAFE_ID = re.compile(rb"[\w.:-]{1,100}")


def given_id(headers: Mapping[bytes, bytes]) -> bytes | None:
    return given if _SAFE_ID.fullmatch(given := headers.get(b"x-request-id", b"")) else None


new_id = map((secrets.token_hex(6).encode() + b"-%x").__mod__, count()).__next__


@dataclass(frozen=True)
class InstrumentationMiddleware:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, started = time.perf_counter(), False
        request_id = given_id(dict(scope["headers"])) or new_id()
        logs.request_id.set(request_id.decode())

        async def noted(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
                _note(scope, message["status"], time.perf_counter() - began)
            await send(message)

        try:
            await self.app(scope, receive, noted)
        except Exception as error:
            failure = problems.failure(error)
            if failure.status >= 500:
                log = _log.debug if failure.status == 503 and policy_of(scope).log == "probe" else _log.error
                log("request failed", extra={"error": repr(error)}, exc_info=failure.status == 500)
            if not started:
                await problems.response(scope["path"], failure)(scope, receive, noted)


def _note(scope: Scope, status: int, seconds: float) -> None:
    # Labels come from a fixed set, never from the caller's text.
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    metrics.recorder(method, getattr(scope.get("route"), "path", "other"), status)(seconds)
    logged = policy_of(scope).log
    if status >= 400 or logged == "all":
        log = _log.debug if method == "GET" and (status < 400 or logged == "probe") else _log.info
        facts = {"method": method, "path": scope["path"][:200], "status": status, "ms": round(1000 * seconds, 1)}
        log("request", extra=facts)
