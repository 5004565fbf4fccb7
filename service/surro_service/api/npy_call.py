"""A prediction in NumPy's `.npy` format, with its options in the query and the headers."""

import io
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from surro.arrays import Array
from surro.errors import InvalidInput, TooLarge
from surro.model.prediction import Prediction
from surro_service.api.predictor import Body, Reply
from surro_service.api.problems import validated
from surro_service.api.served import Served, check_rows
from surro_service.prediction import MAX_VALUES, NPY, PredictOptions

_MAX_HEADER = 1000  # ten times that of a plain array


@dataclass(slots=True)
class NpyCall:
    options: PredictOptions
    x: NDArray[Any]

    def rows(self, served: Served) -> Array:
        return self.x

    def reply(self, served: Served, prediction: Prediction) -> Reply:
        named = {
            "outputs": prediction.outputs,
            "out_of_domain_rows": None if self.options.out_of_domain == "reject" else prediction.out_of_domain_rows,
            "jacobian": prediction.jacobian,
            "hessian": prediction.hessian,
            "lower": prediction.lower,
            "upper": prediction.upper,
        }
        arrays = {name: np.ascontiguousarray(array) for name, array in named.items() if array is not None}
        headers = {
            "content-type": NPY,
            "surro-model": served.name,
            "surro-version": str(served.version),
            "surro-arrays": ",".join(arrays),
        }
        if served.missed_goal:
            headers["surro-tolerance-met"] = "false"
        parts = [part for array in arrays.values() for part in (_header(array.shape, array.dtype.str), array.data)]
        return b"".join(parts), headers


def read_query(query: bytes) -> PredictOptions:
    pairs = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    if len(fields := dict(pairs)) < len(pairs):
        raise InvalidInput("the query gives a parameter twice")
    if "model" not in fields:
        raise InvalidInput("with a .npy body, name the model in the query: /predict?model=NAME")
    return validated(PredictOptions, fields, text=True)


def read_npy(options: PredictOptions, body: Body) -> NpyCall:
    """The array is a view of the body. Only numbers are accepted, so nothing is ever unpickled."""
    start = 10 + int.from_bytes(body[8:10], "little") + 2 * (body[6:7] != b"\x01")
    shape, fortran, dtype = _parsed(bytes(body[: min(start, _MAX_HEADER)]))
    if dtype.kind not in "fiu":
        raise InvalidInput(f"the array must hold floats or integers, not {str(dtype)[:100]}")
    if len(shape) != 2 or min(shape) < 0:
        raise InvalidInput(f"the array must be 2-D, (rows, inputs), but its shape is {shape}")
    check_rows(shape[0])
    if max(count := math.prod(shape), shape[1]) > MAX_VALUES:
        raise TooLarge(f"an array of shape {shape} is over the limit of {MAX_VALUES:,} numbers", limit=MAX_VALUES)
    if len(body) - start != count * dtype.itemsize:
        needed = f"{count * dtype.itemsize:,} bytes of {dtype}"
        raise InvalidInput(f"an array of shape {shape} takes {needed}, but the body has {len(body) - start:,}")
    return NpyCall(options, np.ndarray(shape, dtype, body, start, order="F" if fortran else "C"))


@lru_cache(256)
def _parsed(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    file = io.BytesIO(header)
    try:
        read = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}[npy.read_magic(file)]
        shape, fortran, dtype = read(file)
    except Exception:  # NumPy parses the header as a Python literal, which can fail in many ways
        raise InvalidInput("the body is not a .npy file, as numpy.save writes for an array of numbers") from None
    return tuple(map(int, shape)), fortran, dtype


@lru_cache(256)
def _header(shape: tuple[int, ...], dtype: str) -> bytes:
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    return file.getvalue()
