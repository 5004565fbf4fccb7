import contextlib
import csv
import io
import json
import threading

import pytest

from tests.library.model.examples import geared


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_csv_passes_through_with_the_answers_added(surro, drag):
    [row] = rows_of(surro("predict", drag, "--interval", "0.9", stdin='case,area,V,y\n"a, b",1.5,20,361\n').stdout)
    assert list(row) == ["case", "area", "V", "y", "y_predicted", "y_lower", "y_upper"]
    assert (row["case"], row["y"], float(row["y_predicted"])) == ("a, b", "361", pytest.approx(360, abs=0.5))


def test_json_keeps_text_as_it_is_and_numbers_as_the_server_gives_them(surro, server, drag):
    answer = json.loads(surro("predict", drag, "--json", "--jacobian", stdin="case,v,area\n=A1,20,1.5\n").stdout)
    [row] = answer.pop("rows")
    assert answer == {"model": drag, "version": 1, "tolerance_met": True}
    assert (row["case"], [[row["y"]]]) == ("=A1", server.predict(drag, [[20, 1.5]])["outputs"])
    assert row["d(y)/d(v)"] == pytest.approx(36, abs=0.5)


def test_a_row_outside_the_domain_is_refused_or_marked(surro, drag):
    text = "v,area\n20,1.5\n\n60,1\n"
    (surro.folder / "kept.csv").write_text("as before")
    line = surro.refused("predict", drag, "--save", "kept.csv", stdin=text)
    assert "line 4: input 'v' is 60.0" in line
    assert "--out-of-domain" in line
    assert [file.read_text() for file in surro.folder.iterdir()] == ["as before"]
    result = surro("predict", drag, "--out-of-domain", "clip", stdin=text)
    assert [row["out_of_domain"] for row in rows_of(result.stdout)] == ["false", "true"]
    assert "outside the model's domain" in result.stderr


def test_answers_flow_before_the_input_ends_and_a_closed_pipe_is_quiet(surro, drag):
    with surro.start("predict", drag) as process:

        def feed():
            with contextlib.suppress(BrokenPipeError), process.stdin as pipe:
                pipe.write("v,area\n")
                while True:
                    pipe.write("20,1.5\n" * 1000)

        (feeder := threading.Thread(target=feed)).start()
        assert process.stdout.readline() == "v,area,y\n"
        process.stdout.close()
        feeder.join()
        assert process.stderr.read() == ""


@pytest.mark.parametrize(
    ("arguments", "stdin", "advice"),
    [
        (["absent.csv"], "", "absent.csv: No such file"),
        ([], "v,areas\n1,1\n", "'area' is missing. Rename 'areas'"),
        (["v=20", "are=1"], "", "Did you mean 'area'?"),
        (["20", "1"], "", "NAME=VALUE for each of 'v', 'area'"),
        (["v=20", "area=big"], "", "input 'area' must be a number, not 'big'"),
    ],
)
def test_a_mistake_gets_one_line(surro, drag, arguments, stdin, advice):
    assert advice in surro.refused("predict", drag, *arguments, stdin=stdin)


def test_a_file_that_is_no_model(surro):
    assert "absent.pt: No such file" in surro.refused("predict", "absent.pt", "x=1")
    (surro.folder / "junk.pt").write_text("junk")
    assert "not a Surro model file" in surro.refused("predict", "junk.pt", "x=1", code=1)


def test_a_category_that_looks_like_an_index_is_its_text(surro):
    model = geared()
    model.save(surro.folder / "geared.pt")
    [row] = json.loads(surro("predict", "geared.pt", "gear=2", "v=0.5", "--json").stdout)["rows"]
    assert row["y0"] == model(gear="2", v=0.5)
