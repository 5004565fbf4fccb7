"""The edge of a user's function: points become its arguments, and what it returns becomes rows of one fixed shape."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from surro.arrays import Array
from surro.targets.python import Declaration, parameters, passing

Rows = list[list[float]]


class WrongShape(Exception):
    """The function returned numbers, but not one for each output and point. No other point would fare better."""


class Caller:
    """`outputs` is None until the first result has shown what they are."""

    def __init__(self, function: Callable[..., Any], declaration: Declaration, outputs: list[str] | None) -> None:
        self.outputs = outputs
        self.vectorized = declaration.vectorized
        self.tensors = any("Tensor" in str(parameter.annotation) for parameter in parameters(function).values())
        self._function = function
        self._names = declaration.target.input_names
        self._classes = declaration.target.classes
        self._passing = passing(function, self._names)

    def __call__(self, rows: Rows) -> Rows:
        """One call: on one point, unless the function is vectorised."""
        result = self._call(rows)
        if type(result) is float and len(rows) == 1 == len(self.outputs or ()) and not self._classes:
            return [[result]]
        if result is None:
            raise ValueError("the function returned None")
        if hasattr(result, "_asdict") and set(self.outputs or ()) <= set(result._fields):
            result = result._asdict()
        self.outputs = self.outputs or _names_in(result)
        if isinstance(result, Mapping):
            if missing := [name for name in self.outputs if name not in result]:
                raise WrongShape(f"the function returned {list(result)}, which lacks the output {missing[0]!r}")
            result = tuple(result[name] for name in self.outputs)
        if self._classes:
            result = self._class_indices(result)
        values: Rows = _shaped(result, len(rows), len(self.outputs)).tolist()
        return values

    def wants_tensors(self, error: BaseException) -> bool:
        """Whether this is how torch code with no annotations refuses floats and arrays."""
        if self.tensors or "torch" not in sys.modules:
            return False
        if isinstance(error, AttributeError):
            return isinstance(error.obj, float | np.ndarray) and hasattr(sys.modules["torch"].Tensor, error.name or "")
        return isinstance(error, TypeError) and "Tensor" in str(error)

    def _call(self, rows: Rows) -> Any:
        if self._passing == "vector":
            return self._function(self._argument(np.array(rows if self.vectorized else rows[0])))
        values = [self._argument(value) for value in (np.array(rows).T.copy() if self.vectorized else rows[0])]
        if self._passing == "keywords":
            return self._function(**dict(zip(self._names, values, strict=True)))
        return self._function(*values)

    def _argument(self, value: float | Array) -> Any:
        return sys.modules["torch"].from_numpy(np.asarray(value)) if self.tensors else value

    def _class_indices(self, result: Any) -> Array:
        classes = self._classes or []
        labelled = isinstance(next(iter(np.ravel(result)), None), str)
        indices = _numbers([classes.index(label) for label in np.ravel(result)] if labelled else result)
        if not np.isin(indices[np.isfinite(indices)], range(len(classes))).all():
            raise ValueError(f"the function must return one of {classes}, or its index")
        return indices


def _names_in(first_result: Any) -> list[str]:
    if isinstance(first_result, Mapping):
        return list(first_result)
    count = len(first_result) if isinstance(first_result, tuple) else _numbers(first_result).size
    return ["output"] if count == 1 else [f"output{j + 1}" for j in range(count)]


def _shaped(result: Any, points: int, outputs: int) -> Array:
    """(points, outputs), with nothing broadcast. A square array is never met: no batch has that many points."""
    parts = [_numbers(part) for part in result] if isinstance(result, tuple | list) else []
    if len(parts) == outputs and all(part.size == points == max(part.shape, default=1) for part in parts):
        return np.column_stack([part.ravel() for part in parts])
    shapes = [part.shape for part in parts]
    if len(set(shapes)) <= 1:
        array = np.array(parts) if parts else _numbers(result)
        sides, wanted = ([side for side in shape if side != 1] for shape in (array.shape, (points, outputs)))
        if sides == wanted:
            return array.reshape(points, outputs)
        if sides == wanted[::-1]:
            return array.reshape(outputs, points).T
        shapes = [array.shape]
    raise WrongShape(
        f"the function returned values of shape {' and '.join(map(str, shapes[:8]))}, "
        f"but {points} point(s) and {outputs} output(s) need ({points}, {outputs})"
    )


def _numbers(value: Any) -> Array:
    if hasattr(value, "detach"):
        value = value.detach().cpu().numpy()
    if np.iscomplexobj(value):
        value = np.where(np.imag(value) == 0, np.real(value), np.nan)
    return np.asarray(np.ma.filled(value.astype(float), np.nan) if np.ma.isMA(value) else value, dtype=np.float64)
