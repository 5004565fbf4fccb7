import ctypes
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings

from surro.export.c import identifier
from surro.model.activations import ACTIVATIONS
from surro.model.model import Model
from surro.model.network import Decoder, Network
from tests.library.model.examples import (
    KINDS,
    NOVEL,
    ROUNDINGS,
    assert_agrees,
    example,
    far_from_zero,
    models,
    points,
    ranged,
    wrapped,
)
from tests.needs import require

STRICT = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-fPIC"]


@pytest.fixture(scope="module")
def gcc():
    require(shutil.which("gcc") is not None, "gcc is not installed")


@pytest.fixture(scope="module")
def build(gcc, tmp_path_factory):
    """Links the models into one library, and gives for each a function from a row to its status and outputs."""

    def build(named: dict[str, Model], *flags: str):
        folder = tmp_path_factory.mktemp("c")
        for i, (name, model) in enumerate(named.items()):
            (folder / f"{i}.c").write_bytes(model.export("c", 1, name))
        subprocess.run([*STRICT, *flags, "-c", *folder.glob("*.c")], cwd=folder, check=True)
        subprocess.run(["gcc", "-shared", "-o", "models.so", *folder.glob("*.o"), "-lm"], cwd=folder, check=True)
        library = ctypes.CDLL(str(folder / "models.so"))
        return [caller(library[identifier(name, 1)], len(model.card.columns)) for name, model in named.items()]

    return build


def caller(function, columns):
    def call(row):
        x, y = np.array(row, float), np.full(columns, -1.0)
        return function(x.ctypes, y.ctypes), y

    return call


def check(build, named, *flags):
    for function, model in zip(build(named, *flags), named.values(), strict=True):
        statuses, y = zip(*map(function, points(model)), strict=True)
        assert set(statuses) == {0}
        assert_agrees(np.array(y), model(points(model)))


@given(models())
@settings(max_examples=25, deadline=None, derandomize=True)
def test_agrees_when_compiled(build, model):
    check(build, {"model": model})


def test_every_kind_links_together(build):
    check(build, {kind: example(**KINDS[kind]) for kind in KINDS} | {"far": far_from_zero()}, "-O2")


def test_names_that_differ_only_in_punctuation_link_together(build):
    check(build, {name: example(seed=seed) for seed, name in enumerate(["a-b", "a.b", "a_b", "7"])})


def test_a_new_activation(build, monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, "novel", NOVEL)
    check(build, {"model": example(members=[[(1, "novel"), (5, "novel")]])})


@pytest.mark.parametrize("flags", [[], ["-O2", "-ffast-math"]])
def test_refuses_what_it_cannot_answer(build, flags):
    model = example(inputs=["dropped", "category"])
    huge = Network(model.network.encoder, (), Decoder(np.array([800.0]), np.ones(1), np.ones(1)))
    function, overflowing = build({"model": model, "huge": wrapped(huge, model.card.target)}, *flags)
    for row in ([-1e-12, 0], [1.001, 0], [np.nan, 0], [np.inf, 0], [0, 0.5], [0, 3]):
        status, y = function(row)
        assert (status, y.tolist()) == (1, [-1])
    assert (function([1, 2])[0], overflowing([1, 2])[0]) == (0, 2)


@pytest.mark.parametrize(("bounds", "rounded", "outside"), ROUNDINGS)
def test_a_value_that_passes_a_bound_by_rounding_is_on_it(build, bounds, rounded, outside):
    [function] = build({"model": ranged(*bounds)})
    assert [function([x])[0] for x in rounded + outside] == [0] * len(rounded) + [1] * len(outside)
    assert [function([x])[1] for x in rounded] == [function([x])[1] for x in np.clip(rounded, *bounds)]


def test_names_stay_text(build):
    names = ["*/ int x = /*", "line\nbreak\\", "??/", "größe \u202e %s", "/*/"]
    model = example(inputs=["linear"] * len(names), names=names)
    check(build, {"*/ model": model})
    source = model.export("c", 7, "drag").decode()
    assert source.count("*/") == source.count("/*") == 1
    assert '"größe \\u202e %s"' in source


def test_the_header_says_what_a_caller_needs():
    header = (
        example(inputs=["linear", "category"], names=["v", "colour"]).export("c", 7, "drag").decode().split("*/")[0]
    )
    for fact in (
        'Model "drag", version 7',
        "int surro_drag_v7(const double x[2], double y[1]);",
        'x[0]  "v": from -2.0 to 3.0',
        'x[1]  "colour": 0 for "red", 1 for "green", 2 for "blue"',
        '"y0": nrmse 1.5e-06, rmse 2e-06, max_abs_error 9e-06',
    ):
        assert fact in header


def test_needs_only_libm_and_has_no_mutable_state(build, tmp_path):
    (tmp_path / "model.c").write_bytes(example(**KINDS["everything"]).export("c"))
    subprocess.run([*STRICT, "-fno-stack-protector", "-c", "model.c"], cwd=tmp_path, check=True)
    table = subprocess.run(["nm", "-P", "model.o"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    symbols = dict(line.split()[:2] for line in table.splitlines())
    assert set(symbols.values()) <= set("TtrU")  # code, read-only data, and what it calls
    assert {name for name in symbols if symbols[name] == "U"} <= {"tanh", "sin", "exp", "log", "sqrt", "floor"}
