import math
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import surro
from surro.errors import InvalidInput
from surro.model import validation
from tests.library.model.examples import COLOURS, example, points

WITHOUT_TORCH = """
import sys
import surro
model = surro.load(sys.argv[1])
assert model.validate(lambda a, b: (a * b, a + b), points=50).metrics.points == 50
assert model.validate(sys.argv[2]).metrics.points == 1
assert "torch" not in sys.modules
"""
FORMULAS = {"product": "a * b", "sum": "a + b"}


@pytest.fixture(scope="module")
def model():
    return surro.fit(FORMULAS, {"a": (0, 1), "b": (1, 100, "log")}, tolerance=1e-3, time_limit=10)


@pytest.mark.parametrize("truth", [FORMULAS, lambda a, b: (a * b, a + b)])
def test_the_true_function_bears_the_card_out(model, truth):
    before = model.card.model_dump()
    found = model.validate(truth, points=2000)
    assert found.metrics.nrmse == pytest.approx(model.card.metrics.nrmse, rel=0.3)
    assert found.metrics.nrmse < found.metrics.nrmse_upper
    assert found.metrics.unseen_share == pytest.approx(3 / 2000, rel=0.01)
    assert 0.9 < found.coverage < 0.99
    assert (found.metrics.points, found.out_of_domain_share, found.skipped) == (2000, 0, 0)
    assert model.card.model_dump() == before


def test_another_function_shows_in_its_own_output_and_its_failures_are_counted(model):
    @surro.target(inputs={"b": (1, 100), "a": (0, 1)}, outputs=["sum", "spare", "product"])
    def reordered(x):
        return x[0] + x[1] + 10, math.log(x[1] - 0.25), x[0] * x[1]

    found = model.validate(reordered, points=400)
    assert found.metrics.outputs["sum"].rmse == pytest.approx(10, rel=0.01)
    assert found.metrics.outputs["product"].nrmse < 3e-3
    assert found.coverage == 0
    assert 70 < found.skipped == 400 - found.metrics.points < 130


def test_a_slow_function_gets_fewer_points(model, monkeypatch):
    monkeypatch.setattr(validation, "SECONDS", 0)
    assert 100 <= model.validate(lambda a, b: time.sleep(0.002) or (a * b, a + b)).metrics.points < 1000


def test_a_table_in_each_form(model, tmp_path):
    x = np.array([[0.1, 2], [0.5, 50], [0.9, np.nextafter(100, 101)], [2, 5], [0.3, 4]])
    y = np.column_stack([x[:, 0] * x[:, 1], x.sum(axis=1) + 1])
    y[-1, 0] = np.nan
    frame = pl.DataFrame({"sum": y[:, 1], "note": list("vwxyz"), "B": x[:, 1], "a": x[:, 0], "product": y[:, 0]})
    frame.write_csv(tmp_path / "new.csv")
    found = model.validate((x, y))
    assert found.metrics.outputs["sum"].rmse == pytest.approx(1, rel=0.2)
    assert (found.metrics.points, found.out_of_domain_share, found.skipped) == (3, 0.25, 1)
    for table in (frame, tmp_path / "new.csv", str(tmp_path / "new.csv"), (frame["B", "a"], y)):
        assert model.validate(table) == found
    outside = model.validate(frame[3])
    assert (outside.metrics, outside.coverage, outside.out_of_domain_share) == (None, None, 1)


def test_categories_and_classes_go_by_their_text():
    model = example(inputs=["linear", "category"], signs=[0, 0, 0], softmax=True)
    x = points(model, 40)
    x = x[x[:, 1] > 0]  # so that the table's own numbering is another
    colours, labels = [COLOURS[int(index)] for index in x[:, 1]], model.predict(x).labels
    found = model.validate({"x0": x[:, 0], "x1": ["unheard of", *colours[1:]], "y": labels})
    assert (found.metrics.accuracy, found.coverage) == (1, None)
    assert found.out_of_domain_share == pytest.approx(1 / len(x))
    with pytest.raises(InvalidInput, match="'other', which is none of the model's classes"):
        model.validate({"x0": x[:, 0], "x1": colours, "y": ["other", *labels[1:]]})


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ("absent.csv", {}, "existing file"),
        ({"a": [0.5], "b": [2], "sum": [2.5]}, {}, "no column 'product'"),
        ({"a": ["low"] * 4, "b": [2] * 4, "sum": [2] * 4, "product": [1] * 4}, {}, "holds text"),
        ((np.ones((3, 3)), np.ones((3, 2))), {}, "x has 3 column"),
        ((np.ones((3, 2)), np.ones((3, 2))), {"points": 2}, "for a function"),
        (FORMULAS, {"points": 0}, "above 0"),
        (FORMULAS | {"sum": "a + c"}, {}, "'c'"),
        (FORMULAS | {"sum": "log(-b)"}, {}, "no value at any"),
        (lambda a, b: 1 / 0, {}, "ZeroDivisionError"),
        (lambda a, b: a, {}, "shape"),
        (3, {}, "not int"),
    ],
)
def test_refusals(model, truth, options, message):
    with pytest.raises(InvalidInput, match=message):
        model.validate(truth, **options)


def test_a_loaded_model_needs_no_torch(model, tmp_path):
    model.save(tmp_path / "model.pt")
    (tmp_path / "new.csv").write_text("a,b,product,sum\n0.5,2,1,2.5\n")
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, tmp_path / "model.pt", tmp_path / "new.csv"], check=True)
