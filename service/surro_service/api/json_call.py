"""A prediction in JSON.

The quick way reads the body with msgspec and packs its rows with `struct`. Both accept only what is plainly right.
Whatever they refuse is read again by pydantic and the library, which are slower but say exactly what is wrong.
Of a key that is given twice msgspec keeps the last, so the keys that it found are counted against the text's colons.
"""

import reprlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, starmap
from operator import itemgetter
from typing import Any, cast

import msgspec
import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.model.prediction import Prediction
from surro.model.rows import as_rows
from surro_service.api.bodies import SMALL_BYTES, parse_json
from surro_service.api.chunked_json import cut, dumps, encoded
from surro_service.api.predictor import Body, Reply
from surro_service.api.problems import validated
from surro_service.api.served import Served, check_rows
from surro_service.prediction import PredictOptions

JSON_HEADERS = {"content-type": "application/json"}

_FORMS = '"inputs" holds rows of one form: [[1, 2], [3, 4]] or [{"x": 1, "y": 2}]'
_Rows = list[list[float | str] | dict[str, float | str]]
_OPTIONS = list(PredictOptions.model_fields)
_REQUEST: msgspec.json.Decoder[Any] = msgspec.json.Decoder(
    msgspec.defstruct(
        "Request",
        [("inputs", _Rows), *((name, str | int | float | bool | None, msgspec.UNSET) for name in _OPTIONS)],
        forbid_unknown_fields=True,
        gc=False,
    )
)
_ROWS = msgspec.json.Decoder(_Rows)


@dataclass(slots=True)
class JsonCall:
    options: PredictOptions
    inputs: list[Any]
    earlier: Iterable[bytes] | None = None
    """Of a large request: JSON arrays of the rows that come before `inputs`."""
    named: bool | None = None

    def rows(self, served: Served) -> Array:
        if self.earlier is None:
            return self._array(self.inputs, served)
        packed, count = bytearray(), 0
        for rows in chain(map(_decoded, self.earlier), [self.inputs]):
            packed += self._block(rows, served, count).tobytes()
            check_rows(count := count + len(rows))
        return np.ndarray((count, len(served.inputs)), np.float64, packed)

    def reply(self, served: Served, prediction: Prediction) -> Reply:
        options, names = self.options, served.columns if self.named else None
        answer = {"model": served.name, "version": served.version, "outputs": encoded(prediction.outputs, names)}
        if prediction.labels is not None:
            answer["labels"] = prediction.labels
        if options.out_of_domain != "reject":
            answer["out_of_domain_rows"] = encoded(prediction.out_of_domain_rows)
        if prediction.jacobian is not None:
            answer["jacobian"] = encoded(prediction.jacobian)
        if prediction.hessian is not None:
            answer["hessian"] = encoded(prediction.hessian)
        if prediction.lower is not None and prediction.upper is not None:
            answer["lower"], answer["upper"] = encoded(prediction.lower, names), encoded(prediction.upper, names)
        if served.missed_goal:
            answer["tolerance_met"] = False
        return dumps(answer), JSON_HEADERS

    def _block(self, rows: list[Any], served: Served, first: int) -> Array:
        """As `_array`, for rows whose numbers begin at `first`."""
        try:
            return self._array(rows, served)
        except InvalidInput as error:
            row = cast(int, error.facts["row"])
            message = str(error).replace(f"row {row}", f"row {first + row}", 1)
            raise InvalidInput(message, **(error.facts | {"row": first + row})) from None

    def _array(self, rows: list[Any], served: Served) -> Array:
        if self.named is None and rows:
            self.named = type(rows[0]) is dict
        if served.row and type(rows) is list:
            try:
                packed = b"".join(starmap(served.row.pack, _in_order(rows, served.inputs) if self.named else rows))
                if len(packed) == len(rows) * served.row.size:
                    return np.ndarray((len(rows), len(served.inputs)), np.float64, packed)
            except (struct.error, KeyError):
                pass
        kind, words = (dict, "an object, like row 0") if self.named else (list, "a list of values")
        for number, row in enumerate(rows):
            if type(row) is not kind:
                raise InvalidInput(f"row {number}: expected {words}, but got {reprlib.repr(row)}; {_FORMS}", row=number)
        return as_rows(rows, served.model.card.inputs, "unknown")


class _Unchecked(list[Any]):
    """Rows that may hold anything, such as a boolean, which `struct` would take for a number."""


def read_json(body: Body) -> JsonCall:
    if len(body) > SMALL_BYTES:
        rest, earlier = cut(body, b"inputs")
        return JsonCall(*_read_carefully(rest), earlier)
    try:
        request = msgspec.structs.astuple(_REQUEST.decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError):
        return JsonCall(*_read_carefully(body))
    options, fields = _options(*request[1:])
    if colons := body.count(b":") - fields:
        _refuse_duplicates(body, request[0], colons)
    return JsonCall(options, request[0])


def _refuse_duplicates(text: Body, rows: list[Any], colons: int) -> None:
    """`colons` should be one for each key of a row. Any more are in strings, or follow a duplicate."""
    named = bool(rows) and type(rows[0]) is dict  # rows of both forms are refused later
    if colons != (sum(map(len, rows)) if named else 0):
        parse_json(text)


@lru_cache(4096, typed=True)
def _options(*values: object) -> tuple[PredictOptions, int]:
    """And how many fields the request has."""
    given = {name: value for name, value in zip(_OPTIONS, values, strict=True) if value is not msgspec.UNSET}
    return validated(PredictOptions, given), len(given) + 1


def _read_carefully(body: Body) -> tuple[PredictOptions, _Unchecked]:
    example = '{"model": "drag", "inputs": [[20, 1.5]]}'
    if not isinstance(fields := parse_json(body), dict):
        raise InvalidInput(f"the body must be a JSON object such as {example}, not {reprlib.repr(fields)}")
    options = validated(PredictOptions, {name: value for name, value in fields.items() if name != "inputs"}, "inputs")
    if not isinstance(rows := fields.get("inputs"), list):
        given = f"got {reprlib.repr(rows)}" if "inputs" in fields else "the field is missing"
        raise InvalidInput(f"inputs: expected a list of rows, as in {example}, but {given}")
    return options, _Unchecked(rows)


def _decoded(chunk: bytes) -> list[Any]:
    try:
        rows = _ROWS.decode(chunk)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _Unchecked(parse_json(chunk))
    _refuse_duplicates(chunk, rows, chunk.count(b":"))
    return rows


def _in_order(rows: list[Any], names: list[str]) -> Iterable[Iterable[object]]:
    """The values of each row that is an object with as many names as it should have."""
    values = map(itemgetter(*names), (row for row in rows if type(row) is dict and len(row) == len(names)))
    return values if len(names) > 1 else zip(values)
