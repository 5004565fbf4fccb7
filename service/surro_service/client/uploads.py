"""A table and its options as a multipart form."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from surro.errors import InvalidInput
from surro.targets.tables.documents import NONE, reading_of

READING_SECONDS = 600.0  # for the server to read a large table

Columns = str | int | Sequence[str | int]


@contextmanager
def form(table: Any, **fields: Any) -> Iterator[dict[str, Any]]:
    """Arguments for an httpx request. A file is sent as it is read, never held whole."""
    data = {name: _texts(name, value) for name, value in fields.items() if value is not None and name != "bounds"}
    if data.get("groups") == []:
        data["groups"] = [NONE]
    if ranges := reading_of({name: fields.get(name) for name in ("inputs", "bounds")}).bounds:
        data["bounds"] = [
            f"{each.name}={each.low}:{each.high}" + f":{each.scale}" * bool(each.scale) for each in ranges
        ]
    if not isinstance(table, str | os.PathLike | bytes):  # as in the library, a data frame's numbers are values
        data["missing"] = [*data.get("missing", []), NONE]
    with _opened(table) as file:
        yield {"data": data, "files": {"file": ("table", file)}}


def _texts(name: str, value: Any) -> list[str]:
    values = [value] if isinstance(value, str | int | float) else list(value)
    # A form has only text, and the leading zero keeps position 2 from being taken for a column named "2".
    positions = name in ("inputs", "outputs", "categorical", "groups", "sheet")
    return [f"0{each}" if positions and isinstance(each, int) else str(each) for each in values]


def _opened(table: Any) -> BinaryIO:
    if isinstance(table, str | os.PathLike):
        return Path(table).open("rb")
    return io.BytesIO(table if isinstance(table, bytes) else _as_parquet(table))


def _as_parquet(frame: Any) -> bytes:
    """Parquet keeps every bit of a number, and which columns are categories."""
    import polars as pl

    from surro.targets.tables.frames import frame_columns, grid_of, is_frame

    if not is_frame(frame):
        raise InvalidInput(f"a table is a file's path, its bytes or a data frame, not {type(frame).__name__}")
    columns = {}
    for cells in grid_of(frame_columns(frame)).columns:
        if cells.name in columns:
            raise InvalidInput(f"the data frame has two columns named {cells.name!r}")
        if cells.labels:
            columns[cells.name] = cells.written().cast(pl.Categorical)
        else:
            columns[cells.name] = cells.numbers if cells.text.is_null().all() else cells.written()
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content, compression="uncompressed")
    return content.getvalue()
