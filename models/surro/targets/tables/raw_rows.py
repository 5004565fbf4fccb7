"""Everything in a text file or on a sheet, and a survey of which of its rows look like data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from surro.arrays import Indices, Mask
from surro.errors import InvalidInput
from surro.targets.tables import numerals
from surro.targets.tables.documents import Format
from surro.targets.tables.grid import Cells

BLANK, MISSING, NUMBER, WORD = range(4)
BATCH_CELLS = 1_000_000  # enough to outweigh the cost of a call, and little memory
COMMENT = r"^(?:#|%|//|!|```)"
RULE = r"^[-=_+:| ]*[-=_]{3}[-=_+:| ]*$"


@dataclass(frozen=True)
class RawRows:
    format: Format
    columns: list[Cells]
    lines: Indices
    widths: Indices
    """How many cells each row has, empty ones included."""
    delimiter: str | None = None
    source: pl.Series | None = None
    """Each row of a text file before it was split."""

    @cached_property
    def text(self) -> pl.DataFrame:
        return pl.DataFrame({str(at): column.written() for at, column in enumerate(self.columns)})

    def row(self, row: int) -> list[str]:
        return [cell or "" for cell in self.text.row(int(row))]

    def place(self, row: int) -> str:
        return f"{'line' if self.format == 'text' else 'row'} {self.lines[row]}"


@dataclass(frozen=True)
class Survey:
    kinds: NDArray[np.uint8]  # (rows, columns)
    width: int
    """How many cells a row of data has."""
    used: Mask
    """The columns in which rows of data have values."""
    numeric: Mask
    """The columns that mostly hold numbers."""
    numbers: Indices
    """For each row, how many numbers it has in those columns."""
    words: Indices
    """And how many words."""
    reach: Indices
    """The position from 1 of each row's last value."""
    fits: Mask
    blank: Mask
    comment: Mask
    clean: Mask
    """The rows that are surely data."""

    @cached_property
    def bare(self) -> Mask:
        """The rows that have numbers and no words where numbers belong, however few."""
        return np.asarray((self.numbers > 0) & (self.words == 0) & ~self.comment)

    @cached_property
    def data_like(self) -> Mask:
        """The rows that may be data with a value missing or mistyped."""
        marked = (self.kinds[:, self.numeric] == MISSING).any(axis=1) & (self.words == 0)
        labelled = (self.kinds[:, self.used & ~self.numeric] == WORD).any(axis=1) & (self.reach > 1) & (self.words == 0)
        mostly = (self.numbers > 0) & (self.numbers >= self.words)
        return np.asarray((mostly | marked | labelled) & ~self.comment & ~self.blank)


def survey(raw: RawRows, missing: Sequence[str]) -> Survey:
    columns, step = raw.text.get_columns(), max(BATCH_CELLS // len(raw.lines), 1)
    batches = [_kinds(pl.concat(columns[at : at + step]), missing) for at in range(0, len(columns), step)]
    kinds = np.concatenate(batches).reshape(len(columns), -1).T
    filled, is_number, is_word = kinds != BLANK, kinds == NUMBER, kinds == WORD
    first = raw.text.to_series()
    blank = ~filled.any(axis=1) | _rules(raw, ~is_number.any(axis=1))
    marked = numerals.matches(first, COMMENT) & (kinds[:, 0] == WORD)
    reach = kinds.shape[1] - np.argmax(filled[:, ::-1], axis=1)
    reach = np.where(raw.widths > kinds.shape[1], raw.widths, reach)

    several = ~blank & ~numerals.matches(first, rf"{COMMENT}(?:[\s#%]|$)") & (filled.sum(axis=1) > 1)
    if not several.any():
        raise InvalidInput("no table was found: it takes at least two columns. If there are, set delimiter")
    counts = is_number.sum(axis=1) * several
    alike = several & (raw.widths == np.bincount(raw.widths, counts).argmax())
    has_numbers = counts.any() and (counts[alike] > 0).mean() >= 0.25  # or else it is a table of labels
    weights = counts if has_numbers else several
    width = int(np.bincount(raw.widths, weights).argmax())
    typical = (weights > 0) & (raw.widths == width)
    numeric = (is_number[typical].sum(axis=0) > is_word[typical].sum(axis=0)) & has_numbers
    numbers, words = is_number[:, numeric].sum(axis=1), is_word[:, numeric].sum(axis=1)

    fits = (raw.widths > max(np.flatnonzero(numeric), default=1)) & (reach <= width)
    if numeric.any():
        clean = fits & ~blank & (words == 0) & (numbers > 0) & (2 * numbers >= np.median(numbers[typical]))
    else:
        clean = typical & (filled.sum(axis=1) >= np.median(filled[typical].sum(axis=1)))
    # "#3" is a label where labels stand, but "# 3" is a comment anywhere.
    comment = marked & ~(clean & several)
    clean &= ~comment
    if not clean.any():
        raise InvalidInput("no table was found: no row has a number in each column that holds numbers")
    used = filled[clean].any(axis=0)
    return Survey(kinds, width, used, numeric, numbers, words, reach, fits, blank, comment, clean)


def _kinds(text: pl.Series, missing: Sequence[str]) -> NDArray[np.uint8]:
    kinds = np.full(len(text), NUMBER, dtype=np.uint8)
    kinds[(text.fill_null("") == "").to_numpy()] = BLANK
    others = np.flatnonzero(numerals.plain(text).is_null().to_numpy() & (kinds != BLANK))
    others = others[~numerals.matches(text.gather(others), numerals.ANY_NUMBER)]
    others = others[~numerals.matches(numerals.respelled(text.gather(others)), numerals.ANY_NUMBER)]
    kinds[others] = np.where(numerals.is_missing(text.gather(others), missing), MISSING, WORD)
    return kinds


def _rules(raw: RawRows, without_numbers: Mask) -> Mask:
    """The rows that only draw a line."""
    rows = np.flatnonzero(without_numbers)
    found = np.zeros(len(without_numbers), dtype=bool)
    found[rows] = numerals.matches(raw.text[rows].select(pl.concat_str(pl.all(), ignore_nulls=True))[:, 0], RULE)
    return found
