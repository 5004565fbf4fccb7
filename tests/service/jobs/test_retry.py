import errno
from functools import partial
from threading import Event

import pytest

from surro.errors import TrainingFailed
from surro_service.jobs import retry, training
from surro_service.jobs.reporter import Reporter
from surro_service.store.files import Folder
from tests.service.store.examples import begin


def test_an_oserror_in_a_fit_is_neither_retried_nor_blamed_on_the_store(store, empty_settings, monkeypatch):
    tries = []

    def train(*_):
        tries.append(1)
        raise OSError(errno.EMFILE, "Too many open files", "/a/secret/path")

    monkeypatch.setattr(training, "train", train)
    attempt = begin(store)
    training.run(attempt, Reporter(store.attempts, attempt, Event(), pytest.fail), store, empty_settings)
    error = store.jobs.get(attempt.job).error
    assert (len(tries), "Too many open files" in error, "store" in error, "secret" in error) == (1, True, False, False)


def test_a_fault_of_the_file_store_is_waited_for_and_named(tmp_path, monkeypatch):
    monkeypatch.setattr(retry, "RETRY_SECONDS", 0)
    (tmp_path / "models").touch()
    with pytest.raises(TrainingFailed, match="The file store cannot be used: File exists"):
        retry.with_retries(partial(Folder(tmp_path).write, "models/a.pt", b"model"))
