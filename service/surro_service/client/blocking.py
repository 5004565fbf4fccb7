"""Turns the client's coroutines into plain calls, so that its logic is written once."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Twin = TypeVar("Twin")


class Blocking(Generic[Twin]):
    """The plain face of an asynchronous object that talks through a `BlockingConnection`."""

    _twin: Twin


def finish(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine that never suspends. It needs no event loop, so it also works inside one, as in a notebook."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: Result = end.value
        return result
    raise RuntimeError("a blocking call tried to wait on an event loop")


def blocking(
    method: Callable[Concatenate[Twin, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate[Blocking[Twin], Arguments], Result]:
    @wraps(method)
    def call(self: Blocking[Twin], /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return finish(method(self._twin, *arguments, **keywords))

    return call
