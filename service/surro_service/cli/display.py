"""What commands print. Answers go to stdout, and remarks about them to stderr."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

# Control characters, and those that reorder text: in a name or a message, they could rewrite the screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def note(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    import json

    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2), flush=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """The first column is never cut, since it holds what other commands take."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[Text(printable(cell(value))) for value in row] for row in rows]
    if not cells:
        return note(empty)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for place, heading in enumerate(headings):
        table.add_column(Text(printable(heading)), no_wrap=place == 0, overflow="fold")
    for row in cells:
        table.add_row(*row)
    return Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    if isinstance(value, datetime):
        seconds = max(1, (datetime.now(UTC) - value).total_seconds())
        return next(f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS.items() if seconds >= size)
    return "-" if value is None else str(value)


def some(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
