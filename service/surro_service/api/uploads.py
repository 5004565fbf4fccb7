"""Uploading a table as a target, and previewing how it would be read."""

import asyncio
import json
import logging
import os
import sys
from asyncio.subprocess import PIPE
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from surro.errors import InvalidInput, TooLarge
from surro.targets.definition import Target
from surro.targets.tables.documents import Preview, Reading
from surro.targets.tables.limits import MAX_FILE_BYTES
from surro_service.api import table_reader
from surro_service.api.bodies import parse_json
from surro_service.api.forms import MAX_FIELD_BYTES, receive_form
from surro_service.api.parameters import TheStore
from surro_service.api.problems import validated
from surro_service.api.route_policy import RoutePolicy
from surro_service.errors import Unavailable
from surro_service.ranges import read_ranges

MAX_READING_SECONDS = 300
REPEATED = ("outputs", "inputs", "categorical", "missing", "groups", "bounds")

router = APIRouter(tags=["targets"])
TABLE_POLICY = RoutePolicy(max_body_bytes=MAX_FILE_BYTES + MAX_FIELD_BYTES, streams_body=True)
_log = logging.getLogger(__name__)
_readers = asyncio.Semaphore(2)  # each may take several times its file's size in memory


class Upload(Reading):
    replace: bool = False
    """Whether to replace another target of this name."""


def described_form(*required: str) -> dict[str, Any]:
    """The form for the OpenAPI document, since FastAPI does not read it."""
    fields = {}
    for name, field in Upload.model_json_schema()["properties"].items():
        fields[name] = field.pop("anyOf", [{}])[0] | {key: value for key, value in field.items() if key != "default"}
        fields[name] |= {"items": {"type": "string"}} if name in REPEATED else {}
    fields["bounds"]["description"] = 'The ranges that were sampled: each as `x=0:1`, or all as `{"x": [0, 1]}`.'
    fields["file"] = {"type": "string", "format": "binary"}
    schema = {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


@router.post(
    "/targets/upload",
    status_code=201,
    responses={200: {"model": Target, "description": "The same table was there already, or another was replaced."}},
    openapi_extra=described_form("name", "file", "outputs"),
)
@TABLE_POLICY
async def upload_table(request: Request, response: Response, store: TheStore) -> Target:
    """Make a target of a CSV, TSV, space-separated, xlsx, Parquet or JSON file."""
    with store.scratch() as folder:
        upload = await receive_table(request, folder, "name", "outputs")
        target = Target.model_validate_json(await reader_answer(request, "upload", folder))
        if await asyncio.to_thread(
            store.targets.put, target, replace=upload.replace, values=folder / table_reader.VALUES
        ):
            response.headers["Location"] = f"/targets/{target.name}"
        else:
            response.status_code = 200
    return target


@router.post("/targets/preview", openapi_extra=described_form("file"))
@TABLE_POLICY
async def preview_table(request: Request, store: TheStore) -> Preview:
    """Show how an upload would read the file, with every column and the first rows. Nothing is stored."""
    with store.scratch() as folder:
        await receive_table(request, folder)
        return Preview.model_validate_json(await reader_answer(request, "preview", folder))


async def receive_table(request: Request, folder: Path, *required: str) -> Upload:
    fields: dict[str, Any] = {}
    for name, values in (await receive_form(request, folder / table_reader.UPLOAD)).items():
        if name not in REPEATED and len(values) > 1:
            raise InvalidInput(f"{name[:100]}: give it once, not {len(values)} times")
        if given := [value for value in values if value]:  # a web form sends the fields that were left empty
            fields[name] = given if name in REPEATED else given[0]
    if texts := fields.get("bounds"):
        is_json = len(texts) == 1 and texts[0].startswith("{") and texts[0].rstrip().endswith("}")
        fields["bounds"] = parse_json(texts[0].encode()) if is_json else read_ranges(texts, "bounds")
    upload = validated(Upload, fields, "file")
    if absent := [name for name in required if name not in fields]:
        raise InvalidInput(f"{' and '.join(absent)}: required. POST /targets/preview lists the file's columns")
    if not (folder / table_reader.UPLOAD).stat().st_size:  # as the reader would say, after half a second of starting
        raise InvalidInput("the file is empty")
    (folder / table_reader.OPTIONS).write_bytes(upload.model_dump_json(exclude={"replace"}).encode())
    return upload


async def reader_answer(request: Request, task: Literal["upload", "preview", "validate"], folder: Path) -> bytes:
    """The reader's answer. It is stopped if the caller leaves."""
    reading = asyncio.create_task(_run_reader(task, folder))
    leaving = asyncio.ensure_future(request.receive())  # after the body, the only message is a disconnection
    try:
        await asyncio.wait([reading, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not reading.done():
            raise ClientDisconnect
        return reading.result()
    finally:
        leaving.cancel()
        reading.cancel()
        await asyncio.gather(reading, leaving, return_exceptions=True)


async def _run_reader(task: str, folder: Path) -> bytes:
    async with _readers:
        command = [sys.executable, "-P", "-m", table_reader.__name__, task, str(folder)]
        child = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            async with asyncio.timeout(MAX_READING_SECONDS):
                answer, status = await child.stdout.read(), await child.wait()
        except TimeoutError:
            raise TooLarge(f"reading the file took longer than the limit of {MAX_READING_SECONDS} s") from None
        finally:
            if child.returncode is None:
                child.kill()
            child.stdin.close()
            await child.wait()
    if status in table_reader.REFUSALS:
        raise table_reader.REFUSALS[status](**json.loads(answer))
    if status == os.EX_IOERR:
        raise Unavailable("the table could not be written to the data folder, which may be full")
    if status:
        _log.error("the table reader failed", extra={"status": status})
        raise InvalidInput("the reader failed on this file: it is damaged, or too large for the server's memory")
    return answer
