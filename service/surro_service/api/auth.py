"""Who may call what.

With a key set, every route but the public ones needs it. With none, the service listens on loopback alone, and the
caller to keep out is a web page in the user's own browser: `Origin` gives away its requests, and `Host` its DNS
rebinding.
"""

import base64
import hashlib
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from surro_service.api.route_policy import RoutePolicy, policy_of
from surro_service.settings import ServiceSettings

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::\d*)?")


@dataclass(frozen=True)
class Authorizer:
    # Digests, so that a comparison does not reveal even a key's length.
    api_key: bytes | None
    predict_key: bytes | None

    @classmethod
    def of(cls, settings: ServiceSettings) -> Self:
        return cls(_stored(settings.api_key), _stored(settings.predict_key))

    def authorize(self, policy: RoutePolicy, headers: Mapping[bytes, bytes]) -> bool:
        """Raises unless the request may go on. Returns whether its key is the one that may only predict."""
        public = policy.key == "none"
        if self.api_key is None and self.predict_key is None:
            _check_local(headers, public)
            return False
        if public:
            return False
        basic = policy.basic_auth
        given = _presented(headers.get(b"authorization", b""), basic)
        if _matches(given, self.api_key):
            return False
        if not _matches(given, self.predict_key):
            how = "'Authorization: Bearer KEY'" + (", or as the password of Basic authentication" if basic else "")
            detail = f"the API key is {'wrong' if given else 'missing'}; send it as {how}"
            raise HTTPException(401, detail, {"WWW-Authenticate": 'Basic realm="surro"' if basic else "Bearer"})
        if policy.key != "predict":
            raise HTTPException(403, "this key may only predict and read a model's inputs, outputs, ranges and errors")
        return True


@dataclass(frozen=True)
class AuthMiddleware:
    """Middleware. A route finds in `request.state.restricted` whether its caller has only the predict key."""

    app: ASGIApp
    authorizer: Authorizer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["restricted"] = self.authorizer.authorize(policy_of(scope), dict(scope["headers"]))
        await self.app(scope, receive, send)


def _stored(key: SecretStr | None) -> bytes | None:
    return hashlib.sha256(key.get_secret_value().encode()).digest() if key else None


def _matches(given: bytes, stored: bytes | None) -> bool:
    return stored is not None and hmac.compare_digest(hashlib.sha256(given).digest(), stored)


def _presented(authorization: bytes, basic: bool) -> bytes:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    if basic and scheme.lower() == b"basic":
        try:
            return base64.b64decode(credentials.strip(), validate=True).partition(b":")[2]
        except ValueError:
            return b""
    return b""


def _check_local(headers: Mapping[bytes, bytes], public: bool) -> None:
    advice = "with no API key, the service answers only this machine and its own pages; set SURRO_API_KEY to open it"
    host = headers.get(b"host", b"localhost").decode("latin-1").lower()  # a browser always sends one
    if not _is_loopback(host):
        raise HTTPException(403, f"the Host {host[:100]!r} is refused: {advice}")
    origin = headers.get(b"origin", b"").decode("latin-1").lower()
    if origin and origin not in (f"http://{host}", f"https://{host}"):
        raise HTTPException(403, f"the Origin {origin[:100]!r} is refused: {advice}")
    # A link or an image on another site carries no Origin.
    if not public and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        raise HTTPException(403, f"a request from another site is refused: {advice}")


def _is_loopback(host: str) -> bool:
    if not (match := _HOST.fullmatch(host)):
        return False
    name = match[1] or match[2]
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
