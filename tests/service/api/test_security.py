"""What a careless caller may send, and what must then not happen or be told."""

import json
import socket
import sys
from urllib.parse import quote

import pytest

from surro import load
from tests.needs import ROOT
from tests.service.servers import problem

KEY, PREDICT_KEY = "whole-8c1f0e", "narrow-5b77d2"
CONSTANT = "0.8414709"
ODD = ["\0", "a\0b", "\ud800", "a\r\nb: c", " ", "", "é" * 5000, "../../up", "..", "%s {0} ${x} ' \" --", "\u202e😀"]
BODIES = {
    "/targets": {
        "name": "odd",
        "description": "text",
        "inputs": [{"name": "x", "low": 0, "high": 1, "scale": "linear"}],
        "outputs": [{"name": "y", "formula": "1", "classes": ["a", "b"]}],
    },
    "/train": {
        "target": "sine_ratio",
        "model": "odd",
        "tolerance": {"y": 0.5},
        "device": "cpu",
        "network": {"activation": "tanh"},
    },
    "/predict": {"model": "secret", "inputs": [{"x": "0"}], "out_of_domain": "clip"},
    "/formulas/check": {"formula": "x", "inputs": ["x"]},
    "/umbridge/Evaluate": {"name": "secret", "input": [[0]], "config": {"out_of_domain": "clip"}},
    "/v2/models/secret/infer": {
        "id": "1",
        "inputs": [{"name": "inputs", "shape": [1, 1], "datatype": "FP64", "data": [0]}],
    },
}


@pytest.fixture(scope="module")
def locked(module_server, tmp_path_factory):
    """It logs all that it can, and has a file of targets that cannot be imported."""
    (broken := tmp_path_factory.mktemp("security") / "broken.py").write_text("import json\njson.loads('{')\n")
    server = module_server(api_key=KEY, predict_key=PREDICT_KEY, log_level="debug", targets=[broken])
    server.register("secret", f"{CONSTANT} * x", x=(0, 1))
    server.train("secret")
    return server


def assert_discreet(server, answer):
    assert answer.status_code < 500, (answer.request.url, answer.text)
    for private in (KEY, PREDICT_KEY, server.data_dir.parents[1], ROOT, sys.base_prefix + "/lib"):
        assert str(private) not in answer.text, answer.request.url


def with_one_text_changed(value, text):
    """Each string in turn, a field's name or its value."""
    if isinstance(value, str):
        yield text
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], new, *value[at + 1 :]] for new in with_one_text_changed(item, text))
    elif isinstance(value, dict):
        for name, item in value.items():
            yield {text if other == name else other: value[other] for other in value}
            yield from (value | {name: new} for new in with_one_text_changed(item, text))


@pytest.mark.parametrize("path", BODIES)
def test_odd_text_in_any_field_is_taken_as_it_is_or_refused_briefly(locked, path):
    for text in [*ODD, "x" * 100_000]:
        for body in with_one_text_changed(BODIES[path], text):
            answer = locked.http.post(path, content=json.dumps(body))
            assert_discreet(locked, answer)
            assert answer.is_success or len(answer.text) < 30_000, answer.text[:200]
            if path == "/targets" and answer.is_success:
                assert locked.ask("GET", answer.headers["location"]) == answer.json()
                locked.ask("DELETE", answer.headers["location"])
            elif path == "/train" and answer.is_success:
                locked.http.post(f"/jobs/{answer.json()['id']}/cancel")


def test_odd_text_in_any_path_or_query_finds_nothing(any_server):
    for path, operations in any_server.ask("GET", "/openapi.json")["paths"].items():
        for method, operation in operations.items():
            for text in (quote(text, safe="", errors="surrogatepass").replace(".", "%2E") for text in ODD if text):
                queries = [f"{p['name']}={text}" for p in operation.get("parameters", ()) if p["in"] == "query"]
                if "{" in path:
                    answer = any_server.http.request(method, path.format(name=text, id=text, version=1))
                    assert_discreet(any_server, answer)
                    assert answer.is_client_error
                elif method == "get":
                    for query in queries:
                        assert_discreet(any_server, any_server.http.get(f"{path}?{query}"))


def test_odd_column_names_last_from_the_target_to_every_file(any_server):
    names = ["a\0b", "*/ #include <x>\n", "../../up", "'; DROP TABLE jobs; --", "\u202e😀", "\\u0000"]
    inputs = [{"name": name, "low": 0, "high": 1} for name in ["x", *names[1:]]]
    body = {"description": "\0", "inputs": inputs, "outputs": [{"name": names[0], "formula": "2 * x"}]}
    target = any_server.ask("PUT", "/targets/odd-names", json=body)
    job = any_server.train("odd-names", tolerance={names[0]: 1e-3})
    assert list(job["metrics"]["outputs"]) == names[:1]
    answer = any_server.predict("odd-names", [{column["name"]: 0.5 for column in inputs}])
    assert answer["outputs"] == [{names[0]: pytest.approx(1, abs=0.01)}]
    file = f"/models/odd-names/versions/{job['version']}/file"
    assert load(any_server.http.get(file).content).card.target.model_dump() == target
    assert all(any_server.http.get(file, params={"format": format}).is_success for format in ("onnx", "c"))


def test_no_request_runs_code_fetches_a_url_or_touches_a_file_outside_the_store(locked, tmp_path):
    (kept := tmp_path / "kept.csv").write_text("private,y\n1,2\n3,5\n4,1\n")
    made = tmp_path / "made"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/table.csv"
        for text in (url, str(kept), kept.as_uri(), "../" * 20 + str(made), f"open({str(made)!r}, 'w')"):
            answers = [
                locked.http.post("/train", json={"target": text}),
                locked.http.post("/train", json={"target": "secret", "model": text}),
                locked.http.post("/predict", json={"model": text, "inputs": [[0]]}),
                locked.http.post("/formulas/check", json={"formula": text, "inputs": ["x"]}),
                locked.http.post("/targets/preview", files={"file": (None, text)}),
                locked.http.delete(f"/models/{quote(text, safe='')}"),
                locked.http.get(f"/docs/{quote(text, safe='')}"),
            ]
            assert all(answer.is_client_error and "private" not in answer.text for answer in answers)
        for name in (str(kept), "../" * 20 + str(made)):
            locked.ask("POST", "/targets/preview", files={"file": (name, "a,b\n1,2\n3,5\n4,1\n")})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (list(tmp_path.iterdir()), kept.read_text()[:7]) == ([kept], "private")


def test_faults_of_the_store_and_of_files_name_no_path(locked):
    [failure] = (listing := locked.http.get("/targets")).json()["import_failures"]
    assert 'broken.py", line 2' in failure["traceback"]
    assert_discreet(locked, listing)

    fields = {"name": "lost", "outputs": "y"}
    for damaged in (b"PAR1" + bytes(100) + b"PAR1", b"PK\3\4" + bytes(100)):
        assert_discreet(locked, refusal := locked.http.post("/targets/upload", data=fields, files={"file": damaged}))
        problem(refusal, 422)

    locked.ask("POST", "/targets/upload", data=fields, files={"file": "x,y\n1,2\n3,5\n4,1\n"})
    [values] = (locked.data_dir / "tables" / "lost").iterdir()
    for spoil in (lambda: values.write_text("damaged"), values.unlink):
        spoil()
        job = locked.finished(locked.submit("lost"))
        assert job["status"] == "failed"
        assert_discreet(locked, locked.http.get(f"/jobs/{job['id']}"))


def test_the_predict_key_learns_no_formula(locked):
    headers, told = {"authorization": f"Bearer {PREDICT_KEY}"}, set()
    job = locked.listed("/jobs", model="secret")[0]
    for path, operations in locked.ask("GET", "/openapi.json")["paths"].items():
        if "get" in operations:
            url = path.format(name="secret", version=1, id=job["id"])
            assert CONSTANT not in locked.http.get(url, headers=headers).text
            told |= {url} if CONSTANT in locked.http.get(url).text else set()
    assert {"/targets/secret", "/models/secret/versions/1"} <= told
    for detour in (
        "/v2/%2E%2E/targets/secret",
        "/models/secret%2Fversions%2F1%2Ffile",
        "/models/secret/versions/1/file/",
    ):
        assert locked.http.get(detour, headers=headers).status_code in (403, 404)


def test_the_files_that_hold_the_formula_are_those_that_the_manual_names(locked):
    files = {
        format: locked.http.get("/models/secret/versions/1/file", params={"format": format})
        for format in ("torchscript", "onnx", "c")
    }
    formula = f"{CONSTANT} * x"
    assert load(files["torchscript"].content).card.outputs[0].formula == formula
    assert formula in files["onnx"].text
    assert formula not in files["c"].text
    for file in files.values():
        assert_discreet(locked, file)


def test_a_key_that_is_sent_in_the_wrong_way_is_not_logged(locked):
    for key in (KEY, PREDICT_KEY):
        locked.http.get("/models", params={"api_key": key})
        locked.http.get("/models", headers={"authorization": f"Token {key}", "x-api-key": key})
        locked.http.get("/models", headers={"authorization": f"Bearer {key}x"})
        locked.http.post("/train", json={"target": "secret", "api_key": key})
        assert key not in locked.log()
    stored = [path.read_bytes() for path in locked.data_dir.glob("*.*")]
    assert stored
    assert not any(KEY.encode() in content for content in stored)
