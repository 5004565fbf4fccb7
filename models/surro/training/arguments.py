"""The many things that `surro.fit` accepts, each made into a source to learn from."""

from collections.abc import Mapping, Sequence
from typing import Any

from surro.targets.builtin import builtins
from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function, Table

Bounds = Mapping[str, Sequence[Any]] | Sequence[Sequence[Any]]


def as_source(
    what: Any, bounds: Any, inputs: Any, outputs: Any, name: Any, vectorized: bool, reading: Any
) -> Function | Table:
    if isinstance(what, Target):
        return Function.of_formulas(what)
    if bounds is None:
        return builtins()[what]
    formulas = what if isinstance(what, Mapping) else {"output": what}
    columns = [Input(name=n, low=low, high=high) for n, (low, high) in bounds.items()]
    return Function.of_formulas(
        Target(name=name or "model", inputs=columns, outputs=[Output(name=n, formula=f) for n, f in formulas.items()])
    )
