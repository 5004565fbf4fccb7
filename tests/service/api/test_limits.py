"""Each limit in docs/limits.md, on a server that the kernel kills if a refusal takes much memory or CPU time."""

import io
import json
import resource
import sys
import zipfile
from contextlib import ExitStack
from itertools import repeat

import numpy as np
import pytest

from surro.model.settings import MAX_SECONDS
from surro.targets import formula
from surro.targets.tables import limits
from surro_service import prediction
from surro_service.api.route_policy import MAX_JSON_BYTES
from tests.library.model.examples import example
from tests.service.publishing import publish
from tests.service.servers import problem, until
from tests.service.wire import npy, post_npy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")

SPARE_BYTES = 1 << 30
SPARE_SECONDS = 10  # of CPU time, which a busy machine does not stretch
QUEUE = 3
STREAMS = 60  # more than there are threads or database connections
TRAIN = {"target": "sine_ratio"}


@pytest.fixture(scope="module")
def idle(module_server):
    """With no worker, so that an accepted job stays queued."""
    server = module_server(workers=0, max_queued_jobs=QUEUE, max_event_streams=STREAMS)
    publish(server.data_dir, example(), "m")
    server.ask("POST", f"/jobs/{server.submit(**TRAIN)['id']}/cancel")  # all is imported by now
    return server


@pytest.fixture
def capped(idle):
    """The caps pass to the processes that read tables."""
    [api] = idle.children("api")
    api.rlimit(resource.RLIMIT_DATA, (api.memory_info().data + SPARE_BYTES, resource.RLIM_INFINITY))
    api.rlimit(resource.RLIMIT_CPU, (int(sum(api.cpu_times()[:2])) + SPARE_SECONDS, resource.RLIM_INFINITY))
    yield idle
    idle.predict("m", [[0, 0]])
    assert idle.children("api") == [api]


def target(*formulas, inputs=1):
    columns = [{"name": f"x{i or ''}", "low": 0, "high": 1} for i in range(inputs)]
    outputs = [{"name": f"y{i}", "formula": text} for i, text in enumerate(formulas)]
    return json.dumps({"name": "t", "inputs": columns, "outputs": outputs})


def train(**fields):
    return json.dumps(TRAIN | fields)


def unsized(opening, filler, size):
    """A body that is sent in chunks, so that no header gives its size away."""
    yield opening
    yield from repeat(filler * (limits.MIB // len(filler)), size // limits.MIB + 1)


def workbook(chunks):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "")
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.writelines(chunks)
    return file.getvalue()


ROWS = b'{"model": "m", "inputs": ['
REQUESTS = {
    "body": ("/train", lambda: unsized(b"{", b" ", MAX_JSON_BYTES), 413, "4 MiB"),
    "body of rows": ("/predict", lambda: unsized(ROWS, b"[0,0],", prediction.MAX_BYTES), 413, "128 MiB"),
    "rows": ("/predict", lambda: ROWS + b"[0,0]," * prediction.MAX_ROWS + b"[0,0]]}", 413, "1,000,000 rows"),
    "nesting": ("/targets", lambda: '{"a":' * 500_000, 422, "32 deep"),
    "nesting of rows": ("/predict", lambda: ROWS + b"[" * 100_000, 422, "32 deep"),
    "values": ("/train", lambda: train(tolerance=dict.fromkeys(map(str, range(200_000)), "")), 413, "100,000 values"),
    "formula length": ("/targets", lambda: target("x+" * (formula.MAX_LENGTH // 2) + "x"), 422, "20,000"),
    "all formulas": ("/targets", lambda: target(*["x+" * 9999 + "x"] * 100), 422, "200,000"),
    "brackets": ("/targets", lambda: target("(" * 9000 + "x" + ")" * 9000), 422, "64 deep"),
    "signs": ("/targets", lambda: target("-" * 19_000 + "x"), 422, "64 deep"),
    "powers": ("/targets", lambda: target("9^" * 9000 + "x"), 422, "64 deep"),
    "inputs": ("/targets", lambda: target("x", inputs=101), 422, "100 inputs"),
    "weights": ("/train", lambda: train(network={"hidden": [10**9] * 64}), 422, "5,000,000"),
    "units": ("/train", lambda: train(network={"hidden": [50_001]}), 422, "50,000"),
    "layers": ("/train", lambda: train(network={"hidden": [1] * 65}), 422, "64"),
    "searched layers": ("/train", lambda: train(network={"search": {"depth": [1, 10**9]}}), 422, "64"),
    "points": ("/train", lambda: train(sampling={"points": 10**9}), 422, "3,333,333"),
    "time limit": ("/train", lambda: train(time_limit=MAX_SECONDS + 1), 422, "604800"),
    "deadline": ("/train", lambda: train(deadline=1e300), 422, "604800"),
    "waiting": ("/train?wait=3601", train, 422, "3600"),
}
FILES = {
    "unpacked workbook": (lambda: workbook(unsized(b"", b" ", limits.MAX_WORKBOOK_BYTES)), "256 MiB"),
    "far cell": (lambda: workbook([b'<c r="ZZ1048576"><v>1</v></c>']), "cells"),
    "rows": (lambda: "1,2\n" * (limits.MAX_ROWS + 1000), "5,000,000"),
    "nesting": (lambda: '[{"a":' * 100_000, "nested"),
}


@pytest.mark.parametrize(("path", "body", "status", "limit"), REQUESTS.values(), ids=REQUESTS)
def test_a_request_past_a_limit_is_told_the_limit(capped, path, body, status, limit):
    detail = problem(capped.http.post(path, content=body()), status)
    assert limit in detail


@pytest.mark.parametrize(("content", "limit"), FILES.values(), ids=FILES)
def test_a_file_past_a_limit_is_told_the_limit(capped, content, limit):
    answer = capped.http.post("/targets/upload", data={"name": "t", "outputs": "2"}, files={"file": content()})
    assert limit in problem(answer, 413)


def test_large_but_real_requests_pass(capped):
    polynomial = " + ".join(f"1.2345678901234567e-3 * x{i % 99 + 1}^{i % 7}" for i in range(500))
    horner = "0.5 + x * (" * 40 + "1" + ")" * 40
    capped.ask("POST", "/targets", content=target(*[polynomial] * 10, horner, inputs=100))
    job = capped.submit("t", network={"hidden": [1000] * 5}, time_limit=MAX_SECONDS, deadline=MAX_SECONDS)
    capped.ask("POST", f"/jobs/{job['id']}/cancel")
    assert post_npy(capped, npy(np.zeros((prediction.MAX_ROWS, 2))), model="m").status_code == 200


def test_a_full_queue_refuses_until_a_job_leaves_it(capped):
    jobs = [capped.submit(**TRAIN) for _ in range(QUEUE)]
    refusal = capped.http.post("/train", json=TRAIN)
    assert all(words in problem(refusal, 429) for words in ("queue is full", f"{QUEUE} jobs"))
    assert refusal.headers["retry-after"]
    for job in jobs:
        capped.ask("POST", f"/jobs/{job['id']}/cancel")
    capped.ask("POST", f"/jobs/{capped.submit(**TRAIN)['id']}/cancel")


def test_the_most_event_streams_leave_room_for_other_requests(capped):
    job = capped.submit(**TRAIN)
    url = f"/jobs/{job['id']}/events"
    with ExitStack() as streams:
        assert all(streams.enter_context(capped.http.stream("GET", url)).is_success for _ in range(STREAMS))
        assert f"{STREAMS} event streams" in problem(capped.http.get(url), 429)
        capped.ask("POST", f"/jobs/{job['id']}/cancel")
    until(lambda: capped.http.get(url).is_success)
