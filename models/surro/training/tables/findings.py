"""What a table's card says besides the model's errors."""

import math

import numpy as np
from pydantic import JsonValue

from surro.arrays import Indices
from surro.model.card import Findings, Method, Metrics, Outlier
from surro.model.network import Network
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.targets.source import Table
from surro.training.metrics import measure, nrmse, worst_mse
from surro.training.recipe.coding import decoder_for
from surro.training.run import Run
from surro.training.scaling import standardising
from surro.training.tables.coding import features
from surro.training.tables.contest import Contest
from surro.training.tables.learner import Pace
from surro.training.tables.linear import Linear
from surro.training.tables.part import Part
from surro.training.tables.rows import Rows

LISTED_OUTLIERS = 1000
_LISTED_VALUES = 20_000
_USELESS = 0.95  # NRMSE


def findings(table: Table, parts: list[Part], network: Network, samples: Samples) -> Findings:
    names = table.target.output_names
    blends: dict[str, JsonValue] = {
        names[part.outputs[0]] if len(part.outputs) == 1 else "all outputs": {
            f"{i}: {entry.learner.name}": round(share, 3) for i, (share, entry) in enumerate(part.contest.chosen, 1)
        }
        for part in parts
    }
    rows = np.concatenate([part.outliers.rows for part in parts])
    columns = np.concatenate([part.outputs[part.outliers.columns] for part in parts])
    sound = ~np.isin(parts[0].contest.held.index, rows)
    sound |= not sound.any()
    kept = Samples(samples.x[sound], samples.y[sound], samples.predicted[sound])
    warnings = _unlearned(table.target, kept)
    if len(rows):
        warnings.append(
            f"{len(rows)} outlier(s) were left out of training, but count in the metrics and intervals; "
            f"on the other rows the NRMSE is {nrmse(kept.y, kept.predicted).max():.3g}"
        )
    return Findings(
        used={"method": "blend", "folds": len(parts[0].contest.folds), "blend": blends},
        outlier_count=len(rows),
        outliers=_listed(table, rows, columns, network),
        warnings=warnings,
    )


def _listed(table: Table, rows: Indices, columns: Indices, network: Network) -> list[Outlier]:
    target, names = table.target, table.target.output_names
    first = np.argsort(rows, kind="stable")[: min(LISTED_OUTLIERS, _LISTED_VALUES // len(target.inputs))]
    return [
        Outlier(row=int(row), inputs=target.point(table.x[row]), output=names[j], value=table.y[row, j], predicted=y[j])
        for row, j, y in zip(rows[first], columns[first], np.nan_to_num(network(table.x[rows[first]])), strict=True)
    ]


def _unlearned(target: Target, samples: Samples) -> list[str]:
    if target.classes:
        right = (samples.predicted.argmax(axis=1) == samples.y[:, 0]).sum()
        useless = np.array([right <= np.unique(samples.y, return_counts=True)[1].max()])
    else:
        useless = nrmse(samples.y, samples.predicted) > _USELESS
    names = [repr(name) for name, bad in zip(target.output_names, useless, strict=True) if bad]
    shown = ", ".join(names[:10]) + ", …" * (len(names) > 10)
    return [f"on unseen rows the model is hardly better than a constant for {shown}"] if names else []


def linear_fit(table: Table, folds: list[Indices], method: Method, run: Run) -> Metrics:
    """On the same folds as the model, with no logarithms and no rows set aside."""
    decoder = decoder_for(table, "auto") if table.target.classes else standardising(table.y)
    rows = Rows(table, features(table, logs=False), decoder, run.rng.permutation(len(table.x)))
    contest = Contest(rows, folds, rows.index[:0], math.inf, rows.columns)
    contest.enter(Linear(), Pace(run, math.inf))
    return measure(table.target, contest.samples(), method)


def train_mse(table: Table, network: Network, rng: np.random.Generator) -> float | None:
    if table.target.classes:
        return None
    rows = rng.permutation(len(table.x))[: int(np.clip(5e8 / network.work, 200, 20_000))]
    return worst_mse(table.y[rows], network(table.x[rows]))
