"""One installation's state. Every call blocks, and is safe from any thread."""

from contextlib import AbstractContextManager
from pathlib import Path

import sqlalchemy as sa

from surro_service.errors import Unavailable
from surro_service.settings import ServiceSettings
from surro_service.store.attempts import Attempts
from surro_service.store.database import Database
from surro_service.store.evaluations import EvaluationLog
from surro_service.store.files import open_files
from surro_service.store.folders import SCRATCH, held_folder
from surro_service.store.jobs import Jobs
from surro_service.store.loose_files import LooseFiles
from surro_service.store.models import Models
from surro_service.store.queue import Queue
from surro_service.store.targets import Targets
from surro_service.store.workers import Workers


class Store:
    def __init__(self, settings: ServiceSettings) -> None:
        self.database = Database(settings)
        self.files = open_files(settings)
        self.loose_files = LooseFiles(self.database, self.files)
        self.queue = Queue(self.database)
        self.targets = Targets(self.database, self.loose_files)
        self.jobs = Jobs(self.database, self.queue, settings.max_queued_jobs)
        self.attempts = Attempts(self.database, self.queue, self.loose_files)
        self.models = Models(self.database, self.loose_files)
        self.evaluations = EvaluationLog(self.database)
        self.workers = Workers(self.database)

    def check(self) -> None:
        """Raises, with a cause that is for the operator's eyes alone, unless both database and files can be used."""
        try:
            self.database.prepare()
        except sa.exc.DBAPIError as error:
            where = self.database.url.set(query={}).render_as_string()
            raise Unavailable(f"Cannot use the database {where}: {' '.join(str(error.orig).split())}") from None
        self.files.check()

    def scratch(self) -> AbstractContextManager[Path]:
        """A local folder for the length of a `with` block. It is removed even if this process is killed."""
        return held_folder(self.database.data_dir / SCRATCH)

    def close(self) -> None:
        self.database.close()
