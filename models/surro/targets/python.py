"""`@surro.target`: how a user declares a Python function as something to learn."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import Field, ValidationError

from surro.errors import InvalidInput
from surro.schema import Document, Integer, Number, explain
from surro.targets.definition import Input, Output, Target

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Bounds = Mapping[str, Sequence[Any]] | Sequence[Sequence[Any] | Input]
Outputs = str | Sequence[str | Output] | Mapping[str, str | None]

_MARK = "__surro_target__"


class Declaration(Document):
    """A Python target, and how to call it."""

    target: Target
    vectorized: bool = False
    workers: Annotated[Integer, Field(ge=1, le=256)] = 1
    timeout: Annotated[Number, Field(gt=0)] | None = None
    version: str | None = None
    first_format_key: str | None = None
    """What the store's first format kept this function's evaluations under: a hash of its files' very bytes."""


def target(
    inputs: Bounds,
    outputs: Outputs = "output",
    *,
    name: str | None = None,
    vectorized: bool = False,
    workers: int = 1,
    timeout: float | None = None,
    version: object = None,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Declare a function as a target. It can still be called as before.

    - `inputs`: `{name: (low, high)}`, or `(low, high, "log")` for a log scale.
    - `outputs`: names, or `{name: "log" | "linear" | None}`.
    - `vectorized`: each argument is an array with one value for each point, and so is each result.
    - `workers`: how many calls may run at once, each in its own process.
    - `timeout`: seconds for one call.
    - `version`: change it when the results change but the source does not, so that stored ones are set aside.
    """

    def declare(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function, updated=())
        def declared(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            return function(*args, **kwargs)

        try:
            definition = Target(
                name=name or _name_of(function),
                kind="python",
                description=(inspect.getdoc(function) or "")[:10_000] or None,
                inputs=as_inputs(inputs),
                outputs=_as_outputs(outputs),
            )
            shown = None if version is None else str(version)
            declaration = Declaration(
                target=definition, vectorized=vectorized, workers=workers, timeout=timeout, version=shown
            )
        except ValidationError as error:
            raise InvalidInput(f"target {name or _name_of(function)!r}: {explain(error)}") from None
        passing(function, definition.input_names)
        setattr(declared, _MARK, declaration)
        return declared

    return declare


def declaration_of(thing: object) -> Declaration | None:
    found = inspect.getattr_static(thing, _MARK, None)
    return found if isinstance(found, Declaration) else None


def as_inputs(bounds: Bounds, names: Sequence[str] = ()) -> list[Input]:
    """From `{name: (low, high[, scale])}`, or from a list of ranges, which get these names or else x1, x2, …"""
    if not isinstance(bounds, Mapping):
        names = names if len(names) == len(bounds) else [f"x{i + 1}" for i in range(len(bounds))]
    pairs = bounds.items() if isinstance(bounds, Mapping) else zip(names, bounds, strict=True)
    return [given if isinstance(given, Input) else _as_input(name, given) for name, given in pairs]


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Those that have a name of their own; none for a compiled function that does not tell."""
    try:
        found = inspect.signature(function).parameters
    except ValueError:
        return {}
    return {name: p for name, p in found.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def passing(function: Callable[..., Any], names: list[str]) -> str:
    """How the inputs reach the function: as `keywords`, by `position`, or all in one `vector`."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return "position"
    own = list(parameters(function))
    misplaced = any(name in own and own.index(name) != place for place, name in enumerate(names))
    if _takes(signature, **dict.fromkeys(names)) and (set(names) <= set(own) or not _takes(signature, *names)):
        return "keywords"
    if len(names) > 1 and own and own[0] not in names and _takes(signature, None):
        return "vector"
    if _takes(signature, *names) and not misplaced:
        return "position"
    raise InvalidInput(f"the inputs {', '.join(names)} do not match the parameters of {_name_of(function)}{signature}")


def _takes(signature: inspect.Signature, /, *args: object, **kwargs: object) -> bool:
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", "").lstrip("_")
    return name[:64] if name.isascii() and name.isidentifier() else "model"


def _as_input(name: str, given: Any) -> Input:
    try:
        low, high, *scale = given
        [scale] = scale or [None]
        low, high = float(low), float(high)
    except (TypeError, ValueError):
        raise InvalidInput(f"input {name!r} needs (low, high) or (low, high, 'log'), not {given!r}") from None
    return Input.model_validate({"name": name, "low": low, "high": high, "scale": scale})


def _as_outputs(outputs: Outputs) -> list[Output]:
    if isinstance(outputs, Mapping):
        return [Output.model_validate({"name": name, "scale": scale}) for name, scale in outputs.items()]
    listed = [outputs] if isinstance(outputs, str) else outputs
    return [output if isinstance(output, Output) else Output(name=output) for output in listed]
