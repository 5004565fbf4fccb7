"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperGroup

if TYPE_CHECKING:
    from surro_service.client import Client

Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Url = Annotated[str | None, Option("--url", metavar="URL", help="The server. Default: SURRO_URL, or the local one.")]
Version = Annotated[int | None, Option(metavar="N", help="Default: the current version.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]


@dataclass(frozen=True)
class Layout:
    """How to read a table, for when its content leaves that open."""

    delimiter: Annotated[str | None, Option(metavar="CHAR", help="Between a table's cells. Default: detected.")] = None
    decimal: Annotated[str | None, Option(metavar="CHAR", help="A table's decimal mark. Default: detected.")] = None
    skip_rows: Annotated[int | None, Option(metavar="N", help="Lines above a table. Default: detected.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of a table's text. Default: detected.")] = None

    def given(self) -> dict[str, Any]:
        return given(**asdict(self))


class ListByDefault(TyperGroup):
    """With no subcommand, `list`: so `surro jobs --json` works."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        first = arguments[0] if arguments else "-"
        bare = first.startswith("-") and first not in context.help_option_names
        return super().parse_args(context, ["list", *arguments] if bare else arguments)


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def connect(url: str | None) -> "Client":
    from surro_service.client import Client

    return Client(url)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of options as one parameter. Typer sees the fields instead."""
    own = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]
    flat = [
        field.replace(kind=field.KEYWORD_ONLY)
        for each in own
        for field in (fields[each.name].values() if each.name in groups else [each])
    ]

    @wraps(command)
    def regroup(**values: Any) -> None:
        built = {name: group(**{key: values.pop(key) for key in fields[name]}) for name, group in groups.items()}  # type: ignore[operator]
        command(**built, **values)

    regroup.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regroup.__annotations__ = {field.name: field.annotation for field in flat}
    return regroup
