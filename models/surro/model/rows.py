"""Whatever a caller passes as inputs, as float64 rows. Needs only NumPy, so the service and its client share it."""

import math
import reprlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput, suggestion
from surro.model.categories import NumbersAs, ambiguous_numbers, category_indices
from surro.targets.definition import Input

_PLAIN = {float, int, np.float64}  # exact types, which leave out bool
_LARGEST = sys.float_info.max


@dataclass(frozen=True)
class Indexed:
    """Rows in which a category is always its index, as in `model.samples.x`, a binary body or an export."""

    rows: Any


def as_rows(data: Any, inputs: Sequence[Input], numbers_as: NumbersAs = "rows") -> Array:
    """Finite values in a C-contiguous array whose last axis follows `inputs`; a category becomes its index.

    One row (a list, a 1-D array, a dict of scalars) gives `(inputs,)`. Several (a 2-D array, a list of lists or of
    dicts, a data frame) give `(rows, inputs)`. A dict of arrays is broadcast, and gives their shape + `(inputs,)`.
    `numbers_as` says what a number that is given by position means for a category.
    """
    if type(data) is Indexed:
        data, numbers_as = data.rows, "indices"
    if (row := _plain_row(data, inputs)) is not None:
        return row
    if isinstance(data, list | tuple):
        if len(data) == 1 and (row := _plain_row(data[0], inputs)) is not None:
            return row[None]
        if data and not _is_row(data[0]):
            return _from_lists([data], inputs, numbers_as).ravel()
        return _from_lists(data, inputs, numbers_as)
    if hasattr(data, "columns"):
        if len({*map(str, data.columns)}) < len(data.columns):
            raise InvalidInput("the data frame has two columns of the same name")
        return _from_columns({str(name): data[name] for name in data.columns}, inputs, _by_name(numbers_as))
    if _is_named(data):
        return _from_columns(dict(data), inputs, _by_name(numbers_as))
    x = _as_array(data)
    if x.dtype.names:
        return _from_columns({name: x[name] for name in x.dtype.names}, inputs, _by_name(numbers_as))
    if x.ndim > 2:
        raise InvalidInput(f"expected one row or a 2-D array of rows, but got an array of shape {x.shape}")
    rows = _from_array(x if x.ndim == 2 else x.reshape(1, -1), inputs, numbers_as)
    return rows if x.ndim == 2 else rows.ravel()


def rows_of_call(x: tuple[Any, ...], named: dict[str, Any], inputs: Sequence[Input]) -> Array:
    """`as_rows` of a call's arguments: `f(rows)`, `f(20, 1.5)` or `f(v=20, area=1.5)`. The last two broadcast."""
    if not x:
        return as_rows(named, inputs)
    if named:
        raise InvalidInput(f"give the inputs by position or by name, not both (got {_listed(list(named))} by name)")
    if len(x) == 1:
        return as_rows(x[0], inputs)
    if len(x) != len(inputs):
        raise _wrong_width(0, len(x), [column.name for column in inputs])
    named = {column.name: values for column, values in zip(inputs, x, strict=True)}
    return _from_columns(named, inputs, "arguments") if (row := _plain_row(named, inputs)) is None else row


def shaped_like(rows: Array, values: Array) -> Any:
    """`(rows, columns, …)` values, with the first axis shaped as the rows were given.

    A lone row of a lone column loses both axes: SciPy's optimisers expect a number, a gradient and a square Hessian.
    """
    if rows.ndim == 1:
        return values[0, 0] if values.shape[1] == 1 else values[0]
    return values if rows.ndim == 2 else values.reshape(rows.shape[:-1] + values.shape[1:])


def _plain_row(data: Any, inputs: Sequence[Input]) -> Array | None:
    """A short cut for the call in an inner loop: one row of plain numbers, with nothing wrong."""
    if type(data) not in (list, tuple, dict) or len(data) != len(inputs):
        return None
    values: Any = [data.get(column.name) for column in inputs] if type(data) is dict else data
    for value, column in zip(values, inputs, strict=True):
        if type(value) not in _PLAIN or not -_LARGEST <= value <= _LARGEST or column.categories:
            return None
    return np.array(values, np.float64)


def _by_name(numbers_as: NumbersAs) -> NumbersAs:
    return "numerals" if numbers_as == "rows" else numbers_as


def _is_named(data: Any) -> bool:
    """Whether it is a dict, or a series whose index holds names."""
    return isinstance(data, Mapping) or (hasattr(data, "keys") and all(isinstance(key, str) for key in data.keys()))  # noqa: SIM118


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | Mapping) or getattr(item, "ndim", 0) > 0


def _as_array(data: Any) -> np.ndarray[Any, Any]:
    """An array that keeps each value's type: NumPy alone would read `[1.0, True]` as two numbers."""
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    return np.array(data, object) if isinstance(data, list | tuple) else np.asarray(data)


def _from_lists(rows: Sequence[Any], inputs: Sequence[Input], numbers_as: NumbersAs) -> Array:
    if set(map(type, rows)) <= {list, tuple} and set(map(len, rows)) == {len(inputs)}:
        values = list(chain.from_iterable(rows))
    else:
        names = dict.fromkeys(column.name for column in inputs)
        values = [value for number, row in enumerate(rows) for value in _in_order(row, names, number)]
        if any(map(_is_named, rows)):
            mixed = numbers_as == "rows" and not all(map(_is_named, rows))
            numbers_as = "arguments" if mixed else _by_name(numbers_as)
    return _from_array(_narrowed(values).reshape(len(rows), len(inputs)), inputs, numbers_as)


def _narrowed(values: list[Any]) -> np.ndarray[Any, Any]:
    """float64 when every value is a plain number, which spares a look at each one."""
    try:
        return np.fromiter(values, np.float64 if set(map(type, values)) <= _PLAIN else object, len(values))
    except OverflowError:
        return np.fromiter(values, object, len(values))


def _in_order(row: Any, names: dict[str, None], number: int) -> Any:
    if _is_named(row):
        _check_names(dict.fromkeys(row.keys()), names, f"row {number}: ", row=number)
        return [row[name] for name in names]
    if not _is_row(row):
        raise InvalidInput(f"row {number}: expected a list or named values, but got {reprlib.repr(row)}", row=number)
    if len(row) != len(names):
        raise _wrong_width(number, len(row), list(names))
    return row


def _check_names(given: Mapping[Any, Any], names: dict[str, None], where: str, **facts: object) -> None:
    if given.keys() == names.keys():
        return
    expected = f"The inputs are {_listed(list(names))}."
    for name in map(str, given):
        if name not in names:
            hint = suggestion(name, [known for known in names if known not in given])
            raise InvalidInput(f"{where}unknown input {name[:256]!r}.{hint} {expected}", input=name[:256], **facts)
    missing = [name for name in names if name not in given]
    raise InvalidInput(f"{where}missing input {_listed(missing)}. {expected}", input=missing[0], **facts)


def _wrong_width(row: int, width: int, names: list[str]) -> InvalidInput:
    hint = ". Give each value a row of its own, as in [[1.0], [2.0]]" if len(names) == 1 and width > 1 else ""
    message = f"row {row} has {width} value(s), but the model takes {len(names)}: {_listed(names)}{hint}"
    return InvalidInput(message, row=row)


def _listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def _from_array(x: np.ndarray[Any, Any], inputs: Sequence[Input], numbers_as: NumbersAs) -> Array:
    if x.shape[1] != len(inputs):
        raise _wrong_width(0, x.shape[1], [column.name for column in inputs])
    if x.dtype.kind in "fiu" and not any(column.categories for column in inputs):
        rows = np.require(x, np.float64, ["C", "A"])
        if np.isfinite(rows).all():
            return rows
    return _side_by_side([_column(x[:, i], column, numbers_as) for i, column in enumerate(inputs)])


def _from_columns(columns: Mapping[Any, Any], inputs: Sequence[Input], numbers_as: NumbersAs) -> Array:
    _check_names(columns, dict.fromkeys(column.name for column in inputs), "")
    values = [_column(_as_array(columns[column.name]), column, numbers_as) for column in inputs]
    shapes = {column.name: array.shape for column, array in zip(inputs, values, strict=True) if array.size != 1}
    try:
        return _side_by_side(values)
    except ValueError:
        raise InvalidInput(f"the inputs' shapes do not match: {reprlib.repr(shapes)}") from None


def _side_by_side(columns: list[Array]) -> Array:
    return np.ascontiguousarray(np.stack(np.broadcast_arrays(*columns), axis=-1))


def _column(values: np.ndarray[Any, Any], column: Input, numbers_as: NumbersAs) -> Array:
    if column.categories:
        return _categories(values, column, numbers_as)
    if values.dtype.kind == "O":
        values = _narrowed(values.ravel().tolist()).reshape(values.shape)
    if values.dtype.kind in "fiu":
        numbers = values.astype(np.float64)
    else:
        numbers = np.array([_number(value) for value in values.flat]).reshape(values.shape)
    _refuse_gaps(numbers, values, column, "a finite number")
    return numbers


def _number(value: Any) -> float:
    """NaN for what is not a number."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    try:
        return (
            float(value)
            if isinstance(value, Real | Decimal) and not isinstance(value, bool | np.timedelta64)
            else math.nan
        )
    except (OverflowError, ValueError):
        return math.nan


def _categories(values: np.ndarray[Any, Any], column: Input, numbers_as: NumbersAs) -> Array:
    categories = column.categories or []
    keys = values.ravel().tolist()
    if values.dtype.kind not in "fiu":
        keys = [key if type(key) is str else _text_or_number(key) for key in keys]
    numbers = np.array(category_indices(keys, categories, numbers_as), dtype=np.float64).reshape(values.shape)
    if numbers_as in ("rows", "arguments") and (unread := np.isnan(numbers)).any():
        _refuse_ambiguous(keys[row := int(unread.argmax())], row, column)
    or_index = " (or its index)" if numbers_as in ("rows", "indices") else ""
    _refuse_gaps(numbers, values, column, f"one of {_listed(categories)}{or_index}")
    return numbers


def _refuse_ambiguous(value: Any, row: int, column: Input) -> None:
    if either := ambiguous_numbers(column.categories or []).get(value):
        message = (
            f"row {row}, input {column.name!r}: {value:g} may be the category {either[0]!r}, or the index of "
            f"{either[1]!r}. Give the category as text, or the inputs by name; or wrap rows of indices in surro.Indexed"
        )
        raise InvalidInput(message, row=row, input=column.name)


def _text_or_number(value: Any) -> str | float:
    """A boolean is spelled out, as it was when the table was read."""
    return str(value) if isinstance(value, str | bool | np.bool_) else _number(value)


def _refuse_gaps(numbers: Array, values: np.ndarray[Any, Any], column: Input, expected: str) -> None:
    if not (finite := np.isfinite(numbers)).all():
        row = int(np.argmin(finite))
        value = values.item(row)
        too_long = isinstance(value, int) and value.bit_length() > 1000
        shown = "an integer too large for float64" if too_long else reprlib.repr(value)
        message = f"row {row}, input {column.name!r}: expected {expected}, but got {shown}"
        raise InvalidInput(message, row=row, input=column.name)
