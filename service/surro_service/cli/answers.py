"""Batches of rows with the model's answers beside them, and those as CSV, JSON or plain lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import polars as pl

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.model.categories import category_indices
from surro.model.prediction import Prediction
from surro.targets.definition import Input, Output
from surro.targets.tables import numerals
from surro.targets.tables.columns import read_columns
from surro.targets.tables.documents import Reading
from surro.targets.tables.grid import Cells, Grid, quoted
from surro_service.cli.batches import find_inputs
from surro_service.cli.display import note, printable, some

# A spreadsheet runs a cell that begins with one of these, unless it is a number.
_FORMULA = r"^[=+\-@\t\r]"

Answered = tuple[pl.DataFrame, int]  # and how many of its columns were given


def answer(
    grids: Iterable[Grid],
    inputs: Sequence[Input],
    outputs: Sequence[Output],
    reading: Reading,
    predict: Callable[[Array], Prediction],
    flagged: bool,
) -> Iterator[Answered]:
    """`flagged` adds a column that says which rows are out of the domain."""
    outside = 0
    for grid in grids:
        places = find_inputs([cells.name for cells in grid.columns], inputs)
        used = replace(grid, columns=[grid.columns[place] for place in places])
        x = _numbers(used, inputs, reading)
        if _shows_decimal_comma(used, inputs):  # so that a short last batch is not left in doubt
            reading = reading.model_copy(update={"decimal": reading.decimal or ","})
        try:
            prediction = predict(x)
        except InvalidInput as error:
            raise _placed(error, grid) from None
        given = [(cells.name or f"column_{place}", _as_stored(cells)) for place, cells in enumerate(grid.columns, 1)]
        for place, column, values in zip(places, inputs, x.T, strict=True):
            shown = given[place][1] if column.categories else pl.Series(values)
            given[place] = (grid.columns[place].name or column.name, shown)
        added = list(_columns(prediction, inputs, outputs))
        if flagged:
            added.append(("out_of_domain", pl.Series(np.isin(np.arange(len(x)), prediction.out_of_domain_rows))))
        outside += len(prediction.out_of_domain_rows)
        yield _frame(given, added), len(given)
    if outside:
        note(f"warning: rows outside the model's domain, where its errors are not known: {outside:,}.")


def write_csv(batches: Iterable[Answered], file: BinaryIO) -> None:
    for number, (frame, _) in enumerate(batches):
        if number == 0:
            _write_rows(pl.DataFrame([frame.columns], orient="row"), file)
        _write_rows(frame, file)


def write_json(batches: Iterable[Answered], file: BinaryIO, about: dict[str, object]) -> None:
    """One object, whose `rows` are written as they come. An error on the way leaves it unfinished, and so invalid."""
    for number, (frame, _) in enumerate(batches):
        lead = ",\n" if number else json.dumps({**about, "rows": []}).removesuffix("]}") + "\n"
        file.write((lead + frame.write_ndjson().rstrip("\n").replace("\n", ",\n")).encode())
    file.write(b"\n]}\n")


def write_lines(batches: Iterable[Answered], file: BinaryIO) -> None:
    for frame, given in batches:
        for column in frame.get_columns()[given:]:
            file.write(f"{printable(f'{column.name} = {column.cast(pl.String).item()}')}\n".encode())


def _numbers(grid: Grid, inputs: Sequence[Input], reading: Reading) -> Array:
    """A grid of the inputs alone, as `(rows, inputs)`."""
    numeric = [place for place, column in enumerate(inputs) if not column.categories]
    x = np.empty((len(grid.lines), len(inputs)))
    if not len(x):
        return x
    figures = replace(grid, columns=[grid.columns[place] for place in numeric])
    read = read_columns(figures, [inputs[place].name for place in numeric], reading, ())
    for place, values in zip(numeric, read, strict=True):
        if values.fault and "decimal" in str(values.fault):
            raise values.fault
        x[:, place] = values.values if values.kind == "number" else numerals.plain(values.cells.written()).to_numpy()
    for place, column in enumerate(inputs):
        if column.categories:
            x[:, place] = category_indices(grid.columns[place].written().to_list(), column.categories)
    for row, place in np.argwhere(~np.isfinite(x))[:1].tolist():
        column, cell = inputs[place], grid.columns[place].written()[row] or ""
        expected = f"one of {some([repr(each) for each in column.categories], 20)}" if column.categories else "a number"
        raise InvalidInput(f"{_place(grid, row)}input {column.name!r} must be {expected}, not {quoted(cell)}.")
    return x


def _shows_decimal_comma(grid: Grid, inputs: Sequence[Input]) -> bool:
    numeric = [
        cells.text.head(100) for cells, column in zip(grid.columns, inputs, strict=True) if not column.categories
    ]
    return any(
        (numerals.matches(text, numerals.NUMBER[","]) & ~numerals.matches(text, numerals.NUMBER["."])).any()
        for text in numeric
    )


def _place(grid: Grid, row: int) -> str:
    return "" if grid.format == "frame" else f"{grid.place(row)}: "


def _placed(error: InvalidInput, grid: Grid) -> InvalidInput:
    """The model counts a batch's rows from 0, and the user a file's lines from 1."""
    if not isinstance(row := error.facts.get("row"), int):
        return error
    place = "the point" if grid.format == "frame" else grid.place(row)
    message = re.sub(rf"\brow {row}\b", place, str(error), count=1).removeprefix("the point: ")
    return InvalidInput(message.replace("Set out_of_domain to", "Set --out-of-domain to"))


def _as_stored(cells: Cells) -> pl.Series:
    stored_as_numbers = cells.text.is_null().all() and not cells.numbers.is_null().all()
    return cells.numbers if stored_as_numbers else cells.written()


def _columns(
    prediction: Prediction, inputs: Sequence[Input], outputs: Sequence[Output]
) -> Iterator[tuple[str, pl.Series]]:
    names = [output.name for output in outputs]
    if classes := outputs[0].classes:
        yield names[0], pl.Series(prediction.labels, dtype=pl.String)
        names = [f"p({label})" for label in classes]
    for place, name in enumerate(names):
        yield name, pl.Series(prediction.outputs[:, place])
        if prediction.lower is not None and prediction.upper is not None:
            yield f"{name}_lower", pl.Series(prediction.lower[:, place])
            yield f"{name}_upper", pl.Series(prediction.upper[:, place])
        if prediction.jacobian is not None:
            for by, column in enumerate(inputs):
                yield f"d({name})/d({column.name})", pl.Series(prediction.jacobian[:, place, by])


def _frame(given: list[tuple[str, pl.Series]], added: list[tuple[str, pl.Series]]) -> pl.DataFrame:
    """An answer never takes the place of a column of the same name, such as the true values."""
    columns: dict[str, pl.Series] = {}
    for suffix, side in (("_2", given), ("_predicted", added)):
        for name, values in side:
            while name in columns:
                name += suffix
            columns[name] = values
    return pl.DataFrame(columns)


def _write_rows(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Text stays text: an apostrophe keeps a spreadsheet from running it, and a terminal gets no control codes."""
    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(numerals.ANY_NUMBER)
    frame = frame.with_columns(pl.when(runs).then("'" + text).otherwise(text).replace("", None).name.keep())
    if file.isatty():
        frame = frame.with_columns(text.map_elements(printable, pl.String))
    file.write(frame.write_csv(include_header=False).encode())
