import re
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro import InvalidInput
from surro.model.rows import as_rows
from surro.targets.definition import Input
from surro.targets.tables.read import as_table

NUMBERS = [Input(name="v", low=0, high=50), Input(name="area", low=0, high=3)]
MIXED = [NUMBERS[0], Input(name="colour", categories=["red", "green"])]
ROWS = [[20, 1.5], [30, 2]]
COLUMNS = {"area": [1.5, 2], "v": [20, 30]}


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        tuple(map(tuple, ROWS)),
        np.array(ROWS, np.float32),
        np.array(ROWS, ">f8"),
        np.array(ROWS, object),
        np.asfortranarray(ROWS),
        list(np.array(ROWS)),
        [{"area": 1.5, "v": 20}, {"v": np.int8(30), "area": Fraction(2)}],
        COLUMNS,
        pd.DataFrame(COLUMNS, index=[7, 3]),
        pl.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).to_records(index=False),
    ],
)
def test_every_form_of_rows(data):
    x = as_rows(data, NUMBERS)
    assert (x.tolist(), x.dtype, x.flags.c_contiguous) == (ROWS, np.float64, True)


@pytest.mark.parametrize(
    "data", [[20, 1.5], np.array([20, 1.5]), {"area": np.array(1.5), "v": 20}, pd.DataFrame(COLUMNS).iloc[0]]
)
def test_every_form_of_one_row(data):
    assert as_rows(data, NUMBERS).tolist() == [20, 1.5]


def test_no_rows():
    assert as_rows([], NUMBERS).shape == as_rows([], MIXED).shape == as_rows(np.empty((0, 2)), MIXED).shape == (0, 2)


def test_named_arrays_broadcast():
    x = as_rows({"v": [[1], [2], [3]], "area": np.array([0.5, 1.5])}, NUMBERS)
    assert (x.shape, x[2, 0].tolist()) == ((3, 2, 2), [3, 0.5])


@pytest.mark.parametrize(
    "data",
    [
        [[1, "green"], [2, "red"]],
        np.array([[1, 1], [2, 0]]),
        {"v": [1, 2], "colour": np.array(["green", "red"])},
        pd.DataFrame({"v": [1, 2], "colour": pd.Categorical(["green", "red"])}),
        pl.DataFrame({"v": [1, 2], "colour": ["green", "red"]}),
    ],
)
def test_categories(data):
    assert as_rows(data, MIXED).tolist() == [[1, 1], [2, 0]]


def test_the_frame_that_a_table_was_made_from():
    columns = {"on": [True, False], "dose": pd.Categorical([1.5, 0.5]), "site": [" x", "y "]}
    frame = pd.concat([pd.DataFrame(columns).assign(y=[i, -i]) for i in range(20)])
    table = as_table(frame, name="table", outputs=["y"])
    np.testing.assert_array_equal(as_rows(frame[table.target.input_names], table.target.inputs), table.x)


def test_a_named_number_is_not_the_index_of_a_category_that_is_a_number():
    gears = [Input(name="gears", categories=["1", "2", "3"])]
    assert as_rows({"gears": [1, "2", 3]}, gears).tolist() == [[0], [1], [2]]
    with pytest.raises(InvalidInput, match="expected one of '1', '2', '3', but got 0"):
        as_rows({"gears": 0}, gears)
    with pytest.raises(InvalidInput, match="but got 1"):
        as_rows([[1]], gears, "unknown")


@pytest.mark.parametrize("value", [np.nan, -np.inf, True, np.True_, "1.5", None, 1j, 10**400, [1.0], b"1"], ids=type)
@pytest.mark.parametrize("form", ["lists", "dicts", "columns"])
def test_what_is_not_a_finite_number_is_refused_by_row_and_input(value, form):
    data = {
        "lists": [[1, 1], [1, value]],
        "dicts": [{"v": 1, "area": 1}, {"v": 1, "area": value}],
        "columns": {"v": 1, "area": [1, value]},
    }[form]
    with pytest.raises(InvalidInput, match="row 1, input 'area': expected a finite number") as caught:
        as_rows(data, NUMBERS)
    assert caught.value.facts == {"row": 1, "input": "area"}


@pytest.mark.parametrize(
    ("data", "inputs", "message"),
    [
        ([[1, 2], [1]], NUMBERS, "row 1 has 1 value(s), but the model takes 2: 'v', 'area'"),
        (np.ones((4, 3)), NUMBERS, "row 0 has 3 value(s)"),
        (np.ones(4), NUMBERS[:1], "Give each value a row of its own"),
        (np.ones((1, 1, 2)), NUMBERS, "shape (1, 1, 2)"),
        ([[1, 2], 3], NUMBERS, "row 1: expected a list or named values, but got 3"),
        ([{"v": 1}], NUMBERS, "row 0: missing input 'area'"),
        ([{"v": 1, "aera": 2}], NUMBERS, "row 0: unknown input 'aera'. Did you mean 'area'?"),
        (pd.DataFrame({**COLUMNS, "force": 0}), NUMBERS, "unknown input 'force'"),
        (pd.DataFrame([[1, 2, 3]], columns=["v", "v", "area"]), NUMBERS, "two columns of the same name"),
        ({"v": [1, 2], "area": [1, 2, 3]}, NUMBERS, "shapes do not match"),
        ([True, 1], NUMBERS, "row 0, input 'v': expected a finite number, but got True"),
        (np.ones((1, 2), bool), NUMBERS, "but got True"),
        (np.array([["1", "2"]]), NUMBERS, "but got '1'"),
        (np.ma.masked_equal(ROWS, 30), NUMBERS, "row 1, input 'v'"),
        ([[1, "blue"]], MIXED, "row 0, input 'colour': expected one of 'red', 'green' (or its index), but got 'blue'"),
        (np.array([[1, 0.5]]), MIXED, "but got 0.5"),
        ([[1, 2]], MIXED, "but got 2"),
    ],
)
def test_refusals_name_the_cause(data, inputs, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        as_rows(data, inputs)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["red", "", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["v", "colour", "area"]), inner),
    max_leaves=8,
)


@given(JSON, st.sampled_from([NUMBERS, MIXED, NUMBERS[:1]]))
@settings(max_examples=400, deadline=None, derandomize=True)
def test_any_json_gives_finite_rows_or_a_refusal(data, inputs):
    try:
        x = as_rows(data, inputs)
    except InvalidInput:
        return
    assert x.shape[-1] == len(inputs)
    assert np.isfinite(x).all()
