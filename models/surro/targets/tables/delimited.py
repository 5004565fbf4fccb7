"""Text with a delimiter between its values: CSV, TSV and columns set apart by spaces."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from surro.errors import InvalidInput
from surro.targets.labels import folded
from surro.targets.tables import limits, numerals
from surro.targets.tables.documents import Reading
from surro.targets.tables.grid import PADDING, Cells, Grid, asked_names, counted, dropped, quoted
from surro.targets.tables.layout import find_table
from surro.targets.tables.raw_rows import COMMENT, RawRows

DELIMITERS = "\t;,| "  # a space is last, since text in any kind of file has spaces
SAMPLED_LINES = 300
SAMPLED_BYTES = 100_000
HELD = "\x1f"  # stands for a delimiter inside quotes while the line is split
FIGURE = r"[+-]?[0-9.][0-9.,]*(?:[eEdD][+-]?[0-9]+)?"


def read_delimited(lines: pl.Series, ended: bool, reading: Reading) -> Grid:
    """`ended` says whether the last line has its line end."""
    limits.check_bytes(lines.str.len_bytes().to_numpy().max(), limits.MAX_LINE_BYTES, "a line of the file")
    asked = {name for name in asked_names(reading) if not name.isdecimal()}
    above = _lines_above(lines, asked) if asked and reading.skip_rows is None else 0
    if not above:
        return _read(lines, ended, reading)
    with suppress(InvalidInput):
        grid = _read(lines, ended, reading)
        if asked & {folded(cells.name) for cells in grid.columns}:
            return grid
    # Details that outnumber the rows below them pass for the table; the names that were asked for then show the way.
    grid = _read(lines, ended, reading.model_copy(update={"skip_rows": above}))
    return replace(grid, dropped=dropped("above the table", counted(above)) + grid.dropped)


def _lines_above(lines: pl.Series, names: set[str]) -> int:
    """How many lines come before the first that has all these names, and 0 if none near the top has."""
    for above, line in enumerate(lines.head(SAMPLED_LINES)):
        if min(names) in folded(line) and any(
            names <= set(map(folded, _split_sample([line], delimiter)[0])) for delimiter in DELIMITERS
        ):
            return above
    return 0


def _read(lines: pl.Series, ended: bool, reading: Reading) -> Grid:
    rows = pl.DataFrame({"line": counted(len(lines)), "source": lines})[reading.skip_rows or 0 :]
    hint = re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0], re.IGNORECASE)
    rows = rows.filter(pl.col("source").str.contains(f"[^{PADDING}]"), (pl.col("line") > 1) | (hint is None))
    if rows.is_empty():
        raise InvalidInput(f"the file is empty{' after the rows that skip_rows passes over' * bool(reading.skip_rows)}")
    sample = _sample(rows["source"])
    delimiter = reading.delimiter or (hint[1] if hint and hint[1] != '"' else _find_delimiter(sample))
    width = Counter(map(len, _split_sample(sample, delimiter))).most_common(1)[0][0]
    limits.check_shape(len(rows) - SAMPLED_LINES, width - 1)  # spares the work; the exact check follows
    raw = _raw_rows(_unquoted(rows, delimiter), delimiter)
    grid = find_table(raw, reading)
    if not ended and grid.lines[-1] == len(lines):
        _check_last_value(grid)
    return grid


def _sample(lines: pl.Series) -> list[str]:
    """Lines from all over the file, other than comments."""
    count = np.clip(SAMPLED_BYTES // lines.str.len_bytes().to_numpy().mean(), 10, SAMPLED_LINES)
    sample = lines.gather(np.unique(np.linspace(0, len(lines) - 1, int(count)).astype(int))).to_list()
    return [line for line in sample if not re.match(COMMENT, line)] or sample


def _split_sample(lines: list[str], delimiter: str) -> list[list[str]]:
    lines = [re.sub(r'"[^"]*"', lambda text: text[0][1:-1].replace(delimiter, HELD), line) for line in lines]
    return [line.split() if delimiter == " " else [cell.strip() for cell in line.split(delimiter)] for line in lines]


def _find_delimiter(sample: list[str]) -> str:
    """The first that gives rows of one width, with numbers in them and with no numbers left joined."""
    scores = {delimiter: _score(_split_sample(sample, delimiter), delimiter) for delimiter in DELIMITERS}
    return next(delimiter for delimiter, score in scores.items() if score >= 0.75 * max(scores.values()))


def _score(rows: list[list[str]], delimiter: str) -> float:
    widths = np.array([len(row) for row in rows])
    cells = pl.Series([cell for row in rows for cell in row], dtype=pl.String)
    cells = numerals.respelled(cells.str.replace_all(HELD, delimiter, literal=True))
    numbers = numerals.matches(cells, numerals.ANY_NUMBER)
    joined = numerals.matches(cells, rf"^{FIGURE}(?:[\s;|]+{FIGURE})+$") & ~numbers
    row_of = np.repeat(np.arange(len(rows)), widths)
    has_number, has_joined = (np.bincount(row_of, found, len(rows)) > 0 for found in (numbers, joined))
    return float(np.bincount(widths, np.select([widths < 2, has_joined, has_number], [0, 0.3, 1], 0.2)).max())


def _unquoted(rows: pl.DataFrame, delimiter: str) -> pl.DataFrame:
    """Adds `text`: each row without its quotes, ready to be split at every delimiter."""
    text = rows["source"]
    if delimiter == " ":
        text = text.str.replace(r'^([^"#]*[^"#\s])\s+#\s.*', "$1").str.strip_chars(PADDING)
        text = text.str.replace_all(r"\s{2,}|[\t\xa0]", " ")
    if not text.str.contains('"', literal=True).any():
        return rows.with_columns(text=text)
    mark = f"\\x{{{ord(delimiter):x}}}"
    cell = rf'(?: *"[^"{mark}]*" *|[^"{mark}]*)'
    intricate = np.flatnonzero(~numerals.matches(text, rf"^{cell}(?:{mark}{cell})*$"))
    kept = np.ones(len(text), dtype=bool)
    starts, records = [], []
    for start, line, number in zip(intricate.tolist(), text[intricate], rows["line"][intricate], strict=True):
        if kept[start] and not (re.match(COMMENT, line) and line.count('"') % 2):
            cells, length = _record(line, text, start, delimiter, number)
            kept[start + 1 : start + length] = False
            starts.append(start)
            records.append(delimiter.join(cell.replace(delimiter, HELD) for cell in cells))
    text = text.str.replace_all('"', "", literal=True).scatter(starts, pl.Series(records, dtype=pl.String))
    return rows.with_columns(text=text).filter(kept)


def _record(line: str, text: pl.Series, start: int, delimiter: str, number: int) -> tuple[list[str], int]:
    """The cells of the row that starts with this line, and how many lines it takes."""
    try:
        cells = next(csv.reader([line + "\n"], delimiter=delimiter, skipinitialspace=True))
        if not cells[-1].endswith("\n"):
            return cells, 1
        lines = (text[at] + "\n" for at in range(start, len(text)))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        return next(reader), reader.line_num
    except csv.Error:
        raise InvalidInput(
            f"line {number} opens a quote that is not closed where its value ends: "
            "the file is truncated, or the quote is a stray one",
            line=number,
        ) from None


def _raw_rows(rows: pl.DataFrame, delimiter: str) -> RawRows:
    text = rows["text"]
    widths = text.str.count_matches(delimiter, literal=True).to_numpy().astype(np.int64) + 1
    # A few long lines of prose must not widen every row.
    usual = int(np.bincount(widths, widths * (np.bincount(widths)[widths] > 1) + 1).argmax())
    width = min(int(widths.max()), usual + 10)
    limits.check_shape(len(rows) // 2, usual - 1)
    cells = rows.lazy().select(pl.col("text").str.split_exact(delimiter, width - 1)).unnest("text")
    if text.str.contains(HELD, literal=True).any():
        cells = cells.select(pl.all().str.replace_all(HELD, delimiter, literal=True).str.strip_chars(PADDING))
    elif text.str.contains(f"[{PADDING.replace(delimiter, '')}]").any():
        cells = cells.select(pl.all().str.strip_chars(PADDING))
    columns = [Cells.of_text("", column) for column in cells.collect(engine="streaming").iter_columns()]
    return RawRows("text", columns, rows["line"].to_numpy(), widths, delimiter, rows["source"])


def _check_last_value(grid: Grid) -> None:
    """Refuse a file whose very last value looks like the start of one such as those above it."""
    column = grid.columns[-1].text.fill_null("").tail(1000)
    above, last = column[:-1], column[-1]
    if len(above) < 8 or (above == last).any():
        return
    shapes = above.str.replace(r"^[+-]?[0-9]+", "").str.replace_all("[0-9]", "0").str.replace_all("-", "+").unique()
    shape = re.sub("[0-9]", "0", re.sub(r"^[+-]?[0-9]*", "", last)).replace("-", "+")
    if numerals.matches(above, numerals.ANY_NUMBER).all():
        # Shortest-form numbers differ in length by chance, but never end in a zero.
        padded = above.str.contains("0$|[eE]").any() or len(above) > 50
        cut = not last or (padded and len(shapes) == 1 and shapes[0].startswith(shape) and shapes[0] != shape)
    else:
        cut = above.n_unique() <= len(above) / 4 and bool(above.str.starts_with(last).any())
    if cut:
        raise InvalidInput(
            f"the file looks truncated: {grid.place(-1)} ends with {quoted(last)}, and the line before it with "
            f"{quoted(above[-1])}. If it is whole, end it with a line break",
            line=int(grid.lines[-1]),
        )
