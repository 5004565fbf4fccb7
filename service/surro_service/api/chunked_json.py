"""Large JSON arrays, read and written a chunk at a time.

A codec holds the GIL for the whole of a call, so one call on 100,000 rows would stall every other request, even from a
thread. Chunks also keep all but a few rows from ever being Python objects.
"""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray

from surro.errors import InvalidInput, TooLarge

MAX_ROW_BYTES = 2 << 20

_CHUNK_BYTES = 64 << 10
_CHUNK_VALUES = 4096  # more than a model has outputs, so a named row is never cut
_SEPARATORS = {b"[": rb"\]\s*,\s*(?=\[)", b"{": rb"\}\s*,\s*(?=\{)"}  # by the first byte of the first item
_BETWEEN_NUMBERS = rb",\s*(?=[^\s\]])"
_SYNTAX = msgspec.json.Decoder(msgspec.Raw)


def cut(body: bytes | bytearray, key: bytes) -> tuple[bytes, Iterator[bytes]]:
    """The body less the leading items of its first array named `key`, and those items as small JSON arrays.

    A cut is tried at what looks like a comma between items. The text since the last cut is valid JSON exactly when it
    is one, and not a comma in a string or in a nested array.
    """
    first = start = 0
    spans = []
    if opening := re.compile(rb'"%b"\s*:\s*\[\s*(.)' % key).search(body, 0, _CHUNK_BYTES):
        separator = re.compile(_SEPARATORS.get(bytes(opening[1]), _BETWEEN_NUMBERS))
        first = start = tried = opening.start(1)
        while match := separator.search(body, tried + _CHUNK_BYTES, start + MAX_ROW_BYTES):
            span, tried = slice(start, match.start() + match[0].index(b",")), match.end()
            if not _syntax_error(b"[" + body[span] + b"]"):
                spans.append(span)
                start = tried
    rest = bytes(body[:first] + body[start:]) if len(body) - start <= MAX_ROW_BYTES else None
    if (rest is None or _syntax_error(rest)) and (error := _syntax_error(body)):
        raise InvalidInput(f"the body is not valid JSON: {error}")
    if rest is None:
        raise TooLarge(f"one row, or the request apart from its rows, is over {MAX_ROW_BYTES >> 20} MiB of JSON")
    return rest, (b"[" + body[span] + b"]" for span in spans)


def _syntax_error(text: bytes | bytearray) -> str | None:
    """NaN and Infinity pass, so that the check that refuses them can name their row."""
    if b"N" in text or b"I" in text:
        text = text.replace(b"NaN", b"0  ").replace(b"Infinity", b"0       ")
    try:
        _SYNTAX.decode(text)
    except msgspec.DecodeError as error:
        return str(error).removeprefix("JSON is malformed: ")
    except RecursionError:
        return "it is nested too deep"
    return None


def encoded(values: NDArray[Any], names: Sequence[str] | None = None) -> object:
    """An array as `dumps` takes it. With `names`, each row becomes an object."""
    if values.size <= _CHUNK_VALUES:
        return [dict(zip(names, row, strict=True)) for row in values.tolist()] if names else values
    if step := _CHUNK_VALUES * len(values) // values.size:
        blocks = (values[start : start + step] for start in range(0, len(values), step))
        items = (dumps(encoded(block, names))[1:-1] for block in blocks)
    else:
        items = (dumps(encoded(row)) for row in values)
    text = io.BytesIO()
    text.writelines((b"," if number else b"[") + item for number, item in enumerate(items))
    text.write(b"]")
    return orjson.Fragment(text.getvalue())


def dumps(value: object) -> bytes:
    return orjson.dumps(value, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)
