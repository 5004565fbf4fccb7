"""A user's Python function as a source to learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from surro.errors import InvalidInput
from surro.targets import python
from surro.targets.child_process import ChildProcess
from surro.targets.definition import Target
from surro.targets.evaluations import Evaluations, EvaluationStore


@dataclass(frozen=True)
class Simulator:
    declaration: python.Declaration
    start: Callable[[], ChildProcess]  # a child that can call the function
    store: EvaluationStore | None = None
    outputs_known: bool = True  # if not, the first result names them
    paid: Evaluations | None = None  # the calls that it took to find that out

    @property
    def target(self) -> Target:
        return self.declaration.target

    @classmethod
    def in_file(cls, path: Path, declaration: python.Declaration, store: EvaluationStore | None = None) -> Self:
        return cls(declaration, partial(ChildProcess.importing, path), store)

    @classmethod
    def of(
        cls,
        function: Callable[..., Any],
        bounds: python.Bounds | None = None,
        outputs: Any = None,
        name: str | None = None,
        vectorized: bool = False,
    ) -> Self:
        """Any callable of this process. What is given here overrides what `surro.target` declared."""
        declared = python.declaration_of(function)
        options: dict[str, Any] = {"name": name, "vectorized": vectorized}
        names = [own for own, given in python.parameters(function).items() if given.default is given.empty]
        if declared:
            target, names = declared.target, declared.target.input_names
            options = declared.model_dump(exclude={"target", "first_format_key"}) | {"name": name or target.name}
            options["vectorized"] |= vectorized
            bounds, outputs = target.inputs if bounds is None else bounds, outputs or target.outputs
        if bounds is None:
            raise InvalidInput("a function needs bounds, such as {'x': (0, 1)}, unless it has @surro.target")
        declare = python.target(inputs=python.as_inputs(bounds, names), outputs=outputs or "output", **options)
        declaration = python.declaration_of(declare(function))
        assert declaration
        start = partial(ChildProcess.forking, {declaration.target.name: (function, declaration)})
        return cls(declaration, start, outputs_known=bool(outputs))
