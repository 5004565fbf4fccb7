"""Each route's declared policy, against what the whole application does with a request to it."""

import asyncio
import logging
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from starlette.routing import Route

from surro_service.api import app, pages
from surro_service.api.cache import ModelCache
from surro_service.api.predictor import Predictor
from surro_service.api.route_policy import PolicyTable, RoutePolicy
from surro_service.api.shared_state import SharedState
from surro_service.settings import ServiceSettings
from surro_service.store.store import Store

KEY, PREDICT_KEY = "the-whole-key", "the-narrow-key"
ROUTES = [*(route for module in app.ROUTE_MODULES for route in module.router.routes), *pages.routes()]
DECLARED = {
    (method, route.path): getattr(route.endpoint, "route_policy", RoutePolicy())
    for route in ROUTES
    for method in sorted(route.methods - {"HEAD"})
    if not route.path.endswith((".js", ".css")) or route.path == "/main.js"  # one script stands for all
}
UNKNOWN = [("GET", "/nowhere"), ("POST", "/v2/nowhere"), ("POST", "/health"), ("PUT", "/predict"), ("BREW", "/")]
CASES = DECLARED | dict.fromkeys(UNKNOWN, RoutePolicy())

every_route = pytest.mark.parametrize(
    ("method", "path", "policy"), [pytest.param(*call, policy, id=" ".join(call)) for call, policy in CASES.items()]
)


class CountingCache(ModelCache):
    refreshes = 0

    async def refresh(self):
        self.refreshes += 1


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """The application in this process, on an empty store."""
    folder = tmp_path_factory.mktemp("policies")
    settings = ServiceSettings(
        data_dir=folder / "data", api_key=KEY, predict_key=PREDICT_KEY, database_url=None, storage_url=None
    )
    with closing(Store(settings)) as store, asyncio.Runner() as runner:
        cache = CountingCache(store, SharedState(folder), 1 << 20)
        application = app.create_app(settings, store, Predictor(cache), asyncio.Event(), folder / "scanning")
        application.state.event_streams = 0

        async def with_state(scope, receive, send):
            await application(scope | {"state": {}}, receive, send)

        http = httpx.AsyncClient(transport=httpx.ASGITransport(with_state), base_url="http://localhost")

        def ask(method, path, key=KEY, headers=None, **options):
            headers = ({"authorization": f"Bearer {key}"} if key else {}) | (headers or {})
            return runner.run(http.request(method, path.format(name="m", version=1, id=0), headers=headers, **options))

        yield SimpleNamespace(ask=ask, cache=cache, scanning=folder / "scanning")


@every_route
def test_the_key(api, method, path, policy):
    assert (api.ask(method, path, None).status_code == 401) == (policy.key != "none")
    assert (api.ask(method, path, PREDICT_KEY).status_code == 403) == (policy.key == "full")
    assert api.ask(method, path).status_code not in (401, 403)
    with_password = api.ask(method, path, None, auth=("anyone", KEY))
    assert (with_password.status_code != 401) == (policy.basic_auth or policy.key == "none")


@pytest.mark.parametrize("call", [call for call in CASES if call[0] in ("POST", "PUT")], ids=" ".join)
def test_the_body(api, call):
    def status(length):
        headers = {"content-length": str(length), "content-type": "multipart/form-data; boundary=edge"}
        return api.ask(*call, headers=headers).status_code

    policy = CASES[call]
    assert status(policy.max_body_bytes) != 413
    assert status(policy.max_body_bytes + 1) == 413
    many_values = api.ask(*call, content=b"[" + b"0," * 100_000 + b"0]")
    assert ("100,000 values" in many_values.text) != policy.streams_body


@every_route
def test_the_log(api, caplog, method, path, policy):
    with caplog.at_level(logging.DEBUG, "surro_service.api"):
        answer = api.ask(method, path)
    logged = [record.status for record in caplog.records if record.msg == "request"]
    assert logged == ([answer.status_code] if policy.log == "all" or answer.is_error else [])


@pytest.mark.parametrize("path", ["/ready", "/v2/health/ready"])
def test_a_probe_that_says_not_yet_is_logged_only_for_debugging(api, caplog, request, path):
    api.scanning.touch()
    request.addfinalizer(api.scanning.unlink)
    with caplog.at_level(logging.DEBUG, "surro_service.api"):
        assert api.ask("GET", path).status_code == 503
    assert {record.levelname for record in caplog.records} == {"DEBUG"}


@every_route
def test_the_cache(api, method, path, policy):
    before = api.cache.refreshes
    api.ask(method, path)
    assert api.cache.refreshes - before == policy.refreshes_cache


def test_every_route_about_jobs_or_models_refreshes_the_cache():
    for (_, path), policy in DECLARED.items():
        reveals = path.startswith(("/train", "/jobs", "/models")) and not path.endswith("/validate")  # of one version
        assert policy.refreshes_cache == reveals, path


def test_the_document_says_which_routes_need_a_key(api):
    for path, operations in api.ask("GET", "/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            assert bool(operation["security"]) == (DECLARED[method.upper(), path].key != "none")


def test_the_first_route_that_matches_decides_and_head_is_as_get():
    public = RoutePolicy(key="none")
    table = PolicyTable([Route("/a/private", lambda request: None), Route("/a/{name}", public(lambda request: None))])
    assert [table.find(method, "/a/b") for method in ("GET", "HEAD", "POST")] == [public, public, RoutePolicy()]
    assert table.find("GET", "/a/private") == RoutePolicy(key="full", max_body_bytes=4 << 20)
