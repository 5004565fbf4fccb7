"""`surro models` and `surro export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zipfile import is_zipfile

from typer import Argument, Option, Typer, confirm

from surro.errors import InvalidInput
from surro_service.cli import summary
from surro_service.cli.display import note, say, show_json, show_table, some
from surro_service.cli.options import Json, Layout, ListByDefault, Url, Version, Yes, connect, given, grouped
from surro_service.cli.sources import Header, Missing, as_file

if TYPE_CHECKING:
    from surro.model.card import Card
    from surro.model.model import Model
    from surro_service.client import RemoteModel

app = Typer(
    cls=ListByDefault,
    help="""List models, read their errors, roll them back and delete them.

    \b
    Examples:
      surro models
      surro models show drag
      surro models validate drag measured.csv
      surro models promote drag 1
    """,
)

Name = Annotated[str, Argument(metavar="NAME")]
NameOrFile = Annotated[str, Argument(metavar="MODEL", help="A model's name on the server, or a model file (.pt).")]


@app.command("list")
def list_models(as_json: Json = False, url: Url = None) -> None:
    """List the models. This is the default."""
    found = connect(url).models()
    if as_json:
        return show_json(found)
    rows = [
        (
            model.name,
            model.current_version,
            some([column.name for column in model.inputs], 3),
            some([column.name for column in model.outputs], 3),
            summary.score(model.metrics),
            summary.goal(model.tolerance_met),
            model.created_at,
        )
        for model in found
    ]
    headings = ["model", "version", "inputs", "outputs", "NRMSE", "goal", "trained"]
    return show_table(headings, rows, "No models. Make one with `surro train`.")


@app.command()
def show(model: NameOrFile, version: Version = None, as_json: Json = False, url: Url = None) -> None:
    """Show a model's errors, inputs and versions. As JSON, its card."""
    if _is_file(model):
        card, title, detail = _load(model, version).card, model, None
    else:
        client = connect(url)
        detail = client.describe(model)
        version = (detail.current_version or detail.latest_version) if version is None else version
        card, title = client.card(model, version), f"{model} version {version}"
    if as_json:
        return show_json(card)
    say(*summary.of_card(card, title), "")
    show_table(["input", "range"], [(column.name, summary.domain(column)) for column in card.inputs])
    if detail:
        rows = [
            (
                f"{each.version} (current)" if each.version == detail.current_version else each.version,
                summary.score(each.metrics),
                summary.goal(each.tolerance_met),
                f"{each.weights:,}",
                each.created_at,
            )
            for each in detail.versions
        ]
        say("")
        show_table(["version", "NRMSE", "goal", "weights", "trained"], rows)
    return None


@app.command()
@grouped
def validate(
    model: NameOrFile,
    table: Annotated[str, Argument(metavar="TABLE", help="New rows with their true outputs, or - for stdin.")],
    layout: Layout,
    inputs: Annotated[
        list[str] | None,
        Option("--input", "-i", metavar="COLUMN", help="Each input's column, in the model's order. Default: by name."),
    ] = None,
    outputs: Annotated[
        list[str] | None, Option("--output", "-o", metavar="COLUMN", help="The same for outputs.")
    ] = None,
    missing: Missing = None,
    header: Header = None,
    version: Version = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Measure a model on a table that it has never seen. Nothing is changed."""
    function, about = open_model(model, version, url)
    reading = layout.given() | given(inputs=inputs, outputs=outputs, missing=missing, header=header)
    with as_file(table) as path:
        found = function.validate(path, reading=reading)
    return show_json(found) if as_json else say(*summary.of_validation(found, about.metrics))


@app.command()
def promote(name: Name, version: Annotated[int, Argument(metavar="VERSION")], url: Url = None) -> None:
    """Make a version the current one. This is also how to roll back."""
    connect(url).promote(name, version)
    note(f"{name} now serves version {version}.")


@app.command()
def delete(
    name: Name,
    version: Annotated[int | None, Option(metavar="N", help="Only this version.")] = None,
    yes: Yes = False,
    url: Url = None,
) -> None:
    """Delete a model, or one of its versions."""
    client = connect(url)
    client.describe(name)
    what = f"{name} and all its versions" if version is None else f"version {version} of {name}"
    if not yes:
        confirm(f"Delete {what}?", abort=True, err=True)
    client.delete_model(name) if version is None else client.delete_version(name, version)
    note(f"Deleted {what}.")


def export(
    model: NameOrFile,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="Where to write, or - for stdout. Default: named as the model.")
    ] = None,
    format: Annotated[
        Literal["torchscript", "onnx", "c"] | None,
        Option(help="Default: by FILE's suffix (.pt, .onnx or .c), or else torchscript."),
    ] = None,
    version: Version = None,
    url: Url = None,
) -> None:
    """Write a model as TorchScript, ONNX or C.

    \b
    Examples:
      surro export drag
      surro export drag drag.onnx --version 2
      surro export sinc.pt sinc.c
    """
    from surro.files import replacing
    from surro.model.prediction import SUFFIXES
    from surro_service.client.asynchronous import format_of

    format = format or ("torchscript" if file in (None, "-") else format_of(file or ""))
    content = open_model(model, version, url)[0].export(format)
    if file == "-":
        if sys.stdout.isatty() and format != "c":
            raise InvalidInput(f"{format} is a binary format: name a file, or redirect the output.")
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
        return None
    path = Path(file or f"{Path(model).stem if _is_file(model) else model}{SUFFIXES[format]}")
    if file is None and path.exists():
        raise InvalidInput(f"{path} exists. Give it as FILE to replace it, or name another file.")
    with replacing(path) as stream:
        stream.write(content)
    return note(f"Wrote {path} ({len(content):,} bytes).")


def open_model(
    model: str, version: int | None, url: str | None
) -> "tuple[Model, Card] | tuple[RemoteModel, RemoteModel]":
    """The model and what describes it, from a file or from the server, with a warning if it missed its goal."""
    if not _is_file(model):
        remote = connect(url).model(model, version)
        return remote, remote
    local = _load(model, version)
    if local.card.tolerance_met is False:
        from surro_service.client.job_result import describe_missed_goal

        note(f"warning: {model} {describe_missed_goal(local.card.metrics)}")
    return local, local.card


def _is_file(model: str) -> bool:
    return model.endswith(".pt") or Path(model).name != model or is_zipfile(model)


def _load(path: str, version: int | None) -> "Model":
    from surro.model.file import load

    if version is not None:
        raise InvalidInput("a model file holds one version, so leave out --version.")
    return load(path)
