"""Tables whose columns already have names and types: Parquet files, data frames and arrays."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from surro.errors import InvalidInput
from surro.targets.tables import limits
from surro.targets.tables.documents import Format
from surro.targets.tables.grid import PADDING, Cells, Grid, counted


def read_parquet(path: Path) -> Grid:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        # Lists and bytes are of no use, and may unpack to any size.
        frame = scan.with_columns(
            pl.lit(None).alias(name) for name, kind in scan.collect_schema().items() if _is_opaque(kind)
        ).collect()
        return grid_of(frame_columns(frame), "parquet")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(f"the Parquet file is truncated or damaged ({str(error).splitlines()[0]})") from None


def grid_of(columns: list[Cells], format: Format = "frame") -> Grid:
    lengths = sorted({len(column.text) for column in columns})
    if len(lengths) > 1:
        raise InvalidInput(f"the columns differ in length: {lengths[0]} and {lengths[-1]} rows")
    if not any(lengths):
        raise InvalidInput("the table is empty")
    return Grid(format, columns, counted(lengths[0]))


def is_frame(data: object) -> bool:
    """A polars or pandas frame, or a mapping from names to columns."""
    return isinstance(data, Mapping) or hasattr(data, "columns")


def frame_columns(frame: Any) -> list[Cells]:
    if isinstance(frame, pl.DataFrame):
        return [_column(series.name, series) for series in frame.iter_columns()]
    return [_column(str(name), values) for name, values in frame.items()]


def array_columns(data: Any, what: str) -> list[Cells]:
    """The columns of `x` or `y`, under their own names or else as x1, x2, … and y or y1, y2, …"""
    if is_frame(data):
        return frame_columns(data)
    if getattr(data, "name", None):
        return [_column(str(data.name), data)]
    array = np.asarray(data, dtype=None if hasattr(data, "dtype") else object)
    if array.ndim not in (1, 2) or not array.size or any(np.ndim(cell) for cell in array.flat[:1]):
        raise InvalidInput(f"{what} must have the shape (rows,) or (rows, columns), and rows of one length")
    array = array.reshape(len(array), -1)
    limits.check_shape(*array.shape)
    names = ["y"] if (what, array.shape[1]) == ("y", 1) else [f"{what}{at}" for at in counted(array.shape[1])]
    return [_column(name, column) for name, column in zip(names, array.T, strict=True)]


def _column(name: str, values: Any) -> Cells:
    if isinstance(values, pl.Series):
        return _of_series(name, values)
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim != 1 or array.dtype.kind == "c":
        raise InvalidInput(f"column {name!r} must have one real number or one label for each row")
    if array.dtype.kind in "fiu":
        cells = Cells.of_numbers(name, pl.Series(array.astype(np.float64)))
    else:
        cells = Cells.of_values(name, (array.astype(str) if array.dtype.kind in "mMS" else array).tolist())
    return replace(cells, labels=str(getattr(values, "dtype", "")) == "category")


def _of_series(name: str, series: pl.Series) -> Cells:
    if series.dtype.is_numeric():
        return Cells.of_numbers(name, series)
    if _is_opaque(series.dtype) or series.dtype == pl.Duration:
        return Cells.of_values(name, series.to_list())
    cells = Cells.of_text(name, series.cast(pl.String).str.strip_chars(PADDING))
    return replace(cells, labels=isinstance(series.dtype, pl.Categorical | pl.Enum))


def _is_opaque(kind: pl.DataType) -> bool:
    return kind.is_nested() or kind in (pl.Binary, pl.Object)
