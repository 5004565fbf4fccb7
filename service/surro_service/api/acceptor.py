"""Taking connections from the socket that all API processes share, so that each gets about as many.

Left to race, the process that wakes first takes a whole pool of connections that open together, and keeps them for as
long as they last. So one that has more than another waits a moment first. It never refuses: the other may be dead.
"""

import asyncio
import mmap
import os
import socket
from collections.abc import Callable, Sized
from dataclasses import dataclass
from pathlib import Path

_SLACK = 1  # connections more than the emptiest process, with which this one still accepts at once
_DEFER_SECONDS = 0.002
_EXHAUSTED_SECONDS = 0.1  # when there is no file descriptor to spare


@dataclass(frozen=True)
class ProcessSlot:
    """One process's place among a server's API processes."""

    index: int
    count: int


class Acceptor:
    def __init__(self, listener: socket.socket, runtime_dir: Path, slot: ProcessSlot, connections: Sized) -> None:
        self._listener, self._slot, self._connections = listener, slot, connections
        file = os.open(runtime_dir / "connections", os.O_RDWR | os.O_CREAT, 0o600)
        os.ftruncate(file, 8 * slot.count)
        self._counts = memoryview(mmap.mmap(file, 8 * slot.count)).cast("q")
        os.close(file)
        self._opening: set[asyncio.Task[object]] = set()
        self._timer: asyncio.TimerHandle | None = None

    def start(self, protocol: Callable[[], asyncio.Protocol]) -> None:
        self._loop, self._protocol = asyncio.get_running_loop(), protocol
        self._listener.setblocking(False)
        self._resume()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._loop.remove_reader(self._listener)
        self._listener.close()

    def recount(self) -> None:
        self._counts[self._slot.index] = len(self._connections) + len(self._opening)

    def _on_readable(self) -> None:
        if self._counts[self._slot.index] > min(self._counts) + _SLACK:
            self._pause(_DEFER_SECONDS)
        else:
            self._accept()

    def _pause(self, seconds: float) -> None:
        self._loop.remove_reader(self._listener)
        self._timer = self._loop.call_later(seconds, self._resume)

    def _resume(self) -> None:
        self._loop.add_reader(self._listener, self._on_readable)
        self._accept()

    def _accept(self) -> None:
        try:
            connection, _ = self._listener.accept()
        except (BlockingIOError, ConnectionError):  # another process took it, or the caller gave up
            pass
        except OSError:
            self._pause(_EXHAUSTED_SECONDS)
        else:
            opening = self._loop.create_task(self._loop.connect_accepted_socket(self._protocol, connection))
            self._opening.add(opening)
            opening.add_done_callback(self._opened)
        self.recount()

    def _opened(self, opening: asyncio.Task[object]) -> None:
        self._opening.discard(opening)
        self.recount()
