"""Tables for tests."""

import numpy as np

from surro.targets.definition import Input, Output, Target
from surro.targets.source import Table


def table(x, y=None, *, categories=None, classes=None, scales=None, assumed=False, groups=None, bounds=None):
    """Columns are x0, x1, … and y0, y1, …

    `categories` is `{column: count}`, `bounds` `{column: (low, high)}`, `scales` `{name: scale}`, and `groups` a label
    for each row.
    """
    x = np.asarray(x, dtype=np.float64).reshape(len(x), -1)
    y = np.zeros((len(x), 1)) if y is None else np.asarray(y, dtype=np.float64).reshape(len(x), -1)
    categories, scales = categories or {}, scales or {}
    inputs = [
        Input(name=f"x{i}", categories=[f"c{k}" for k in range(categories[i])])
        if i in categories
        else Input(name=f"x{i}", low=float(column.min()), high=float(column.max()), scale=scales.get(f"x{i}"))
        for i, column in enumerate(x.T)
    ]
    for i, (low, high) in (bounds or {}).items():
        inputs[i] = Input(name=f"x{i}", low=low, high=high)
    outputs = [Output(name=f"y{j}", classes=classes, scale=scales.get(f"y{j}")) for j in range(y.shape[1])]
    target = Target(name="rows", kind="table", inputs=inputs, outputs=outputs, rows=len(x), inputs_assumed=assumed)
    names = None if groups is None else ["run"] * bool(len(groups))
    target = target.model_copy(update={"groups": names, "bounded": [f"x{i}" for i in bounds or {}]})
    return Table(target, x, y, np.asarray(groups) if names else None)
