import numpy as np
import pandas as pd
import polars as pl
import pytest

from surro.errors import InvalidInput
from surro.targets.tables import as_table, load_table, save_table

DATA = {"x": [1.0, 2.0, None, 4.0, 5.0], "m": ["a", "b", "a", None, "a"], "y": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize(
    "frame",
    [
        DATA,
        pl.DataFrame(DATA),
        pd.DataFrame(DATA),
        pd.DataFrame(DATA).convert_dtypes(),
        pd.DataFrame(DATA).astype({"m": "category"}).assign(t=pd.date_range("2024-01-01", periods=5)),
    ],
)
def test_frames(frame):
    table = as_table(frame, outputs="y")
    assert (table.x.tolist(), table.y.tolist()) == ([[1, 0], [2, 1], [5, 0]], [[1], [2], [5]])
    assert [report.lines for report in table.target.dropped_rows] == [[3], [4]]


def test_declared_categories_stay_categories():
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": pd.Categorical([0, 1, 1])})
    assert as_table(frame, outputs="y").target.classes == ["0", "1"]


def test_pairs():
    x = np.arange(8).reshape(4, 2)
    table = as_table((x, x[:, 0] ** 2))
    assert (table.target.input_names, table.target.output_names, table.y.shape) == (["x1", "x2"], ["y"], (4, 1))
    assert as_table((x[:, 0], x), inputs="id").target.output_names == ["y1", "y2"]
    assert as_table((x.tolist(), ["a", "b", "a", "b"]), outputs="kind").target.classes == ["a", "b"]
    frame = pd.DataFrame(DATA)
    assert as_table((frame[["x", "m"]], frame["y"])).target.fingerprint == as_table(DATA, outputs=3).target.fingerprint


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((np.ones((4, 2)), np.ones(3)), "differ in length: 3 and 4 rows"),
        ((np.ones((4, 2, 2)), np.ones(4)), "x must have the shape"),
        (([[1, 2], [3]], [1, 2]), "x must have the shape"),
        (([], []), "x must have the shape"),
        ((np.ones(4) * 1j, np.ones(4)), "one real number"),
        (([1, np.nan], [1, 2]), "at least 2 complete rows, and this one has 1"),
        (([1e308, -1e308], [1, 2]), "too wide"),
        (np.ones((4, 2)), "a data frame or a pair"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InvalidInput, match=message):
        as_table(data)


def test_values_are_stored_exactly_and_the_fingerprint_follows_them():
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(5, 3)))
    table = as_table((x, x[:, :2]))
    loaded = load_table(table.target, save_table(table))
    assert (loaded.x.tolist(), loaded.y.tolist()) == (x.tolist(), x[:, :2].tolist())
    assert as_table((x, np.nextafter(x[:, :2], 9))).target.fingerprint != table.target.fingerprint
