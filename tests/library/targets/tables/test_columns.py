import pytest

from surro.errors import InvalidInput


def column(*cells, y="1", delimiter=";"):
    return f"x{delimiter}y\n" + "".join(f"{cell}{delimiter}{y}\n" for cell in cells)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (column("1,234", "0,567"), [1.234, 0.567]),
        (column("1,234", "2,5"), [1.234, 2.5]),
        (column("1,234", "2,345", y="0,5"), [1.234, 2.345]),
        (column("1,234", "1,234,567"), [1234, 1234567]),
        (column("1,234", "12.5"), [1234, 12.5]),
        (column("1.234", "2,5"), [1234, 2.5]),
        (column("1.234", "2.345"), [1.234, 2.345]),
        (column("1.234", "950", delimiter=","), [1.234, 950]),
        (column("1,5e-3", "2,5E+2"), [0.0015, 250]),
        (column("1\xa0234,567", "2 345,678"), [1234.567, 2345.678]),
        (column("1'234.567", "5", y="0,5"), [1234.567, 5]),
        (column("12,34,567", "5"), [1234567, 5]),
        (column("0.1", "0.30000000000000004", "5e-324"), [0.1, 0.1 + 0.2, 5e-324]),
    ],
)
def test_numbers(read, content, values):
    assert read(content).x[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("content", "mark"),
    [
        (column("1,234", "5"), ","),
        (column('"1,234"', "5", delimiter=","), ","),
        (column("1,234", "5", y="2.5"), ","),
        (column("1.234", "950"), "."),
    ],
)
def test_two_readings_are_refused_until_decimal_is_set(read, content, mark):
    with pytest.raises(InvalidInput, match=rf"line 2, column 'x': '1[{mark}]234' may be .* Set decimal"):
        read(content)
    assert read(content, decimal=".").x[0, 0] == (1.234 if mark == "." else 1234)


@pytest.mark.parametrize("typo", ["1O", "1.2.3", "abc", "<0.1", "12 mm", "1,5", "10²", "2d3", "1-2"])
@pytest.mark.parametrize("row", [0, 2, 4])
def test_a_typo_is_refused_where_it_stands(read, typo, row):
    cells = ["0.5", "1.5", "0.5", "1.5"]
    cells.insert(row, typo)
    with pytest.raises(InvalidInput, match=f"line {row + 2}, column 'x': '{typo}' is not a number"):
        read(column(*cells))
    assert read(column(*cells), missing=typo).target.dropped_rows[0].lines == [row + 2]


@pytest.mark.parametrize("row", [0, 2, 4])
def test_a_typo_in_the_only_column_of_numbers(read, row):
    rows = ["a,1", "b,2", "a,3", "b,4"]
    rows.insert(row, "a,oops")
    with pytest.raises(InvalidInput, match=f"line {row + 2}, column 'y': 'oops' is not a number"):
        read("\n".join(["x,y", *rows]))


def test_percent_and_currency_signs(read):
    table = read('x,y\n12.5%,"$1,200.50"\n-3 %,($4.00)\n')
    assert (table.x[:, 0].tolist(), table.y[:, 0].tolist()) == ([12.5, -3], [1200.5, -4])
    assert "'12.5%' is read as 12.5" in table.target.description
    for cells in (["0.5", "12%"], ["$5", "5 €"]):
        with pytest.raises(InvalidInput, match="has a unit that other values lack"):
            read(column(*cells))


def test_a_typo_in_an_unused_column_does_no_harm(read):
    assert read("x,z,y\n1,1,1\n2,oops,2\n3,3,3\n", inputs="x").target.rows == 3


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "NaN", "null", "?", "-", ".", "#DIV/0!", "#WERT!", "inf", "1e999"])
def test_missing_marks(read, mark):
    table = read(column("1.5", mark, "2.5"))
    assert (table.x[:, 0].tolist(), table.target.dropped_rows[0].lines) == ([1.5, 2.5], [3])


def test_a_number_as_the_missing_mark(read):
    assert read(column("1,5", "-999,0", "2", "-999"), missing=-999).x[:, 0].tolist() == [1.5, 2]


def test_categories_and_classes(read):
    table = read("treatment,y\nNone,ok\nNa,bad\nNone,ok\nNa,ok\nK,NA\nNone,bad\nNa,ok\n")
    assert (table.target.inputs[0].categories, table.target.classes) == (["Na", "None"], ["bad", "ok"])
    assert (table.x[:, 0].tolist(), table.y[:, 0].tolist()) == ([1, 0, 1, 0, 1, 0], [1, 0, 1, 1, 0, 1])


def test_spellings_of_a_label_are_joined_and_reported(read):
    content = column("steel", "steel", "Steel", "caf\u00e9", "cafe\u0301", *["CO", "Co"] * 4)
    target = read(content).target
    assert target.inputs[0].categories == ["CO", "Co", "café", "steel"]
    assert target.description == "In column 'x', 'Steel' is read as 'steel'."
    assert "Steel" in read(content, categorical="x").target.inputs[0].categories


def test_numbers_as_labels(read):
    table = read("x,y\n4,0\n6,1\nrotary,1\n4,0\n", categorical=["x", "y"])
    assert (table.target.inputs[0].categories, table.target.classes) == (["4", "6", "rotary"], ["0", "1"])


def test_a_category_named_like_a_statistic_keeps_its_rows(read):
    assert read(column("Good", "Average", "Total", "Total", "Good", "Average")).target.rows == 6
