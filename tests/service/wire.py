"""What tests of the inference routes send and read, down to the bytes."""

import io
import json
import socket
from contextlib import contextmanager

import httpx
import numpy as np

from surro_service.prediction import NPY
from tests.service.servers import TIMEOUT_SECONDS


def problem(answer, status=422):
    """The document of an answer that must be a problem."""
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json"), answer.text
    document = json.loads(answer.text, parse_constant=lambda word: 1 / 0)
    assert document["status"] == status
    assert document["title"]
    return document


def npy(x):
    np.save(file := io.BytesIO(), x)
    return file.getvalue()


def post_npy(server, body, **query):
    return server.http.post("/predict", params=query, content=body, headers={"content-type": NPY})


def request_bytes(fields, *headers, line=b"POST /predict HTTP/1.1"):
    body = json.dumps(fields).encode()
    return b"\r\n".join([line, b"Host: localhost", b"Content-Length: %d" % len(body), *headers, b"", body])


@contextmanager
def raw_connection(server):
    """A socket, and a function that reads its next answer as (status, headers, body), or None at its end."""
    url = httpx.URL(server.url)
    with (
        socket.create_connection((url.host, url.port), TIMEOUT_SECONDS) as connection,
        connection.makefile("rb") as file,
    ):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def read():
            if not (status := file.readline()):
                return None
            headers = dict(line.decode().strip().lower().split(": ", 1) for line in iter(file.readline, b"\r\n"))
            return int(status.split()[1]), headers, file.read(int(headers.get("content-length", 0)))

        yield connection, read
