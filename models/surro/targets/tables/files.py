"""Telling a file's format from its content, and turning bytes into text."""

import re
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import polars as pl

from surro.errors import InvalidInput
from surro.targets.tables import limits
from surro.targets.tables.delimited import read_delimited
from surro.targets.tables.documents import Reading
from surro.targets.tables.frames import read_parquet
from surro.targets.tables.grid import Grid
from surro.targets.tables.records import JSON_START, read_records
from surro.targets.tables.workbook import read_workbook

FORMATS = "Surro reads CSV, TSV, space-separated text, xlsx, Parquet and JSON rows"
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an xls or password-protected workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"\x89HDF": "HDF5",
    b"\x93NUMPY": "a NumPy array",
    b"SQLite format": "an SQLite database",
}
# A table has too few words to tell more code pages apart: offered them all, the library takes "°C" for Chinese.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
OPENING = 65_536


def read_file(path: Path, reading: Reading) -> Grid:
    try:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InvalidInput(f"cannot read {str(path)!r}: {error.strerror}") from None
    for magic, what in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise InvalidInput(f"the file is binary: it is {what}. {FORMATS}")
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(path, reading)
    if start.startswith(b"PAR1") and CONTROL.search(start.decode("latin_1")):
        return read_parquet(path)

    text, encoding = decode(path.read_bytes(), reading.encoding)
    if JSON_START.match(text[:OPENING]) and not reading.delimiter:
        return replace(read_records(text, reading), encoding=encoding)
    ended = text.endswith(("\n", "\r"))
    data = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).encode(errors="replace")
    limits.check_shape(data.count(b"\n") // 3, 1)  # blank lines aside, that is too many
    del text  # each copy of a large file is let go as soon as the next exists
    lines = pl.read_lines(data).to_series()
    del data
    return replace(read_delimited(lines, ended, reading), encoding=encoding)


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text and the name of its encoding."""
    if encoding:
        try:
            text = data.decode(encoding)
        except (LookupError, ValueError) as error:
            raise InvalidInput(f"encoding: the file cannot be read as {encoding!r} ({error})") from None
    elif match := charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best():
        text, encoding = str(match), match.encoding
    else:
        raise InvalidInput(f"the file is binary or truncated, or text that needs encoding to be set. {FORMATS}")
    text = text.removeprefix("\ufeff")
    opening = text[:OPENING]
    if not opening or text.isspace():
        raise InvalidInput("the file is empty")
    if len(CONTROL.findall(opening)) > 0.05 * len(opening) + 1:
        raise InvalidInput(f"the file is binary, not text. {FORMATS}")
    if re.match(r"\s*<(?:!doctype|html|\?xml)", opening, re.IGNORECASE):
        raise InvalidInput(f"the file is a web page or XML. {FORMATS}")
    return text, encoding
