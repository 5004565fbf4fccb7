"""A table's features, and the scale on which each output is learned."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from surro.arrays import Array
from surro.model.network import AFFINE, LOG, ONE_HOT, Decoder, Encoder
from surro.targets.definition import Input
from surro.targets.source import Table
from surro.training.encoding import is_log_spread, survey
from surro.training.scaling import Feature, encoder, mean_and_deviation, one_sign, ranged, rms, standardising
from surro.training.tables.learner import Pace
from surro.training.tables.programme import cross_predicted
from surro.training.tables.rows import Rows

_PILOT_ROWS = 400


def features(table: Table, logs: bool = True) -> Encoder:
    """A column that is spread over decades gives two, since the output may follow either it or its logarithm."""
    some = survey(table.x)
    return encoder(f for i, column in enumerate(table.target.inputs) for f in _features(i, column, some[:, i], logs))


def _features(source: int, column: Input, values: Array, logs: bool) -> Iterator[Feature]:
    low, high = column.bounds
    if low == high:
        return
    if column.categories:
        first = len(column.categories) == 2  # of two categories, one says it all
        yield from (Feature(source, ONE_HOT, k, (values == k).mean(), 2) for k in range(first, len(column.categories)))
        return
    if not (logs and column.scale == "log"):
        yield _standard(source, column, values, None)
    if logs and column.scale != "linear":
        origin = -float(np.median(values[values > 0])) / 4 if low == 0 and values.any() else 0.0
        skewed = is_log_spread(values - origin) and (low != 0 or values.mean() < 0.1 * high)
        if column.scale == "log" or (skewed and not low <= origin <= high):
            yield _standard(source, column, values, origin)


def _standard(source: int, column: Input, values: Array, origin: float | None) -> Feature:
    (mean,), (deviation,) = mean_and_deviation((values if origin is None else np.log(np.abs(values - origin)))[:, None])
    if deviation < 1e-300:
        return ranged(source, *column.bounds, origin)
    return Feature(source, AFFINE if origin is None else LOG, origin or 0.0, mean, 1 / deviation)


def decoding(rows: Rows, pace: Pace) -> Decoder:
    """An undeclared output is learned by its logarithm if it spans decades, or if a quick trial does better so."""
    table, (output, *others) = rows.table, rows.table.target.outputs
    if output.classes:
        return rows.decoder
    y = table.y[rows.index]
    usual = standardising(y, rows.decoder.is_log)
    if others or output.scale or not one_sign(table.y)[0] or np.abs(y).max() / 5 < np.abs(y).min():
        return usual
    if len(rows) < 10 or not rows.features:
        return usual
    linear, log = (replace(rows[:_PILOT_ROWS], decoder=standardising(y, log)) for log in (False, True))
    ratio = _trial(log, pace.share(0.5)) / max(_trial(linear, pace), 1e-300)
    return log.decoder if ratio < (3 if usual.is_log[0] else 0.85) else linear.decoder


def _trial(rows: Rows, pace: Pace) -> float:
    with np.errstate(over="ignore"):
        predicted = rows.decoder(cross_predicted(rows, rows.index[:0], 3, pace))
    return float(rms(np.nan_to_num(predicted - rows.raw.y))[0])
