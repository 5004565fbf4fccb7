"""Ranges as text, which is all that a command line and a form can carry: `x=0:1`, or `k=1e-6:1:log`."""

import re
from collections.abc import Iterable
from typing import Any

from surro.errors import InvalidInput

RANGE = re.compile(r"(?P<name>.+)=(?P<low>[^:]+):(?P<high>[^:]+)(?::(?P<scale>log|linear))?")


def read_ranges(texts: Iterable[str], field: str) -> dict[str, tuple[Any, ...]]:
    """As `{name: (low, high[, scale])}`. `field` is what the user wrote before each, for messages."""
    ranges: dict[str, tuple[Any, ...]] = {}
    for text in texts:
        name, given = _range(text, field)
        if name in ranges:
            raise InvalidInput(f"the input {name!r} is given twice.")
        ranges[name] = given
    return ranges


def _range(text: str, field: str) -> tuple[str, tuple[Any, ...]]:
    if match := RANGE.fullmatch(text):
        try:
            return match["name"].strip(), (float(match["low"]), float(match["high"]), *filter(None, [match["scale"]]))
        except ValueError:
            pass
    raise InvalidInput(
        f"{field} {text[:300]}: write NAME=LOW:HIGH with two numbers, as in {field} x=0:1 or {field} k=1e-6:1:log."
    )
