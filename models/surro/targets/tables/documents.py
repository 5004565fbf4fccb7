"""How a user asks for a table to be read, and what a preview answers."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from surro.errors import InvalidInput
from surro.schema import Document, Name, explain
from surro.targets.definition import Dropped, Input, Output
from surro.targets.python import as_inputs

Reference = str | int
"""A column or a sheet: its name, or its position from 1."""
Kind = Literal["number", "category", "text", "date", "empty"]
Format = Literal["text", "xlsx", "parquet", "json", "frame"]

NONE = "none"
"""What a form or a command line, which cannot send an empty list, gives for one."""
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else () if value is None else value


References = Annotated[list[Reference], BeforeValidator(_listed)]


class Reading(Document):
    """Which columns to use and, where the file leaves it open, how to read them."""

    name: Name = "table"
    outputs: References = []
    inputs: References = []
    """By default the other columns, less row counters, dates and identifiers."""
    categorical: References = []
    """Columns whose values are labels, taken as they are written, even where they look like numbers."""
    groups: References | None = None
    """Columns whose rows are held out together, such as a run's id, or `none`. By default Surro finds them."""
    bounds: list[Input] = []
    """The ranges that were sampled, as `{input: (low, high)}`. Any other input has the range of its rows."""
    delimiter: str | None = None
    """One character, or `tab`. A space stands for any run of spaces and tabs."""
    decimal: Literal[".", ","] | None = None
    skip_rows: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """How many lines at the top to pass over."""
    header: bool | None = None
    """Whether the table starts with the columns' names."""
    missing: list[str] = []
    """More marks for a missing value. `none` keeps the customary numbers, such as -999, that are not named here."""
    sheet: Reference | None = None
    encoding: str | None = None
    """Python's name for the text's encoding, such as `cp1251`."""

    @property
    def marks(self) -> list[str]:
        return [mark for mark in self.missing if mark != NONE]

    @field_validator("groups")
    @classmethod
    def _none_is_empty(cls, groups: list[Reference] | None) -> list[Reference] | None:
        return [] if groups == [NONE] else groups

    @field_validator("bounds", mode="before")
    @classmethod
    def _as_inputs(cls, bounds: Any, others: ValidationInfo) -> Any:
        """Ranges with no names follow `inputs`."""
        if isinstance(bounds, Mapping):
            return as_inputs({str(name): given for name, given in bounds.items()})
        if isinstance(bounds, str) or not hasattr(bounds, "__len__"):
            raise ValueError("expected {input: (low, high)}")
        if all(isinstance(each, Input | Mapping) for each in bounds):
            return bounds
        if len(bounds) != len(inputs := others.data.get("inputs", [])):
            raise ValueError("give {input: (low, high)}, or else a range for each of `inputs`, in their order")
        return as_inputs(bounds, [str(name) for name in inputs])

    @field_validator("missing", mode="before")
    @classmethod
    def _as_text(cls, marks: Any) -> Any:
        return [str(mark).strip() for mark in _listed(marks)]

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        delimiter = DELIMITER_NAMES.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or delimiter == '"' or not (delimiter.isprintable() or delimiter == "\t"):
            raise ValueError("expected one character other than a quote, or 'tab' or 'space'")
        return delimiter


def reading_of(options: Mapping[str, Any]) -> Reading:
    """From a call's arguments, in which None leaves an option at its default."""
    try:
        return Reading(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None


class Column(Document):
    name: str
    position: int
    """From 1."""
    kind: Kind
    use: Literal["input", "output"] | None
    reason: str | None = None
    """Why it is not used."""
    missing: int
    """How many rows have no value in it."""


class Preview(Document):
    """How a table reads. Once outputs are named, the fields that a target also has are the target's."""

    name: str
    format: Format
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    sheets: list[str] = []
    columns: list[Column]
    first_rows: list[list[float | str | None]]
    """A value for each of `columns`, as it is read."""
    total_rows: int
    """Before those with missing values are dropped."""
    rows: int
    inputs: list[Input]
    outputs: list[Output]
    description: str | None = None
    dropped_rows: list[Dropped]
    dropped_columns: list[Dropped]
    inputs_assumed: bool
    groups: list[str] | None = None
    bounded: list[str] = []
