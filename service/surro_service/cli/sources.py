"""What to learn, as the command line gives it: a formula with ranges, a table, or a target's name."""

import io
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from surro.errors import InvalidInput
from surro.schema import NAME_PATTERN
from surro_service.cli.display import some
from surro_service.cli.options import Layout, given
from surro_service.errors import Conflict
from surro_service.ranges import RANGE, read_ranges

if TYPE_CHECKING:
    from surro.targets.definition import Target
    from surro_service.client import Client

_NAME = re.compile(NAME_PATTERN)
_EQUATION = re.compile(r"(?P<name>[^=<>!]+)=(?!=)(?P<formula>.*)", re.DOTALL)
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".data", ".xls", ".xlsx", ".ods", ".parquet", ".json", ".jsonl"}

Missing = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="What a table has for a missing value. Repeat it. 'none' keeps -999 and the like."),
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table starts with names. Default: detected.")
]


@dataclass(frozen=True)
class Source:
    what: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            help="A formula, or several as 'a = ...; b = ...'; a table's file, or - for stdin; or a target's name.",
        ),
    ]
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input",
            "-i",
            metavar="INPUT",
            help="A formula's input as NAME=LOW:HIGH[:log], or a table's column (default: all the others). Repeat it.",
        ),
    ] = None
    outputs: Annotated[
        list[str] | None,
        Option("--output", "-o", metavar="COLUMN", help="A table's column to predict, by name or position. Repeat it."),
    ] = None
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Default: the file's name, or the formula's output's.")
    ] = None
    missing: Missing = None
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A table's column whose numbers are labels. Repeat it.")
    ] = None
    header: Header = None
    groups: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A table's column whose rows are held out together, or 'none'. Repeat it."),
    ] = None
    bounds: Annotated[
        list[str] | None,
        Option(metavar="NAME=LOW:HIGH", help="The range in which a table's input was sampled. Repeat it."),
    ] = None

    @property
    def kind(self) -> Literal["formula", "table", "name"]:
        if self.what == "-" or self._is_file():
            return "table"
        if self.groups or self.bounds:
            raise InvalidInput("--groups and --bounds go with a table's file, and its -o COLUMN.")
        return "name" if _NAME.fullmatch(self.what) and not self.inputs else "formula"

    def reading(self, layout: Layout) -> dict[str, Any]:
        bounds = read_ranges(self.bounds, "--bounds") if self.bounds else None
        return layout.given() | given(
            missing=self.missing, categorical=self.categorical, header=self.header, groups=self.groups, bounds=bounds
        )

    def formulas(self) -> "Target":
        from surro.targets.equations import formula_target

        if not self.inputs:
            raise InvalidInput(
                f"{self.what[:100]!r} is neither a target's name nor a file. "
                "If it is a formula, give each input its range, as in -i x=0:1."
            )
        bounds = read_ranges(self.inputs, "-i")
        parts = [part.strip() for part in self.what.split(";") if part.strip()]
        equations = [_EQUATION.fullmatch(part) for part in parts]
        if not any(equations) and len(parts) < 2:
            return formula_target(self.name or "formula", "".join(parts), bounds)
        if not all(equations):
            raise InvalidInput("with several formulas, name each one's output: 'a = x + y; b = x * y'.")
        formulas = _by_name([(each["name"].strip(), each["formula"].strip()) for each in equations if each])
        return formula_target(self.name or _as_name(next(iter(formulas))), formulas, bounds)

    @property
    def table_name(self) -> str:
        return self.name or _as_name(Path(self.what).stem)

    @contextmanager
    def table(self, layout: Layout) -> Iterator[Path]:
        """The table's file, once it is known what to predict from it."""
        with as_file(self.what) as path:
            if not self.outputs:
                from surro.targets.tables import preview_table

                columns = [repr(column.name) for column in preview_table(path, **self.reading(layout)).columns]
                raise InvalidInput(f"say which column to predict with -o COLUMN. The columns are {some(columns, 30)}.")
            yield path

    def register(self, client: "Client", layout: Layout, replace: bool) -> "Target":
        try:
            if self.kind != "table":
                return client.register(self.formulas(), replace=replace)
            with self.table(layout) as path:
                outputs, reading = self.outputs or [], self.reading(layout)
                return client.upload(self.table_name, path, outputs, self.inputs, replace=replace, **reading)
        except Conflict as error:
            options = "another --name" if replace else "another --name, or --replace"
            fault = re.split("[.;] ", str(error))[0].rstrip(".")  # the rest is advice in terms of HTTP
            raise Conflict(f"{fault}. Give {options}.") from None

    def _is_file(self) -> bool:
        if any(RANGE.fullmatch(text) for text in self.inputs or ()):
            if self.outputs:
                raise InvalidInput(
                    "-o picks a table's column, and ranges are for a formula: name its output as 'y = ...'. "
                    "A table's ranges go in --bounds."
                )
            return False
        return bool(self.outputs) or Path(self.what).suffix.lower() in _TABLE_SUFFIXES


def opened(file: str) -> io.BufferedReader:
    """For reading; - is stdin."""
    return open(sys.stdin.fileno(), "rb", closefd=False) if file == "-" else Path(file).open("rb")


@contextmanager
def as_file(name: str) -> Iterator[Path]:
    """The file itself, or a copy of what a pipe or stdin holds."""
    on_disk = name != "-" and Path(name).is_file()
    with opened(name) as file, nullcontext(Path(name)) if on_disk else copied(file) as path:
        yield path


@contextmanager
def copied(stream: io.BufferedIOBase) -> Iterator[Path]:
    """What a stream holds, as a file, which can be read more than once."""
    with NamedTemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield Path(copy.name)


def _by_name(pairs: list[tuple[str, str]]) -> dict[str, str]:
    names = [name for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InvalidInput(f"the output {repeated[0]!r} is given twice.")
    return dict(pairs)


def _as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip("_.-")[:64] or "model"
