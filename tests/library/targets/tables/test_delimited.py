"""One table, saved in the many ways that people save it."""

import pytest

from surro.errors import InvalidInput

X, Y = [[1.5, -20.0], [2.25, 1300.0], [4.0, 7.0], [0.125, 55.0]], [[10.5], [-0.25], [3000.75], [8.0]]
HEADER, ROWS = "a,b,y\n", "1.5,-20,10.5\n2.25,1300,-0.25\n4,7,3000.75\n0.125,55,8\n"
CSV = HEADER + ROWS
GERMAN = CSV.replace(",", ";").replace(".", ",")
SPACED = ROWS.replace(",", "   ")


def each_line(text, before="", after=""):
    return "".join(f"{before}{line}{after}\n" for line in text.splitlines())


def among_rows(line):
    return CSV.replace("4,7,", f"{line}\n4,7,")


FORMS = {
    "plain": CSV,
    "no last line end": CSV.strip(),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "doubled cr": CSV.replace("\n", "\r\r\n"),
    "dos end of file": CSV + "\x1a",
    "tabs": CSV.replace(",", "\t"),
    "doubled tabs": CSV.replace(",", "\t\t"),
    "tabs aligned by eye": "a\t\tb\ty\n" + ROWS.replace(",", "\t"),
    "semicolons": CSV.replace(",", ";"),
    "bars": CSV.replace(",", "|"),
    "markdown": "| a | b | y |\n|---|---:|---|\n" + each_line(ROWS.replace(",", " | "), "| ", " |"),
    "spaces": "a b y\n" + each_line(SPACED, "  ", " "),
    "spaces and tabs": "a b\ty\n1.5 -20\t10.5\n2.25 1300\t-0.25\n4 7\t3000.75\n0.125 55\t8\n",
    "space after comma": CSV.replace(",", ", "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": each_line(GERMAN.replace(";", '","'), '"', '"'),
    "thousands commas": CSV.replace("1300", '"1,300"').replace("3000.75", '"3,000.75"'),
    "thousands points": GERMAN.replace("1300", "1.300").replace("3000", "3.000"),
    "thousands spaces": GERMAN.replace("1300", "1 300").replace("3000", "3\u202f000"),
    "thousands apostrophes": CSV.replace("1300", "1'300").replace("3000", "3’000"),
    "unicode minus": CSV.replace("-", "−"),
    "accountants' minus": CSV.replace("-20", "(20)").replace("-0.25", "0.25-"),
    "full-width digits": CSV.replace("55", "５５"),
    "fortran": "a b y\n.15D+01 -2.D1 1.05d+01\n2.25D0 13D+2 -2.5D-001\n4. +7 3000.75E0\n1.25D-01 55 8\n",
    "sep line": "sep=;\n" + GERMAN,
    "sep line with a rare delimiter": "sep=:\n" + CSV.replace(",", ":"),
    "all quoted": each_line(CSV.replace(",", '","'), '"', '"'),
    "trailing delimiters": each_line(CSV, after=","),
    "trailing delimiter on rows": HEADER + each_line(ROWS, after=","),
    "trailing delimiter on header": "a,b,y,\n" + ROWS,
    "blank columns": each_line(CSV.replace(",", ",,"), before=","),
    "blank rows": "\n\n" + among_rows("\n,,\n  ") + ",,\n\n",
    "title": "Pump test\n\n" + CSV,
    "title with commas": "Pump test, bench two, March\n" + CSV,
    "title with quotes": '"Pump" test of the 5" pipe\n' + CSV,
    "title padded by a spreadsheet": "Pump test,,\nRate,1000,\n,,\n" + CSV,
    "title with as many words as columns": "Pump test results\na b y\n" + SPACED,
    "details": "Operator,Lab 2\nRate,1000\nGain,2.5\n" + CSV,
    "details as wide as the table": "Range,0,100\n\n" + CSV,
    "a small table of details": "rate,gain,offset\n1000,2,0\n\n" + CSV,
    "ini section": "[Data]\n" + CSV,
    "comments": '# by hand, 2 of 3\n% more\n// and 5" more\n' + among_rows("# 1,2,3\n#9,9,9") + "# end\n",
    "comment below header": HEADER + "# in volts\n" + ROWS,
    "header in a comment": "# made by savetxt\n# a,b,y\n" + ROWS,
    "header in a comment, spaces": "#a b y\n" + SPACED,
    "header and units in comments": "# a b y\n# [m] [s] [kg]\n" + SPACED,
    "comments at line ends": "a b y\n" + each_line(SPACED, after="  # ok"),
    "labelled header": "Data:  a  b  y\n" + SPACED,
    "underlined header": "a b y\n--- --- ---\n" + SPACED,
    "code fence": "```csv\n" + CSV + "```\n",
    "units": HEADER + "m/s,kg,N\n" + ROWS,
    "units in brackets": HEADER + "[m],[-],(N)\n" + ROWS,
    "units with gaps": HEADER + "mm,,1\n" + ROWS,
    "units spelled out": HEADER + "metres,seconds,newtons\n" + ROWS,
    "groups": "Inputs,,Outputs\n" + CSV,
    "groups and units": "in,in,out\n" + HEADER + "m,s,N\n" + ROWS,
    "repeated header": among_rows("a,b,y"),
    "repeated header and units": among_rows("\na,b,y\nm,s,N").replace(HEADER, HEADER + "m,s,N\n", 1),
    "section titles": HEADER + "Morning\n" + among_rows("Afternoon,,")[len(HEADER) :],
    "footer": CSV + "\nSource: the lab, 2024\n4 rows\n",
    "footer with no gap": CSV + "End of data\n",
    "totals": CSV + "Total,1342,3019\n",
    "statistics": CSV + "\nMean,335.5,754.75\nStd dev,1,1\n",
    "subtotal": among_rows("Subtotal,1280,10.25"),
    "names in capitals": " A , B ,Y \n" + ROWS,
    "r's row names": HEADER + "".join(f'"{n}",{row}\n' for n, row in enumerate(ROWS.split(), 1)),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "utf-16 with no bom": CSV.encode("utf-16-le"),
    "utf-16, big end first": CSV.encode("utf-16-be"),
    "utf-32": CSV.encode("utf-32"),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("inputs", [None, ["a", "b"]])
def test_forms(read, content, inputs):
    table = read(content, inputs=inputs)
    assert (table.x.tolist(), table.y.tolist()) == (X, Y)
    assert [name.lower() for name in table.target.input_names] == ["a", "b"]


@pytest.mark.parametrize("form", [form for form in FORMS if form not in ("blank columns", "r's row names")])
def test_forms_by_position(read, form):
    if "tabs" not in form:
        table = read(FORMS[form], outputs=3)
        assert (table.x.tolist(), table.y.tolist(), table.target.output_names[0].lower()) == (X, Y, "y")


@pytest.mark.parametrize("content", [ROWS, SPACED, "Pump test\n" + SPACED, "# a comment\n" + ROWS, "4 3\n" + SPACED])
def test_no_header(read, content):
    table = read(content, outputs="3")
    assert (table.x.tolist(), table.target.input_names) == (X, ["column_1", "column_2"])


@pytest.mark.parametrize(
    ("header", "delimiter", "names"),
    [
        ("Height (ft, input), Mach (input), Thrust [lbf, out]", ",", ["Height (ft, input)", "Mach (input)"]),
        ('"Height, total", "a ""b""",y', ",", ["Height, total", 'a "b"']),
        ('"Height\n(m)",b,y', ",", ["Height (m)", "b"]),
        ("Mach number   Air speed   Net thrust", " ", ["Mach number", "Air speed"]),
        ("T (K) p [bar abs] y", " ", ["T (K)", "p [bar abs]"]),
        ('"air speed" "b" "y"', " ", ["air speed", "b"]),
        ("% carbon,# of coats,y", ",", ["% carbon", "# of coats"]),
        ("0,1,2", ",", ["0", "1"]),
        ("x,x,y", ",", ["x", "x_2"]),
        ("m,s,N", ",", ["m", "s"]),
        ("a,none,NA", ",", ["a", "none"]),
    ],
)
def test_names(read, header, delimiter, names):
    table = read(f"{header}\n{ROWS.replace(',', delimiter)}", outputs=3)
    assert (table.target.input_names, table.x.tolist()) == (names, X)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("T (°C)", "cp1252"),
        ("Größe µm²", "cp1252"),
        ("coût €", "cp1252"),
        ("température", "latin-1"),
        ("Ø à", "cp1252"),
        ("温度", "utf-8"),
        ("温度", "utf-16"),
    ],
)
def test_encodings(read, name, encoding):
    assert read(f"{name},b,y\n{ROWS}".encode(encoding)).target.input_names == [name, "b"]


def test_numbers_as_names(read):
    assert read("400,410,y\n" + ROWS).target.input_names == ["400", "410"]
    assert read("m,2020,2021\na,1,2\nb,3,4\na,5,6\n", outputs="2021").target.input_names == ["m", "2020"]
    assert "header=false" in read("0,1,2\n" + ROWS, outputs=3).target.dropped_rows[0].reason


def test_another_code_page_needs_its_name(read):
    content = f"a,b,сила\n{ROWS}".encode("cp1251")
    with pytest.raises(InvalidInput, match="read as cp1252; if its names look wrong, set encoding"):
        read(content, outputs="сила")
    assert read(content, outputs="сила", encoding="cp1251").y.tolist() == Y


def test_options_settle_what_is_not_found(read):
    content = f"温度:b:y\n9:9:9\n{ROWS.replace(',', ':')}".encode("cp932")
    assert read(content, delimiter=":", encoding="cp932").target.input_names == ["温度", "b"]
    assert read(content, outputs=3, delimiter=":", encoding="cp932", skip_rows=2).x.tolist() == X
    assert read("1,2,3\n" + ROWS, outputs=3, header=True).x.tolist() == X
    assert read("Pump test, March\n" + ROWS, outputs=3, header=False).x.tolist() == X


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (FORMS["totals"], [6]),
        (FORMS["repeated header"], [4]),
        (FORMS["units"], [2]),
        (FORMS["a small table of details"], [2]),
        (among_rows("9,9"), [4]),
        (HEADER + "9,9\n" + ROWS, [2]),
        (among_rows("error,error,error"), [4]),
        (among_rows("9,,9"), [4]),
        (HEADER + "NA,NA,NA\n" + ROWS + ",,9\n", [2, 7]),
        (among_rows("#N/A,9,9"), [4]),
        ('"two\nlines",b,y\n\n' + ROWS + "9,?,9\n", [8]),
        (CSV + "\n9,9x,9\n", [7]),
    ],
)
def test_every_lost_row_is_reported(read, content, lines):
    table = read(content)
    assert table.x.tolist() == X
    assert sorted(line for report in table.target.dropped_rows for line in report.lines) == lines


@pytest.mark.parametrize("detail", ["key{},5", "key{}: 5", "This is line {} of the notes"])
def test_more_details_than_rows(read, detail):
    table = read("".join(detail.format(n) + "\n" for n in range(40)) + GERMAN)
    assert (table.x.tolist(), table.target.dropped_rows[0].count) == (X, 40)


def test_a_long_run_of_spaces_is_no_trouble(read):
    assert read("a" + " " * 500_000 + "b c y\n" + SPACED, outputs=3).x.tolist() == X


def test_totals_with_no_label(read):
    assert read("x,y\n1,4\n2,3\n3,2\n4,1\n10,10\n").target.dropped_rows[0].lines == [6]
    assert read("x,y\n" + "".join(f"{2**n},{3 * 2**n}\n" for n in range(30))).target.rows == 30
    assert read("x,y\n1,1\n9e9,9e9\n2,2\n3,3\n9e9,9e9\n").target.rows == 5


def test_a_last_column_of_notes_may_be_left_off(read):
    content = "a,b,y,note\n" + ROWS.replace("-0.25", '-0.25,"wet, cold"')
    assert read(content, inputs=["a", "b"]).x.tolist() == X


def test_labels_that_start_like_comments(read):
    table = read("colour,y\n#f00,1\n#0f0,2\n#f00,3\n#0f0,4\n")
    assert table.target.inputs[0].categories == ["#0f0", "#f00"]


LONG = "a,b,y\n" + "".join(f"{n},{n % 3},{n / 4:.3f}\n" for n in range(20))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG[:-9], "truncated: its last row, line 21, has 1 of 3 values"),
        (LONG[:-7], "truncated: its last row, line 21, has 2 of 3 values"),
        (LONG[:-6], "truncated: line 21 ends with ''"),
        (LONG[:-3], "truncated: line 21 ends with '4.7'"),
        ("y,m\n" + "1,steel\n2,wood\n" * 6 + "3,ste", "truncated: line 14 ends with 'ste'"),
        (CSV + '1,2,"3', "line 6 opens a quote"),
        (among_rows('1,"2,3'), "line 4 opens a quote"),
        (among_rows("1,2,3,4"), "line 4 has 4 values, and the table has 3 columns"),
        (HEADER + "1,2,3,4\n" + ROWS, "line 2 has 4 values"),
        (CSV + "1,2,3,4\n", "line 6 has 4 values"),
        ("a,y\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 names, and the rows below have 4 values"),
        ("a,y\n1,7,5\n2,8,5\n", "line 1 has 2 names, and the rows below have 3 values"),
        (CSV + "\nc,d,e\n" + ROWS, "line 7 starts a second table.*skip_rows=6"),
        ("1.5,2O,3\n" + ROWS, "line 1 has '2O' among numbers.*header=true"),
        (HEADER, "no rows of data"),
        ("y\n1\n2\n", "at least two columns"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content, outputs=1)
