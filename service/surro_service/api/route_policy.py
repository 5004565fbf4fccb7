"""What the middleware does for each route. A route states it with a decorator:

    @router.get("/models")
    @RoutePolicy(key="predict", refreshes_cache=True)
    def list_models(...): ...

A route that states nothing, and a request that matches no route, get `RoutePolicy()`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from re import Pattern
from typing import Any, Literal, TypeVar

from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

MAX_JSON_BYTES = 4 << 20

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class RoutePolicy:
    key: Literal["full", "predict", "none"] = "full"
    """The weakest key that may call it."""
    basic_auth: bool = False
    """Whether the key may come as the password of Basic authentication, for clients that cannot set a header."""
    max_body_bytes: int = MAX_JSON_BYTES
    streams_body: bool = False
    """Whether the route reads its own body, within the limit. If not, it is given checked JSON."""
    log: Literal["all", "failures", "probe"] = "all"
    """Every request is counted in the metrics. `failures` is for a route that is called too often to log each success,
    and `probe` for one whose failures are ordinary too, and are logged only for debugging."""
    refreshes_cache: bool = False
    """Whether its answer may reveal a change of a model's versions, which every API process must then act on."""

    def __call__(self, endpoint: _Endpoint) -> _Endpoint:
        vars(endpoint)["route_policy"] = self
        return endpoint


_DEFAULT = RoutePolicy()


class PolicyTable:
    """Matches a request as the router will: the middleware has to know its policy before it is routed."""

    def __init__(self, routes: Iterable[BaseRoute]) -> None:
        self._by_method: dict[str, list[tuple[Pattern[str], RoutePolicy]]] = defaultdict(list)
        for route in routes:
            assert isinstance(route, Route), "the routes of a mount or a nested router would be missed"
            for method in route.methods or ():
                self._by_method[method].append((route.path_regex, getattr(route.endpoint, "route_policy", _DEFAULT)))

    def find(self, method: str, path: str) -> RoutePolicy:
        for pattern, policy in self._by_method.get("GET" if method == "HEAD" else method, ()):
            if pattern.match(path):
                return policy
        return _DEFAULT


@dataclass(frozen=True)
class PolicyMiddleware:
    """Comes before all that call `policy_of`."""

    app: ASGIApp
    policies: PolicyTable

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["route_policy"] = self.policies.find(scope["method"], scope["path"])
        await self.app(scope, receive, send)


def policy_of(scope: Scope) -> RoutePolicy:
    policy: RoutePolicy = scope["state"]["route_policy"]
    return policy
