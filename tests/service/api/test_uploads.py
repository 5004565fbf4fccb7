import os
import socket
import subprocess
import sys

import httpx
import pytest

from surro.targets.tables.limits import MAX_COLUMNS, MAX_FILE_BYTES
from tests.service.servers import alive, until

CSV = "Pump test\nrun;speed;material;force\n1;1,5;steel;10\n2;2,5;wood;\n3;4;steel;30\n4;3;wood;25\n5;2;wood;20\n"
FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
FIELDS = b"".join(
    b'--edge\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s' % field
    for field in [(b"name", b"left\r\n"), (b"outputs", b"2\r\n"), (b"file", b"")]
)


def send(server, content=CSV, route="upload", **fields):
    return server.http.post(f"/targets/{route}", data=fields, files={"file": ("table", content)})


def scratch_files(server):
    return [name for _, _, names in os.walk(server.data_dir / "scratch") for name in names if name == "upload"]


def connect(server, length):
    url = httpx.URL(server.url)
    connection = socket.create_connection((url.host, url.port), timeout=60)
    headers = f"Host: {url.host}:{url.port}\r\nContent-Type: {FORM['Content-Type']}\r\nContent-Length: {length}"
    connection.sendall(f"POST /targets/upload HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def test_upload_then_repeat_conflict_and_replace(server):
    answer = send(server, name="pump", outputs="force")
    target = answer.json()
    assert (answer.status_code, answer.headers["Location"], target["rows"]) == (201, "/targets/pump", 4)
    assert [(column["low"], column["high"], column["categories"]) for column in target["inputs"]] == [
        (1.5, 4, None),
        (None, None, ["steel", "wood"]),
    ]
    assert (target["dropped_rows"][0]["lines"], target["dropped_columns"][0]["name"]) == ([4], "run")
    assert server.ask("GET", "/targets/pump") == target

    changed = CSV.replace("30", "31")
    assert send(server, name="pump", outputs="4", sheet="").status_code == 200
    assert send(server, changed, name="pump", outputs="force").status_code == 409
    assert send(server, changed, name="pump", outputs="force", replace="true").status_code == 200
    assert server.ask("GET", "/targets/pump")["fingerprint"] != target["fingerprint"]
    assert not scratch_files(server)


def test_options_and_repeated_fields(server):
    content = "9\t9\t9\n温度\ta\tb\n1,234\t1\t2\n-1\t2\t3\n2,345\t-2\t4\n3,456\t4\t5\n"
    options = {"delimiter": "\t", "decimal": ",", "skip_rows": "1", "missing": ["-1", "-2"]}
    target = send(server, content, name="options", inputs="温度", outputs=["b", "a"], **options).json()
    assert [column["name"] for column in target["outputs"]] == ["b", "a"]
    assert (target["rows"], target["inputs"][0]["low"]) == (2, 1.234)


def test_groups_and_bounds_are_part_of_the_target(server):
    fields = {"name": "sampled", "outputs": "force", "groups": "run"}
    target = send(server, bounds="speed=0:5", **fields).json()
    assert (target["groups"], target["bounded"], target["inputs"][0]["high"]) == (["run"], ["speed"], 5)
    assert send(server, bounds='{"speed": [0, 5]}', **fields).status_code == 200
    assert send(server, bounds="speed=0:6", **fields).status_code == 409
    assert send(server, route="preview", groups="none").json()["groups"] == []


def test_preview_stores_nothing(server):
    bare = send(server, route="preview").json()
    assert [column["use"] for column in bare["columns"]] == [None, "input", "input", "input"]
    assert bare["first_rows"][1] == [2, 2.5, "wood", None]
    full = send(server, route="preview", name="seen", outputs="force").json()
    assert server.http.get("/targets/seen").status_code == 404
    target = send(server, name="seen", outputs="force").json()
    assert all(full[field] == target[field] for field in target.keys() - {"kind", "fingerprint"})


@pytest.mark.parametrize(
    ("content", "fields", "status", "detail"),
    [
        ("", {}, 422, "the file is empty"),
        ("x;y\n1,234;1\n5;2\n", {}, 422, "Set decimal"),
        (("1," * MAX_COLUMNS + "1\n") * 3, {}, 413, "2,001 columns"),
        (CSV, {"outputs": []}, 422, "outputs: required"),
        (CSV, {"name": "../up"}, 422, "name: String should match"),
        (CSV, {"name": ["a", "b"]}, 422, "name: give it once"),
        (CSV, {"output": "2"}, 422, "unknown field 'output'. Did you mean 'outputs'"),
        (CSV, {"bounds": "speed"}, 422, "write NAME=LOW:HIGH"),
        (CSV, {"bounds": '{"speed": [2, 1]}'}, 422, "must be less than high"),
        (CSV, {"outputs": "force", "bounds": "speed=2:9"}, 422, "such as 1.5 in line 3"),
        (CSV, {"skip_rows": "-1"}, 422, "skip_rows"),
        (CSV, {"missing": "x" * 2**21}, 413, "the form"),
        (CSV, {"name": "sine_ratio", "replace": "true"}, 409, "read-only"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_leave_nothing(server, content, fields, status, detail):
    answer = send(server, content, **{"name": "refused", "outputs": "2"} | fields)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, "application/problem+json")
    assert detail in answer.json()["detail"]
    assert server.http.get("/targets/refused").status_code == 404
    assert not scratch_files(server)


@pytest.mark.parametrize(
    ("request_", "detail"),
    [
        ({"json": {"name": "a"}}, "send multipart/form-data"),
        ({"content": b"--edge\r\nno header\r\n\r\n", "headers": FORM}, "not a valid multipart form"),
        ({"content": FIELDS + b"1,2\n3,4\n", "headers": FORM}, "the form is truncated"),
        ({"files": {"name": (None, "a")}}, "file: send exactly one"),
        ({"files": [("file", CSV), ("file", CSV)]}, "file: send exactly one"),
    ],
)
def test_bad_forms(server, request_, detail):
    answer = server.http.post("/targets/upload", **request_)
    assert answer.status_code == 422
    assert detail in answer.json()["detail"]


def test_a_file_past_the_limit_is_refused_before_it_is_sent(server):
    with connect(server, 2 * MAX_FILE_BYTES) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("whole", [False, True], ids=["while sending", "while reading"])
def test_a_dropped_connection_leaves_nothing(server, whole):
    body = FIELDS + b"1,2\n" * 1_000_000 + b"\r\n--edge--\r\n"
    [api] = server.children("api")
    readers = []
    with connect(server, len(body)) as connection:
        connection.sendall(body if whole else body[:-1000])
        until(lambda: scratch_files(server))
        if whole:
            readers = until(api.children, pause=0.005)
            readers[0].suspend()  # so that it cannot finish first
    until(lambda: not scratch_files(server) and not any(map(alive, readers)))
    assert server.http.get("/targets/left").status_code == 404


def test_the_api_imports_no_reader():
    code = "import sys, surro_service.api.uploads; sys.exit(bool({'polars', 'python_calamine'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
