"""Everything that the client does. `Client` runs these same coroutines."""

import inspect
import math
import os
import time
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar
from uuid import uuid4

import httpx
from pydantic_core import to_json

from surro.errors import InvalidInput
from surro.files import replacing
from surro.model.card import Validation
from surro.model.prediction import SUFFIXES, Format, Policy, format_named_by
from surro.targets.definition import Target
from surro.targets.equations import formula_target
from surro.targets.python import Bounds
from surro.targets.tables.documents import Preview
from surro_service.client.connection import Connection, segment
from surro_service.client.errors import StillRunning, ToleranceWarning
from surro_service.client.job_result import describe_missed_goal, raise_unless_good
from surro_service.client.progress import ProgressLine, is_watched
from surro_service.client.remote import AsyncRemoteModel, RemotePrediction, Superseded
from surro_service.client.uploads import READING_SECONDS, Columns, form
from surro_service.documents import (
    EvaluationCounts,
    History,
    HistoryPoint,
    ImportFailure,
    Job,
    ModelDetail,
    ModelSummary,
    Page,
    Status,
    TargetPage,
    VersionCard,
    VersionInterface,
)
from surro_service.errors import NotFound, Unavailable

PAGE_ITEMS = 200
POLL_SECONDS, WATCHED_POLL_SECONDS = 20.0, 0.2
OUTAGE_SECONDS = 60.0  # a job outlives a restart of the server, and so does the wait for it

Item = TypeVar("Item")


class AsyncClient:
    """`url` defaults to SURRO_URL, or else the local server, and `api_key` to SURRO_API_KEY. `timeout` is how long the
    server may stay silent, and `retries` how often a request is sent again when that is safe."""

    _connection_kind = Connection

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 30, retries: int = 3
    ) -> None:
        self._connection = self._connection_kind(url, api_key, timeout, retries)
        self._last_used: dict[tuple[str, int | None], AsyncRemoteModel] = {}
        self.url = self._connection.url

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.close()

    # Targets

    async def register(
        self,
        target: str | Target | Mapping[str, Any],
        formula: str | Mapping[str, str] | None = None,
        bounds: Bounds | None = None,
        *,
        replace: bool = False,
    ) -> Target:
        """Define a target by a name, a formula or `{output: formula}`, and `{input: (low, high)}`; or by a `Target`
        or its JSON alone. Another definition under that name is a `Conflict`, unless `replace` is true."""
        if isinstance(target, str) and formula is not None and bounds is not None:
            target, formula, bounds = formula_target(target, formula, bounds), None, None
        if isinstance(target, str) or formula is not None or bounds is not None:
            raise InvalidInput("give a name with a formula and its bounds, or a Target alone")
        body = target.model_dump(exclude_defaults=True) if isinstance(target, Target) else dict(target)
        method, path = ("PUT", f"/targets/{segment(body.get('name', ''))}") if replace else ("POST", "/targets")
        address = self._connection.address(path)
        return await self._connection.document(Target, method, address, repeatable=True, **_json(body))

    async def upload(
        self,
        /,
        name: str,
        table: Any,
        outputs: Columns,
        inputs: Columns | None = None,
        *,
        replace: bool = False,
        **reading: Any,
    ) -> Target:
        """Make a target of a table: a file's path, its bytes or a data frame. A column is its name or its position from
        1. `reading` holds the other fields of `Reading`, such as `groups`, `bounds`, `decimal` and `missing`."""
        address = self._connection.address("/targets/upload")
        with form(table, name=segment(name), outputs=outputs, inputs=inputs, replace=replace, **reading) as body:
            return await self._connection.document(
                Target, "POST", address, repeatable=True, held=READING_SECONDS, **body
            )

    async def preview(
        self, /, table: Any, outputs: Columns | None = None, inputs: Columns | None = None, **reading: Any
    ) -> Preview:
        """How `upload` would read the table. Nothing is stored."""
        address = self._connection.address("/targets/preview")
        with form(table, outputs=outputs, inputs=inputs, **reading) as body:
            return await self._connection.document(
                Preview, "POST", address, repeatable=True, held=READING_SECONDS, **body
            )

    async def target(self, name: str) -> Target:
        return await self._connection.document(Target, "GET", self._connection.address(f"/targets/{segment(name)}"))

    async def targets(self) -> list[Target]:
        return await self._list(Page[Target], "/targets")

    async def import_failures(self) -> list[ImportFailure]:
        """The server's `--targets` files that could not be imported."""
        address = self._connection.address("/targets", limit=1)
        return (await self._connection.document(TargetPage, "GET", address)).import_failures

    async def delete_target(self, name: str) -> None:
        """Its models stay."""
        await self._connection.request("DELETE", self._connection.address(f"/targets/{segment(name)}"))

    async def stored_evaluations(self) -> list[EvaluationCounts]:
        """How many are kept for each Python target."""
        return await self._list(Page[EvaluationCounts], "/evaluations")

    async def delete_evaluations(self, name: str, *, only_set_aside: bool = False, confirm: bool = False) -> None:
        """For good. Without `confirm=True` nothing is deleted, and `Conflict` says how many would be."""
        options = {"only_set_aside": only_set_aside, "confirm": confirm}
        address = self._connection.address(f"/targets/{segment(name)}/evaluations", **options)
        await self._connection.request("DELETE", address)

    # Jobs

    async def train(
        self, /, target: str | Target, *, check: bool = True, progress: bool | None = None, **settings: Any
    ) -> Job:
        """`submit`, then `wait`. Raises `JobFailed` or `ToleranceMissed`, unless `check` is false."""
        return await self.wait(await self.submit(target, **settings), check=check, progress=progress)

    async def submit(self, /, target: str | Target, *, idempotency_key: str | None = None, **settings: Any) -> Job:
        """Start a job. `settings` are the fields of `TrainRequest`, such as `tolerance`, `time_limit` and `model`."""
        body = {"target": target.name if isinstance(target, Target) else target, **settings}
        request = _json(body, {"idempotency-key": idempotency_key or uuid4().hex})
        address = self._connection.address("/train")
        return await self._connection.document(Job, "POST", address, repeatable=True, **request)

    async def wait(
        self, job: str | Job, *, timeout: float = math.inf, check: bool = True, progress: bool | None = None
    ) -> Job:
        """The job once it has ended, or `StillRunning` after `timeout` seconds. `progress` defaults to whether there
        is a terminal or a notebook to show it in."""
        end = time.monotonic() + timeout
        job = await self.job(job) if isinstance(job, str) else job
        try:
            job = await self._follow(job, end, is_watched() if progress is None else progress)
        except BaseException as error:
            error.add_note(f"Job {job.id} may still be running: pass its id to `wait` or `cancel`.")
            raise
        if not job.ended:
            raise StillRunning(f"Job {job.id} is still {job.status} after {timeout:g} s.", job)
        if check:
            raise_unless_good(job)
        return job

    async def job(self, job: str | Job, *, wait: float = 0) -> Job:
        """The job as it is now, or once it ends within `wait` seconds."""
        address = self._connection.address(_job_path(job), wait=round(wait, 3) or None)
        return await self._connection.document(Job, "GET", address, held=wait)

    async def jobs(
        self, *, status: Status | None = None, model: str | None = None, limit: int | None = None
    ) -> list[Job]:
        """Newest first."""
        return await self._list(Page[Job], "/jobs", limit, status=status, model=model)

    async def history(self, job: str | Job, *, after: int | None = None) -> list[HistoryPoint]:
        address = self._connection.address(f"{_job_path(job)}/history", after=after)
        return (await self._connection.document(History, "GET", address)).points

    async def cancel(self, job: str | Job) -> Job:
        """A job that has ended gives a `Conflict`."""
        return await self._connection.document(Job, "POST", self._connection.address(f"{_job_path(job)}/cancel"))

    # Models

    async def model(self, name: str | Job, version: int | None = None) -> AsyncRemoteModel:
        """A version as a function: the one given, the one that a job made, or the current one. It stays on that
        version whatever is trained later. One that missed its goal gives a `ToleranceWarning`."""
        if isinstance(name, Job):
            if name.version is None:
                raise NotFound(f"Job {name.id} has made no model: its status is {name.status!r}.")
            version, name = name.version, name.model
        found = await self._connection.document(VersionInterface, "GET", await self._version(name, version))
        if found.tolerance_met is False:
            _warn(ToleranceWarning(f"{name} version {found.version} {describe_missed_goal(found.metrics)}"))
        return AsyncRemoteModel(self._connection, found)

    async def predict(
        self,
        model: str,
        x: Any,
        out_of_domain: Policy = "reject",
        *,
        version: int | None = None,
        jacobian: bool = False,
        hessian: bool = False,
        interval: float | None = None,
    ) -> RemotePrediction:
        """Ask the version that is current now, or the one given."""
        options = out_of_domain, jacobian, hessian, interval
        if known := self._last_used.get((model, version)):
            # One request does while that version is current. A refusal too may only mean that it no longer is.
            with suppress(Superseded, InvalidInput):
                return await known.predict_as(version, x, *options)
        known = self._last_used[model, version] = await self.model(model, version)
        return await known.predict_as(known.version, x, *options)

    async def download(
        self, model: str, path: str | os.PathLike[str], *, version: int | None = None, format: Format | None = None
    ) -> Path:
        """Save a version as a file. The format follows the suffix, `.pt`, `.onnx` or `.c`, unless it is given."""
        content = await (await self.model(model, version)).export(format or format_of(path))
        with replacing(path) as file:
            file.write(content)
        return Path(path)

    async def models(self) -> list[ModelSummary]:
        return await self._list(Page[ModelSummary], "/models")

    async def describe(self, model: str) -> ModelDetail:
        """A model's inputs, outputs, errors and versions."""
        return await self._connection.document(ModelDetail, "GET", self._connection.address(_model_path(model)))

    async def card(self, model: str, version: int | None = None) -> VersionCard:
        return await self._connection.document(VersionCard, "GET", await self._version(model, version))

    async def validate(self, /, model: str, table: Any, *, version: int | None = None, **reading: Any) -> Validation:
        """How a version does on a new table, which is as for `upload`. Nothing is stored."""
        return await (await self.model(model, version)).validate(table, reading=reading)

    async def promote(self, model: str, version: int) -> None:
        """Make a version the current one; this is also how to roll back."""
        address = self._connection.address(f"{_model_path(model)}/current")
        await self._connection.request("PUT", address, repeatable=True, **_json({"version": version}))

    async def delete_model(self, model: str) -> None:
        """With all its versions."""
        await self._connection.request("DELETE", self._connection.address(_model_path(model)))

    async def delete_version(self, model: str, version: int) -> None:
        await self._connection.request("DELETE", self._connection.address(_version_path(model, version)))

    async def _version(self, model: str, version: int | None) -> httpx.URL:
        if version is None and (version := (detail := await self.describe(model)).current_version) is None:
            raise NotFound(f"{model} has no current version: name one, such as {detail.latest_version}, or promote it.")
        return self._connection.address(_version_path(model, version))

    async def _list(self, kind: type[Page[Item]], path: str, limit: int | None = None, **query: Any) -> list[Item]:
        items: list[Item] = []
        after = None
        while (size := PAGE_ITEMS if limit is None else min(PAGE_ITEMS, limit - len(items))) > 0:
            address = self._connection.address(path, limit=size, after=after, **query)
            page = await self._connection.document(kind, "GET", address)
            items += page.items
            if (after := page.next) is None:
                break
        return items

    async def _follow(self, job: Job, end: float, progress: bool) -> Job:
        """The job when it ends, or when the clock reaches `end`."""
        with ExitStack() as stack:
            line = None
            if progress and not job.ended:
                with suppress(NotFound):  # the job may have ended since, and its target gone
                    line = stack.enter_context(ProgressLine(job.model, await self.target(job.target)))
            heard = time.monotonic()
            while not job.ended:
                if line:
                    line.show(job.progress, job.latest, job.evaluations, job.status)
                hold = min(WATCHED_POLL_SECONDS if line else POLL_SECONDS, max(0, end - time.monotonic()))
                try:
                    job = await self.job(job, wait=hold)
                    heard = time.monotonic()
                except Unavailable:
                    if time.monotonic() > min(end, heard + hold + OUTAGE_SECONDS):
                        raise
                    await self._connection.sleep(0.5)
                if time.monotonic() >= end:
                    break
        return job


def format_of(path: str | os.PathLike[str]) -> Format:
    if format := format_named_by(path):
        return format
    raise InvalidInput(f"give the format, or end {os.fspath(path)!r} in one of {', '.join(SUFFIXES.values())}")


def _json(body: Mapping[str, Any], headers: dict[str, str] | None = None) -> dict[str, Any]:
    """NaN stays NaN, for the server to refuse by name; as null it would ask for the default."""
    content = to_json(body, inf_nan_mode="constants", fallback=lambda array: array.tolist())
    return {"content": content, "headers": {"content-type": "application/json", **(headers or {})}}


def _job_path(job: str | Job) -> str:
    return f"/jobs/{segment(job if isinstance(job, str) else job.id)}"


def _model_path(model: str) -> str:
    return f"/models/{segment(model)}"


def _version_path(model: str, version: int) -> str:
    return f"{_model_path(model)}/versions/{version:d}"


def _warn(warning: Warning) -> None:
    """Points at the caller's own line, however many of the client's frames lie between."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
