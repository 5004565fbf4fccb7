"""The many things that `surro.fit` accepts, each made into a source to learn from."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from surro.errors import InvalidInput, suggestion
from surro.targets import tables
from surro.targets.builtin import builtins
from surro.targets.definition import Target
from surro.targets.equations import formula_target
from surro.targets.python import Bounds
from surro.targets.simulator import Simulator
from surro.targets.source import Function, Table

Columns = Sequence[str | int] | str | int
Source = Function | Table | Simulator


def as_source(
    what: Any,
    bounds: Bounds | None,
    inputs: Columns | None,
    outputs: Any,
    name: str | None,
    vectorized: bool,
    reading: Mapping[str, Any],
) -> Source:
    is_file = isinstance(what, os.PathLike) or (isinstance(what, str) and bounds is None and outputs is not None)
    if reading and not is_file:
        raise InvalidInput("reading is only for a table's file, given with its outputs")
    if callable(what):
        _refuse("a function", inputs=inputs)
        return Simulator.of(what, bounds, outputs, name, vectorized)
    if isinstance(what, Target):
        _refuse("a Target", bounds=bounds, inputs=inputs, outputs=outputs, name=name)
        return Function.of_formulas(what)
    if isinstance(what, str | Mapping) and bounds is not None:
        _refuse("a formula; name outputs as {output: formula}", inputs=inputs, outputs=outputs)
        return Function.of_formulas(formula_target(name or "formula", what, bounds))
    if isinstance(what, str) and not is_file:
        if what not in builtins():
            raise InvalidInput(
                f"{what!r} is no built-in target.{suggestion(what, builtins())} "
                "A formula needs bounds, and a table's file needs outputs."
            )
        _refuse("a built-in target", inputs=inputs, name=name)
        return builtins()[what]
    _refuse("a table, whose rows give its ranges", bounds=bounds)
    if is_file:
        return tables.read_table(what, outputs=outputs or (), inputs=inputs, name=name or "table", **reading)
    return tables.as_table(what, outputs=outputs, inputs=inputs, name=name or "table")


def _refuse(kind: str, **arguments: object) -> None:
    if given := [name for name, value in arguments.items() if value is not None]:
        raise InvalidInput(f"{' and '.join(given)} cannot be given with {kind}")
