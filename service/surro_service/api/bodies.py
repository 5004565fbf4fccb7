"""Reading a request's body within the limits on its size and its nesting."""

import asyncio
import json
import math
import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surro.errors import InvalidInput, TooLarge
from surro_service.api.route_policy import policy_of
from surro_service.errors import Busy
from surro_service.prediction import MAX_BYTES

MAX_JSON_VALUES = 100_000  # in anything but rows to predict: pydantic reports every bad one, which takes time
MAX_DEPTH = 32
MAX_HELD_BYTES = 4 * MAX_BYTES  # of all the predictions in progress in one process
SMALL_BYTES = 256 << 10  # about a millisecond of parsing, which the event loop can spare


def parse_json(body: bytes | bytearray, most_values: float = math.inf) -> Any:
    """NaN and Infinity pass, so that the check that refuses them can name their field."""
    too_deep = InvalidInput(f"the JSON is nested more than {MAX_DEPTH} deep")
    try:
        value = json.loads(text := body.decode("utf-8-sig"), object_pairs_hook=_unique)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        near = error.doc[max(0, error.pos - 20) : error.pos + 20]
        where = f"line {error.lineno}, column {error.colno}" + (f", near {near!r}" if near else "")
        raise InvalidInput(f"the body is not valid JSON: {error.msg} ({where})", position=error.pos) from None
    except UnicodeDecodeError as error:
        raise InvalidInput(f"the body is not valid JSON: byte {error.start} is not UTF-8") from None
    except InvalidInput:
        raise
    except ValueError:
        raise InvalidInput("the body is not valid JSON: an integer has too many digits") from None
    depth, values = _extent(value)
    if depth > MAX_DEPTH:
        raise too_deep
    if values > most_values:
        raise TooLarge(f"the JSON has more than {most_values:,} values", limit=most_values)
    if "\\u" in text and re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False)):
        raise InvalidInput("the body is not valid JSON: a string holds half of a surrogate pair")
    return value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise InvalidInput(f"the JSON has the duplicate field {name[:100]!r}")
    return fields


def _extent(value: Any) -> tuple[int, int]:
    """How deep it is nested, and how many values it holds."""
    depth, values, level = 0, 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
        depth, values = depth + 1, values + len(level)
    return depth, values


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    limit = policy_of(request.scope).max_body_bytes
    if (encoding := request.headers.get("content-encoding", "identity")) != "identity":
        raise HTTPException(415, f"send the body uncompressed, not with Content-Encoding {encoding[:100]!r}")
    too_large = TooLarge(f"the body is over this route's limit of {limit >> 20} MiB", limit=limit)
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise too_large
        yield chunk


@dataclass
class BodyBuffers:
    """Reads the bodies of predictions, and bounds the memory that they hold together."""

    held: int = 0

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytearray]:
        body = bytearray()
        try:
            async for chunk in _chunks(request):
                body += chunk
                self.held += len(chunk)
                if self.held > MAX_HELD_BYTES and len(body) > SMALL_BYTES:
                    raise Busy("too many large requests are in progress; try again shortly")
            yield body
        finally:
            self.held -= len(body)


@dataclass(frozen=True)
class JsonBodyMiddleware:
    """Middleware: a route that leaves its body to FastAPI gets JSON within the limits, whatever its Content-Type."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in ("POST", "PUT") or policy_of(scope).streams_body:
            await self.app(scope, receive, send)
            return
        body = b"".join([chunk async for chunk in _chunks(Request(scope, receive))])
        if len(body) > SMALL_BYTES:
            await asyncio.to_thread(parse_json, body, MAX_JSON_VALUES)
        elif body:
            parse_json(body, MAX_JSON_VALUES)
        headers = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*headers, (b"content-type", b"application/json")]
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, replay, send)
