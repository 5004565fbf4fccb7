"""From a file, a frame or arrays to a `Table`, or to a `Preview` of one."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput
from surro.schema import explain
from surro.targets.definition import Dropped, Input, Output, Target
from surro.targets.rounding import snapped
from surro.targets.source import Table, box
from surro.targets.tables.columns import Values
from surro.targets.tables.documents import Column, Preview, Reading, reading_of
from surro.targets.tables.files import read_file
from surro.targets.tables.frames import array_columns, frame_columns, grid_of, is_frame
from surro.targets.tables.grid import Cells, Grid, dropped
from surro.targets.tables.limits import MIN_ROWS
from surro.targets.tables.placeholders import written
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

    For a pair, `inputs` and `outputs` give names to the columns, and `groups` may also be a label for each row.
    """
    if is_frame(data):
        reading, grid = _reading(options, needs_outputs=True), grid_of(frame_columns(data))
    elif isinstance(data, tuple | list) and len(data) == 2:
        grid, reading = _of_pair(data[0], data[1], options)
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
    reading = reading_of(options)
    if needs_outputs and not reading.outputs:
        raise InvalidInput("outputs: give at least one column to predict, by its name or its position from 1")
    return reading


def _of_pair(x: Any, y: Any, options: dict[str, Any]) -> tuple[Grid, Reading]:
    names = _reading({side: options.get(side) for side in ("inputs", "outputs")}, needs_outputs=False)
    inputs = _renamed(array_columns(x, "x"), names.inputs, "inputs")
    columns = inputs + _renamed(array_columns(y, "y"), names.outputs, "outputs")
    positions = list(range(1, len(columns) + 1))
    options = options | {"inputs": positions[: len(inputs)], "outputs": positions[len(inputs) :]}
    groups = options.get("groups")
    if groups is not None and np.ndim(groups) == 1 and len(groups) > len(inputs):  # too many to be columns
        columns += frame_columns({"group": groups})
        options["groups"] = len(columns)
    return grid_of(columns), _reading(options, needs_outputs=False)


def _renamed(columns: list[Cells], names: list[str | int], field: str) -> list[Cells]:
    if names and len(names) != len(columns):
        raise InvalidInput(f"{field} has {len(names)} names for {len(columns)} columns")
    return [replace(cells, name=str(name)) for cells, name in zip(columns, names, strict=False)] or columns


def _complete_rows(chosen: Selection) -> Mask:
    complete = np.ones(len(chosen.columns[0].values), dtype=bool)
    for at in chosen.used:
        complete &= chosen.columns[at].present
    return complete


def _table(grid: Grid, chosen: Selection, reading: Reading) -> Table:
    complete = _complete_rows(chosen)
    if complete.sum() < MIN_ROWS:
        why = "".join(f"; {report.count} dropped: {report.reason}" for report in _dropped_rows(grid, chosen)[:10])
        raise InvalidInput(f"a table needs at least {MIN_ROWS} complete rows, and this one has {complete.sum()}{why}")
    x, y = (_matrix([chosen.columns[at] for at in side], complete) for side in (chosen.inputs, chosen.outputs))
    groups = _groups(chosen, complete)
    try:
        target = Target(**_summary(grid, chosen, reading, complete), kind="table")
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None
    if target.bounded:
        x = _within_bounds(x, target, grid, np.flatnonzero(complete))
    target = target.model_copy(update={"fingerprint": _fingerprint(target, x, y, groups)})
    return Table(target, x, y, groups, None if grid.format == "frame" else grid.lines[complete].astype(np.int64))


def _fingerprint(target: Target, x: Array, y: Array, groups: Indices | None) -> str:
    digest = hashlib.sha256(repr((x.shape, y.shape)).encode())
    for values in (x, y) if groups is None else (x, y, groups):
        digest.update(values.data)
    if target.groups is not None or target.bounded:
        digest.update(repr((target.groups, target.bounded, [each.bounds for each in target.inputs])).encode())
    return digest.hexdigest()


def _groups(chosen: Selection, rows: Mask) -> Indices | None:
    """A number from 0 for each row, which is the same for rows that agree in all the columns of `groups`."""
    if not chosen.groups:
        return None
    columns = [chosen.columns[at] for at in sorted(chosen.groups)]
    groups = np.zeros(rows.sum(), dtype=np.int64)
    for column in columns:
        codes = np.unique(column.values[rows], return_inverse=True)[1]
        groups = np.unique(groups * len(groups) + codes, return_inverse=True)[1]
    if not groups.any():
        names = " and ".join(repr(column.name) for column in columns)
        raise InvalidInput(f"groups: every row has the same {names}, and it takes two groups to hold one out")
    return groups


def _within_bounds(x: Array, target: Target, grid: Grid, rows: Indices) -> Array:
    low, high = box(target)
    x = snapped(x, low, high)
    if (outside := (x < low) | (x > high)).any():
        row, at = np.argwhere(outside)[0]
        name, count = target.inputs[at].name, outside[:, at].sum()
        raise InvalidInput(
            f"bounds: {count} row(s) have {name!r} outside [{low[at]}, {high[at]}], such as {x[row, at]} in "
            f"{grid.place(rows[row])}. Widen the bounds, or remove those rows",
            line=int(grid.lines[rows[row]]),
            column=name,
        )
    return x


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
        "inputs": [_input(chosen.columns[at], rows, chosen.bounds.get(at)) for at in chosen.inputs],
        "outputs": [_output(column, rows) for column in outputs],
        "rows": int(rows.sum()),
        "dropped_rows": _dropped_rows(grid, chosen),
        "dropped_columns": [Dropped(name=chosen.columns[at].name, reason=why) for at, why in chosen.reasons.items()],
        "inputs_assumed": not reading.inputs,
        "groups": None if chosen.groups is None else [chosen.columns[at].name for at in sorted(chosen.groups)],
        "bounded": [chosen.columns[at].name for at in chosen.inputs if at in chosen.bounds],
    }


def _labels(column: Values, rows: Mask) -> list[str]:
    return [column.labels[int(code)] for code in np.unique(column.values[rows])]


def _input(column: Values, rows: Mask, given: Input | None) -> Input:
    if given:
        return given.model_copy(update={"name": column.name})
    rows = rows if rows.any() else column.present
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
    for at in chosen.used:
        column = chosen.columns[at]
        for number, rows in column.placeholders.items():
            reason = f"the value of {column.name!r} is {written(number)}, read as missing; missing=none keeps it"
            reports += dropped(reason, grid.lines[left & rows])
            left &= ~rows
        reports += dropped(f"the value of {column.name!r} is missing or infinite", grid.lines[left & ~column.present])
        left &= column.present
    return reports


def _first_values(column: Values) -> list[float | str | None]:
    cells = column.cells.take(column.name, np.arange(min(FIRST_ROWS, len(column.values)))).written()
    return [
        float(value) if column.kind == "number" and np.isfinite(value) else (text or "")[:200] or None
        for value, text in zip(column.values, cells, strict=False)
    ]
