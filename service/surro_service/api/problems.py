"""Every error as an answer: a problem document (RFC 9457), or what the protocol of its route asks for instead."""

import json
import math
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from surro.errors import DamagedModel, InvalidInput, SurroError, TooLarge, suggestion
from surro_service.errors import Busy, Conflict, NotFound, Unavailable
from surro_service.store.loose_files import STORE_OUTAGES

PROBLEM = "application/problem+json"

_STATUSES: dict[type[SurroError], int] = {  # a subclass comes before its base
    TooLarge: 413,
    InvalidInput: 422,
    NotFound: 404,
    Conflict: 409,
    Busy: 429,
    DamagedModel: 500,
    Unavailable: 503,
    SurroError: 422,
}
_MOST_FAULTS = 10
_LONGEST_DETAIL = 4000

_Document = TypeVar("_Document", bound=BaseModel)


@dataclass(frozen=True)
class Failure:
    status: int
    detail: str
    facts: Mapping[str, object] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)


def failure(error: Exception) -> Failure:
    """What the caller is told. An error not raised on purpose may hold a path or a secret, so its text stays out."""
    if isinstance(error, SurroError):
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return Failure(status, str(error), error.facts)
    if isinstance(error, HTTPException):
        return Failure(error.status_code, str(error.detail), headers=error.headers or {})
    if isinstance(error, ClientDisconnect):
        return Failure(400, "the connection closed before the body was complete")
    if isinstance(error, STORE_OUTAGES):
        return Failure(503, "the database or the file store is not available; try again shortly")
    return Failure(500, "the service failed; its log has the cause, under this answer's X-Request-ID")


def response(path: str, failure: Failure) -> Response:
    status, detail = failure.status, failure.detail
    if len(detail) > _LONGEST_DETAIL:  # it quotes some long text of the caller's
        detail = f"{detail[: _LONGEST_DETAIL // 2]} … {detail[-_LONGEST_DETAIL // 4 :]}"
    headers = {"Retry-After": "1", **failure.headers} if status in (429, 503) else failure.headers
    protocol = path.removeprefix("/").partition("/")[0]
    if protocol == "v2":
        return Response(json.dumps({"error": detail}), 400 if status == 422 else status, headers, "application/json")
    if protocol == "umbridge":
        kind = {404: "ModelNotFound", 422: "InvalidInput"}.get(status, HTTPStatus(status).phrase.replace(" ", ""))
        body = json.dumps({"error": {"type": kind, "message": detail}})
        return Response(body, 400 if status in (404, 422) else status, headers, "application/json")
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    facts = {name: _plain(value) for name, value in failure.facts.items() if name not in problem}
    return Response(json.dumps(problem | facts), status, headers, PROBLEM)


def invalid(faults: Sequence[Mapping[str, Any]], fields: Sequence[str]) -> InvalidInput:
    """Pydantic's findings as one error that names each field, its value and what was expected.

    `fields` are the names from which one near an unknown name is suggested.
    """
    lines = [_described(fault, fields) for fault in faults[:_MOST_FAULTS]]
    more = [f"and {len(faults) - _MOST_FAULTS} more"] if len(faults) > _MOST_FAULTS else []
    cause = faults[0].get("ctx", {}).get("error")
    return InvalidInput("; ".join(lines + more), **(cause.facts if isinstance(cause, SurroError) else {}))


def validated(kind: type[_Document], fields: Any, *others: str, text: bool = False) -> _Document:
    """The fields as a document. `others` are the names of fields that were read apart; `text` is for a query's."""
    try:
        return kind.model_validate_strings(fields) if text else kind.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors(), [*kind.model_fields, *others]) from None


def _described(fault: Mapping[str, Any], fields: Sequence[str]) -> str:
    parts = [str(part)[:100] for part in fault["loc"]]
    place = ".".join(parts)
    if fault["type"] == "extra_forbidden":
        return f"unknown field {place!r}.{suggestion(parts[-1], fields)}".removesuffix(".")
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] not in ("missing", "value_error"):
        message += f", but got {reprlib.repr(fault['input'])}"
    return f"{place}: {message}" if place and place != "body" else str(message).replace("Field", "a JSON body is", 1)


def _plain(value: object) -> object:
    """The value as JSON can hold it: a number that is not finite becomes its text."""
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, int) else str(value)
