"""HTTP stays correct whichever way a prediction goes: by the short cut, or through ASGI."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from tests.library.model.examples import example
from tests.service.publishing import publish
from tests.service.servers import TIMEOUT_SECONDS
from tests.service.wire import raw_connection, request_bytes

MODEL = example(["linear"])


@pytest.fixture(scope="module", autouse=True)
def _published(server):
    publish(server.data_dir, MODEL, "h")
    server.predict("h", [[0]])


def question(value, *headers, rows=1, **line):
    return request_bytes({"model": "h", "inputs": [[value]] * rows}, *headers, **line)


def assert_answers(answer, value):
    assert answer[0] == 200
    assert json.loads(answer[2])["outputs"][0] == MODEL([[value]])[0].tolist()


def test_both_ways_give_the_same_answer(server):
    with raw_connection(server) as (connection, read):
        connection.sendall(question(1, b"X-Request-ID: mine"))
        quick = read()
        connection.sendall(question(1, b"X-Request-ID: mine", b"Content-Encoding: identity"))
        usual = read()
    assert quick[1].pop("date")
    assert usual[1].pop("date")
    assert quick == usual
    assert quick[1]["x-request-id"] == "mine"


def test_a_request_may_arrive_in_two_parts_cut_anywhere(server):
    text = question(1)
    with raw_connection(server) as (connection, read):
        for place in range(1, len(text)):
            connection.sendall(text[:place])
            time.sleep(0.002)
            connection.sendall(text[place:])
            assert_answers(read(), 1)


def test_pipelined_requests_are_answered_in_order(server):
    slow = request_bytes({"model": "nobody", "inputs": []})
    with raw_connection(server) as (connection, read):
        for part in (question(1) + question(2)[:-3], question(2)[-3:] + slow, question(3), question(99), question(0)):
            connection.sendall(part)
            time.sleep(0.001)
        answers = [read() for _ in range(6)]
    assert [answer[0] for answer in answers] == [200, 200, 404, 200, 422, 200]
    for place, value in ((0, 1), (1, 2), (3, 3), (5, 0)):
        assert_answers(answers[place], value)


def test_a_body_that_looks_like_a_request_is_only_a_body(server):
    inner = question(1)
    with raw_connection(server) as (connection, read):
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(inner))
        assert read()[0] == 200
        connection.sendall(inner)
        time.sleep(0.05)
        connection.sendall(question(2))
        assert_answers(read(), 2)


def test_a_caller_that_is_slow_to_read_loses_nothing(server):
    values = [number / 100 for number in range(150)]
    with raw_connection(server) as (connection, read), ThreadPoolExecutor() as threads:
        sent = threads.submit(lambda: [(connection.sendall(question(v, rows=5000)), time.sleep(0.003)) for v in values])
        time.sleep(1)
        for value in values:
            assert_answers(read(), value)
        sent.result()


def test_expect_and_chunked_bodies_work(server):
    head, body = question(1, b"Expect: 100-continue").split(b"\r\n\r\n")
    with raw_connection(server) as (connection, read):
        connection.sendall(head + b"\r\n\r\n")
        assert read()[0] == 100
        connection.sendall(body)
        assert_answers(read(), 1)
    assert server.http.post("/predict", content=iter([body[:9], body[9:]])).json()["outputs"] == MODEL([[1]]).tolist()


@pytest.mark.parametrize("text", [question(1, b"Connection: close"), question(1, line=b"POST /predict HTTP/1.0")])
def test_a_connection_closes_when_asked(server, text):
    with raw_connection(server) as (connection, read):
        connection.sendall(text)
        assert_answers(read(), 1)
        assert read() is None


@pytest.mark.parametrize("header", [b"Content-Length: 5", b"Transfer-Encoding: chunked", b"No colon"])
def test_an_ambiguous_head_is_refused(server, header):
    with raw_connection(server) as (connection, read):
        connection.sendall(question(1, header))
        status, headers, _ = read()
    assert (status, headers["content-type"]) == (400, "application/problem+json")


def test_headers_without_end_are_cut_off(server):
    with raw_connection(server) as (connection, _), pytest.raises(ConnectionError):
        connection.sendall(b"GET /health HTTP/1.1\r\nCookie: " + b"x" * (64 << 20))


def test_an_offer_of_http2_is_declined_without_losing_the_body(server):
    """Java's HttpClient makes this offer by default."""
    offer = b"Connection: Upgrade, HTTP2-Settings", b"Upgrade: h2c", b"HTTP2-Settings: AAEAAEAAAAIAAAAB"
    with raw_connection(server) as (connection, read):
        for rows in (1, 100_000):
            connection.sendall(question(1, *offer, rows=rows))
            assert_answers(read(), 1)


def test_sigterm_lets_a_half_sent_request_finish(new_server):
    server = new_server(workers=0)
    publish(server.data_dir, MODEL, "h")
    idle = HTTPConnection("127.0.0.1", server.settings["port"], timeout=TIMEOUT_SECONDS)
    with raw_connection(server) as (connection, read):
        connection.sendall(question(1)[:-5])
        idle.request("POST", "/predict", json.dumps({"model": "h", "inputs": [[0]]}))
        assert idle.getresponse().read()
        server.process.send_signal(signal.SIGTERM)
        assert idle.sock.recv(1) == b""
        connection.sendall(question(1)[-5:])
        assert_answers(read(), 1)
    idle.close()
    assert server.process.wait(TIMEOUT_SECONDS) == 0
