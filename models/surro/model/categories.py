"""The one rule for reading a category, for the library, every protocol and the command line.

Text names the category that it equals. Failing that, letter case and spaces are set aside, as they were when the table
was read, unless they are all that tells two categories apart. What a number means depends on where it came from.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from surro.targets.labels import folded, tidy

NumbersAs = Literal["indices", "numerals", "unknown"]
"""`indices` is for arrays, which hold nothing but numbers. `numerals` is for values given by name: `cylinders=4` means
the category "4", and never the fifth; where no category is a numeral, it is as `indices`."""

_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def category_indices(
    values: Sequence[str | float | None], categories: Sequence[str], numbers_as: NumbersAs = "unknown"
) -> list[float]:
    """The index of each value's category, or NaN where it names none."""
    known: dict[str | float | None, float] = {text: index for index, text in enumerate(categories)}
    known.update(_by_number(categories, numbers_as).items())
    if inexact := [value for value in set(values).difference(known) if isinstance(value, str)]:
        known.update(_by_likeness(inexact, categories).items())
    return [known.get(value, math.nan) for value in values]


def _by_number(categories: Sequence[str], numbers_as: NumbersAs) -> dict[float, int]:
    if numbers_as == "unknown":
        return {}
    named = numbers_as == "numerals"
    numerals = {float(text): index for index, text in enumerate(categories) if named and _NUMERAL.fullmatch(text)}
    return numerals or {index: index for index in range(len(categories))}


def _by_likeness(texts: Iterable[str], categories: Sequence[str]) -> dict[str, float]:
    exact = {text: index for index, text in enumerate(categories)}
    loose: dict[str, float] = {}
    for index, key in enumerate(map(folded, categories)):
        loose[key] = math.nan if key in loose else index
    loose.pop("", None)  # a blank is missing, even beside a category such as "#"
    return {text: exact.get(tidy(text), loose.get(folded(text), math.nan)) for text in texts}
