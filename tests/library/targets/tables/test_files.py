"""The formats other than delimited text, files that are no tables, and the limits."""

import datetime
import gzip
import io
import json
import random
import zipfile

import openpyxl
import polars as pl
import pytest

from surro.errors import InvalidInput, TooLarge
from surro.targets.tables import limits, preview_table, read_table
from tests.needs import SHARED, require

RECORDS = [{"x": 1.234, "m": "a", "y": 1}, {"x": 2.5, "m": "b", "y": 2}, {"x": 3, "m": "a", "y": 4}]
CELLS = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, content)
    return file.getvalue()


FORMS = {
    "json": json.dumps(RECORDS),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json in utf-16": json.dumps(RECORDS, indent=1).encode("utf-16"),
    "json under a key": json.dumps({"count": 3, "data": RECORDS}),
    "json columns": json.dumps({name: [record[name] for record in RECORDS] for name in RECORDS[0]}),
    "json arrays": json.dumps(CELLS),
    "json split by pandas": json.dumps({"columns": CELLS[0], "index": [0, 1, 2], "data": CELLS[1:]}),
    "json with gaps": json.dumps([{"x": float("nan"), "m": "a", "y": 1}, *RECORDS, {"x": 1, "y": None}]),
    "json numbers as text": json.dumps([{name: str(value) for name, value in row.items()} for row in RECORDS]),
    "parquet": parquet(pl.DataFrame(RECORDS).with_columns(pl.col("m").cast(pl.Categorical), z=pl.concat_list("x"))),
    "xlsx": workbook(data=CELLS),
    "xlsx with notes": workbook(notes=[["About"], ["rate", 5], ["gain", 2]], data=CELLS, empty=[]),
    "xlsx with a title and totals": workbook(
        data=[["Pump test"], [], *([None, *row] for row in CELLS), [], [None, 6.734, "Total", 7]]
    ),
    "xlsx with errors and dates": workbook(
        data=[[*CELLS[0], "t"], *([*row, datetime.date(2024, 1, 2)] for row in CELLS[1:]), ["#DIV/0!", "a", 1]]
    ),
    "xlsx with some numbers as text": workbook(data=[*CELLS[:2], ["2,5", "b", " 2"], CELLS[3]]),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_formats(read, content):
    table = read(content)
    assert (table.x.tolist(), table.y.tolist()) == ([[1.234, 0], [2.5, 1], [3, 0]], [[1], [2], [4]])
    assert table.target.fingerprint == read("x,m,y\n1.234,a,1\n2.5,b,2\n3,a,4\n").target.fingerprint


def test_nested_json_objects_become_columns(read):
    table = read(json.dumps([{"in": {"a": n, "b": {"c": -n}}, "y": n} for n in (1, 2)]))
    assert (table.target.input_names, table.x.tolist()) == (["in.a", "in.b.c"], [[1, -1], [2, -2]])


def test_two_sheets_with_tables(read, saved):
    content = workbook(one=CELLS, two=CELLS[:3])
    with pytest.raises(InvalidInput, match="the sheets 'one', 'two' each hold a table; set sheet"):
        read(content)
    assert [read(content, sheet=sheet).target.rows for sheet in ("one", "TWO", "2", 1)] == [3, 2, 2, 3]
    with pytest.raises(InvalidInput, match="no sheet 'three'; the sheets are 'one', 'two'"):
        read(content, sheet="three")
    assert preview_table(saved(content)).sheets == ["one", "two"]


NOT_TABLES = {
    "is empty": [b"[{}]", b"", b" \r\n\n", b"\xef\xbb\xbf", workbook(data=[])],
    "is binary": [random.Random(0).randbytes(5000), bytes(100), b"\x89PNG\r\n", gzip.compress(b"x,y\n1,2\n")],
    "truncated": [FORMS[form][:-30] for form in ("json", "parquet", "xlsx")] + [FORMS["json lines"][:-3]],
    "zip archive": [zipped("table.csv", "x,y\n1,2\n")],
    "web page": [b"<!DOCTYPE html><title>Sign in</title>"],
    "has no rows": [b"[]", b'{"x": 1}'],
    "more than once": [b'[{"x": 1, "x": 2, "y": 3}]'],
    "expected an object": [b'[{"x": 1}, 5]'],
    "half of a character": [rb'[{"x": "\ud800", "y": 1}]'],
}


@pytest.mark.parametrize(("cause", "contents"), NOT_TABLES.items(), ids=NOT_TABLES)
def test_refusals_name_the_cause(read, cause, contents):
    for content in contents:
        with pytest.raises(InvalidInput, match=cause):
            read(content)


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = 1, 2
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ("1," * limits.MAX_COLUMNS + "1\n") * 3, "2,001 columns"),
        (lambda: "1,2\n" * (limits.MAX_ROWS + 1000), "rows, and the limit is 5,000,000"),
        (lambda: "x,y\n" + "1" * (limits.MAX_LINE_BYTES + 1), "a line of the file"),
        (
            lambda: parquet(pl.select(pl.repeat(1, 3_000_000, dtype=pl.Int8).alias(c) for c in map(str, range(17)))),
            "cells",
        ),
        (far_cell, "cells"),
        (lambda: zipped("xl/workbook.xml", bytes(limits.MAX_WORKBOOK_BYTES + 1)), "the unpacked workbook"),
        (lambda: "[" * 100_000, "nested deeper"),
        (lambda: "[" + '{"a":' * 9 + "1" + "}" * 9 + "]", "nested deeper"),
        (lambda: json.dumps([{str(n): 1} for n in range(3000)]), "3,000 columns"),
    ],
)
def test_limits(read, make, cause):
    with pytest.raises(TooLarge, match=cause):
        read(make())


def test_a_file_too_large_or_absent(tmp_path):
    with pytest.raises(InvalidInput, match=r"cannot read .*No such file"):
        read_table(tmp_path / "large", outputs=1)
    with (tmp_path / "large").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(TooLarge, match="1,024 MiB"):
        read_table(tmp_path / "large", outputs=1)


@pytest.mark.parametrize(
    ("file", "outputs", "rows", "inputs", "first_input"),
    [
        ("airfoil_self_noise.dat", "TARGET", 1503, 5, ("X0", 200, 20_000)),
        ("yacht.txt", 7, 308, 6, ("column_1", -5, 0)),
        ("ENB2012_data.xlsx", ["Y1", "Y2"], 768, 8, ("X1", 0.62, 0.98)),
        ("auto-mpg.data", "mpg", 392, 7, ("cylinders", 3, 8)),
        ("airquality.csv", "Ozone", 111, 5, ("Solar.R", 7, 334)),
        ("Hahn1.dat", 1, 236, 1, ("x", 14.13, 851.61)),
        ("steam_table.csv", "density", 9524, 7, ("Pressure (MPa)", 0.01, 1000)),
        ("turbofan_24k_1.csv", [4, 5, 6], 272, 3, ("Mach Number (input)", 0, 0.85)),
    ],
)
def test_published_files(file, outputs, rows, inputs, first_input):
    path = SHARED / "data" / "as-found" / file
    require(path.exists(), "the public data is not here")
    target = read_table(path, outputs=outputs).target
    assert (target.rows, len(target.inputs)) == (rows, inputs)
    assert (target.inputs[0].name, *target.inputs[0].bounds) == first_input
