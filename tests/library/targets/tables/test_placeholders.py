import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro.errors import InvalidInput
from surro.targets.tables import as_table, preview_table, read_table

ROWS = 200
EVEN = np.random.default_rng(0).random(ROWS)
GAPS = np.arange(3, ROWS, 20)


def csv(**columns):
    columns = {"x": EVEN[::-1], "y": EVEN} | columns
    rows = zip(*(np.resize(values, ROWS).tolist() for values in columns.values()), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def with_gaps(values, number, rows=GAPS):
    values = np.resize(values, ROWS).astype(float)
    values[rows] = number
    return values


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize(
    ("values", "number"),
    [
        *((EVEN, number) for number in (-999, -200, 9999, -1, -99.9, -999.25, 99, -32768, 1e30, 9.969209968386869e36)),
        (EVEN, float(np.float32(-999.9))),
        (10 * EVEN, -1),
        (np.round(18 + 60 * EVEN), -1),
        (50 * EVEN - 10, -200),
        (1500 * EVEN**3, -200),
        (1e6 * EVEN, -999),
        ([0.5, 1.5, 2.5], -999),
    ],
)
def test_a_customary_number_far_from_the_rest_is_missing_and_listed(read, column, values, number):
    content = csv(**{column: with_gaps(values, number)})
    table = read(content)
    [report] = table.target.dropped_rows
    assert (report.lines, table.target.rows) == ((GAPS + 2).tolist(), ROWS - len(GAPS))
    assert f"{column!r} is {number!r}".removesuffix(".0") in report.reason
    assert read(content, missing="none").target.rows == ROWS


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize(
    "values",
    [
        with_gaps(1000 + EVEN, 0),
        [-1, 1],
        [-1, 1, 1],
        [-1, 0, 1],
        [-1, 1, 0, 0, 0.1],
        [-1, 0, 0.1, 0.2],
        [-1, 0, 1, 2, 3, 5, 10],
        [-200, -100, 20, 20, 150],
        [10, 100, 500, 999, 999],
        np.arange(-1, 40),
        np.clip(3 * EVEN - 1.5, -1, 1),
        with_gaps(998 + EVEN / 2, 999),
        with_gaps(600 * EVEN - 300, -200),
        with_gaps(EVEN, -1, [7]),
    ],
)
def test_zero_levels_classes_and_limits_are_values(read, column, values):
    assert read(csv(**{column: values})).target.rows == ROWS


@pytest.mark.parametrize(
    ("column", "values", "number"),
    [
        ("x", with_gaps(1000 * EVEN, -1), -1),
        ("x", with_gaps(np.arange(1, 22), -1), -1),
        ("x", with_gaps(EVEN - 0.25, -1), -1),
        ("x", with_gaps(EVEN, -999, [7]), -999),
        ("x", [1, 10, 100, 9999], 9999),
        ("y", np.where(EVEN < 0.5, -1, 1 + EVEN), -1),
        ("y", with_gaps([0, 1, 2], 999), 999),
    ],
)
def test_a_doubt_is_refused_with_the_options_that_settle_it(read, column, values, number):
    content = csv(**{column: values})
    with pytest.raises(InvalidInput, match=rf"line \d+, column '{column}'.*missing={number} to drop.*missing=none"):
        read(content)
    assert read(content, missing="none").target.rows == ROWS
    assert read(content, missing=number).target.rows == (np.resize(values, ROWS) != number).sum()


def test_one_column_settles_the_doubt_in_another_and_there_may_be_several_numbers(read):
    y = with_gaps(with_gaps(with_gaps(EVEN, -1), -999, [0, 1]), 9999, [5, 6])
    table = read(csv(x=with_gaps(1000 * EVEN, -1, GAPS + 1), y=y))
    assert sorted(report.count for report in table.target.dropped_rows) == [2, 2, 10, 10]


def test_what_the_user_declares_stands(read):
    content = csv(x=with_gaps(EVEN, -1), run=with_gaps(np.arange(20), 9999), coat=["none", "zinc"])
    assert read(content, bounds={"x": (-1, 1)}, groups="run").target.rows == ROWS
    assert read(content, missing="none").target.inputs[-1].categories == ["none", "zinc"]
    assert read(csv(y=with_gaps([0, 1], -999)), categorical="y").target.classes == ["-999.0", "0.0", "1.0"]
    assert as_table((with_gaps(EVEN, -999), EVEN)).target.rows == ROWS


def test_a_preview_and_a_column_that_is_mostly_gaps(saved):
    preview = preview_table(saved(csv(x=with_gaps(EVEN, -999), z=with_gaps(EVEN, -999, range(150)))), outputs="y")
    assert [column.missing for column in preview.columns] == [10, 0, 150]
    assert "-999 stands for none" in preview.columns[2].reason


@given(st.sampled_from([-999, -200, -1, 99, 9999]), st.floats(1e-3, 1e3), st.integers(3, 40), st.integers(0, 99))
@settings(max_examples=60, deadline=None, derandomize=True)
def test_an_even_sweep_is_whole_wherever_it_ends(tmp_path_factory, number, step, levels, seed):
    sweep = number - np.sign(number) * step * np.arange(levels)
    path = tmp_path_factory.getbasetemp() / "sweep.csv"
    path.write_text(csv(x=np.concatenate([sweep, np.random.default_rng(seed).choice(sweep, ROWS)])))
    assert read_table(path, outputs="y").target.rows == ROWS
