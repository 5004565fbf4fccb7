from pathlib import Path

import pytest

import surro
from surro.targets.fingerprint import fingerprinted
from surro.targets.python import declaration_of

SOURCE = '''
import surro
from surro import target as declare

WORKERS, GAIN = 1, 2
SECONDS = 60

@surro.target(inputs={"x": (0, 1)}, outputs=["y"], timeout=SECONDS)
def line(x):
    """A line."""
    return GAIN * part(x)

@declare(inputs={"x": (0, 1)}, workers=1)
def part(x):
    return x + 1

@declare(inputs={"x": (0, 1)})
def other(x):
    return x + 2
'''


def fingerprint(source, neighbour="SCALE = 1"):
    exec(source, namespace := {"surro": surro})
    neighbours = {Path("neighbour.py"): neighbour.encode()}
    declaration = fingerprinted(declaration_of(namespace["line"]), frozenset({"line"}), source.encode(), neighbours)
    return declaration.target.fingerprint


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("timeout=SECONDS", "timeout=SECONDS, workers=8, vectorized=True", True),
        ("workers=1", "workers=4", True),
        ("SECONDS = 60", "SECONDS = 600", True),
        ("    return GAIN * part(x)", "    # why\n\n    return (GAIN *\n part(x))  # how", True),
        ("A line.", "A straight line.", True),
        ('outputs=["y"]', 'outputs={"y": "log"}', True),
        ("x + 2", "x + 3", True),
        ("x + 1", "x + 3", False),
        ("1, 2", "1, 3", False),
        ("timeout=", "version=2, timeout=", False),
        ('(0, 1)}, outputs=["y"]', '(0, 2)}, outputs=["y"]', False),
        ('["y"]', '["z"]', False),
    ],
)
def test_only_an_edit_that_may_change_a_result_changes_the_fingerprint(old, new, kept):
    assert old in SOURCE
    assert (fingerprint(SOURCE.replace(old, new)) == fingerprint(SOURCE)) == kept


def test_a_neighbour_counts_by_its_code():
    assert fingerprint(SOURCE, "SCALE = 1  # metres") == fingerprint(SOURCE) != fingerprint(SOURCE, "SCALE = 2")


def test_a_very_long_expression_counts_by_its_text():
    first, second = (fingerprint(SOURCE, "SCALE = " + "+".join(digit * 900)) for digit in "12")
    assert first != second
