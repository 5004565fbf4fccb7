import pytest

from surro.targets.scanning import scan

pytestmark = pytest.mark.slow

GOOD = """
import surro
from dataclasses import dataclass
from neighbour import GAIN

print("a file may talk")

@dataclass
class Unrelated:
    x: "int"

@surro.target(inputs={"x": (0, 1)}, outputs=["y"])
def line(x):
    return GAIN * x

alias = line

if __name__ == "__main__":
    raise SystemExit(1)
"""


def test_the_fingerprint_follows_the_file_and_its_neighbours(tmp_path):
    def fingerprint(source, gain):
        (tmp_path / "sim.py").write_text(source)
        (tmp_path / "neighbour.py").write_text(f"GAIN = {gain}")
        [target] = scan(tmp_path / "sim.py").targets
        assert (target.name, target.kind) == ("line", "python")
        return target.fingerprint

    first = fingerprint(GOOD, 1)
    assert fingerprint(GOOD, 1) == first
    assert fingerprint(GOOD, 10) != first
    assert fingerprint(GOOD.replace("GAIN * x", "GAIN + x"), 1) != first


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1\n1 / 0", ['bad.py", line 2', "ZeroDivisionError"]),
        ("def f(:", ["SyntaxError"]),
        ("import sys; sys.exit(3)", ["SystemExit: 3"]),
        ("import os; os._exit(4)", ["exited with status 4"]),
        ("input()", ["EOFError"]),
        ("x = 1", ["no function decorated"]),
        (None, ["FileNotFoundError"]),
    ],
)
def test_a_bad_file_is_reported(tmp_path, source, words):
    if source:
        (tmp_path / "bad.py").write_text(source)
    found = scan(tmp_path / "bad.py")
    assert not found.targets
    assert str(tmp_path) not in found.traceback
    assert all(word in found.traceback for word in words), found.traceback


def test_a_file_that_hangs_is_given_up(tmp_path):
    (tmp_path / "stuck.py").write_text("while True: pass")
    assert "timed out" in scan(tmp_path / "stuck.py", timeout=0.5).traceback
