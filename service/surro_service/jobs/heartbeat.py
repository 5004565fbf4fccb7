"""Says each second that a worker lives, and takes over the jobs of those that do not."""

import logging
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS

from surro_service.store import folders
from surro_service.store.database import OUTAGES
from surro_service.store.store import Store
from surro_service.store.workers import ScannedTargets

BEAT_SECONDS = 1.0
MISSED_BEATS = 9

log = logging.getLogger(__name__)


class Heartbeat:
    """A worker is dead once the folder that it held on this machine is free, or once it has missed several of this
    worker's own beats. Counting beats needs no shared clock, and blames nobody for the database's outages."""

    def __init__(self, store: Store, own_folder: Path, scanned: ScannedTargets) -> None:
        self._store = store
        self._own_folder = own_folder
        self._scanned = scanned
        self._missed_beats: Counter[tuple[str, datetime]] = Counter()

    def keep_beating(self) -> None:
        failing = False
        while True:
            time.sleep(BEAT_SECONDS)
            try:
                self.beat()
                failing = False
            except Exception as error:
                self._missed_beats.clear()
                if not failing:
                    log.warning(
                        "A heartbeat failed", extra={"cause": str(error)}, exc_info=not isinstance(error, OUTAGES)
                    )
                failing = True

    def beat(self) -> None:
        seen = self._store.workers.beat(self._own_folder.name, self._scanned)
        self._missed_beats = Counter({last_beat: self._missed_beats[last_beat] + 1 for last_beat in seen.items()})
        silent = {worker for (worker, _), count in self._missed_beats.items() if count > MISSED_BEATS}
        if dead := silent | {folder.name for folder in folders.abandoned(self._own_folder.parent)}:
            self._store.workers.remove(dead)
            folders.sweep(self._own_folder.parent)
        self._take_over()
        with suppress(sa.exc.SQLAlchemyError):  # the rows stay, and a worker must be able to start without them
            self._store.evaluations.outbox.flush()
        self._store.loose_files.sweep()
        folders.sweep(self._store.database.data_dir / folders.SCRATCH)

    def _take_over(self) -> None:
        pending = self._store.queue.client.list_workflows(status="PENDING", load_input=False, load_output=False)
        gone = {workflow.executor_id for workflow in pending if workflow.executor_id} - self._store.workers.ids()
        for job in self._store.attempts.rescue():
            log.warning("A job has lost its worker", extra={"job_id": job})
        if gone:
            DBOS.recover_workflows(list(gone))
