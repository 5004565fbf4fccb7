"""From a file, a frame or arrays to a `Table`, or to a `Preview` of one."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from surro.arrays import Array, Mask
from surro.errors import InvalidInput
from surro.schema import explain
from surro.targets.definition import Dropped, Input, Output, Target
from surro.targets.source import Table
from surro.targets.tables.columns import Values
from surro.targets.tables.documents import Column, Preview, Reading
from surro.targets.tables.files import read_file
from surro.targets.tables.frames import array_columns, frame_columns, grid_of, is_frame
from surro.targets.tables.grid import Cells, Grid, dropped
from surro.targets.tables.limits import MIN_ROWS
from surro.targets.tables.selection import Selection, select

FIRST_ROWS = 10
NOTES_LISTED = 20


def read_table(path: str | os.PathLike[str], **options: Any) -> Table:
    """Read a file. The options are the fields of `Reading`, and `outputs` is needed."""
    reading = _reading(options, needs_outputs=True)
    grid = read_file(Path(path), reading)
    return _table(grid, select(grid, reading), reading)


def as_table(data: Any, **options: Any) -> Table:
    """Take a data frame or a mapping of columns, with the options of `read_table`, or else a pair `(x, y)`.

    For a pair, `inputs` and `outputs` give names to the columns.
    """
    reading = _reading(options, needs_outputs=is_frame(data))
    if is_frame(data):
        grid = grid_of(frame_columns(data))
    elif isinstance(data, tuple | list) and len(data) == 2:
        x = _renamed(array_columns(data[0], "x"), reading.inputs, "inputs")
        y = _renamed(array_columns(data[1], "y"), reading.outputs, "outputs")
        grid = grid_of(x + y)
        positions = list(range(1, len(grid.columns) + 1))
        reading = reading.model_copy(update={"inputs": positions[: len(x)], "outputs": positions[len(x) :]})
    else:
        raise InvalidInput(f"expected a data frame or a pair (x, y), not {type(data).__name__}")
    return _table(grid, select(grid, reading), reading)


def preview_table(path: str | os.PathLike[str], **options: Any) -> Preview:
    """Show how `read_table` reads a file. Without `outputs`, every column that could be an input is shown as one."""
    reading = _reading(options, needs_outputs=False)
    grid = read_file(Path(path), reading)
    chosen = select(grid, reading)
    if reading.outputs:
        summary = _table(grid, chosen, reading).target.model_dump(exclude={"kind", "fingerprint"})
    else:
        summary = _summary(grid, chosen, reading, _complete_rows(chosen))
    uses = dict.fromkeys(chosen.inputs, "input") | dict.fromkeys(chosen.outputs, "output")
    columns = [
        Column.model_validate(
            {"name": column.name, "position": at + 1, "kind": column.kind, "use": uses.get(at)}
            | {"reason": chosen.reasons.get(at), "missing": int((~column.present).sum())}
        )
        for at, column in enumerate(chosen.columns)
    ]
    return Preview(
        **summary,
        **{name: getattr(grid, name) for name in ("format", "encoding", "delimiter", "sheet", "sheets")},
        columns=columns,
        first_rows=list(map(list, zip(*map(_first_values, chosen.columns), strict=True))),
        total_rows=len(grid.lines),
    )


def _reading(options: dict[str, Any], needs_outputs: bool) -> Reading:
    try:
        reading = Reading(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None
    if needs_outputs and not reading.outputs:
        raise InvalidInput("outputs: give at least one column to predict, by its name or its position from 1")
    return reading


def _renamed(columns: list[Cells], names: list[str | int], field: str) -> list[Cells]:
    if names and len(names) != len(columns):
        raise InvalidInput(f"{field} has {len(names)} names for {len(columns)} columns")
    return [replace(cells, name=str(name)) for cells, name in zip(columns, names, strict=False)] or columns


def _complete_rows(chosen: Selection) -> Mask:
    complete = np.ones(len(chosen.columns[0].values), dtype=bool)
    for at in [*chosen.inputs, *chosen.outputs]:
        complete &= chosen.columns[at].present
    return complete


def _table(grid: Grid, chosen: Selection, reading: Reading) -> Table:
    complete = _complete_rows(chosen)
    if complete.sum() < MIN_ROWS:
        why = "".join(f"; {report.count} dropped: {report.reason}" for report in _dropped_rows(grid, chosen)[:10])
        raise InvalidInput(f"a table needs at least {MIN_ROWS} complete rows, and this one has {complete.sum()}{why}")
    x, y = (_matrix([chosen.columns[at] for at in side], complete) for side in (chosen.inputs, chosen.outputs))
    digest = hashlib.sha256(repr((x.shape, y.shape)).encode())
    digest.update(x.data)
    digest.update(y.data)
    try:
        target = Target(**_summary(grid, chosen, reading, complete), kind="table", fingerprint=digest.hexdigest())
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None
    return Table(target, x, y)


def _matrix(columns: list[Values], rows: Mask) -> Array:
    """Labels are numbered again, since some may occur in dropped rows alone."""
    kept = [column.values if rows.all() else column.values[rows] for column in columns]
    for at, column in enumerate(columns):
        if column.labels:
            kept[at] = np.unique(kept[at], return_inverse=True)[1].astype(np.float64)
    return np.ascontiguousarray(np.array(kept).T)


def _summary(grid: Grid, chosen: Selection, reading: Reading, rows: Mask) -> dict[str, Any]:
    """The fields that a target and a preview share."""
    inputs, outputs = ([chosen.columns[at] for at in side] for side in (chosen.inputs, chosen.outputs))
    notes = [note for column in inputs + outputs for note in column.notes]
    return {
        "name": reading.name,
        "description": " ".join(notes[:NOTES_LISTED]) or None,
        "inputs": [_input(column, rows if rows.any() else column.present) for column in inputs],
        "outputs": [_output(column, rows) for column in outputs],
        "rows": int(rows.sum()),
        "dropped_rows": _dropped_rows(grid, chosen),
        "dropped_columns": [Dropped(name=chosen.columns[at].name, reason=why) for at, why in chosen.reasons.items()],
        "inputs_assumed": not reading.inputs,
    }


def _labels(column: Values, rows: Mask) -> list[str]:
    return [column.labels[int(code)] for code in np.unique(column.values[rows])]


def _input(column: Values, rows: Mask) -> Input:
    if column.labels:
        return Input(name=column.name, categories=_labels(column, rows))
    values = column.values[rows]
    if not len(values) or not np.isfinite(float(values.max()) - float(values.min())):
        raise InvalidInput(f"column {column.name!r} has no values, or a range too wide for float64")
    return Input(name=column.name, low=float(values.min()), high=float(values.max()))


def _output(column: Values, rows: Mask) -> Output:
    if not column.labels:
        return Output(name=column.name)
    classes = _labels(column, rows)
    if len(classes) < 2:
        raise InvalidInput(f"column {column.name!r} is {classes[0]!r} in every row, and a classifier needs two classes")
    return Output(name=column.name, classes=classes)


def _dropped_rows(grid: Grid, chosen: Selection) -> list[Dropped]:
    """Each row is counted once, under the first column in which it has no value."""
    reports, left = list(grid.dropped), np.ones(len(grid.lines), dtype=bool)
    for at in sorted([*chosen.inputs, *chosen.outputs]):
        column = chosen.columns[at]
        reports += dropped(f"the value of {column.name!r} is missing or infinite", grid.lines[left & ~column.present])
        left &= column.present
    return reports


def _first_values(column: Values) -> list[float | str | None]:
    written = column.cells.take(column.name, np.arange(min(FIRST_ROWS, len(column.values)))).written()
    return [
        float(value) if column.kind == "number" and np.isfinite(value) else (text or "")[:200] or None
        for value, text in zip(column.values, written, strict=False)
    ]
