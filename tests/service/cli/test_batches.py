"""From the bytes of a table to those of its answers, for a function that adds its inputs."""

import csv
import io
import json

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro import InvalidInput
from surro.model.prediction import Prediction
from surro.targets.definition import Input, Output
from surro.targets.tables import read_table
from surro.targets.tables.documents import Reading
from surro_service.cli import batches
from surro_service.cli.answers import answer, write_csv, write_json
from tests.needs import SHARED, require

V, AREA = (Input(name=name, low=0, high=1) for name in ("v", "area"))
METAL = Input(name="metal", categories=["Tin", "1", "zinc"])


def answered(content, inputs=(V, AREA), **options):
    def add(x):
        with np.errstate(over="ignore"):
            return Prediction(x.sum(axis=1, keepdims=True), np.empty(0, np.int64))

    reading, stream = Reading(**options), io.BytesIO(content.encode() if isinstance(content, str) else content)
    return answer(batches.read_batches(stream, inputs, reading, 1), inputs, [Output(name="sum")], reading, add, False)


def as_csv(content, inputs=(V, AREA), **options):
    write_csv(answered(content, inputs, **options), file := io.BytesIO())
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


def sums(content, inputs=(V, AREA), **options):
    return [float(row[-1]) for row in as_csv(content, inputs, **options)[1:]]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CELLS", 6)


@pytest.mark.parametrize(
    "content",
    [
        "v,area\n1,0.5\n2,3\n",
        "area,v\r\n0.5,1\r\n3,2",
        "v,area\r1,0.5\r2,3\r",
        "1,0.5\n2,3\n",
        "\ufeff1,0.5\n2,3\n",
        "1;0,5\n2;3\n",
        '\ufeff"V (m/s)";"Area [m²]"\n1;0,5\n;\n2;3\n',
        "Cases for v\n\n# by hand\nv\tarea\tnote\nm/s\tm²\t\n1\t.5\ta, b; c\n# more\n2\t3e0\t\n",
        "  v   area\n  1   0.5\n  2\t3\n",
        "# v area\n1 0.5\n2 3\n",
        'note,v,area\n"two\nlines",1,0.5\nmax,2,3\n',
        "case,v,area\n#1,1,0.5\nTotal,2,3\n",
        "v,area,°C\n1,0.5,1\n2,3,1\n".encode("cp1252"),
        "v\tarea\n1\t0.5\n2\t3\n".encode("utf-16"),
        '[{"v": 1, "area": 0.5}, {"area": 3, "v": 2}]',
    ],
)
def test_the_forms_that_people_save(content):
    assert sums(content) == [1.5, 5]


@pytest.mark.usefixtures("small_batches")
def test_workbooks_and_parquet():
    frame, parquet, xlsx = pl.DataFrame({"area": [0.5] * 5, "v": range(5)}), io.BytesIO(), io.BytesIO()
    frame.write_parquet(parquet)
    book = openpyxl.Workbook()
    for row in [frame.columns, *frame.rows()]:
        book.active.append(row)
    book.save(xlsx)
    assert sums(parquet.getvalue()) == sums(xlsx.getvalue()) == [0.5, 1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize("content", ["v\n1.5\n2\n", "1.5\n2\n", "V\n1.5\n\n2", "id,v\n7,1.5\n8,2\n"])
def test_a_lone_input(content):
    assert sums(content, [V]) == [1.5, 2]


def test_a_header_alone_gives_a_header():
    assert as_csv("v,area\n") == [["v", "area", "sum"]]


def test_a_category_is_its_text_and_never_its_index():
    assert sums("metal,v\ntin,0.5\n1,0.5\nzinc,0.5\n", [METAL, V]) == [0.5, 1.5, 2.5]
    assert sums("tin,0.5\n", [METAL, V]) == [0.5]
    with pytest.raises(InvalidInput, match="line 2: input 'metal' must be one of 'Tin', '1', 'zinc', not '2'"):
        sums("metal,v\n2,0.5\n", [METAL, V])


def test_names_that_differ_only_in_case_stay_apart():
    inputs = [Input(name=name, low=0, high=1) for name in "tT"]
    assert as_csv("T,t\n1,2\n", inputs)[1] == ["1.0", "2.0", "3.0"]
    with pytest.raises(InvalidInput, match="'t' is missing"):
        sums("T,x\n1,2\n", inputs)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("", "empty"),
        ("v,area\n1,2\n3\n", "line 3: expected 2 values, but found 1"),
        ("v,area\n1,2\n3,4,5\n", "line 3: expected 2 values, but found 3"),
        ("v,area\n1,2\n3,\n", "line 3: input 'area' must be a number, not ''"),
        ("v,area\n1,2\n#N/A,1\n", "line 3: input 'v' must be a number"),
        ("v,area\n1,2\nx,y\n", "line 3: input 'v' must be a number, not 'x'"),
        ("v,area\n1,2\n1,inf\n", "line 3"),
        ("v;area\n1,234;2\n", "may be 1234 or 1.234"),
        ("v,v,area\n1,2,3\n", "2 columns are named 'v'"),
        ("a,b\n1,2\n3,4\n", "'v' is missing"),
        ("1,2,3\n4,5,6\n", "3 values and no header"),
        ('v,area,note\n1,2,"open\n3,4,x\n', "quote"),
        (b"v,area\n" + b"1,2\n" * 70_000 + b"1,2\xb0\n", "--encoding"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_no_row_is_dropped_or_guessed(content, fault):
    with pytest.raises(InvalidInput, match=fault):
        sums(content)


@pytest.mark.usefixtures("small_batches")
def test_the_decimal_mark_holds_for_later_batches():
    assert sums("v;area\n" + "0,5;1\n" * 3 + "1,234;1\n")[-1] == 2.234


def test_a_spreadsheet_runs_nothing():
    rows = as_csv("=h(),v,area\n=1+1,-1,0\n@x,-1,0\n-2.5,-1,0\n-a,-1,0\n")
    assert [row[0] for row in rows] == ["'=h()", "'=1+1", "'@x", "-2.5", "'-a"]
    assert rows[1][1:] == ["-1.0", "0.0", "-1.0"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(-1e300, 1e300), st.text('ab,;"\n\t=é', max_size=5).map(lambda text: f"<{text}>")),
        max_size=8,
    ),
    st.sampled_from(",;\t"),
    st.integers(1, 20),
)
def test_every_row_comes_back_exactly(rows, delimiter, cells):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("v", "note"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_CELLS", cells)
        write_json(answered(text.getvalue(), [V], decimal="."), file := io.BytesIO(), {})
    assert [(row["sum"], row["note"]) for row in json.loads(file.getvalue())["rows"]] == rows


def test_a_file_that_was_learned_from_can_be_predicted():
    require(SHARED.is_dir(), "needs the shared data")
    paths = sorted((SHARED / "data" / "tables").glob("*.csv"))
    assert paths
    for path in paths:
        table = read_table(path, outputs=len(pl.read_csv(path, infer_schema=False).columns))
        assert sums(path.read_bytes(), table.target.inputs) == pytest.approx(table.x.sum(axis=1))
