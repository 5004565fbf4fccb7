"""The DBOS side of a job: a workflow with the job's id, on a queue that says which workers can run it."""

from functools import cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sa

from surro.targets.definition import Target

if TYPE_CHECKING:
    from dbos import DBOSClient, EnqueueOptions

    from surro_service.store.database import Database

APPLICATION = "surro"
APPLICATION_VERSION = "1"  # DBOS would otherwise hash the code, and an upgrade would strand queued jobs
WORKFLOW = "train"
COMMON_QUEUE = "train"

_NEVER = 1e9  # seconds


def queue_of(target: Target) -> str:
    """Any worker can train a formula or a table, but a Python target needs one that has its file."""
    return f"python:{target.name}" if target.kind == "python" else COMMON_QUEUE


def migrate(database: "Database") -> None:
    from dbos import DBOS

    DBOS.migrate(database.url.render_as_string(hide_password=False))


class Queue:
    def __init__(self, database: "Database") -> None:
        self._database = database

    @cached_property
    def client(self) -> "DBOSClient":
        """Imported at first use, so that DBOS does not hold up an API process's first prediction."""
        from dbos import DBOSClient, DBOSPortableJSONSerializer

        return DBOSClient(
            system_database_engine=self._database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def register(self, queue: str) -> None:
        # DBOS limits concurrency for each queue, not for each process. So it never polls by itself: a worker wakes
        # one queue when it is free.
        self.client.register_queue(queue, worker_concurrency=1, polling_interval_sec=_NEVER)

    def enqueue(self, connection: sa.Connection, queue: str, job: str, workflow: str) -> None:
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "workflow_id": workflow,
            "queue_name": queue,
            "app_version": APPLICATION_VERSION,
        }
        self.client.enqueue_in_transaction(connection, options, job)
