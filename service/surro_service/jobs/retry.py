"""A worker retries through the store's outages, rather than lose what it has trained."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from surro.errors import TrainingFailed
from surro_service.errors import Unavailable
from surro_service.store.database import OUTAGES

RETRY_SECONDS = 0.5
FILE_RETRIES = 240

log = logging.getLogger(__name__)
T = TypeVar("T")


def with_retries(action: Callable[[], T]) -> T:
    """Wait for the database as long as it takes, since nothing can be said without it; for the files, two minutes."""
    file_faults, warned = 0, False
    while True:
        try:
            return action()
        except (*OUTAGES, Unavailable) as error:
            file_faults += not isinstance(error, OUTAGES)
            if file_faults > FILE_RETRIES:
                raise TrainingFailed(f"{error} The job waited two minutes for it.") from error
            if not warned:
                log.warning("Waiting for the store", extra={"cause": str(error.__cause__ or error)})
            warned = True
        time.sleep(RETRY_SECONDS)
