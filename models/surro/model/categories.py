"""The one rule for reading a category, for the library, every protocol and the command line.

Text names the category that it equals. Failing that, letter case and spaces are set aside, as they were when the table
was read, unless they are all that tells two categories apart. What a number means depends on where it came from.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from surro.targets.labels import folded, tidy

NumbersAs = Literal["indices", "numerals", "arguments", "rows", "unknown"]
"""`indices` is for binary bodies, which hold nothing but numbers. `numerals` is for values given by name: `cylinders=4`
means the category "4", and never the fifth; where no category is a numeral, it is as `indices`.

By position, a number that could be either names nothing. Any other is as `numerals` among a call's `arguments`, and in
`rows` is whichever of the two it can be."""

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


def numbers_are_indices(categories: Sequence[str]) -> bool:
    """Whether a row of numbers means the same as in a binary body."""
    return _by_number(categories, "rows") == _by_number(categories, "indices")


def ambiguous_numbers(categories: Sequence[str]) -> dict[float, tuple[str, str]]:
    """The numbers that spell one category and are the index of another, with those two."""
    return {
        number: (categories[index], categories[int(number)])
        for number, index in _numerals(categories).items()
        if number != index and number.is_integer() and 0 <= number < len(categories)
    }


def _by_number(categories: Sequence[str], numbers_as: NumbersAs) -> dict[float, int]:
    if numbers_as == "unknown":
        return {}
    indices: dict[float, int] = {index: index for index in range(len(categories))}
    if numbers_as == "indices":
        return indices
    numerals = _numerals(categories)
    if numbers_as == "numerals":
        return numerals or indices
    found, either = (indices | numerals if numbers_as == "rows" else numerals or indices), ambiguous_numbers(categories)
    return {number: index for number, index in found.items() if number not in either}


def _numerals(categories: Sequence[str]) -> dict[float, int]:
    return {float(text): index for index, text in enumerate(categories) if _NUMERAL.fullmatch(text)}


def _by_likeness(texts: Iterable[str], categories: Sequence[str]) -> dict[str, float]:
    exact = {text: index for index, text in enumerate(categories)}
    loose: dict[str, float] = {}
    for index, key in enumerate(map(folded, categories)):
        loose[key] = math.nan if key in loose else index
    loose.pop("", None)  # a blank is missing, even beside a category such as "#"
    return {text: exact.get(tidy(text), loose.get(folded(text), math.nan)) for text in texts}
