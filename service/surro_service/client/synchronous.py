"""The client for code that is not asynchronous."""

from typing import Self

from surro_service.client.asynchronous import AsyncClient
from surro_service.client.blocking import Blocking, blocking, finish
from surro_service.client.connection import BlockingConnection
from surro_service.client.remote import RemoteModel
from surro_service.documents import Job


class _NeverSuspends(AsyncClient):
    _connection_kind = BlockingConnection


class Client(Blocking[AsyncClient]):
    """`url` defaults to SURRO_URL, or else the local server, and `api_key` to SURRO_API_KEY. `timeout` is how long the
    server may stay silent, and `retries` how often a request is sent again when that is safe. Threads may share one."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 30, retries: int = 3
    ) -> None:
        self._twin = _NeverSuspends(url, api_key, timeout=timeout, retries=retries)
        self.url = self._twin.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def model(self, name: str | Job, version: int | None = None) -> RemoteModel:
        """A version as a function: the one given, the one that a job made, or the current one. It stays on that
        version whatever is trained later. One that missed its goal gives a `ToleranceWarning`."""
        return RemoteModel(finish(self._twin.model(name, version)))

    close = blocking(AsyncClient.close)
    register = blocking(AsyncClient.register)
    upload = blocking(AsyncClient.upload)
    preview = blocking(AsyncClient.preview)
    target = blocking(AsyncClient.target)
    targets = blocking(AsyncClient.targets)
    import_failures = blocking(AsyncClient.import_failures)
    delete_target = blocking(AsyncClient.delete_target)
    stored_evaluations = blocking(AsyncClient.stored_evaluations)
    delete_evaluations = blocking(AsyncClient.delete_evaluations)
    train = blocking(AsyncClient.train)
    submit = blocking(AsyncClient.submit)
    wait = blocking(AsyncClient.wait)
    job = blocking(AsyncClient.job)
    jobs = blocking(AsyncClient.jobs)
    history = blocking(AsyncClient.history)
    cancel = blocking(AsyncClient.cancel)
    predict = blocking(AsyncClient.predict)
    download = blocking(AsyncClient.download)
    models = blocking(AsyncClient.models)
    describe = blocking(AsyncClient.describe)
    card = blocking(AsyncClient.card)
    validate = blocking(AsyncClient.validate)
    promote = blocking(AsyncClient.promote)
    delete_model = blocking(AsyncClient.delete_model)
    delete_version = blocking(AsyncClient.delete_version)
