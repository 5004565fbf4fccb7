"""One API process. The supervisor starts each as `python -m surro_service.api.process LISTENER_FD RUNTIME_DIR`."""

import asyncio
import gc
import os
import socket
import sys
from functools import partial
from pathlib import Path

import uvicorn

from surro_service import logs
from surro_service.settings import ServiceSettings

_GRACE_SECONDS = 6


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, closing: asyncio.Event) -> None:
        super().__init__(config)
        self._closing = closing

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._closing.set()  # long polls and event streams end at once
        await super().shutdown(sockets)


def run(settings: ServiceSettings, listener: socket.socket, runtime_dir: Path) -> None:
    # NumPy and prometheus-client read these when they are imported.
    os.environ.update(OPENBLAS_NUM_THREADS="1", PROMETHEUS_MULTIPROC_DIR=str(runtime_dir))
    logs.configure(settings)
    gc.disable()
    from surro.model.kernel.program import machine_code
    from surro_service.api.app import create_app
    from surro_service.api.protocol import Protocol, ShortCut

    machine_code()  # compiled now, so that no request waits for it
    app = create_app(settings, runtime_dir)
    config = uvicorn.Config(
        app,
        http=partial(Protocol, ShortCut(app)),  # type: ignore[arg-type]
        ws="none",
        lifespan="on",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,  # longer than a proxy or a client keeps an idle connection, so they never race
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(0.0005)  # how long a thread with a large request may keep the event loop waiting
    _Server(config, app.state.closing).run([listener])


if __name__ == "__main__":
    run(ServiceSettings(), socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
