"""Finding the columns' names among the rows above the data."""

import re
from dataclasses import dataclass, replace

import numpy as np

from surro.errors import InvalidInput
from surro.targets.labels import folded
from surro.targets.tables import numerals
from surro.targets.tables.documents import Reading
from surro.targets.tables.grid import PADDING, asked_names, quoted
from surro.targets.tables.raw_rows import NUMBER, WORD, RawRows, Survey

MOST_HEADINGS = 6
BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}"
UNIT = re.compile(
    rf"(?:{BRACKETS})|1/\D.*|(?!\d).*[/^°%²³·].*|[-–—1]|[nµμumcdhkMG]?(?:m|g|s|N|Pa|J|W|Wh|V|A|Hz|K|[lL]|mol|bar|Ω|ohm|Nm)[23]?"
    r"|(?i:units?|deg ?[CFKR]?|degrees?|rad|rpm|psi[ag]?|atm|ft|in|lb[fm]?|h|hr|min|sec|days?|dB|pp[mb]|mph|pcs|eur|usd"
    r"|(?:kilo|centi|milli)?(?:met(?:re|er)|gram|second|newton|pascal|joule|watt|volt|amp|lit(?:re|er)|hour|minute)s?"
    r"|kelvin|celsius|hertz|percent|text|string|float|double|int|number|date|none)|[CF$€]"
)


@dataclass(frozen=True)
class Header:
    row: int | None
    names: list[str]
    """One for each column of the raw rows, and empty where it has none."""
    start: int
    """Where the data starts."""
    asked_for: int = 0
    """How many of the names are among the inputs and outputs."""
    guessed: bool = False
    """Whether the row could as well be data."""


def find_header(raw: RawRows, seen: Survey, first: int, reading: Reading) -> Header:
    """`first` is a row that is surely data."""
    start = _start(raw, seen, first)
    nameless = Header(None, [""] * len(raw.columns), start)
    if reading.header is False:
        return nameless
    if not seen.numeric.any():
        return _header(raw.row(first), first, first + 1, reading)
    above = _headings(raw, seen, start)
    candidates = [
        _header(names, row, _after_headings(seen, row, start), reading)
        for row in above
        if (names := _names(raw, seen, row))
    ]
    if candidates:
        # A title, a row of groups or a row of units has fewer different words than the names, or looks like units.
        return max(candidates, key=lambda header: (header.asked_for, _weight(seen, header)))
    own = _header(raw.row(start), start, start + 1, reading)
    if reading.header or _names_are_numbers(raw, seen, own):
        return replace(own, guessed=not (reading.header or own.asked_for))
    if above and raw.delimiter not in (None, " ") and seen.reach[above[0]] > 1 and not seen.comment[above[0]]:
        raise InvalidInput(
            f"{raw.place(above[0])} has {seen.reach[above[0]]} names, and the rows below have {seen.width} values. "
            f"Put quotes around values that hold {raw.delimiter!r}, or set header=false if that line is a title"
        )
    return nameless


def _start(raw: RawRows, seen: Survey, first: int) -> int:
    """Rows just above the first sound one are data too if they only have a value missing or mistyped."""
    start = first
    for row in range(first - 1, -1, -1):
        if seen.fits[row] and not seen.comment[row] and _is_data(raw, seen, row):
            start = row
        elif not seen.blank[row] or not seen.bare[max(row - 1, 0)]:
            break
    return start


def _is_data(raw: RawRows, seen: Survey, row: int) -> bool:
    if not seen.words[row]:
        return bool(seen.data_like[row])
    cells = raw.row(row)
    if seen.data_like[row]:
        return not all(UNIT.fullmatch(cell) for cell in cells if cell)
    # With a mistake in its only number, a row is known by labels that other rows have too.
    labels = np.flatnonzero(seen.used & ~seen.numeric).tolist()
    known = (cells[at] and cells[at] in raw.text[:, at].filter(seen.clean) for at in labels)
    return bool(labels) and seen.words[row] == 1 and all(known)


def _headings(raw: RawRows, seen: Survey, start: int) -> list[int]:
    """The rows that may hold the names, nearest first. Comments count only at the edges of a block of them."""
    rows = np.flatnonzero(~seen.blank[:start])[::-1]
    plain = rows[~seen.comment[rows] & ~seen.bare[rows]][:MOST_HEADINGS].tolist()
    gaps = np.flatnonzero(np.diff(raw.lines[plain]) < -1)
    for gap in gaps:  # what stands apart, above a row of names, is a title
        if any(_names(raw, seen, row) for row in plain[: gap + 1]):
            plain = plain[: gap + 1]
            break
    if any(_names(raw, seen, row) for row in plain):
        return list(plain)
    return [*rows[:2][seen.comment[rows[:2]]].tolist(), *plain]


def _after_headings(seen: Survey, row: int, start: int) -> int:
    """A row of numbers between the header and `start` is data of the wrong length."""
    return row + 1 + int(np.argmax([*seen.bare[row + 1 : start], True]))


def _header(names: list[str], row: int, start: int, reading: Reading) -> Header:
    positions = {str(at + 1) for at in range(len(names))}
    return Header(row, names, start, len((set(map(folded, names)) - positions) & asked_names(reading)))


def _weight(seen: Survey, header: Header) -> float:
    names = {name for name, used in zip(header.names, seen.used, strict=True) if name and used}
    units = sum(bool(UNIT.fullmatch(name)) for name in names)
    numbers = sum(bool(re.match(numerals.ANY_NUMBER, name)) for name in names)
    return len(names) - numbers / 2 - (units if 2 * units >= len(names) else 0) / 2


def _names(raw: RawRows, seen: Survey, row: int) -> list[str] | None:
    """The row as a name for each column, or None if it cannot be that."""
    cells = raw.row(row)
    used = np.flatnonzero(seen.used)
    if raw.source is None:
        return cells if _covers(seen, cells) else None
    if seen.reach[row] <= seen.width and all(cells[at] for at in used) and not seen.comment[row]:
        return cells if _covers(seen, cells) else None
    for split in _splits(raw, seen, row):
        if len(split) == len(used) - 1 and raw.delimiter and _first_is_row_names(raw, seen):
            split = ["", *split]
        if len(split) == len(used):
            names = dict(zip(used.tolist(), split, strict=True))
            spread = [names.get(at, "") for at in range(len(cells))]
            return spread if _covers(seen, spread) else None
    whole = raw.delimiter != " " and raw.widths[row] > used[-1] and not seen.comment[row]
    return cells if whole and _covers(seen, cells) else None


def _covers(seen: Survey, names: list[str]) -> bool:
    """Whether most columns have a name, and some column of numbers has a word."""
    words = [name for name, numeric in zip(names, seen.numeric, strict=True) if numeric and name]
    named = sum(bool(name) for name, used in zip(names, seen.used, strict=True) if used)
    return 2 * named > seen.used.sum() and not all(re.match(numerals.ANY_NUMBER, word) for word in words)


def _splits(raw: RawRows, seen: Survey, row: int) -> list[list[str]]:
    """Ways to read a line whose cells do not line up with the data's.

    It may be a comment, follow a label such as "Data:", or have the delimiter inside brackets or between the words
    of a name.
    """
    assert raw.source is not None
    assert raw.delimiter is not None
    line = raw.source[int(row)].strip(PADDING)
    if seen.comment[row] and not (line.startswith("%") and raw.delimiter != " "):
        line = re.sub(r"^(?:[#%!]+|//)\s+|^#+(?=\w)", "", line)
    if raw.delimiter == " ":
        patterns = [rf'"[^"]*"|(?: ?(?:{BRACKETS})|\S)+', r"(?:\S| (?=\S))+"]
        lines = [line, re.sub(r"^\w+\s*[:=]\s+", "", line)]
    elif raw.widths[row] == seen.width and not seen.comment[row] and seen.used.sum() == seen.width:
        return []
    else:
        patterns = [rf'(?:"[^"]*"|{BRACKETS}|[^{re.escape(raw.delimiter)}])+']
        lines = [line]
    return [[name.strip(PADDING + '"') for name in re.findall(form, text)] for form in patterns for text in lines]


def _first_is_row_names(raw: RawRows, seen: Survey) -> bool:
    """R writes no name, not even an empty one, above its row names."""
    assert raw.source is not None
    if raw.delimiter == "," and not raw.source[int(seen.clean.argmax())].startswith('"'):
        return False  # the extra value is more likely the second half of a number with a decimal comma
    first = raw.text.to_series().filter(seen.clean)
    if not seen.numeric[0]:
        return first.n_unique() == len(first)
    counter = numerals.plain(first).to_numpy()
    return bool(np.array_equal(counter, np.arange(1, len(counter) + 1)))


def _names_are_numbers(raw: RawRows, seen: Survey, header: Header) -> bool:
    """Whether a first row with numbers in it names the columns, as wavelengths or pandas' 0, 1, 2 do."""
    row = header.start - 1
    numbers = [name for name, kind in zip(header.names, seen.kinds[row], strict=True) if kind == NUMBER]
    if header.asked_for:
        return True
    if not seen.words[row]:
        counts = len(numbers) > 2 and numbers == [str(at) for at in range(len(numbers))]
        return counts and row + 1 < len(raw.lines) and any("." in cell for cell in raw.row(row + 1))
    word = header.names[np.flatnonzero((seen.kinds[row] == WORD) & seen.numeric)[0]]
    if len(numbers) > 2 and all(map(str.isdecimal, numbers)) and word[0].isalpha():
        return True
    raise InvalidInput(
        f"{raw.place(row)} has {quoted(word)} among numbers, so it is either the header or a row with a mistake. "
        "Correct it, or set header=true"
    )
