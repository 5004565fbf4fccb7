"""`surro serve` and `surro worker`: which processes there are, and what each is given."""

import gc
import logging
import multiprocessing
import os
import runpy
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from surro.errors import InvalidInput, SurroError
from surro_service import logs
from surro_service.jobs.capacity import Capacity
from surro_service.jobs.children import Child, supervise
from surro_service.jobs.listener import listen, url_of, with_key
from surro_service.settings import ServiceSettings
from surro_service.store.folders import SCRATCH, held_folder, sweep

HEAD_START_SECONDS = 0.5  # in which the first API process has the cores to itself
RUNTIME_PREFIX = "surro-runtime-"

log = logging.getLogger(__name__)


def serve(settings: ServiceSettings) -> None:
    """Run API processes and workers until told to stop."""
    _prepare(settings)
    settings = with_key(settings)
    with listen(settings) as listener:
        url = url_of(listener)
        log.info("Serving on %s with data in %s", url, settings.data_dir)
        _run(settings, listener)


def work(settings: ServiceSettings) -> None:
    """Run workers alone until told to stop."""
    if settings.workers == 0:
        raise InvalidInput("With --workers 0 there is nothing to run.")
    _prepare(settings)
    log.info("Working with data in %s", settings.data_dir)
    _run(settings, None)


def _prepare(settings: ServiceSettings) -> None:
    logs.configure(settings)
    for file in settings.targets:
        if not file.is_file():
            raise InvalidInput(f"--targets: there is no file {file}.")
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("API_KEY", "PREDICT_KEY", "DATABASE_URL"):  # users' simulators inherit the environment
        os.environ.pop(f"SURRO_{name}", None)


def _run(settings: ServiceSettings, listener: socket.socket | None) -> None:
    capacity = Capacity.find()
    api_processes = (settings.api_processes or capacity.api_processes()) if listener else 0
    workers = capacity.workers(api_processes) if settings.workers is None else settings.workers
    refusal, refuse = multiprocessing.Pipe(duplex=False)
    # Not in the data folder: the API maps files from here, and a full disk would turn that into SIGBUS.
    temporary = Path(tempfile.gettempdir())
    sweep(temporary, RUNTIME_PREFIX)
    with held_folder(temporary, RUNTIME_PREFIX) as runtime_dir:
        scanning = runtime_dir / "scanning"
        if workers and settings.targets:
            scanning.touch()

        def background(role: str, run: Callable[[], object], once: bool = False) -> Child:
            def without_listener() -> None:
                if listener:
                    listener.close()
                run()

            return Child(role, without_listener, settings.worker_niceness, once)

        children = [
            *(
                Child("api", partial(_api, settings, listener, runtime_dir, index, api_processes))
                for index in range(api_processes)
                if listener
            ),
            background("check", partial(_check, settings, refuse), once=True),
            *(background("worker", partial(_worker, settings, scanning)) for _ in range(workers)),
        ]
        for child in children[1:] if listener else ():
            child.due = time.monotonic() + HEAD_START_SECONDS
        if not supervise(children, partial(sweep, settings.data_dir / SCRATCH)):
            raise SurroError(refusal.recv() if refusal.poll() else "The store could not be opened; see the log.")


def _api(settings: ServiceSettings, listener: socket.socket, runtime_dir: Path, index: int, count: int) -> None:
    os.environ.update(settings.environment())
    sys.argv[1:] = [str(listener.detach()), str(runtime_dir), str(index), str(count)]
    runpy.run_module("surro_service.api.process", run_name="__main__")


def _worker(settings: ServiceSettings, scanning: Path) -> None:
    gc.disable()  # until the worker has imported everything
    from surro_service.jobs import worker

    worker.run(settings, scanning)


def _check(settings: ServiceSettings, refuse: Connection) -> None:
    """Beside the others, so as not to hold them up: stops the service if its store is out of reach, or too new."""
    from surro_service.store.soundness import refuse_unfinished_copy
    from surro_service.store.store import Store

    try:
        refuse_unfinished_copy(settings.data_dir)
        Store(settings).check()
    except SurroError as error:
        refuse.send(str(error))
        sys.exit(1)
