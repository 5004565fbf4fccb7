"""The end of a job that made a model: it is judged against the current version, and stored as the next one."""

import logging
from contextlib import suppress
from functools import partial

from pydantic import ValidationError

from surro.errors import DamagedModel, SurroError
from surro.model.file import load
from surro.model.model import Model
from surro.targets.simulator import Simulator
from surro.training.data.observations import Observations
from surro.training.fit import Source
from surro_service.errors import NotFound
from surro_service.jobs.promotion import Calls, Truth, why_not_promote
from surro_service.store.attempts import Attempt
from surro_service.store.files import FolderFault
from surro_service.store.models import Current
from surro_service.store.store import Store

_NEVER = "The request said promote: never."

log = logging.getLogger(__name__)


class _Replaced(Exception):
    """Another version became current while the new one was being judged."""


def publish(attempt: Attempt, model: Model, source: Source, store: Store) -> None:
    """Judging is too slow to be done under the database's lock, so it is done again if its rival has changed."""
    promote, save = attempt.request.promote, partial(store.attempts.publish, attempt, model.card)
    file = model.export("torchscript")
    if promote != "auto":
        return save(file, lambda _: _NEVER if promote == "never" else None)
    while True:
        current = store.models.current(attempt.model, attempt.job)
        reason = _judge(attempt.model, current, model, source, store) if current else None
        with suppress(_Replaced):
            return save(file, partial(_if_still, current, reason))


def _if_still(judged: Current | None, reason: str | None, version: int | None) -> str | None:
    if version != (judged and judged.version):
        raise _Replaced
    return reason


def _judge(name: str, current: Current, new: Model, source: Source, store: Store) -> str | None:
    truth = _truth(source, new)
    try:
        old = load(store.files.read(current.file_key))
    except (DamagedModel, FileNotFoundError, FolderFault) as error:
        log.warning("The current version is damaged", extra={"version": current.version, "cause": str(error)})
        try:
            return why_not_promote(new, store.models.card(name, current.version), truth)
        except (NotFound, ValidationError):
            return None
    try:
        return why_not_promote(new, old, truth, current.submitted_later)
    except SurroError as error:  # the model has been paid for, and is kept all the same
        return f"It could not be compared with the current version: {error}"


def _truth(source: Source, new: Model) -> Truth:
    if not isinstance(source, Simulator):
        return source
    stored = {series.id: series.evaluations for series in source.store.read().series} if source.store else {}
    today = stored.pop(str(new.card.used.get("evaluation_series")), None) or new.samples
    return Calls(Observations.of(today.x, today.y), set_aside=stored.keys())
