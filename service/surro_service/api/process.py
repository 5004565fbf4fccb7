"""One API process. The supervisor runs this module with the arguments `LISTENER_FD RUNTIME_DIR INDEX COUNT`."""

import ctypes
import gc
import os
import socket
import sys
from pathlib import Path
from threading import Thread

from surro_service import logs
from surro_service.api.acceptor import ProcessSlot
from surro_service.settings import ServiceSettings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # glibc's


def run(settings: ServiceSettings, listener: socket.socket, runtime_dir: Path, slot: ProcessSlot) -> None:
    logs.configure(settings)
    # NumPy and prometheus-client read these when they are imported.
    os.environ.update(OPENBLAS_NUM_THREADS="1", PROMETHEUS_MULTIPROC_DIR=str(runtime_dir))
    sys.setswitchinterval(0.0005)  # how long a thread with a large request may keep the event loop waiting
    _return_large_blocks()
    gc.disable()  # until the application is loaded: importing makes many objects and no garbage
    from surro.model.kernel.program import machine_code

    compiler = Thread(target=machine_code)  # LLVM needs no GIL, so it works while the rest is imported
    compiler.start()
    from surro_service.api.server import Server

    server = Server(settings, listener, runtime_dir, slot)
    compiler.join()
    server.run()


def _return_large_blocks() -> None:
    """Left to itself, glibc keeps the memory of the largest request so far, once for each thread."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        mallopt(_M_TRIM_THRESHOLD, 8 << 20)
        mallopt(_M_ARENA_MAX, 1)


if __name__ == "__main__":
    run(
        ServiceSettings(),
        socket.socket(fileno=int(sys.argv[1])),
        Path(sys.argv[2]),
        ProcessSlot(*map(int, sys.argv[3:])),
    )
