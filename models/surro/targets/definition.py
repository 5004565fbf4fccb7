"""A target's definition: its inputs with their ranges, and its outputs."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from surro.errors import InvalidInput
from surro.schema import Document, Label, Name, Number
from surro.targets.formula import Formula

MAX_COLUMNS = 2000
MAX_FORMULA_INPUTS = 100
MAX_FORMULA_OUTPUTS = 100
MAX_FORMULA_TEXT = 200_000  # characters, over all outputs

Scale = Literal["linear", "log"]


class Input(Document):
    """A number between `low` and `high`, or one of `categories`."""

    name: Label
    low: Number | None = None
    high: Number | None = None
    categories: list[Label] | None = None
    scale: Scale | None = None
    """How the input is fitted; Surro chooses when it is not given. A `log` input is also tested log-uniformly."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.categories is not None:
            if self.low is not None or self.high is not None or not self.categories:
                raise ValueError(f"input {self.name!r} takes either low and high, or a list of categories")
        elif self.low is None or self.high is None:
            raise ValueError(f"input {self.name!r} needs both low and high")
        elif self.low > self.high:
            raise ValueError(f"input {self.name!r}: low ({self.low}) must be less than high ({self.high})")
        elif not math.isfinite(self.high - self.low):
            raise ValueError(f"input {self.name!r}: the range from {self.low} to {self.high} is too wide for float64")
        elif self.scale == "log" and self.low <= 0:
            raise ValueError(f"input {self.name!r} has a log scale, so low ({self.low}) must be above 0")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        """The range as numbers, in which a category is its index."""
        if self.low is None or self.high is None:
            return 0.0, len(self.categories or ()) - 1.0
        return self.low, self.high

    def shown(self, value: float) -> float | str:
        """A value as users write it."""
        return self.categories[int(value)] if self.categories else float(value)


class Output(Document):
    """A number or, with `classes`, a label."""

    name: Label
    formula: str | None = None
    classes: Annotated[list[Label], Field(min_length=2, max_length=1000)] | None = None
    """Makes the target a classifier. A formula then gives the index of the class."""
    scale: Scale | None = None
    """How the output is fitted; Surro chooses when it is not given."""


class Dropped(Document):
    """Something in a table that is not used, and why."""

    reason: str
    name: str | None = None
    """The column."""
    count: int | None = None
    """How many rows."""
    lines: list[int] | None = None
    """The first of those rows, by their place in the file from 1."""


class Target(Document):
    """What a model is trained on. Two targets are the same function exactly when they are equal."""

    name: Name
    kind: Literal["formula", "python", "table"] = "formula"
    description: Annotated[str, Field(max_length=10_000)] | None = None
    inputs: Annotated[list[Input], Field(min_length=1, max_length=MAX_COLUMNS)]
    outputs: Annotated[list[Output], Field(min_length=1, max_length=MAX_COLUMNS)]
    fingerprint: str | None = None
    """A hash of a table's values, or of a Python function's source and version."""
    rows: int | None = None
    """How many rows of a table are used."""
    dropped_rows: list[Dropped] = []
    dropped_columns: list[Dropped] = []
    inputs_assumed: bool = False
    """Whether Surro, and not the user, picked a table's inputs."""
    groups: list[Label] | None = None
    """A table's columns whose rows are held out together. Null leaves them to Surro, and `[]` says there are none."""
    bounded: list[Label] = []
    """A table's inputs whose `low` and `high` were given as `bounds`: the box that was sampled."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        _refuse_repeats([*self.input_names, *self.output_names], "name")
        _refuse_repeats(self.classes or (), "class")
        if len(self.outputs) > 1 and any(output.classes for output in self.outputs):
            raise ValueError("an output with classes must be the only output; make a target for each")
        for column in self.inputs:
            _refuse_repeats(column.categories or (), "category")
            if self.kind != "table" and column.categories:
                raise ValueError(f"input {column.name!r} needs low and high: only a table has categories")
            if self.kind != "table" and column.low == column.high:
                raise ValueError(f"input {column.name!r}: low ({column.low}) must be less than high ({column.high})")
        if self.kind == "formula":
            self.formulas()
        return self

    def formulas(self) -> list[Formula]:
        """Each output's formula, parsed."""
        if len(self.inputs) > MAX_FORMULA_INPUTS or len(self.outputs) > MAX_FORMULA_OUTPUTS:
            raise InvalidInput(
                f"a formula target has at most {MAX_FORMULA_INPUTS} inputs and {MAX_FORMULA_OUTPUTS} outputs"
            )
        if (size := sum(len(output.formula or "") for output in self.outputs)) > MAX_FORMULA_TEXT:
            raise InvalidInput(f"the formulas have {size:,} characters in all, and the limit is {MAX_FORMULA_TEXT:,}")
        parsed = []
        for output in self.outputs:
            if output.formula is None:
                raise InvalidInput(f"output {output.name!r} needs a formula")
            try:
                parsed.append(Formula.parse(output.formula, self.input_names))
            except InvalidInput as error:
                raise InvalidInput(f"formula of {output.name!r}: {error}", **error.facts) from None
        return parsed

    @property
    def input_names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def output_names(self) -> list[str]:
        return [column.name for column in self.outputs]

    @property
    def classes(self) -> list[str] | None:
        return self.outputs[0].classes

    def point(self, row: Iterable[float]) -> dict[str, float | str]:
        """A row of inputs by name, for reports."""
        return {column.name: column.shown(value) for column, value in zip(self.inputs, row, strict=True)}


def _refuse_repeats(labels: Iterable[str], what: str) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise ValueError(f"duplicate {what} {label!r}: it is used {count} times")
