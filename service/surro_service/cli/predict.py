"""`surro predict`."""

import gc
import sys
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from surro.errors import InvalidInput, suggestion
from surro_service.cli.display import some
from surro_service.cli.models import NameOrFile, open_model
from surro_service.cli.options import Json, Layout, Url, Version, grouped
from surro_service.cli.sources import opened

if TYPE_CHECKING:
    from surro.targets.definition import Input
    from surro.targets.tables.grid import Grid


@grouped
def predict(
    model: NameOrFile,
    layout: Layout,
    rows: Annotated[
        list[str] | None,
        Argument(metavar="[FILE | NAME=VALUE...]", help="A table of inputs, or one point. Default: stdin."),
    ] = None,
    version: Version = None,
    out_of_domain: Annotated[
        Literal["reject", "allow", "clip"], Option(help="What to do with a row outside the model's domain.")
    ] = "reject",
    interval: Annotated[float | None, Option(metavar="LEVEL", help="Add bounds at a level such as 0.95.")] = None,
    jacobian: Annotated[bool, Option("--jacobian", help="Add the first derivatives.")] = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Write here, if all goes well. Default: stdout.")] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Answer one point, or every row of a table.

    \b
    Examples:
      surro predict drag v=20 area=1.5
      surro predict drag cases.xlsx --interval 0.95 --save answers.csv
      printf 'v,area\\n20,1.5\\n' | surro predict drag.pt

    A table comes out as CSV, with the answers after its own columns.
    """
    from surro.files import replacing
    from surro.model.rows import Indexed
    from surro.targets.tables.documents import Reading
    from surro_service.cli import answers
    from surro_service.cli.batches import read_batches

    function, about = open_model(model, version, url)
    rows, reading, inputs = rows or ["-"], Reading(**layout.given()), about.inputs
    is_point = len(rows) > 1 or ("=" in rows[0] and not Path(rows[0]).exists())
    if rows == ["-"] and sys.stdin.isatty():
        names = some([column.name for column in inputs], 20)
        raise InvalidInput(f"name a file, pipe one in, or give NAME=VALUE for each of {names}.")
    gc.freeze()  # or each batch's rows make the collector walk through every loaded module
    with ExitStack() as stack:
        if is_point:
            grids = iter([_point(rows, inputs)])
        else:
            added = len(about.columns) * (3 + jacobian * len(inputs))
            grids = read_batches(stack.enter_context(opened(rows[0])), inputs, reading, added)
        ask = partial(function.predict, out_of_domain=out_of_domain, jacobian=jacobian, interval=interval)
        flagged = out_of_domain != "reject"
        batches = answers.answer(grids, inputs, about.outputs, reading, lambda x: ask(Indexed(x)), flagged)
        file = stack.enter_context(replacing(save) if save else nullcontext(sys.stdout.buffer))
        if as_json:
            facts = {"model": model, "version": getattr(about, "version", None), "tolerance_met": about.tolerance_met}
            answers.write_json(batches, file, facts)
        elif is_point and not save:
            answers.write_lines(batches, file)
        else:
            answers.write_csv(batches, file)
        file.flush()


def _point(assignments: list[str], inputs: Sequence["Input"]) -> "Grid":
    from surro.targets.tables.frames import grid_of
    from surro.targets.tables.grid import Cells

    names = [column.name for column in inputs]
    cells = []
    for text in assignments:
        # A name may itself hold "=".
        name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=None)
        if name is None:
            given = text.partition("=")[0]
            fault = (
                f"there is no input {given!r}.{suggestion(given, names)}" if "=" in text else f"{text!r} has no name."
            )
            raise InvalidInput(f"{fault} Give one file, or NAME=VALUE for each of {some(list(map(repr, names)), 20)}.")
        cells.append(Cells.of_values(name, [text[len(name) + 1 :]]))
    return grid_of(cells)
