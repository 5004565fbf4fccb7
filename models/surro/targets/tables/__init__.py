"""Tables: from a file, a data frame or arrays to a `Table`.

A reader (`delimited`, `workbook`, `records`, `frames`) gives a `Grid` of cells, finding it with `layout` where it
has titles and notes around it. `columns` says what each column holds, and `selection` picks the columns and rows.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surro.targets.tables.read import as_table, preview_table, read_table
    from surro.targets.tables.storage import load_table, save_table

__all__ = ["as_table", "load_table", "preview_table", "read_table", "save_table"]


def __getattr__(name: str) -> Any:
    """Load on first use, so that the API and the client can import `documents` without polars."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "storage" if name in ("load_table", "save_table") else "read"
    return getattr(import_module(f"{__name__}.{home}"), name)
