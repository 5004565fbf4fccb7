"""JSON rows: an array of them, or one on each line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from surro.errors import InvalidInput, TooLarge
from surro.targets.tables import limits
from surro.targets.tables.documents import Reading
from surro.targets.tables.frames import grid_of
from surro.targets.tables.grid import Cells, Grid, counted, quoted
from surro.targets.tables.layout import find_table
from surro.targets.tables.raw_rows import RawRows

_FILLER = r"(?:\s|//[^\n]*\n|```\w*)*+"  # comments and code fences between values
FILLER = re.compile(_FILLER)
JSON_START = re.compile(rf'{_FILLER}(?:\{{\s*(?:["}}]|$)|\[\s*(?:[\[{{\]"]|$|[-0-9.eE]+\s*,))')
TOO_DEEP = f"the JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels"


def read_records(text: str, reading: Reading) -> Grid:
    limits.check_bytes(len(text), limits.MAX_JSON_BYTES, "the JSON (CSV and Parquet may be larger)")
    try:
        rows = _rows(list(_values(text)))
        if all(isinstance(row, list) for row in rows):
            return _of_arrays(rows, reading)
        for number, row in enumerate(rows, 1):
            if not isinstance(row, dict):
                raise InvalidInput(f"row {number} of the JSON is {quoted(row)}; expected an object for each row")
        return grid_of(list(_columns(rows, "", 1)), "json")
    except json.JSONDecodeError as error:
        cut = error.msg.startswith("Unterminated") or not re.search(r"[\]}]", text[error.pos :])
        raise InvalidInput(f"the JSON is {'truncated' if cut else 'not valid'}: {error}", line=error.lineno) from None
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None
    except UnicodeEncodeError:
        raise InvalidInput("the JSON has a \\u escape that is half of a character") from None


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_int=float, object_pairs_hook=_object)
    end = 0
    while (filler := FILLER.match(text, end)) and filler.end() < len(text):
        value, end = decoder.raw_decode(text, filler.end())
        yield value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInput(f"an object in the JSON has the key {quoted(key)} more than once")
    return members


def _rows(values: list[Any]) -> list[Any]:
    """The rows, which a lone object may hold under one key, or as an array for each column."""
    rows = values[0] if len(values) == 1 else values
    if isinstance(rows, dict):
        arrays = [value for value in rows.values() if isinstance(value, list) and value]
        tables = [array for array in arrays if isinstance(array[0], dict | list)]
        if len(tables) == 1:
            names = rows.get("columns")
            rows = [names, *tables[0]] if isinstance(names, list) and isinstance(tables[0][0], list) else tables[0]
        elif len(arrays) == len(rows) and len(set(map(len, arrays))) == 1:
            rows = [dict(zip(rows, row, strict=True)) for row in zip(*arrays, strict=True)]
    if not isinstance(rows, list) or not rows:
        raise InvalidInput("the JSON has no rows; expected an array of objects, or an object on each line")
    limits.check_shape(len(rows), 1)
    return rows


def _columns(rows: list[dict[str, Any]], prefix: str, depth: int) -> Iterator[Cells]:
    """A column for each key. An object inside a row gives the columns `key.member`."""
    if depth > limits.MAX_JSON_DEPTH:
        raise TooLarge(TOO_DEEP)
    keys = dict.fromkeys(chain.from_iterable(rows))
    limits.check_shape(len(rows), len(keys))
    for key in keys:
        values = [row.get(key) for row in rows]
        if set(map(type, values)) - {type(None)} == {dict}:
            yield from _columns([value or {} for value in values], f"{prefix}{key}.", depth + 1)
        else:
            yield Cells.of_values((prefix + key).encode().decode(), values)


def _of_arrays(rows: list[list[Any]], reading: Reading) -> Grid:
    width = len(rows[0])
    limits.check_shape(len(rows) - 1, width)
    for number, row in enumerate(rows, 1):
        if len(row) != width or not row:
            raise InvalidInput(f"row {number} of the JSON has {len(row)} values; expected {width or 'some'}")
    columns = [Cells.of_values("", column) for column in zip(*rows, strict=True)]
    return find_table(RawRows("json", columns, counted(len(rows)), np.full(len(rows), width)), reading)
