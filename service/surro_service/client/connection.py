"""Requests to one server: its address, its key, time-outs and retries."""

import ipaddress
import os
import random
import re
import time
import weakref
from itertools import count
from typing import Any, TypeVar

import anyio
import httpx
from pydantic import BaseModel, ValidationError

from surro.errors import InvalidInput, SurroError
from surro.schema import NAME_PATTERN
from surro_service.client.errors import Unauthorized, Unreachable, error_of, foreign_answer

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 5
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 60  # a server that asks for more is not waited for
UNAVAILABLE = (502, 503, 504)

Answer = TypeVar("Answer", bound=BaseModel)


class Connection:
    """Redirects are never followed, so a request and its key go to this server alone."""

    def __init__(self, url: str | None, api_key: str | None, timeout: float, retries: int) -> None:
        usual = os.environ.get("SURRO_URL")
        self._base = _parse_url(url or usual or DEFAULT_URL)
        self.url = str(self._base)
        # The key in the environment belongs to the server in the environment, if one is named there.
        if api_key is None and (not usual or _parse_url(usual) == self._base):
            api_key = os.environ.get("SURRO_API_KEY")
        self._headers = {"host": self._base.netloc.decode(), "accept": "*/*"} | _authorization(api_key)
        self._timeout, self._retries = timeout, retries
        self._open(direct=_is_loopback(self._base.host))

    def _open(self, direct: bool) -> None:
        # Given a transport, httpx ignores HTTP_PROXY, which would carry this machine's own traffic off it.
        self._http = httpx.AsyncClient(transport=httpx.AsyncHTTPTransport() if direct else None)

    async def _send(self, request: httpx.Request) -> httpx.Response:
        return await self._http.send(request)

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    async def close(self) -> None:
        await self._http.aclose()

    def address(self, path: str, **query: str | float | None) -> httpx.URL:
        given = {name: value for name, value in query.items() if value is not None}
        return httpx.URL(self.url + path, params=given or None)

    async def request(
        self,
        method: str,
        address: httpx.URL,
        *,
        repeatable: bool = False,
        held: float = 0,
        headers: dict[str, str] | None = None,
        **body: Any,
    ) -> httpx.Response:
        """The successful answer. `repeatable` says that doing this twice is the same as doing it once, and `held`
        is how long the server may rightly take on top of the time-out."""
        limit = self._timeout + held
        timeout = {"connect": min(limit, CONNECT_SECONDS), "read": limit, "write": limit, "pool": None}
        request = httpx.Request(
            method, address, headers=self._headers | (headers or {}), extensions={"timeout": timeout}, **body
        )
        repeatable = repeatable or method == "GET"
        for attempt in count():
            try:
                response = await self._send(request)
            except httpx.RequestError as error:
                unsent, late = isinstance(error, httpx.ConnectError), isinstance(error, httpx.TimeoutException)
                if attempt >= self._retries or late or not (unsent or repeatable):
                    raise self._unreachable(error, limit) from None
                await self.sleep(_backoff(attempt))
                continue
            if response.is_success:
                break
            pause = _pause(response, attempt, repeatable)
            if attempt >= self._retries or pause is None:
                raise self._refusal(response)
            await self.sleep(pause)
        return response

    async def document(self, kind: type[Answer], method: str, address: httpx.URL, **options: Any) -> Answer:
        response = await self.request(method, address, **options)
        try:
            return kind.model_validate_json(response.content, extra="ignore")  # a newer server may say more
        except ValidationError:
            raise foreign_answer(response, self.url) from None

    def _unreachable(self, error: httpx.RequestError, limit: float) -> Unreachable:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return Unreachable(
                f"No Surro server answers at {self.url} ({error}). "
                "Start one with `surro serve`, or set SURRO_URL to where yours is."
            )
        if isinstance(error, httpx.TimeoutException):
            return Unreachable(f"{self.url} gave no answer in {limit:g} s. It may still carry out the request.")
        return Unreachable(f"The connection to {self.url} broke before the answer came. Check that the server is up.")

    def _refusal(self, response: httpx.Response) -> SurroError:
        if response.status_code != 401:
            return error_of(response, self.url)
        fault = "refused the API key" if "authorization" in self._headers else "needs an API key"
        return Unauthorized(
            f"{self.url} {fault}. Set SURRO_URL to this server and SURRO_API_KEY to its key.", status=401
        )


class BlockingConnection(Connection):
    """Its coroutines block where the others would wait, so they run to their end with no event loop."""

    def _open(self, direct: bool) -> None:
        self._blocking_http = httpx.Client(transport=httpx.HTTPTransport() if direct else None)
        weakref.finalize(self, self._blocking_http.close)  # scripts and notebooks rarely close a client

    async def _send(self, request: httpx.Request) -> httpx.Response:
        return self._blocking_http.send(request)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        self._blocking_http.close()


def segment(name: str) -> str:
    """A name as a part of a path. One with a slash or dots alone would address something else."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInput(f"{name[:100]!r} is not a name: use up to 64 letters, digits, '_', '.' and '-'.")
    return name


def _parse_url(text: str) -> httpx.URL:
    fault = InvalidInput(f"The server's URL must look like {DEFAULT_URL}, with no password, query or fragment.")
    try:
        url = httpx.URL(text.strip().rstrip("/"))
    except httpx.InvalidURL:
        raise fault from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise fault
    if not 0 < (url.port or 1) < 65536:
        raise fault
    return url


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _authorization(api_key: str | None) -> dict[str, str]:
    key = (api_key or "").strip()
    if not (key.isascii() and key.isprintable()):  # httpx would refuse it too, but with the key in its message
        raise InvalidInput("The API key holds a character that cannot be sent in a header. Check SURRO_API_KEY.")
    return {"authorization": f"Bearer {key}"} if key else {}


def _backoff(attempt: int) -> float:
    return min(FIRST_PAUSE_SECONDS * 2.0 ** min(attempt, 10), LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1)


def _pause(response: httpx.Response, attempt: int, repeatable: bool) -> float | None:
    """How long to wait before sending the request again, or None when it must not be sent again."""
    if response.status_code != 429 and not (repeatable and response.status_code in UNAVAILABLE):
        return None
    asked = response.headers.get("retry-after", "")
    if not asked.isdecimal():
        return _backoff(attempt)
    return int(asked) if int(asked) <= LONGEST_PAUSE_SECONDS else None
