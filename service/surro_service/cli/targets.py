"""`surro targets`."""

from typing import Annotated

from typer import Argument, Option, Typer, confirm

from surro_service.cli import summary
from surro_service.cli.display import note, say, show_json, show_table, some
from surro_service.cli.options import Json, Layout, ListByDefault, Url, Yes, connect, grouped
from surro_service.cli.sources import Source
from surro_service.errors import Conflict

app = Typer(
    cls=ListByDefault,
    help="""List, add and delete the functions and tables that models learn.

    \b
    Examples:
      surro targets
      surro targets show sine_ratio
      surro targets add concrete.csv -o strength
    """,
)

Name = Annotated[str, Argument(metavar="NAME")]


@app.command("list")
def list_targets(as_json: Json = False, url: Url = None) -> None:
    """List the targets. This is the default."""
    client = connect(url)
    found = client.targets()
    if as_json:
        show_json(found)
    else:
        rows = [(each.name, each.kind, some(each.input_names, 4), some(each.output_names, 3)) for each in found]
        show_table(["target", "kind", "inputs", "outputs"], rows)
    for failure in client.import_failures():
        note(f"warning: the server could not import {failure.file}:", *failure.traceback.splitlines())


@app.command()
def show(name: Name, as_json: Json = False, url: Url = None) -> None:
    """Show a target's definition."""
    target = connect(url).target(name)
    if as_json:
        return show_json(target)
    size = f" of {target.rows:,} rows" if target.rows else ""
    say(f"{target.name} is a {target.kind} target{size}.", *(target.description or "").splitlines(), "")
    show_table(["input", "range"], [(column.name, summary.domain(column)) for column in target.inputs])
    say("")
    for output in target.outputs:
        formula = f" = {' '.join(output.formula.split())}" if output.formula else ""
        say(f"Output: {output.name}{formula}" + (f", one of {some(output.classes)}" if output.classes else ""))
    return None


@app.command()
@grouped
def add(
    source: Source,
    layout: Layout,
    replace: Annotated[bool, Option("--replace", help="Replace another target of the same name.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Add a formula or a table, and train nothing."""
    target = source.register(connect(url), layout, replace)
    summary.note_reading(target)
    show_json(target) if as_json else say(f"Added {target.name}. Try: surro train {target.name}")


@app.command()
def delete(name: Name, yes: Yes = False, url: Url = None) -> None:
    """Delete a target. Its models stay."""
    client = connect(url)
    client.target(name)
    if not yes:
        confirm(f"Delete the target {name}?", abort=True, err=True)
    client.delete_target(name)
    note(f"Deleted the target {name}.")


@app.command()
def evaluations(as_json: Json = False, url: Url = None) -> None:
    """Count the stored evaluations of each Python target."""
    found = connect(url).stored_evaluations()
    rows = [(each.target, f"{each.in_use:,}", f"{each.set_aside:,}", f"{each.bytes / 1e6:,.2f}") for each in found]
    show_json(found) if as_json else show_table(["target", "in use", "set aside", "MB"], rows)


@app.command("delete-evaluations")
def delete_evaluations(
    name: Name,
    only_set_aside: Annotated[bool, Option("--only-set-aside", help="Keep those that are in use.")] = False,
    yes: Yes = False,
    url: Url = None,
) -> None:
    """Delete a Python target's stored evaluations, for good."""
    client = connect(url)
    try:
        client.delete_evaluations(name, only_set_aside=only_set_aside, confirm=yes)
    except Conflict as refusal:
        if (count := refusal.facts.get("evaluations")) is None:
            raise
        confirm(f"Delete {count:,} evaluations of {name} for good?", abort=True, err=True)
        client.delete_evaluations(name, only_set_aside=only_set_aside, confirm=True)
    note(f"Deleted the evaluations of {name}" + (" that were set aside." if only_set_aside else "."))
