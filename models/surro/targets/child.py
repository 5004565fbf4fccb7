"""The child process in which users' code runs. It speaks lines of JSON over a socket.

It first says `["ready", declarations]` or `["broken", traceback]`. Then, for each request of rows, it answers every
call with `[kind, content, seconds]`:

- `values`: a row for each point;
- `error`: the call raised;
- `shape`: the result has the wrong shape;
- `tensors`: the call raised for want of torch tensors, and may be made again with them.

Before its first values it says `["outputs", names, 0]`, if it was not told them.
"""

import json
import os
import re
import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from surro.errors import InvalidInput
from surro.targets.calling import Caller, Rows, WrongShape
from surro.targets.fingerprint import fingerprinted
from surro.targets.python import Declaration, declaration_of

SOCKET = 3  # the descriptor on which a new interpreter finds its parent
_LONGEST_ERROR = 1000

Functions = dict[str, tuple[Callable[..., Any], Declaration]]


def serve(link: socket.socket, functions: Functions) -> None:
    """Answer requests until the parent closes the link."""
    _say(link, "ready", [declaration.model_dump(mode="json") for _, declaration in functions.values()])
    caller = None
    for line in link.makefile("rb"):
        request = json.loads(line)
        caller = caller or Caller(*functions[request["name"]], request["outputs"])
        caller.tensors |= request["tensors"]
        for rows in [request["rows"]] if caller.vectorized else ([row] for row in request["rows"]):
            named, started = caller.outputs, time.perf_counter()
            kind, content = _attempt(caller, rows)
            seconds = time.perf_counter() - started
            if caller.outputs is not named:
                _say(link, "outputs", caller.outputs, 0)
            _say(link, kind, content, seconds)


def _say(link: socket.socket, *message: object) -> None:
    link.sendall(json.dumps(message).encode() + b"\n")


def _attempt(caller: Caller, rows: Rows) -> tuple[str, object]:
    try:
        return "values", caller(rows)
    except WrongShape as error:
        return "shape", str(error)
    except BaseException as error:  # sys.exit() too costs one point
        return "tensors" if caller.wants_tensors(error) else "error", _describe(error)


def _describe(error: BaseException) -> str:
    """The error, where the user's code raised it, and the last words of a program that failed."""
    text = "".join(traceback.format_exception_only(error)).strip()[:_LONGEST_ERROR]
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__package__") != __package__:
            text += f" ({Path(frame.f_code.co_filename).name}, line {line})"
            break
    said = getattr(error, "stderr", None) or ""
    said = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
    return f"{text}\n{said[-_LONGEST_ERROR:]}".strip()


def _load(path: Path) -> Functions:
    """The file's targets. Its bytes are compiled here, since Python's cache misses an edit within the same second."""
    source, before = path.read_bytes(), set(sys.modules)
    module = ModuleType(f"{path.stem}_targets" if path.stem in before | sys.stdlib_module_names else path.stem)
    module.__file__, sys.modules[module.__name__], sys.argv = str(path), module, [str(path)]
    sys.path.insert(0, str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    neighbours = {file: file.read_bytes() for file in _neighbours(path, sys.modules.keys() - before)}
    functions: Functions = {}
    for function in list(vars(module).values()):
        if declaration := declaration_of(function):
            name = declaration.target.name
            if functions.get(name, [function])[0] is not function:
                raise InvalidInput(f"two targets are named {name!r}")
            names = frozenset(own for own, value in vars(module).items() if value is function)
            functions[name] = function, fingerprinted(declaration, names, source, neighbours)
    if not functions:
        raise InvalidInput(f"{path.name} has no function decorated with @surro.target")
    return functions


def _neighbours(path: Path, imported: set[str]) -> list[Path]:
    """The modules that the file took from its own folder."""
    files = {name: getattr(sys.modules[name], "__dict__", {}).get("__file__") for name in imported}
    return sorted(
        Path(file)
        for name, file in files.items()
        if file and file != str(path) and file.startswith(str(path.parent / name.partition(".")[0]))
    )


def _traceback(error: BaseException, path: Path) -> str:
    """From the user's code down. Any client may read it, so it names files without their folders."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename == __file__:
        trace = trace.tb_next
    text = "".join(traceback.format_exception(type(error), error, trace))[-20_000:]
    return re.sub(r"""(?<=["'(])/[^"'()\n]*/""", "", text).replace(str(path), path.name)


def main(path: Path) -> None:
    os.set_inheritable(SOCKET, False)
    link = socket.socket(fileno=SOCKET)
    try:
        functions = _load(path)
    except BaseException as error:
        _say(link, "broken", _traceback(error, path))
    else:
        serve(link, functions)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
