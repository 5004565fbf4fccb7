import subprocess
import sys

import numpy as np
import pytest

import surro
from surro.targets.python import declaration_of, passing
from surro.targets.simulator import Simulator


def test_a_declared_function_is_still_callable_and_described():
    @surro.target(inputs={"v": (0, 50), "area": (0.5, 3, "log")}, outputs=["force"], version=2)
    def drag(v, area):
        """Air's resistance."""
        return 0.6 * area * v**2

    declared = declaration_of(drag)
    assert drag(10, area=2) == 120
    assert (declared.target.name, declared.target.description, declared.version) == ("drag", "Air's resistance.", "2")
    assert [(column.bounds, column.scale) for column in declared.target.inputs] == [((0, 50), None), ((0.5, 3), "log")]


def test_declaring_imports_neither_torch_nor_the_training_code():
    code = "import sys, surro; surro.target({'x': (0, 1)})(abs); assert not {'torch', 'numba'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"inputs": {"a": (1, 0), "b": (0, 1)}}, "must be less than"),
        ({"inputs": {"a": 3, "b": (0, 1)}}, "input 'a' needs"),
        ({"inputs": {"a": (0, 1, "log"), "b": (0, 1)}}, "log scale"),
        ({"inputs": {"a": (0, np.inf), "b": (0, 1)}}, "finite"),
        ({"inputs": {"b": (0, 1), "c": (0, 1)}}, "do not match"),
        ({"inputs": {"a": (0, 1)}}, "do not match"),
        ({"outputs": ["y", "y"]}, "duplicate"),
        ({"workers": 0}, "workers"),
        ({"timeout": -1}, "timeout"),
    ],
)
def test_a_bad_declaration_names_its_fault(options, words):
    with pytest.raises(surro.InvalidInput, match=words):
        surro.target(**{"inputs": {"a": (0, 1), "b": (0, 1)}, **options})(lambda a, b: a)


@pytest.mark.parametrize(
    ("function", "way"),
    [
        (lambda b, a: 0, "keywords"),
        (lambda *, a, b, c=1: 0, "keywords"),
        (lambda **named: 0, "keywords"),
        (lambda p, q: 0, "position"),
        (lambda *args, **kwargs: 0, "position"),
        (np.hypot, "position"),
        (lambda x: 0, "vector"),
        (lambda x, gain=2: 0, "vector"),
    ],
)
def test_inputs_are_passed_as_the_signature_asks(function, way):
    assert passing(function, ["a", "b"]) == way


def test_a_list_of_ranges_takes_its_names_from_the_function():
    assert Simulator.of(lambda v, area, gain=1: 0, [(0, 1), (0, 1)]).target.input_names == ["v", "area"]
    assert Simulator.of(lambda x: 0, np.array([[0, 1], [2, 3]])).target.input_names == ["x1", "x2"]
