"""A loaded version, with what every request needs of it worked out once."""

from dataclasses import replace
from struct import Struct

import numpy as np

from surro.arrays import Array
from surro.errors import TooLarge
from surro.model.model import Model
from surro.model.prediction import Prediction
from surro.model.rows import Indexed
from surro.model.samples import Samples
from surro_service.api import metrics
from surro_service.prediction import MAX_ROWS, MAX_VALUES, PredictOptions

# Work is counted in multiplications by a weight.
_QUICK = 10_000_000  # about a millisecond, which the event loop can spare
_WRITING_A_NUMBER = 400
_SEARCHING_THE_DATA = 50_000  # for nearness to a table's rows, or for an interval
_DERIVATIVE = 10  # along one direction, relative to the value

_OBJECT_BYTES = 24 << 10  # of the Python objects around a model's arrays


class Served:
    def __init__(self, name: str, version: int, model: Model) -> None:
        no_samples = Samples(*(np.empty((0, array.shape[1])) for array in vars(model.samples).values()))
        self.name, self.version = name, version
        self.model = replace(model, samples=no_samples)  # they are half of a small model, and only plots need them
        self.size = _size(model)
        """Bytes of memory, roughly."""
        card = model.card
        self.inputs, self.columns = card.target.input_names, card.columns
        self.missed_goal = card.tolerance_met is False
        self.row = None if any(column.categories for column in card.inputs) else Struct(f"{len(self.inputs)}d")
        """Packs a row of numbers; None when an input is text."""
        self._work = model.network.weights + _WRITING_A_NUMBER * len(self.columns)
        self._rows, self.outside = metrics.ROWS.labels(name), metrics.OUT_OF_DOMAIN_ROWS.labels(name)

    def is_quick(self, rows: int, options: PredictOptions) -> bool:
        searches = (not self.model.domain.is_box) + (options.interval is not None)
        work = self._work * (1 + _DERIVATIVE * self._directions(options)) + _SEARCHING_THE_DATA * searches
        return rows * work <= _QUICK

    def predict(self, x: Array, options: PredictOptions) -> Prediction:
        """Every protocol's one way to the model."""
        check_rows(len(x))
        values = len(x) * len(self.columns) * (1 + self._directions(options))
        if values > MAX_VALUES:
            message = f"the answer would hold {values:,} numbers, and the limit is {MAX_VALUES:,}; send fewer rows"
            raise TooLarge(message, limit=MAX_VALUES)
        rows = x if self.row else Indexed(x)
        prediction = self.model.predict(
            rows, options.out_of_domain, jacobian=options.jacobian, hessian=options.hessian, interval=options.interval
        )
        self._rows.inc(len(x))
        if outside := len(prediction.out_of_domain_rows):
            self.outside.inc(outside)
        return prediction

    def _directions(self, options: PredictOptions) -> int:
        width = len(self.inputs)
        return width * (options.jacobian + width * options.hessian)


def _size(model: Model) -> int:
    """The kernel has a copy of the weights, and a card takes about six times the size of its JSON."""
    parts = model.network, model.network, model.domain, model.intervals
    arrays = sum(array.nbytes for part in parts if part for array in part.tensors().values())
    return arrays + 6 * len(model.card.model_dump_json()) + _OBJECT_BYTES


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise TooLarge(f"the request has more than {MAX_ROWS:,} rows; send them in several", limit=MAX_ROWS)
