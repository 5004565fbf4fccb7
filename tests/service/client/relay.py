"""A stand-in for the network between a client and a real server, which fails as a test tells it to."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx

LOSE_ANSWER = "the server gets the request, and the client no answer"
STAY_SILENT = "nothing happens"


@contextmanager
def relay(upstream, *faults):
    """Each request meets the next fault, which may be `(status, headers)` or None; later ones pass."""
    script, seen, over = list(faults), [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def pass_on(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers))
            fault = script.pop(0) if script else None
            if fault == STAY_SILENT:
                return over.wait()
            if isinstance(fault, tuple):
                return self.answer(*fault, b"<html>")
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            answer = http.request(self.command, upstream + self.path, content=body, headers=headers)
            return fault == LOSE_ANSWER or self.answer(answer.status_code, answer.headers, answer.content)

        def answer(self, status, headers, body):
            self.send_response_only(status)
            for name, value in {**headers, "content-length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = pass_on

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener, httpx.Client(trust_env=False, timeout=180) as http:
        thread = threading.Thread(target=listener.serve_forever, args=[0.01])
        thread.start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{listener.server_port}", seen=seen)
        finally:
            over.set()
            listener.shutdown()
            thread.join()
