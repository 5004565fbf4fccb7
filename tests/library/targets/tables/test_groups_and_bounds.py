import numpy as np
import pandas as pd
import pytest

import surro
from surro.errors import InvalidInput
from surro.targets.tables import as_table, load_table, preview_table, save_table

RUN = np.repeat(np.arange(4), 3)
R, T = np.array([1, 2, 3, 4])[RUN], np.tile([0.1, 0.2, 0.3], 4)
CURVES = {"R": R, "t": T, "y": 1 - np.exp(-T / R)}
TEXT = "Curves\nrun,R,t,y\n" + "".join(f"{run},{r},{t},{t / r}\n" for run, r, t in zip(RUN, R, T, strict=True))


def together(groups):
    return (groups[:, None] == groups).tolist()


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("run", [1, 2, 3, 4]),
        ("Batch No.", [17, 5, 230, 9]),
        ("caseId", [4, 3, 2, 1]),
        ("run", ["1", "2", "2b", "3"]),
        ("operator", ["Ann", "Bo", "Cy", "Di"]),
        ("day", ["2024-03-01", "2024-03-02", "2024-03-05", "2024-03-09"]),
        ("file", [letter * 300 for letter in "abcd"]),
    ],
)
def test_a_column_that_only_names_the_groups_is_no_input(name, labels):
    table = as_table({name: np.array(labels)[RUN], **CURVES}, outputs="y", groups=name)
    assert (table.target.input_names, table.target.groups) == (["R", "t"], [name])
    assert together(table.groups) == together(RUN)


def test_a_quantity_stays_an_input_and_so_does_a_named_id():
    assert as_table(CURVES, outputs="y", groups="r").target.input_names == ["R", "t"]
    table = as_table({"run": RUN, **CURVES}, outputs="y", inputs=["run", "t"], groups="run")
    assert table.target.input_names == ["run", "t"]


def test_a_group_is_the_rows_that_agree_in_every_column():
    columns = {"metal": np.array(["tin", "zinc"])[RUN % 2], "load": RUN // 2, "t": T, "y": CURVES["y"]}
    table = as_table(columns, outputs="y", groups=["metal", "load"])
    assert (table.target.input_names, together(table.groups)) == (["metal", "load", "t"], together(RUN))


def test_a_row_of_no_group_is_listed(read):
    table = read(TEXT.replace("\n1,", "\n,", 1), groups="run")
    assert ([report.lines for report in table.target.dropped_rows], len(table.groups)) == ([[6]], 11)


def test_arrays_take_columns_or_labels_and_ranges_in_order():
    pair = np.column_stack([R, T]), CURVES["y"]
    for groups in (1, "x1", RUN, list("aaabbbcccddd"), pd.Series(RUN)):
        table = as_table(pair, groups=groups, bounds=np.array([(0, 5), (0, 1)]))
        assert ([column.bounds for column in table.target.inputs], table.lines) == ([(0, 5), (0, 1)], None)
        assert together(table.groups) == together(RUN)


def test_bounds_may_name_some_inputs_and_rows_may_pass_them_by_rounding():
    table = as_table(CURVES | {"t": T.astype(np.float32)}, outputs="y", bounds={"T": (0.01, 0.3, "log")})
    assert [(column.bounds, column.scale) for column in table.target.inputs] == [((1, 4), None), ((0.01, 0.3), "log")]
    assert (table.target.bounded, table.x[:, 1].max()) == (["t"], 0.3)


def test_each_change_is_another_target_and_all_is_stored(read, saved):
    options = [{}, {"groups": []}, {"groups": "R"}, {"groups": "run"}, {"bounds": {"R": (1, 4)}}]
    tables = [read(TEXT, inputs=["R", "t"], **each) for each in options]
    tables.append(read(TEXT.replace("\n1,", "\n0,", 1), inputs=["R", "t"], groups="run"))
    assert len({table.target.fingerprint for table in tables}) == len(tables)
    assert [table.target.groups for table in tables[:3]] == [None, [], ["R"]]
    assert read(TEXT, inputs=["R", "t"], groups="none").target == tables[1].target
    loaded = load_table(tables[3].target, save_table(tables[3]))
    assert (loaded.groups.tolist(), loaded.lines.tolist()) == (RUN.tolist(), list(range(3, 15)))
    preview = preview_table(saved(TEXT), groups="run", bounds={"t": (0, 1)})
    assert (preview.groups, preview.bounded, preview.inputs[1].bounds) == (["run"], ["t"], (0, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "rum"}, "groups: there is no column 'rum'. Did you mean 'run'"),
        ({"groups": "y"}, "in both groups and outputs"),
        ({"groups": "R", "missing": [2, 3, 4]}, "it takes two groups"),
        ({"bounds": {"q": (0, 1)}}, "bounds: there is no column 'q'"),
        ({"bounds": {"y": (0, 1)}}, "'y' is no input .it is an output"),
        ({"bounds": {"R": (0, 9)}, "categorical": "R"}, "'R' holds categories"),
        ({"bounds": {"R": (0, 3.5)}}, r"3 row.s. have 'R' outside \[0.0, 3.5\], such as 4.0 in line 12"),
        ({"bounds": {"R": (5, 0)}}, "must be less than high"),
        ({"bounds": {"R": (0, np.inf)}}, "finite"),
        ({"bounds": {"R": 5}}, r"'R' needs \(low, high\)"),
        ({"bounds": [(0, 5)]}, "a range for each of `inputs`"),
        ({"bounds": "R"}, "bounds: expected"),
    ],
)
def test_refusals(read, options, message):
    with pytest.raises(InvalidInput, match=message):
        read(TEXT, **options)


def test_fit_takes_them_with_every_kind_of_table(saved):
    pair = np.column_stack([R, T]), CURVES["y"]
    for what in (str(saved(TEXT)), CURVES, pd.DataFrame(CURVES), pair):
        model = surro.fit(what, {"t": (0, 1)}, inputs=["R", "t"], outputs="y", groups="R", time_limit=1)
        assert (model.card.target.groups, model.card.inputs[1].bounds) == (["R"], (0, 1))
