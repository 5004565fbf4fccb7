"""A table's rows in the terms of a model that was not trained on it: its columns, categories and classes."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.model.categories import category_indices
from surro.targets.definition import Target
from surro.targets.tables.columns import Values
from surro.targets.tables.documents import Reference, reading_of
from surro.targets.tables.files import read_file
from surro.targets.tables.frames import array_columns, frame_columns, grid_of, is_frame
from surro.targets.tables.grid import Grid
from surro.targets.tables.selection import select

UNKNOWN = -1.0  # a category that the model does not have, and so outside its domain


def rows_for(target: Target, table: Any, options: Mapping[str, Any]) -> tuple[Array, Array, int]:
    """The inputs and outputs of the complete rows of a file, a frame or a pair `(x, y)`, and how many were not.

    `options` are those of `Reading`. Columns are found by the target's names, unless `inputs` or `outputs` lists them.
    """
    reading = reading_of(options)
    inputs, outputs = _listed(reading.inputs, target.input_names), _listed(reading.outputs, target.output_names)
    if isinstance(table, str | os.PathLike):
        grid = read_file(Path(table), reading.model_copy(update={"inputs": inputs, "outputs": outputs}))
    elif is_frame(table):
        grid = grid_of(frame_columns(table))
    elif isinstance(table, tuple | list) and len(table) == 2:
        grid, inputs, outputs = _of_pair(table[0], table[1], inputs, outputs)
    else:
        raise InvalidInput(f"expected a function, a file, a data frame or a pair (x, y), not {type(table).__name__}")
    labels = [*(column.categories for column in target.inputs), *(column.classes for column in target.outputs)]
    categorical = [name for name, known in zip([*inputs, *outputs], labels, strict=True) if known]
    chosen = select(grid, reading.model_copy(update={"inputs": inputs, "outputs": outputs, "categorical": categorical}))
    columns = [chosen.columns[at] for at in [*chosen.inputs, *chosen.outputs]]
    rows = np.column_stack([_numbers(column, known) for column, known in zip(columns, labels, strict=True)])
    if not (complete := np.isfinite(rows).all(axis=1)).any():
        raise InvalidInput("no row of the table has a value in every column that the model needs")
    x, y = rows[complete, : len(inputs)], rows[complete, len(inputs) :]
    if target.classes and (unknown := y[:, 0] == UNKNOWN).any():
        label = columns[-1].labels[int(columns[-1].values[complete][unknown.argmax()])]
        raise InvalidInput(f"column {columns[-1].name!r} holds {label!r}, which is none of the model's classes")
    return np.ascontiguousarray(x), y, int((~complete).sum())


def _listed(given: list[Reference], names: list[str]) -> list[Reference]:
    if given and len(given) != len(names):
        raise InvalidInput(f"give a column for each of {', '.join(map(repr, names))}, in that order")
    return given or [*names]


def _of_pair(
    x: Any, y: Any, inputs: list[Reference], outputs: list[Reference]
) -> tuple[Grid, list[Reference], list[Reference]]:
    """A frame's columns go by name, and an array's by position."""
    left, right = (
        frame_columns(data)
        if is_frame(data)
        else [replace(cells, name=f"column {n} of {what}") for n, cells in enumerate(array_columns(data, what), 1)]
        for what, data in (("x", x), ("y", y))
    )
    for what, data, columns, wanted in (("x", x, left, inputs), ("y", y, right, outputs)):
        if not is_frame(data) and len(columns) != len(wanted):
            raise InvalidInput(f"{what} has {len(columns)} column(s), and the model needs {len(wanted)}")
    positions: list[Reference] = [*range(1, len(left) + len(right) + 1)]
    inputs, outputs = (
        inputs if is_frame(x) else positions[: len(left)],
        outputs if is_frame(y) else positions[len(left) :],
    )
    return grid_of(left + right), inputs, outputs


def _numbers(column: Values, known: list[str] | None) -> Array:
    if known is None:
        if column.labels:
            raise InvalidInput(f"column {column.name!r} holds text, such as {column.labels[0]!r}, and not numbers")
        return column.values
    indices = np.nan_to_num(category_indices(column.labels, known), nan=UNKNOWN)
    return np.where(column.present, indices[np.nan_to_num(column.values).astype(np.int64)], np.nan)
