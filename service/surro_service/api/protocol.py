"""uvicorn's HTTP protocol, with a short cut for `/predict`.

Most of a small prediction's cost in ASGI is ceremony: a scope, a task, an event, a timer and two messages. A request
that can be answered at once skips it, and takes the same authorizer, parser, predictor and metrics as the route. The
short cut gives only 200s. Any other request, and any that fails here, goes byte for byte to uvicorn's own parser and so
to the application, which is therefore the one place that errors come from.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter
from typing import Any

import httptools
from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from surro.errors import InvalidInput
from surro_service.api import formats, metrics, problems
from surro_service.api.auth import Authorizer
from surro_service.api.bodies import SMALL_BYTES
from surro_service.api.instrumentation import given_id, new_id
from surro_service.api.predictor import PREDICT_POLICY, Parser, Predictor

_MAX_HEAD = 4096  # for the short cut
_MAX_UNFINISHED_HEAD = 512 << 10  # two reads from a socket, of which the first may be mostly earlier requests
_NEEDING_UVICORN = {b"expect", b"transfer-encoding", b"content-encoding", b"upgrade"}
_UPGRADE = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Plan:
    length: int
    parse: Parser
    request_id: bytes | None


class _Head:
    """A request's line and headers, as the parser that uvicorn uses reads them."""

    def __init__(self, text: bytes) -> None:
        self.url = b""
        self.headers: dict[bytes, bytes] = {}
        self.plain = False
        self._count = 0
        self._parser = httptools.HttpRequestParser(self)
        self._parser.feed_data(text)
        del self._parser

    def on_url(self, url: bytes) -> None:
        self.url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value.rstrip(b" \t")
        self._count += 1

    def on_headers_complete(self) -> None:
        lasting = self._parser.get_http_version() == "1.1" and self._parser.should_keep_alive()
        self.plain = lasting and self._count == len(self.headers) and _NEEDING_UVICORN.isdisjoint(self.headers)


class ShortCut:
    """What the connections of one process share."""

    def __init__(self, predictor: Predictor, authorizer: Authorizer) -> None:
        self.predictor, self._authorizer = predictor, authorizer
        self.record = metrics.recorder("POST", "/predict", 200)
        self.plan = lru_cache(1024)(self._plan)  # a caller sends the same few heads again and again

    def _plan(self, text: bytes) -> _Plan | None:
        try:
            head = _Head(text)
            path, _, query = head.url.partition(b"?")
            length = int(head.headers.get(b"content-length", 0))
            if not head.plain or path != b"/predict" or not 0 < length <= SMALL_BYTES:
                return None
            self._authorizer.authorize(PREDICT_POLICY, head.headers)
            return _Plan(length, formats.parser(head.headers.get(b"content-type", b""), query), given_id(head.headers))
        except (httptools.HttpParserError, httptools.HttpParserUpgrade, HTTPException, InvalidInput):
            return None


class HttpProtocol(HttpToolsProtocol):
    def __init__(self, short_cut: ShortCut, on_close: Callable[[], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._short_cut, self._on_close = short_cut, on_close
        self._parsing = False  # whether uvicorn's parser is within a request
        self._head_bytes: int | None = None  # while it is within the headers, at most how many it has had
        self._active = False  # whether the short cut has been used since the keep-alive timer was set
        self._held: list[bytes] = []  # a request for the short cut, whose body is still arriving
        self._missing = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_timer()

    def data_received(self, data: bytes) -> None:
        if self._held:
            self._held.append(data)
            self._missing -= len(data)
            self._active = True
            if self._missing > 0:
                return
            data = self._release()
        busy = self._parsing or self.flow.write_paused or (self.cycle is not None and not self.cycle.response_complete)
        if busy or not self._take(data):
            super().data_received(data if self._parsing else _without_upgrade(data))
            if self._head_bytes is not None and not self.transport.is_closing():
                self._bound_head(self._head_bytes + len(data))

    def _bound_head(self, size: int) -> None:
        """uvicorn would wait for ever, and buffer without limit, for the end of a request's headers."""
        self._head_bytes = size
        if size > _MAX_UNFINISHED_HEAD:
            self.send_400_response(f"the request's headers are over {_MAX_UNFINISHED_HEAD >> 10} KiB")
        elif self.cycle is None or self.cycle.response_complete:
            self._set_timer()

    def _take(self, data: bytes) -> bool:
        """Answers or holds the data if it is one request, or the start of one, that the short cut can serve."""
        began, short_cut = perf_counter(), self._short_cut
        start = data.find(b"\r\n\r\n", 0, _MAX_HEAD) + 4
        if start < 4 or not data.startswith(b"POST /predict") or not (plan := short_cut.plan(data[:start])):
            return False
        if missing := start + plan.length - len(data):
            if missing < 0:  # pipelined requests, which uvicorn keeps in order and in bounds
                return False
            self._held, self._missing = [data], missing
        else:
            try:
                reply = short_cut.predictor.answer_now(plan.parse(data[start:]))
            except Exception:
                return False
            if reply is None:
                return False
            self._send(plan, *reply)
            short_cut.record(perf_counter() - began)
        self._active = True
        if self.timeout_keep_alive_task is None:
            self._set_timer()
        return True

    def _send(self, plan: _Plan, body: bytes, headers: dict[str, str]) -> None:
        lines = [b"%b: %b\r\n" % header for header in self.server_state.default_headers]
        lines += [f"{name}: {value}\r\n".encode() for name, value in headers.items()]
        self.transport.write(
            b"HTTP/1.1 200 OK\r\n%bcontent-length: %d\r\nx-request-id: %b\r\n\r\n%b"
            % (b"".join(lines), len(body), plan.request_id or new_id(), body)
        )

    def _release(self) -> bytes:
        data, self._held = b"".join(self._held), []
        return data

    def _set_timer(self) -> None:
        self._unset_keepalive_if_required()
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)

    def timeout_keep_alive_handler(self) -> None:
        if self._active and not self.transport.is_closing():
            self._active = False
            self._set_timer()
        else:
            super().timeout_keep_alive_handler()

    def on_message_begin(self) -> None:
        self._parsing, self._head_bytes = True, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._parsing = False
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        answer = problems.response("", problems.Failure(400, msg, headers={"connection": "close"}))
        headers = b"".join(b"%b: %b\r\n" % header for header in answer.raw_headers)
        self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%b\r\n%b" % (headers, bytes(answer.body)))
        self.transport.close()

    def shutdown(self) -> None:
        if self._held:  # an open request, which uvicorn will see to its end
            super().data_received(self._release())
        super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        self._held = []
        self._unset_keepalive_if_required()
        super().connection_lost(exc)
        self._on_close()


def _without_upgrade(data: bytes) -> bytes:
    """Java's HttpClient asks for HTTP/2 with an ordinary request, and httptools would then drop that request's body."""
    upgrade = _UPGRADE.search(data, 0, data.find(b"\r\n\r\n", 0, _MAX_HEAD) + 1)
    return data[: upgrade.start()] + data[upgrade.end() :] if upgrade else data
