"""The rows to predict, read a batch at a time.

Text streams through once its header is found, which is easy here, since the model says what names to look for. Unlike
a table to learn from, it has no row dropped as a total or a note: each is answered or refused. Any other file goes
whole through the library's table reader.
"""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from surro.errors import InvalidInput, suggestion
from surro.model.categories import category_indices
from surro.targets.definition import Input
from surro.targets.labels import folded
from surro.targets.tables.delimited import DELIMITERS
from surro.targets.tables.documents import Reading
from surro.targets.tables.files import decode, read_file
from surro.targets.tables.grid import PADDING, Cells, Grid, quoted
from surro.targets.tables.header import BRACKETS, UNIT
from surro.targets.tables.numerals import ANY_NUMBER
from surro.targets.tables.records import JSON_START
from surro_service.cli import summary
from surro_service.cli.display import note, some
from surro_service.cli.sources import copied

OPENING_BYTES = 256 << 10
OPENING_LINES = 50  # in which the header is sought
BATCH_CELLS = 200_000


@dataclass(frozen=True)
class _Shape:
    delimiter: str
    names: list[str]  # each empty when there is no header
    above: int  # lines before the data


class _Rejoined(io.RawIOBase):
    """A stream from its start again, though its opening has been read: a pipe cannot be rewound."""

    def __init__(self, opening: bytes, rest: io.BufferedIOBase) -> None:
        self._opening, self._rest = io.BytesIO(opening), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._opening.readinto(buffer) or self._rest.readinto(buffer)


def read_batches(stream: io.BufferedIOBase, inputs: Sequence[Input], reading: Reading, added: int) -> Iterator[Grid]:
    """At least one batch, which may be empty. `added` is how many cells the answer adds to a row."""
    opening = stream.read(OPENING_BYTES)
    whole = io.BufferedReader(_Rejoined(opening, stream))
    text, encoding = _decoded(opening, reading)
    if shape := _find_shape(text, inputs, reading):
        lines = io.TextIOWrapper(whole, "utf_8" if encoding == "ascii" else encoding, newline="")
        yield from _streamed(lines, shape, max(1, BATCH_CELLS // (len(shape.names) + added)))
        return
    with copied(whole) as path:
        grid = read_file(path, reading.model_copy(update={"inputs": [column.name for column in inputs]}))
    summary.note_dropped(grid.dropped)
    step = max(1, BATCH_CELLS // (len(grid.columns) + added))
    for start in range(0, len(grid.lines), step):
        rows = np.arange(start, min(start + step, len(grid.lines)))
        yield replace(grid, columns=[cells.take(cells.name, rows) for cells in grid.columns], lines=grid.lines[rows])


def find_inputs(names: Sequence[str], inputs: Sequence[Input]) -> list[int]:
    """Each input's place among the columns. With no header, the columns are the inputs, in order."""
    expected = some([repr(column.name) for column in inputs], 20)
    if not any(names):
        if len(names) == len(inputs):
            return list(range(len(inputs)))
        if not all(re.fullmatch(r"column_\d+", column.name) for column in inputs):
            raise InvalidInput(f"the rows have {len(names)} values and no header, but the inputs are {expected}.")
    names = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    places = _places(names, inputs)
    for column, found in zip(inputs, places, strict=True):
        if len(found) > 1:
            raise InvalidInput(f"{len(found)} columns are named {column.name!r}. Rename all but one.")
        if not found:
            spare = [name for place, name in enumerate(names) if [place] not in places]
            near = [name for name in spare if suggestion(column.name, [name])]
            advice = f"Rename {quoted(near[0])}, or add it" if near else "Add it"
            raise InvalidInput(f"the input {column.name!r} is missing. {advice}: the model takes {expected}.")
    return [found[0] for found in places]


def _places(names: Sequence[str], inputs: Sequence[Input]) -> list[list[int]]:
    """For each input, the columns of its name. Failing that, those that no other input names and that differ in case
    or spaces, or by a unit that the input lacks."""
    exact: dict[str, list[int]] = {column.name: [] for column in inputs}
    loose: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if name in exact:
            exact[name].append(place)
        else:
            for key in {folded(name), folded(re.sub(BRACKETS, "", name))}:
                loose.setdefault(key, []).append(place)
    return [found or loose.pop(folded(name), []) for name, found in exact.items()]


def _decoded(opening: bytes, reading: Reading) -> tuple[str, str]:
    """The opening as text, which is empty for a binary file, and its encoding."""
    if not opening.strip():
        raise InvalidInput("there are no rows to predict: the input is empty.")
    if len(opening) == OPENING_BYTES and b"\0" not in opening:  # UTF-8 may have been cut inside a character
        opening = opening[: max(opening.rfind(b"\n"), opening.rfind(b"\r")) + 1]
    try:
        return decode(opening, reading.encoding)
    except InvalidInput:
        return "", ""


def _find_shape(text: str, inputs: Sequence[Input], reading: Reading) -> _Shape | None:
    """The first line that names the most inputs is the header. With none, the first line may be a row of inputs."""
    if JSON_START.match(text):
        return None
    start = reading.skip_rows or 0
    lines = islice(enumerate(io.StringIO(text, newline=""), 1), start, start + OPENING_LINES)
    shapes = [
        _Shape(delimiter, [cell.strip(PADDING) for cell in next(_split([line], delimiter))], number)
        for number, line in lines
        if line.strip(PADDING) and len(line) < csv.field_size_limit() and not line.startswith("# ")
        for delimiter in reading.delimiter or DELIMITERS
    ]
    if not shapes:
        return None
    first = [shape for shape in shapes if shape.above == shapes[0].above]
    named, best = max(
        ((sum(map(bool, _places(shape.names, inputs))), shape) for shape in shapes),
        key=lambda found: (found[0], found[1].delimiter != " ", len(found[1].names)),
    )
    if named == len(inputs) and (best.delimiter != " " or len(best.names) == named):
        return best
    for shape in first:
        if len(shape.names) == len(inputs) and all(map(_is_value, shape.names, inputs)):
            return _Shape(shape.delimiter, [""] * len(inputs), shape.above - 1)
    if named and best.delimiter != " ":
        return best
    return first[0] if all(len(shape.names) == 1 for shape in shapes) else None


def _is_value(cell: str, column: Input) -> bool:
    if column.categories:
        return not math.isnan(category_indices([cell], column.categories)[0])
    return bool(re.match(ANY_NUMBER, cell))


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    if delimiter == " ":
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _streamed(lines: Iterable[str], shape: _Shape, size: int) -> Iterator[Grid]:
    rows = _rows(lines, shape)
    batch = list(islice(rows, size + 1))
    if batch and any(shape.names) and _is_units(batch[0][1]):
        note(f"Left out line {batch.pop(0)[0]}, which holds units.")
    while True:
        columns = zip(*(cells for _, cells in batch), strict=True) if batch else [()] * len(shape.names)
        cells = [
            Cells.of_text(name, pl.Series(column, dtype=pl.String).str.strip_chars(PADDING))
            for name, column in zip(shape.names, columns, strict=True)
        ]
        yield Grid("text", cells, np.array([line for line, _ in batch], np.int64), delimiter=shape.delimiter)
        if not (batch := list(islice(rows, size))):
            return


def _is_units(cells: list[str]) -> bool:
    units = [cell for cell in cells if UNIT.fullmatch(cell) and not re.match(ANY_NUMBER, cell)]
    return len(units) > max(1, len(cells) // 2) and not any(re.match(ANY_NUMBER, cell) for cell in cells)


def _rows(lines: Iterable[str], shape: _Shape) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells, less blank lines and comments."""
    reader, width = _split(islice(lines, shape.above, None), shape.delimiter, strict=True), len(shape.names)
    try:
        for cells in reader:
            line = shape.above + reader.line_num
            if not any(cells) or cells[0].startswith("# " if len(cells) == width else "#"):
                continue
            if len(cells) < width or any(cells[width:]):
                raise InvalidInput(f"line {line}: expected {width} values, but found {len(cells)}. Correct it.")
            yield line, cells[:width]
    except UnicodeDecodeError as error:
        raise InvalidInput(f"the file is not all {error.encoding}. Give its --encoding, such as cp1252.") from None
    except csv.Error as error:
        raise InvalidInput(f"line {shape.above + reader.line_num}: {error}. Check its quotes.") from None
