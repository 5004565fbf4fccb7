"""Receiving a multipart form whose file goes straight to disk."""

import asyncio
from collections import defaultdict
from pathlib import Path
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from surro.errors import InvalidInput
from surro.targets.tables.limits import MIB, check_bytes
from surro_service.api.route_policy import policy_of

MAX_FIELD_BYTES = MIB  # all the fields together, with their headers


async def receive_form(request: Request, path: Path) -> dict[str, list[str]]:
    """Write the part named `file` to `path`, and give the values of the others."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise InvalidInput("send multipart/form-data, as in: curl -F name=NAME -F file=@TABLE -F outputs=COLUMN")
    max_file_bytes = policy_of(request.scope).max_body_bytes - MAX_FIELD_BYTES
    check_bytes(int(request.headers.get("content-length", 0)) - MAX_FIELD_BYTES, max_file_bytes)
    with path.open("wb") as file:
        try:
            form = _Form(options[b"boundary"], file, max_file_bytes)
            pending = bytearray()
            async for chunk in request.stream():
                pending += chunk
                if len(pending) >= MIB or not chunk:  # the stream ends with an empty chunk
                    await asyncio.to_thread(form.parser.write, bytes(pending))
                    pending.clear()
            fields = {name: [value.decode() for value in values] for name, values in form.fields.items()}
        except (FormParserError, UnicodeDecodeError) as error:
            raise InvalidInput(f"the body is not a valid multipart form in UTF-8: {error}") from None
    if not form.ended:
        raise InvalidInput("the form is truncated: its closing boundary is missing")
    if len(fields.pop("file", [])) != 1:
        raise InvalidInput("file: send exactly one")
    return fields


class _Form:
    """The state between the parser's callbacks."""

    def __init__(self, boundary: bytes, file: BinaryIO, max_file_bytes: int) -> None:
        self.fields: dict[str, list[bytearray]] = defaultdict(list)
        self.ended = False
        self._file, self._max_file_bytes, self._held, self._name = file, max_file_bytes, 0, ""
        self._header, self._value = bytearray(), bytearray()
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._hold(self._header, data[start:end]),
                "on_header_value": lambda data, start, end: self._hold(self._value, data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_value,
                "on_part_data": self._add_data,
                "on_part_end": lambda: setattr(self, "_name", ""),
                "on_end": lambda: setattr(self, "ended", True),
            },
        )

    def _hold(self, buffer: bytearray, data: bytes) -> None:
        self._held += len(data)
        check_bytes(self._held, MAX_FIELD_BYTES, "the form, its part named 'file' aside,")
        buffer += data

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._name = parse_options_header(bytes(self._value))[1].get(b"name", b"").decode()
        self._header.clear()
        self._value.clear()

    def _begin_value(self) -> None:
        if not self._name:
            raise InvalidInput("a part of the form has no name")
        self.fields[self._name].append(bytearray())

    def _add_data(self, data: bytes, start: int, end: int) -> None:
        if self._name == "file":
            self._file.write(data[start:end])
            check_bytes(self._file.tell(), self._max_file_bytes)
        else:
            self._hold(self.fields[self._name][-1], data[start:end])
