"""One attempt at a job: open its target, fit, and publish the model or the reason why there is none."""

import logging
import os
from functools import partial

from surro.errors import SurroError, TrainingFailed
from surro.model.model import Model
from surro.model.settings import Settings
from surro.targets.builtin import builtins
from surro.targets.source import Function
from surro.targets.tables import load_table
from surro.training.fit import Source, train
from surro.training.progress import Watcher
from surro_service.jobs.publishing import publish
from surro_service.jobs.python_targets import open_simulator
from surro_service.jobs.reporter import Reporter
from surro_service.jobs.retry import with_retries
from surro_service.settings import ServiceSettings
from surro_service.store.attempts import Attempt
from surro_service.store.store import Store

log = logging.getLogger(__name__)


def warm_up() -> None:
    """Pay for torch's first calls before a job is waiting for them."""
    train(builtins()["reciprocal_sum"], Settings(tolerance=0.01, time_limit=1), Watcher()).export("torchscript")


def run(attempt: Attempt, reporter: Reporter, store: Store, settings: ServiceSettings) -> None:
    def fit() -> tuple[Model, Source]:
        source = _source(attempt, reporter, store, settings)
        return train(source, attempt.request.settings(), reporter.watcher()), source

    try:
        with reporter:
            model, source = with_retries(fit)
        with_retries(lambda: publish(attempt, model, source, store))
    except Exception as error:
        with_retries(partial(store.attempts.fail, attempt, _explained(error)))


def _source(attempt: Attempt, reporter: Reporter, store: Store, settings: ServiceSettings) -> Source:
    target = attempt.target
    if target.kind == "formula":
        return Function.of_formulas(target)
    if target.kind == "python":
        return open_simulator(target.name, attempt.job, settings, store, reporter.check)
    if attempt.values_key is None:
        return builtins()[target.name]
    try:
        return load_table(target, store.files.read(attempt.values_key))
    except FileNotFoundError:
        raise TrainingFailed(f"The values of {target.name!r} are not in the file store. Upload it again.") from None


def _explained(error: Exception) -> str:
    """An error that was not raised on purpose may hold a path or a secret, so its text goes to the log alone."""
    if isinstance(error, SurroError):
        return str(error)
    log.error("Training raised", exc_info=error)
    if isinstance(error, MemoryError):
        return "Training ran out of memory. Try a smaller network or fewer points."
    cause = type(error).__name__
    cause += f" ({os.strerror(error.errno)})" if isinstance(error, OSError) and error.errno else ""
    return f"Training failed with an unexpected {cause}. The log has the cause, under this job's id."
