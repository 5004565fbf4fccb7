"""Any table that is written reads back exactly, and any file at all gives a table or a refusal."""

import contextlib
import csv
import io
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from surro.errors import InvalidInput
from surro.targets.tables import preview_table
from tests.library.targets.tables import test_delimited, test_files

pytestmark = pytest.mark.slow

fuzz = settings(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)

NAMES = st.lists(
    st.sampled_from(["x", "T (°C)", "a,b", 'say "hi"', "µ;", "air speed", "Größe", "m", "k1"]),
    min_size=2,
    max_size=5,
    unique=True,
)
NUMBERS = st.floats(-1e300, 1e300) | st.integers(-2000, 2000) | st.integers(-(10**6), 10**6).map(lambda n: n / 100)
PIECES = [
    *',,;;\t|  \n\n\r""#%.-+()[]{}:\x00\x1f\\',
    "1",
    "2.5",
    "1,234",
    "e9",
    "x",
    "y",
    "NA",
    "Total",
    "é",
    "sep=",
    "1,2\n",
    "nan",
]
OPTIONS = st.fixed_dictionaries(
    {"outputs": st.sampled_from([[], 1, 2, "y"])},
    optional={
        "delimiter": st.sampled_from([*",; \t^]\\-é1."]),
        "decimal": st.sampled_from(".,"),
        "skip_rows": st.integers(0, 4),
        "header": st.booleans(),
        "missing": st.sampled_from(PIECES),
        "categorical": st.integers(1, 2),
    },
)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(PIECES),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["x", "y", "", "columns"]), inner),
)


@fuzz
@given(data=st.data(), names=NAMES, delimiter=st.sampled_from(",;\t| "), decimal=st.sampled_from(".,"))
def test_what_is_written_is_read(read, data, names, delimiter, decimal):
    rows = data.draw(st.lists(st.tuples(*[NUMBERS] * len(names)), min_size=2, max_size=6))
    text = io.StringIO()
    text.write(data.draw(st.sampled_from(["", "Results\n\n", "# 1 2 3\n"])))
    csv.writer(text, delimiter=delimiter).writerows(
        [names, *([str(n).replace(".", decimal) for n in row] for row in rows)]
    )
    content = text.getvalue().encode(data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    try:
        table = read(content, outputs=len(names), missing="none")
    except InvalidInput as error:
        if "Set decimal" not in str(error):
            raise
        table = read(content, outputs=len(names), decimal=decimal)
    assert table.target.input_names + table.target.output_names == names
    assert np.hstack([table.x, table.y]).tolist() == list(map(list, rows))


def preview(saved, content, options):
    with contextlib.suppress(InvalidInput):
        shown = preview_table(saved(content), **options)
        assert shown.model_validate_json(shown.model_dump_json()) == shown
        assert shown.rows <= shown.total_rows


@fuzz
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary() | JSON.map(json.dumps), OPTIONS)
def test_any_file(saved, content, options):
    preview(saved, content, options)


@pytest.mark.parametrize("forms", [test_delimited.FORMS, test_files.FORMS], ids=["text", "others"])
@fuzz
@given(data=st.data(), options=OPTIONS)
def test_damaged_files(saved, forms, data, options):
    content = forms[data.draw(st.sampled_from(list(forms)))]
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(data.draw(st.integers(0, 3))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 5))] = data.draw(st.sampled_from(["", *PIECES])).encode()
    preview(saved, bytes(content), options)
