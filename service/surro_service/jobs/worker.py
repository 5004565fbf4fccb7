"""A worker process: it takes one job at a time from the queues that it can serve."""

import ctypes
import gc
import logging
import os
import signal
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, Lock, Thread
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_error

from surro_service import logs
from surro_service.jobs.heartbeat import Heartbeat
from surro_service.jobs.reporter import Interrupted, Reporter
from surro_service.jobs.retry import with_retries
from surro_service.jobs.target_scan import scan_targets
from surro_service.settings import ServiceSettings
from surro_service.store import queue
from surro_service.store.database import OUTAGES
from surro_service.store.folders import held_folder
from surro_service.store.store import Store

POLL_SECONDS = 0.05
STUCK_POLLS = 100  # after which a job that does not start is queued again
CHECKPOINT_WAIT_SECONDS = 5

log = logging.getLogger(__name__)


def run(settings: ServiceSettings, scanning: Path) -> NoReturn:
    """`scanning` is a file to remove once this machine's Python targets are known."""
    store = Store(settings)
    scanned = scan_targets(settings.targets, store)
    with held_folder(settings.data_dir / "workers") as own_folder:
        worker = Worker(own_folder.name, settings, store, [queue.COMMON_QUEUE, *map(queue.queue_of, scanned.targets)])
        worker.launch()
        heartbeat = Heartbeat(store, own_folder, scanned)
        with_retries(heartbeat.beat)
        scanning.unlink(missing_ok=True)
        Thread(target=heartbeat.keep_beating, daemon=True).start()
        worker.work()


class Worker:
    def __init__(self, id: str, settings: ServiceSettings, store: Store, queues: list[str]) -> None:
        self._id = id
        self._settings = settings
        self._store = store
        self._queues = queues
        self._busy = Lock()
        self._began = Event()
        self._stopping = Event()
        self._polls: Counter[int] = Counter()  # for each waiting job's number

    def launch(self) -> None:
        for name in self._queues:
            with_retries(partial(self._store.queue.register, name))
        DBOS(
            config={
                "name": queue.APPLICATION,
                "application_version": queue.APPLICATION_VERSION,
                "executor_id": self._id,
                "system_database_url": self._store.database.url.render_as_string(),
                "system_database_engine": self._store.database.engine,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )

        @DBOS.step()
        def attempt(job: str) -> None:
            try:
                with self._busy:
                    self._attempt(job)
            except BaseException:  # DBOS would record it and carry on, and the job would stay running for ever
                log.exception("A worker failed")
                os._exit(1)

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)  # the job's own row counts crashes
        def workflow(job: str) -> None:
            attempt(job)

        logging.getLogger("dbos").addFilter(_is_news)
        DBOS.listen_queues(self._queues)
        DBOS.launch()

    def work(self) -> NoReturn:
        signal.signal(signal.SIGTERM, lambda *_: self._hand_back_and_exit())
        from surro_service.jobs import training  # torch takes seconds to import; the rest must not wait for it

        gc.freeze()  # a full collection would otherwise walk torch's objects, in the middle of a fit
        gc.enable()
        training.warm_up()
        log.info("A worker is ready", extra={"worker": self._id})
        signal.signal(signal.SIGTERM, lambda *_: self._stopping.set())
        while not self._stopping.is_set():
            if self._busy.acquire(timeout=0.2):
                self._busy.release()
                try:
                    self._ask_for_a_job()
                except OUTAGES:
                    time.sleep(0.5)
        self._busy.acquire(timeout=CHECKPOINT_WAIT_SECONDS)
        self._hand_back_and_exit()

    def _ask_for_a_job(self) -> None:
        waiting = self._store.attempts.waiting(self._queues)
        self._polls = Counter({number: self._polls[number] + 1 for number in waiting.values()})
        if not waiting:
            time.sleep(POLL_SECONDS)
        for name, number in waiting.items():
            if self._polls[number] % STUCK_POLLS == 0:  # its workflow was lost, as when the disk filled at its start
                self._store.attempts.enqueue_again(number)
            self._began.clear()
            DBOS.wake_queue(name)
            if self._began.wait(POLL_SECONDS):
                return

    def _attempt(self, id: str) -> None:
        from surro_service.jobs import training

        self._began.set()
        logs.job_id.set(id)
        if self._stopping.is_set():
            self._hand_back_and_exit()
        attempt = with_retries(lambda: self._store.attempts.begin(id, self._id))
        if attempt is None:
            return
        log.info("A job has begun", extra={"target": attempt.target.name, "attempt": attempt.number})
        with suppress(Interrupted):
            reporter = Reporter(self._store.attempts, attempt, self._stopping, self._exit)
            training.run(attempt, reporter, self._store, self._settings)
        job = with_retries(lambda: self._store.jobs.get(id))
        if not job.ended:
            self._exit()  # to return would tell DBOS that the job is done
        log.info("A job has ended", extra=job.model_dump(include={"status", "model", "version", "promoted", "error"}))
        _release_memory()

    def _exit(self) -> NoReturn:
        """Ends the process from any thread, without waiting for a fit or for DBOS."""
        if self._stopping.is_set():
            self._hand_back_and_exit()
        os._exit(0)  # its Python targets stay listed until its replacement has scanned them

    def _hand_back_and_exit(self) -> NoReturn:
        try:
            self._store.attempts.hand_back(self._id)
        finally:
            os._exit(0)


def _is_news(record: logging.LogRecord) -> bool:
    """DBOS logs an error for a job that is cancelled just as it leaves the queue."""
    return not (record.exc_info and isinstance(record.exc_info[1], dbos_error.DBOSAwaitedWorkflowCancelledError))


def _release_memory() -> None:
    """glibc would keep the most that any job has used."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
