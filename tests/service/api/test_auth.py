from contextlib import ExitStack

import pytest
import umbridge

from tests.library.model.examples import example
from tests.service.publishing import publish
from tests.service.wire import problem, raw_connection, request_bytes

KEY, PREDICT_KEY = "the-whole-key", "the-narrow-key"
QUESTION = {"model": "g", "inputs": [[0, 0]]}


@pytest.fixture(scope="module")
def locked(module_server):
    server = module_server(workers=0, api_key=KEY, predict_key=PREDICT_KEY)
    publish(server.data_dir, example(), "g")
    server.predict(**QUESTION)  # loaded, so that the short cut is open
    del server.http.headers["authorization"]
    return server


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def operations(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    return {(method.upper(), path) for path in paths for method in paths[path]}


def status(server, method, path, headers):
    url = path.format(name="g", version=1, id="0", job_id="0")
    return server.http.request(method, url, headers=headers, json=QUESTION if method != "GET" else None).status_code


@pytest.mark.parametrize("headers", [{}, bearer("wrong"), bearer(KEY[:-1]), {"authorization": KEY}])
def test_without_a_key_only_the_health_checks_answer(locked, headers):
    answering = {path for method, path in operations(locked) if status(locked, method, path, headers) != 401}
    assert answering == {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}
    refusal = locked.http.post("/predict", json=QUESTION, headers=headers)
    assert "Bearer" in problem(refusal, 401)["detail"]
    assert refusal.headers["www-authenticate"] == "Bearer"
    assert locked.http.get("/docs", headers=headers).status_code == 200


def test_the_predict_key_reaches_only_predictions_and_interfaces(locked):
    allowed = {call for call in operations(locked) if status(locked, *call, bearer(PREDICT_KEY)) != 403}
    assert {(method, path) for method, path in allowed if not path.startswith(("/v2", "/umbridge"))} == {
        ("POST", "/predict"),
        *(("GET", path) for path in ("/health", "/ready", "/models", "/models/{name}")),
        ("GET", "/models/{name}/versions/{version}"),
    }
    assert status(locked, "POST", "/predict", bearer(PREDICT_KEY)) == 200


def test_a_basic_password_opens_umbridge_alone(locked):
    assert umbridge.supported_models(locked.url.replace("//", f"//anyone:{PREDICT_KEY}@") + "/umbridge") == ["g"]
    assert locked.http.get("/umbridge/Info", auth=(KEY, "wrong")).status_code == 401
    assert locked.http.get("/umbridge/Info", headers={"authorization": "Basic ?"}).status_code == 401
    assert locked.http.get("/models", auth=("anyone", KEY)).status_code == 401


def test_with_a_key_any_host_will_do_and_no_key_is_logged(locked):
    assert status(locked, "GET", "/models", bearer(KEY) | {"host": "surro.example"}) == 200
    assert KEY not in locked.log()
    assert PREDICT_KEY not in locked.log()


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "elsewhere.example"},
        {"host": "localhost.elsewhere.example:8000"},
        {"host": "127.0.0.1.elsewhere.example"},
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_with_no_key_a_page_from_elsewhere_is_refused(server, headers):
    publish(server.data_dir, example(), "g")
    server.predict(**QUESTION)
    for answer in (
        server.http.post("/predict", json=QUESTION, headers=headers),
        server.http.get("/jobs", headers=headers),
    ):
        assert "SURRO_API_KEY" in problem(answer, 403)["detail"]
        assert "access-control-allow-origin" not in answer.headers


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.2:1", "[::1]:8000"])
def test_with_no_key_its_own_pages_are_served(server, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert server.http.get("/jobs", headers=headers).status_code == 200
    assert server.http.get("/docs", headers={"host": host, "sec-fetch-site": "cross-site"}).status_code == 200


def test_the_first_requests_to_a_starting_process_need_a_key_too(locked):
    locked.stop()
    locked.launch().wait_for_log("Serving on")
    with ExitStack() as stack:
        connections = [stack.enter_context(raw_connection(locked)) for _ in range(3)]
        key = f"Authorization: Bearer {KEY}".encode()
        texts = request_bytes(QUESTION), request_bytes(QUESTION, key), request_bytes({}, line=b"POST /train HTTP/1.1")
        for (connection, _), text in zip(connections, texts, strict=True):
            connection.sendall(text)
        assert [read()[0] for _, read in connections] == [401, 200, 401]
