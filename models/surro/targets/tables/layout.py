"""Finding the table among titles, comments, units, repeated headers, totals and footers.

The columns that mostly hold numbers anchor the search: a row of data has numbers in them, and a heading has words.
"""

from dataclasses import dataclass

import numpy as np

from surro.arrays import Indices, Mask
from surro.errors import InvalidInput
from surro.targets.definition import Dropped
from surro.targets.labels import folded
from surro.targets.tables import numerals
from surro.targets.tables.documents import Reading
from surro.targets.tables.grid import Grid, dropped, quoted
from surro.targets.tables.header import Header, find_header
from surro.targets.tables.limits import check_shape
from surro.targets.tables.raw_rows import BLANK, NUMBER, WORD, RawRows, Survey, survey

TOTAL = r"(?i)^(?:(?:sub|grand)[ -]?)?totals?(?:\s*:|\s*\(.*\))?$"
STATISTIC = (
    r"(?i)^(?:sum(?:me|ma)?|gesamt|totale?|Σ|mean|average|avg|mittelwert|moyenne|median|min(?:imum)?|max(?:imum)?"
    r"|count|s\.?d|std?\.? ?(?:dev)?|standard deviation|variance)\.?:?$"
)
MOST_STATISTICS = 10
MOST_ROWS_OF_DETAILS = 10


@dataclass(frozen=True)
class _Body:
    rows: Indices
    dropped: list[Dropped]


def find_table(raw: RawRows, reading: Reading) -> Grid:
    seen = survey(raw, reading.marks)
    header = _first_header(raw, seen, reading)
    body = _body(raw, seen, header)
    if not len(body.rows):
        raise InvalidInput("the table has a header and no rows of data")
    named = np.array([bool(name) for name in header.names])
    kept = np.flatnonzero(named | (seen.kinds[body.rows] != BLANK).any(axis=0))
    check_shape(len(body.rows), kept[-1] - kept[0] + 1)
    columns = [raw.columns[at].take(header.names[at], body.rows) for at in range(kept[0], kept[-1] + 1)]
    return Grid(raw.format, columns, raw.lines[body.rows], body.dropped, delimiter=raw.delimiter)


def _first_header(raw: RawRows, seen: Survey, reading: Reading) -> Header:
    """The header above the first row of data, unless that row is one of a few details above the real header."""
    clean = np.flatnonzero(seen.clean)
    header = find_header(raw, seen, clean[0], reading)
    if reading.header is False or not seen.numeric.any():
        return header
    full = np.flatnonzero((seen.words == seen.numeric.sum()) & seen.fits & ~seen.comment)
    full = full[(full > clean[0]) & (full < clean[-1])]
    for row in full[~_repeats(raw, header, full)][:MOST_ROWS_OF_DETAILS].tolist():
        above = int(np.searchsorted(clean, row))
        cells = [cell for cell in raw.row(row) if cell]
        if len(set(cells)) < max(len(cells), 2):
            continue
        apart = raw.lines[row] - raw.lines[row - 1] > 1 or seen.blank[row - 1]
        if above <= MOST_ROWS_OF_DETAILS and above < len(clean) - above and (header.row is None or apart):
            later = find_header(raw, seen, clean[above], reading)
            if header.row is None or later.asked_for >= header.asked_for:
                header = later
                continue
        if seen.numeric.sum() > 1:
            raise InvalidInput(
                f"{raw.place(row)} starts a second table, with the columns {quoted(', '.join(cells))}. "
                f"Correct or remove that line, or set skip_rows={raw.lines[row] - 1} to read from it"
            )
    return header


def _repeats(raw: RawRows, header: Header, rows: Indices) -> Mask:
    """Which of these rows say again what stands between the header and the data."""
    found = np.zeros(len(rows), dtype=bool)
    if header.row is None:
        return found
    headings = {tuple(map(folded, raw.row(row))) for row in range(header.row, header.start)}
    firsts = [raw.row(row)[0].lower() for row in range(header.row, header.start)]
    alike = np.flatnonzero(raw.text[rows, 0].fill_null("").str.to_lowercase().is_in(firsts))
    found[alike] = [tuple(folded(cell or "") for cell in row) in headings for row in raw.text[rows[alike]].iter_rows()]
    return found


def _body(raw: RawRows, seen: Survey, header: Header) -> _Body:
    index = np.arange(len(raw.lines))
    left = ~seen.blank & (index >= header.start)
    above = (index < (header.start if header.row is None else header.row)) & ~seen.comment
    units = ~seen.blank & ~above & ~seen.comment & (index < header.start) & (index != header.row)
    reports = dropped("above the table", raw.lines[above & (seen.clean | (seen.bare & (header.row is None)))])
    reports += dropped(
        "read as the header; set header=false if it is data", raw.lines[(index == header.row) & header.guessed]
    )
    reports += dropped("units or notes below the header", raw.lines[units])

    def drop(reason: str, rows: Mask) -> None:
        reports.extend(dropped(reason, raw.lines[left & rows]))
        left[rows] = False

    drop("a comment", seen.comment)
    suspects = np.flatnonzero(left & ((seen.words > 0) | ~seen.numeric.any()))
    drop("repeats the header", np.isin(index, suspects[_repeats(raw, header, suspects)]))
    drop("a note below the table", index > _last_row(raw, seen, left))
    drop("a total or another summary", _summaries(raw, seen, left))
    if seen.numeric.any():
        lone = (seen.kinds != BLANK).sum(axis=1) == 1
        drop("a note among the rows", (seen.numbers == 0) & ((seen.words > 1) | (lone & (seen.kinds == WORD).any(1))))
    drop(f"has fewer than the table's {seen.width} values", _short_rows(raw, seen, header, left))
    return _Body(np.flatnonzero(left), reports)


def _last_row(raw: RawRows, seen: Survey, left: Mask) -> int:
    """The last sound row, or the last of the faulty rows of data that follow it with no gap."""
    sound = np.flatnonzero(left & (seen.clean | (seen.bare & (seen.kinds[:, ~seen.numeric] != WORD).all(axis=1))))
    last = int(sound[-1]) if len(sound) else -1
    while last + 1 < len(left) and left[last + 1] and raw.lines[last + 1] == raw.lines[last] + 1:
        row = last + 1
        full = (seen.kinds[row, seen.used] != BLANK).all()
        if not (seen.bare[row] or (seen.fits[row] and (seen.data_like[row] or full))):
            break
        last = row
    return last


def _summaries(raw: RawRows, seen: Survey, left: Mask) -> Mask:
    """Rows labelled as totals anywhere, and at the end those with another statistic's name or with the sums."""
    found = np.zeros(len(left), dtype=bool)
    rows = np.flatnonzero(left)
    if not seen.numeric.any():
        return found
    for at in np.flatnonzero((seen.kinds[rows] == WORD).any(axis=0)):
        words = rows[seen.kinds[rows, at] == WORD]
        totals = words[numerals.matches(raw.text[words, int(at)], TOTAL)]
        # Among labels, a "Total" that recurs is one of them.
        found[totals] |= seen.numeric[at] or len(totals) == 1
    for row in rows[: -MOST_STATISTICS - 1 : -1]:
        if not (found[row] or _names_statistic(raw, row) or _holds_sums(raw, seen, rows[rows < row], row)):
            break
        found[row] = True
    return found


def _names_statistic(raw: RawRows, row: int) -> bool:
    """A label such as "Average" that its column has nowhere else, as it would if it were a category."""
    cells = raw.text[int(row)].transpose().to_series()
    return any(
        (raw.text[:, int(at)] == cells[int(at)]).sum() == 1 for at in np.flatnonzero(numerals.matches(cells, STATISTIC))
    )


def _holds_sums(raw: RawRows, seen: Survey, above: Indices, row: int) -> bool:
    """Whether each of the row's several numbers is the sum of its column, and not merely in a series that doubles."""
    columns = np.flatnonzero(seen.kinds[row] == NUMBER)
    if len(columns) < 2 or len(above) < 4:
        return False
    shares = []
    for at in columns:
        values = numerals.plain(raw.text[:, int(at)].str.replace(",", ".", literal=True)).to_numpy()
        values = np.where(np.abs(values) < 1e300, values, 0)
        total = values[above].sum()
        if total == 0 or abs(values[row] - total) > 1e-4 * abs(total):
            return False
        shares.append(np.abs(values[above]).max() / np.abs(values[above]).sum())
    return bool(min(shares) < 0.45)


def _short_rows(raw: RawRows, seen: Survey, header: Header, left: Mask) -> Mask:
    """Rows that end before their last number. One that is too long, or short and last, is refused."""
    rows = np.flatnonzero(left)
    if raw.delimiter is None or not len(rows):
        return np.zeros(len(left), dtype=bool)
    widest = max(seen.width, max((at + 1 for at, name in enumerate(header.names) if name), default=0))
    long = rows[seen.reach[rows] > widest]
    if len(long):
        raise InvalidInput(
            f"{raw.place(long[0])} has {seen.reach[long[0]]} values, and the table has {widest} columns. "
            f"Put quotes around a value that holds {raw.delimiter!r}, or set delimiter",
            line=int(raw.lines[long[0]]),
        )
    short: Mask = raw.widths <= max(np.flatnonzero(seen.numeric), default=-1)
    last = rows[-1]
    if short[last] and short[rows].sum() == 1:
        raise InvalidInput(
            f"the file looks truncated: its last row, {raw.place(last)}, has {raw.widths[last]} "
            f"of {seen.width} values. Send the whole file, or remove that line",
            line=int(raw.lines[last]),
        )
    return short
