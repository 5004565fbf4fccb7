import pytest

from surro.errors import InvalidInput
from surro.targets.tables import as_table, preview_table

ROWS = range(12)
X = [n * 7 % 5 + 0.5 for n in ROWS]


def with_column(name, values, **options):
    return as_table({name: list(values), "x": X, "y": X[::-1]}, outputs="y", **options).target


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("", ROWS, "a row counter"),
        ("Unnamed: 0", [n * 2 for n in ROWS], "a row counter"),
        ("No.", range(1, 13), "a row counter"),
        ("Run", [n * 5 % 12 for n in ROWS], "a row counter"),
        ("sample_no", range(101, 113), "a row counter"),
        ("ID", [n * 37 + 1000 for n in ROWS], "an identifier"),
        ("patientId", [n // 2 for n in ROWS], "an identifier"),
        ("tag", [f"A-{n}" for n in ROWS], "an identifier or free text"),
        ("when", [f"2024-03-0{n % 2 + 1}T10:00" for n in ROWS], "dates"),
        ("when", [f"{n + 1}.03.2024" for n in ROWS], "dates"),
        ("when", [f"{n + 1} Mar 2024" for n in ROWS], "dates"),
        ("Date", [45_000 + n for n in ROWS], "dates"),
        ("spare", [None] * 12, "no values"),
        ("extra", [1.5, 2.5] + [None] * 10, "only 2 of 12 rows"),
    ],
)
def test_columns_left_out(name, values, reason):
    target = with_column(name, values)
    assert (target.input_names, target.rows, target.inputs_assumed) == (["x"], 12, True)
    assert reason in target.dropped_columns[0].reason


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", range(1, 13)),
        ("n", range(1, 13)),
        ("time", ROWS),
        ("angle", range(0, 60, 5)),
        ("I", range(0, 60, 5)),
        ("Id", [n / 8 for n in ROWS]),
        ("grid", ROWS),
        ("refractive index", [1 + n / 10 for n in ROWS]),
        ("constant", [3] * 12),
        ("same_as_x", X),
    ],
)
def test_columns_kept(name, values):
    assert with_column(name, values).input_names == [name, "x"]


def test_named_inputs_are_used_in_their_order():
    target = with_column("index", ROWS, inputs=["X", 1])
    assert (target.input_names, target.inputs_assumed) == (["x", "index"], False)


def test_a_sweep_with_no_header_is_an_input(read):
    assert read("".join(f"{n} {n * n}\n" for n in ROWS), outputs=2).x[:, 0].tolist() == list(ROWS)


def test_finding_a_column(read):
    content = "T,t,Air Speed (m/s),2\n1,2,3,4\n5,6,7,8\n"
    found = [read(content, outputs=name).y[0, 0] for name in ("T", "t", " air speed (M/S)", "air speed", "2", 2, "3")]
    assert found == [1, 2, 3, 3, 4, 2, 3]


def test_a_repeated_column(read):
    target = read("x,y,y\n1,2,2\n3,4,4\n").target
    assert (target.input_names, target.dropped_columns[0].reason) == (["x"], "repeats column 2")
    with pytest.raises(InvalidInput, match="columns 2 and 3 are each named 'y'; give the position"):
        read("x,y,y\n1,2,3\n3,4,5\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": "forse"}, "no column 'forse'. Did you mean 'force'"),
        ({"outputs": 0}, "a position from 1 to 5"),
        ({"outputs": []}, "outputs: give at least one"),
        ({"outputs": ["force", 2]}, "given 2 times"),
        ({"outputs": "force", "inputs": "force"}, "in both inputs and outputs"),
        ({"outputs": "force", "inputs": "day"}, "'day' cannot be an input: it holds dates"),
        ({"outputs": "tag"}, "'tag' cannot be an output: it holds text"),
        ({"outputs": "kind"}, "needs two classes"),
        ({"outputs": "force", "name": "a/b"}, "name: String should match"),
        ({"outputs": "force", "delimiter": "ab"}, "delimiter: expected one character"),
        ({"outputs": "force", "encoding": "klingon"}, "cannot be read as 'klingon'"),
    ],
)
def test_refusals(read, options, message):
    with pytest.raises(InvalidInput, match=message):
        read("x,force,day,tag,kind\n" + "".join(f"{n},{n},2024-01-01,t{n},a\n" for n in ROWS), **options)


def test_preview_needs_no_outputs_and_shows_faults(saved):
    preview = preview_table(saved("Title\nid;x;z;m\n1;0,5;1;a\n2;;oops;b\n3;2;3;a\n4;2;3;b\n"))
    assert [(column.name, column.kind, column.use, column.missing) for column in preview.columns] == [
        ("id", "number", None, 0),
        ("x", "number", "input", 1),
        ("z", "number", None, 1),
        ("m", "category", "input", 0),
    ]
    assert "line 4, column 'z': 'oops' is not a number" in preview.columns[2].reason
    assert preview.first_rows[:2] == [[1, 0.5, 1, "a"], [2, None, "oops", "b"]]
    assert (preview.delimiter, preview.total_rows, preview.rows) == (";", 4, 3)
