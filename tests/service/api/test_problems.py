import re

import pytest

from surro_service.api.bodies import MAX_DEPTH
from surro_service.api.route_policy import MAX_JSON_BYTES
from tests.service.wire import problem


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "body is required"),
        (b'{"target": }', 422, "line 1, column 12"),
        (b"[1]", 422, "[1]"),
        (b'{"target": "sine_ratio", "tolerence": 1}', 422, "unknown field 'tolerence'. Did you mean 'tolerance'?"),
        (b'{"target": "sine_ratio", "time_limit": NaN}', 422, "time_limit"),
        (b'{"target": "sine_ratio", "seed": "1"}', 422, "seed: Input should be a valid integer, but got '1'"),
        (b'{"target": "sine_ratio", "target": "circle"}', 422, "duplicate field 'target'"),
        (b'{"target": "\\udc00"}', 422, "surrogate"),
        (b'{"seed": ' + b"9" * 5000 + b"}", 422, "digits"),
        (b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1), 422, "nested"),
        (b"[" * 1_000_000, 422, "nested"),
        (b" " * (MAX_JSON_BYTES + 1), 413, "4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_gets_a_problem_whatever_its_content_type(server, body, status, cause):
    assert cause in problem(server.http.post("/train", content=body), status)["detail"]


def test_the_limit_holds_for_a_body_of_unstated_length(server):
    problem(server.http.post("/train", content=iter([b" " * MAX_JSON_BYTES, b"{}"])), 413)


def test_unknown_routes_and_methods_get_problems(server):
    assert "'/predict'" in problem(server.http.post("/predcit"), 404)["detail"]
    wrong = server.http.get("/predict")
    assert "POST" in problem(wrong, 405)["detail"]
    assert server.http.patch("/targets/x").headers["allow"] == "DELETE, GET, PUT"


def test_a_refusal_is_logged_under_the_id_that_its_answer_carries(server):
    request_id = server.http.get("/nowhere").headers["x-request-id"]
    [event] = [event for event in server.events() if event.get("request_id") == request_id]
    assert (event["path"], event["status"]) == ("/nowhere", 404)


def test_the_api_page_needs_nothing_from_elsewhere(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.http.get("/docs").text)
    assert len(links) == 3
    for link in links:
        assert "//" not in link
        assert server.http.get(link).status_code == 200
    assert server.ask("GET", "/openapi.json")["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
