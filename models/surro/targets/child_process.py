"""The parent's hold on one child process."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, Self

from threadpoolctl import threadpool_limits

from surro.targets import child, process_tree

IMPORT_SECONDS = 60


class ChildProcess:
    """A child in a session of its own, with a watchdog that ends it if this process dies, even by `kill -9`."""

    def __init__(self, pid: int, link: socket.socket) -> None:
        self.link = link
        self.ended: str | None = None  # how, once it has and all that it said has been read
        self._pid = pid
        self._status: int | None = None
        self._unread = b""
        # A shell costs next to nothing while it waits, and the kernel closes its input when this process dies.
        command = ["/bin/sh", "-c", 'read _; exec "$@"', "surro-watchdog", sys.executable, "-P", process_tree.__file__]
        self._watchdog = subprocess.Popen([*command, str(pid)], stdin=subprocess.PIPE, start_new_session=True)

    @classmethod
    def importing(cls, path: Path) -> Self:
        """A new interpreter, which imports a file of targets."""
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-u", "-m", child.__name__, str(path)]
            descriptors = [
                (os.POSIX_SPAWN_DUP2, theirs.fileno(), child.SOCKET),
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            ]
            return cls(os.posix_spawn(sys.executable, command, os.environ, file_actions=descriptors, setsid=True), ours)

    @classmethod
    def forking(cls, functions: child.Functions) -> Self:
        """A copy of this process. Only that gives a closure or a notebook's function the state that it has here."""
        ours, theirs = socket.socketpair()
        _flush()
        # OpenMP's threads do not survive a fork, and a child that waits for them waits for ever.
        with theirs, threadpool_limits(1, user_api="openmp"):
            if (pid := os.fork()) == 0:
                ours.close()
                _serve_and_exit(theirs, functions)
        return cls(pid, ours)

    def send(self, request: object) -> None:
        with suppress(ConnectionError):  # `receive` finds out that it has died
            self.link.sendall(json.dumps(request).encode() + b"\n")

    def receive(self) -> list[Any]:
        """The messages that have arrived. It never waits."""
        dead = self._reaped()
        with suppress(BlockingIOError, ConnectionError):
            while data := self.link.recv(1 << 20, socket.MSG_DONTWAIT):
                self._unread += data
        if dead:
            code = self._status or 0
            self.ended = (
                f"was killed by signal {-code} ({signal.strsignal(-code)})"
                if code < 0
                else f"exited with status {code}"
            )
        whole, _, self._unread = self._unread.rpartition(b"\n")
        messages: list[Any] = json.loads(b"[" + whole.replace(b"\n", b",") + b"]")
        return messages

    def stop(self, grace: float = 0) -> None:
        """End it, with all that it started. An idle child may be given some seconds to clean up and leave."""
        started = [] if self._reaped() else process_tree.descendants(self._pid)
        with self.link, suppress(OSError):
            self.link.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + grace
        while not self._reaped() and time.monotonic() < deadline:
            time.sleep(0.002)
        process_tree.end(self._pid, started)
        if not self._reaped():
            os.kill(self._pid, signal.SIGKILL)  # it may not have its own group yet
            os.waitpid(self._pid, 0)
        with self._watchdog:
            self._watchdog.kill()

    def _reaped(self) -> bool:
        if self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status is not None


def _serve_and_exit(link: socket.socket, functions: child.Functions) -> NoReturn:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        child.serve(link, functions)
        _flush()
    finally:
        os._exit(0)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
