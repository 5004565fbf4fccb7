"""What each column holds: numbers, categories, dates or free text."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput
from surro.targets.labels import folded, tidy
from surro.targets.tables import numerals
from surro.targets.tables.documents import Kind, Reading
from surro.targets.tables.grid import Cells, Grid, quoted
from surro.targets.tables.limits import MAX_CATEGORIES, MAX_CLASSES
from surro.targets.tables.numerals import NUMBER, OTHER_MARK

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"^(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}\b|[0-9]{1,2}:[0-9]{2}"
    rf"|[0-9]{{4}}-[01][0-9]$|(?:\w{{3}},? )?(?:[0-9]{{1,2}}\.?[ -]{_MONTH}|{_MONTH} [0-9]{{1,2}}),?[ -][0-9]{{2}})"
)
EITHER_WAY = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
LONGEST_LABEL = 256
OPENING_ROWS = 1000


@dataclass(frozen=True)
class Values:
    """A column, read."""

    name: str
    kind: Kind
    values: Array
    """A number, or an index into `labels`; not finite where the cell is missing."""
    cells: Cells
    labels: list[str] = field(default_factory=list)
    fault: InvalidInput | None = None
    """Why the column cannot be used, though the rest of the table can."""
    notes: list[str] = field(default_factory=list)
    placeholders: dict[float, Mask] = field(default_factory=dict)
    """The numbers that were found to stand for no value, with the rows that had them."""

    @property
    def present(self) -> Mask:
        return np.isfinite(self.values)

    def as_identifiers(self) -> "Values":
        """With equal values for equal cells, whatever they hold: dates, names, or 3 beside 3b."""
        if self.labels or (self.kind == "number" and not self.fault):
            return self
        text = self.cells.written()
        missing = numerals.is_missing(text, (), numerals.NO_LABEL)
        return replace(self, values=np.where(missing, np.nan, text.rank("dense").cast(pl.Float64).to_numpy()))


@dataclass(frozen=True)
class _Figures:
    """A first look at a column, before the decimal mark is known."""

    values: Array  # NaN at `rows`
    rows: Indices
    text: pl.Series
    """The cells at `rows`, respelled: those whose value depends on the decimal mark, and words."""
    valid: dict[str, Mask]
    """For each decimal mark, which of them are numbers."""
    marks: Counter[str]
    """The decimal marks that some cells call for, with the weight of the evidence."""
    numeric: bool


def read_columns(grid: Grid, names: list[str], reading: Reading, categorical: Collection[int]) -> list[Values]:
    figures = {
        at: _figures(cells, reading)
        for at, cells in enumerate(grid.columns)
        if at not in categorical and not cells.labels
    }
    figures = {at: column for at, column in figures.items() if column.numeric}
    marks = sum((column.marks for column in figures.values()), Counter[str]())
    grouped = any(numerals.matches(column.text, "[.,].*[.,]").any() for column in figures.values())
    return [
        _numbers(grid, name, cells, figures[at], _decimal(figures[at], marks, grouped, grid), reading)
        if at in figures
        else _labels(name, cells, reading, as_written=at in categorical or cells.labels)
        for at, (name, cells) in enumerate(zip(names, grid.columns, strict=True))
    ]


def _figures(cells: Cells, reading: Reading) -> _Figures:
    # The first rows mostly settle the mark, and then a cast reads all but a few cells.
    opening = _marks(_valid(cells.text.head(OPENING_ROWS)))
    evident: str | None = reading.decimal or (opening.most_common(1)[0][0] if opening else None)
    plain = numerals.plain(cells.text.str.replace(",", ".", literal=True) if evident == "," else cells.text)
    values = plain.fill_null(cells.numbers).to_numpy(writable=True)
    unread = plain.is_null() if evident == "." else plain.is_null() | cells.text.str.contains(".", literal=True)
    rows = np.flatnonzero((unread & cells.text.is_not_null()).to_numpy())
    values[rows] = np.nan
    rows = rows[~numerals.is_missing(cells.text.gather(rows), reading.marks)]
    text = numerals.respelled(cells.text.gather(rows))
    valid = _valid(text)

    is_word = ~valid["."] & ~valid[","]
    known = values[np.isfinite(values)]
    numbers, words = len(known) + int((~is_word).sum()), int(is_word.sum())
    numeric = numbers > 0 and numbers >= words
    if 0 < numbers < words:  # "<0.1" in most rows still leaves a column of numbers
        numeric = len(np.unique(known)) + text.filter(~is_word).n_unique() > max(text.filter(is_word).n_unique(), 3)
    marks = Counter([evident]) if evident else _marks(valid)
    return _Figures(values, rows, text, valid, marks, numeric)


def _valid(text: pl.Series) -> dict[str, Mask]:
    return {mark: numerals.matches(text, pattern) for mark, pattern in NUMBER.items()}


def _marks(valid: dict[str, Mask]) -> Counter[str]:
    return +Counter({mark: int((valid[mark] & ~valid[OTHER_MARK[mark]]).sum()) for mark in NUMBER})


def _decimal(column: _Figures, marks: Counter[str], grouped: bool, grid: Grid) -> str | None:
    """The column's decimal mark, from its own cells or else the other columns', or None if both are plausible."""
    if column.marks:
        return column.marks.most_common(1)[0][0]
    used = {mark for mark in NUMBER if numerals.matches(column.text, EITHER_WAY.replace(".,", mark)).any()}
    if len(used) != 1:
        return None if used else "."
    [mark] = used
    if set(marks) == {mark}:
        return mark
    if set(marks) == {OTHER_MARK[mark]}:
        return OTHER_MARK[mark] if grouped or grid.delimiter == mark else None
    # 950 beside 1.050, in a file with semicolons, is how a German spreadsheet writes 1050.
    large = (np.abs(column.values) >= 100).any()
    return "." if mark == "." and not (large and grid.delimiter == ";") else None


def _numbers(grid: Grid, name: str, cells: Cells, column: _Figures, decimal: str | None, reading: Reading) -> Values:
    values, fault, notes = column.values, None, []
    if len(column.rows):
        values[column.rows] = numerals.parse(column.text, decimal or ".").to_numpy()
        bad = ~column.valid[decimal] if decimal else numerals.matches(column.text, EITHER_WAY)
        if bad.any():
            fault = _fault(grid, name, cells, column, bad, decimal)
            values[column.rows[bad]] = np.nan
        symbols = cells.text.gather(column.rows).str.extract(numerals.SYMBOL, 0)
        if not fault and symbols.is_not_null().any():
            row = int(column.rows[symbols.is_not_null().arg_true()[0]])
            notes = [f"In column {name!r}, {quoted(cells.text[row])} is read as {values[row]:g}, and so on."]
            if symbols.n_unique() > 1 or np.isfinite(values).sum() > len(column.rows):
                fault = refusal(grid, name, cells, row, "has a unit that other values lack. Write them all alike")
    if reading.marks:  # -999 also marks -999.0
        marks = numerals.respelled(pl.Series(reading.marks))
        marks = numerals.parse(marks, decimal or ".").fill_null(numerals.plain(marks))
        values[np.isin(values, marks.to_numpy())] = np.nan
    return Values(name, "number", values, cells, fault=fault, notes=notes)


def _fault(grid: Grid, name: str, cells: Cells, column: _Figures, bad: Mask, decimal: str | None) -> InvalidInput:
    first = int(bad.argmax())
    row = int(column.rows[first])
    value = quoted(cells.text[row])
    if decimal is None:
        points, commas = (numerals.parse(column.text[first : first + 1], mark)[0] for mark in ".,")
        advice = f"may be {points:g} or {commas:g}. Set decimal to '.' for the first or to ',' for the second"
    elif column.valid[OTHER_MARK[decimal]][first]:
        advice = f"is not a number with {decimal!r} as the decimal mark. Use one mark throughout, or set decimal"
    else:
        more = f" (nor are {bad.sum() - 1} more of its values)" if bad.sum() > 1 else ""
        advice = (
            f"is not a number{more}. Correct it, or set missing={value} to drop such rows, "
            f"or categorical={name!r} if the column holds labels"
        )
    return refusal(grid, name, cells, row, advice)


def refusal(grid: Grid, name: str, cells: Cells, row: int, advice: str) -> InvalidInput:
    message = f"{grid.place(row)}, column {name!r}: {quoted(cells.text[row])} {advice}"
    return InvalidInput(message, line=int(grid.lines[row]), column=name)


def _labels(name: str, cells: Cells, reading: Reading, as_written: bool) -> Values:
    text = cells.written()
    missing = numerals.is_missing(text, reading.marks, numerals.NO_LABEL)
    present = text.filter(~missing)
    blanks = np.where(missing, np.nan, 0.0)
    if numerals.is_missing(present, ()).all():
        return Values(name, "empty", np.full(len(text), np.nan), cells)
    if not as_written and numerals.matches(present.head(1000), DATE).mean() > 0.8:
        return Values(name, "date", blanks, cells)
    if present.n_unique() > 2 * MAX_CLASSES:
        return Values(name, "text", blanks, cells)
    counts = dict(present.alias("label").value_counts().iter_rows())
    spelling, notes = _spellings(name, counts, as_written)
    labels = sorted(set(spelling.values()))
    index = {label: at for at, label in enumerate(labels)}
    codes = {written: index[label] for written, label in spelling.items()}
    values = text.replace_strict(codes, default=None, return_dtype=pl.Float64).to_numpy()
    if not all(0 < len(label) <= LONGEST_LABEL for label in labels):
        return Values(name, "text", blanks, cells)
    few = len(labels) <= MAX_CATEGORIES and (as_written or len(labels) <= max(len(present) / 2, 2))
    return Values(name, "category" if few else "text", values, cells, labels, notes=notes)


def _spellings(name: str, counts: dict[str, int], as_written: bool) -> tuple[dict[str, str], list[str]]:
    """The label for each text. "Steel" and "steel." go with "steel"; "CO" and "Co" stay apart if both are common."""
    tidied: Counter[str] = Counter()
    for text, count in counts.items():
        tidied[tidy(text)] += count
    commonest: dict[str, str] = {}
    merged = {}
    for label in sorted(tidied, key=lambda label: (-tidied[label], label)):
        key = folded(label).rstrip(".")
        usual = commonest.setdefault(key, label)
        if usual != label and not as_written and (len(key) > 3 or 4 * tidied[label] <= tidied[usual]):
            merged[label] = usual
    notes = [f"In column {name!r}, {quoted(label)} is read as {quoted(usual)}." for label, usual in merged.items()]
    return {text: merged.get(tidy(text), tidy(text)) for text in counts}, notes
