"""Tables for tests."""

import numpy as np

from surro.targets.definition import Input, Output, Target
from surro.targets.source import Table


def table(x, y=None, *, categories=None, classes=None, scales=None, assumed=False):
    """`categories` is `{column: count}`, and `scales` is `{name: scale}`. Columns are x0, x1, … and y0, y1, …"""
    x = np.asarray(x, dtype=np.float64).reshape(len(x), -1)
    y = np.zeros((len(x), 1)) if y is None else np.asarray(y, dtype=np.float64).reshape(len(x), -1)
    categories, scales = categories or {}, scales or {}
    inputs = [
        Input(name=f"x{i}", categories=[f"c{k}" for k in range(categories[i])])
        if i in categories
        else Input(name=f"x{i}", low=float(column.min()), high=float(column.max()), scale=scales.get(f"x{i}"))
        for i, column in enumerate(x.T)
    ]
    outputs = [Output(name=f"y{j}", classes=classes, scale=scales.get(f"y{j}")) for j in range(y.shape[1])]
    target = Target(name="rows", kind="table", inputs=inputs, outputs=outputs, rows=len(x), inputs_assumed=assumed)
    return Table(target, x, y)
