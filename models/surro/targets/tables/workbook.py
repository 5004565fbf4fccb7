"""Spreadsheets in the xlsx format."""

import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from surro.errors import InvalidInput, TooLarge
from surro.targets.labels import folded
from surro.targets.tables import limits
from surro.targets.tables.documents import Reading, Reference
from surro.targets.tables.grid import Cells, Grid, asked_names, counted, quoted
from surro.targets.tables.layout import find_table
from surro.targets.tables.raw_rows import RawRows

FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?r="([A-Z]{1,3})([0-9]{1,10})"[^<>/]*>')


def read_workbook(path: Path, reading: Reading) -> Grid:
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets]
            if reading.sheet is not None:
                grid = _read_sheet(book, _named(names, reading.sheet), reading)
            else:
                grid = _only_table(book, [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible], reading)
    except (zipfile.BadZipFile, zlib.error, CalamineError, EOFError, OSError, RuntimeError, UnicodeError) as error:
        raise InvalidInput(f"the file is a truncated or damaged xlsx workbook ({error})") from None
    return replace(grid, sheets=names)


def _check_size(path: Path) -> None:
    """Calamine holds a sheet as a full rectangle, so one far cell in a small file could take all memory."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InvalidInput("the file is a zip archive and not an xlsx workbook; unpack it, or save it as xlsx")
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(size, limits.MAX_WORKBOOK_BYTES, "the unpacked workbook (CSV and Parquet may be larger)")
        for name in archive.namelist():
            if name.endswith(".xml"):
                letters, rows = {b""}, 0
                for cell in FILLED_CELL.finditer(archive.read(name)):
                    letters.add(cell[1])
                    rows = max(rows, int(cell[2]))
                last = max(letters, key=lambda column: (len(column), column))
                limits.check_shape(rows, sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last))))


def _named(names: list[str], sheet: Reference) -> str:
    found = [name for name in names if folded(name) == folded(str(sheet))] if isinstance(sheet, str) else []
    found += [name for at, name in enumerate(names, 1) if str(at) == str(sheet)]
    if not found:
        raise InvalidInput(f"there is no sheet {quoted(sheet)}; the sheets are {', '.join(map(quoted, names))}")
    return found[0]


def _only_table(book: CalamineWorkbook, names: list[str], reading: Reading) -> Grid:
    """The sheet with the columns that were asked for. Notes, which are small beside a table, are passed over."""
    grids, faults = [], []
    for name in names:
        try:
            grids.append(_read_sheet(book, name, reading))
        except TooLarge:
            raise
        except InvalidInput as error:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            faults.append((sheet.height * sheet.width, error))
    hits = [len(asked_names(reading) & {folded(column.name) for column in grid.columns}) for grid in grids]
    grids = [grid for grid, count in zip(grids, hits, strict=True) if count == max(hits)]
    sizes = [len(grid.lines) * len(grid.columns) for grid in grids]
    size, fault = max(faults, key=lambda entry: entry[0], default=(0, InvalidInput("the workbook has no sheets")))
    if not grids or (size > max(sizes) and not max(hits)):
        raise fault
    grids = [grid for grid, size in zip(grids, sizes, strict=True) if max(hits) or 5 * size >= max(sizes)]
    if len(grids) > 1 and reading.outputs:
        raise InvalidInput(f"the sheets {', '.join(quoted(grid.sheet) for grid in grids)} each hold a table; set sheet")
    return grids[0]


def _read_sheet(book: CalamineWorkbook, name: str, reading: Reading) -> Grid:
    skipped = reading.skip_rows or 0
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)[skipped:]
    if not rows:
        raise InvalidInput(f"sheet {quoted(name)} is empty")
    columns = [
        Cells.of_values("", [cell.value if isinstance(cell, CellError) else cell for cell in column])
        for column in zip(*rows, strict=True)
    ]
    raw = RawRows("xlsx", columns, counted(len(rows)) + skipped, np.full(len(rows), len(columns)))
    try:
        return replace(find_table(raw, reading), sheet=name)
    except InvalidInput as error:
        raise type(error)(f"sheet {quoted(name)}: {error}", **error.facts) from None
