"""How large a table may be."""

from surro.errors import TooLarge
from surro.targets.definition import MAX_COLUMNS

MIB = 2**20
MAX_FILE_BYTES = 1024 * MIB
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000
MAX_LINE_BYTES = MIB
MAX_WORKBOOK_BYTES = 256 * MIB  # unpacked
MAX_JSON_BYTES = 512 * MIB
MAX_JSON_DEPTH = 8
MAX_CATEGORIES = 100
MAX_CLASSES = 1000
MIN_ROWS = 2


def check_bytes(size: int, limit: int = MAX_FILE_BYTES, what: str = "the file") -> None:
    if size > limit:
        raise TooLarge(f"{what} is larger than the limit of {limit // MIB:,} MiB", limit=limit)


def check_shape(rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise TooLarge(f"the table has {count:,} {what}, and the limit is {limit:,}", limit=limit)
