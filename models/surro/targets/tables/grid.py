"""A table's cells as a reader found them, before anything is known of what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from surro.arrays import Indices
from surro.targets.definition import Dropped
from surro.targets.labels import folded
from surro.targets.tables.documents import Format, Reading

PADDING = " \t\r\n\x00\x0c\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
LINES_LISTED = 20


@dataclass(frozen=True)
class Cells:
    """One column. A cell is in `numbers` if the file stores it as a number, in `text` if not, or in neither."""

    name: str
    numbers: pl.Series  # Float64
    text: pl.Series  # String
    labels: bool = False
    """Whether the source declares the values to be categories."""

    @classmethod
    def of_numbers(cls, name: str, numbers: pl.Series) -> Self:
        return cls(name, numbers.cast(pl.Float64), pl.Series(dtype=pl.String).extend_constant(None, len(numbers)))

    @classmethod
    def of_text(cls, name: str, text: pl.Series) -> Self:
        return cls(name, pl.Series(dtype=pl.Float64).extend_constant(None, len(text)), text)

    @classmethod
    def of_values(cls, name: str, values: Sequence[Any]) -> Self:
        """From Python's own values, of any mix of types."""
        types = set(map(type, values)) - {type(None)}
        numeric = {kind for kind in types if issubclass(kind, Real | Decimal)} - {bool}
        if types <= {float}:
            return cls.of_numbers(name, pl.Series(values, dtype=pl.Float64))
        numbers = [float(value) if type(value) in numeric else None for value in values]
        text = [None if value is None or type(value) in numeric else str(value) for value in values]
        return cls(
            name,
            pl.Series(numbers, dtype=pl.Float64),
            pl.Series(text, dtype=pl.String).str.strip_chars(PADDING),
        )

    def written(self) -> pl.Series:
        """Every cell as text."""
        if self.numbers.null_count() == len(self.numbers):
            return self.text
        return self.text.fill_null(self.numbers.cast(pl.String).str.strip_suffix(".0"))

    def take(self, name: str, rows: Indices) -> Self:
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):  # a slice shares memory
            run = slice(int(rows[0]), int(rows[-1]) + 1)
            return replace(self, name=name, numbers=self.numbers[run], text=self.text[run])
        return replace(self, name=name, numbers=self.numbers.gather(rows), text=self.text.gather(rows))


@dataclass(frozen=True)
class Grid:
    format: Format
    columns: list[Cells]
    lines: Indices
    """Each row's place in the file, from 1."""
    dropped: list[Dropped] = field(default_factory=list)
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"{'line' if self.format == 'text' else 'row'} {self.lines[row]}"


def counted(rows: int) -> Indices:
    return np.arange(1, rows + 1, dtype=np.int64)


def dropped(reason: str, lines: Indices) -> list[Dropped]:
    """The report on these lines, or none if there are none."""
    return [Dropped(reason=reason, count=len(lines), lines=lines[:LINES_LISTED].tolist())] if len(lines) else []


def asked_names(reading: Reading) -> set[str]:
    return {folded(name) for name in [*reading.inputs, *reading.outputs] if isinstance(name, str)}


def quoted(value: object) -> str:
    """A cell, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:60]}…")
