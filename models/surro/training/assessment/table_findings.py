"""What a card says of a table's rows, besides the model's errors."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from surro.arrays import Array, Indices
from surro.model.card import Metrics, Outlier
from surro.model.metrics import Assessment, measure
from surro.model.network import Network
from surro.model.samples import Samples
from surro.targets.source import Table
from surro.training.coding.examples import Examples
from surro.training.coding.scalings import Scaling, input_encoder, output_decoder, softmax
from surro.training.data.data import Data
from surro.training.data.observations import Observations
from surro.training.data.statistics import ridge

_ROWS, _VALUES = 2000, 4_000_000  # the latter counts rows × inputs × outputs
_FEWEST = 12
_UNEXPLAINED = 1e-3
_LISTED_OUTLIERS, _LISTED_VALUES = 1000, 20_000


def linear_fit(data: Data, rows: Indices, folds: list[Indices], judged: Callable[[Samples], Assessment]) -> Metrics:
    """On the same held-out rows as the model, with no logarithms of its own choosing, and with the outliers."""
    known, classes = data.known, data.target.classes
    features = input_encoder(data.space, known.x, data.space.varying, "centred", logs=False)
    scaling = Scaling(features, softmax(len(classes)) if classes else output_decoder(known.y))
    examples = Examples(known, np.arange(known.y.shape[1]), scaling, rows)
    test = data.test if data.spares_groups else None
    tests = [(examples, test.rows)] if test else [(examples.without(fold), known[fold]) for fold in folds]
    parts = [
        (held.x, held.y, scaling.network((ridge(seen.sample.x, seen.sample.z)[0],))(held.x)) for seen, held in tests
    ]
    held_out = Samples(*map(np.vstack, zip(*parts, strict=True)))
    return measure(data.target, Assessment(held_out, test.method) if test else judged(held_out))


def listed_outliers(data: Data, rows: Observations, columns: Indices, network: Network) -> list[Outlier]:
    """`columns` are those of the wrong value in each row."""
    target = data.target
    first = np.argsort(rows.ids, kind="stable")[: min(_LISTED_OUTLIERS, _LISTED_VALUES // len(target.inputs))]
    rows, names = rows[first], target.output_names
    lines = [None] * len(rows) if data.lines is None else data.lines[rows.ids].tolist()
    each = zip(rows.ids.tolist(), lines, rows.x, rows.y, columns[first], np.nan_to_num(network(rows.x)), strict=True)
    return [
        Outlier(row=row, line=line, inputs=target.point(x), output=names[j], value=y[j], predicted=predicted[j])
        for row, line, x, y, j, predicted in each
    ]


def giveaway_inputs(table: Table, rng: np.random.Generator) -> dict[str, list[str]]:
    """Inputs that alone determine an output, as specific volume does density. Mostly they were not meant as inputs.

    Only among inputs that Surro assumed, and only if there are others.
    """
    target = table.target
    count = min(_ROWS, _VALUES // (table.x.shape[1] * table.y.shape[1] * 10))
    if not target.inputs_assumed or len(target.inputs) < 2 or count < _FEWEST:
        return {}
    rows = rng.permutation(len(table.x))[:count]
    found = {
        output: [name for name, x in zip(target.input_names, table.x[rows].T, strict=True) if _determines(x, y)]
        for output, y in zip(target.output_names, table.y[rows].T, strict=True)
    }
    return {output: names for output, names in found.items() if names}


def _determines(x: Array, y: Array) -> bool:
    """Whether, in the order of x, each y follows from those beside it."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    moves, changes = x[1:] != x[:-1], y[1:] != y[:-1]
    commonest = np.unique(y, return_counts=True)[1].max()
    if len(y) - commonest < _FEWEST:
        return False
    if not (changes & ~moves).any() and changes.sum() <= (len(y) - commonest) / 4:
        return True  # a few long runs of one value each
    ranks = rankdata(y)
    return bool(np.square(np.diff(ranks, 2)).mean() / 6 < _UNEXPLAINED * ranks.var())
