"""How a command ends: its exit code, and one line for whatever went wrong."""

import warnings
from collections.abc import Callable
from enum import IntEnum

import typer

from surro.errors import InvalidInput, SurroError
from surro_service.cli.display import note
from surro_service.errors import Conflict, NotFound, Unavailable


class Code(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    GOAL_MISSED = 3
    NO_SERVICE = 4
    INTERRUPTED = 130


def exit_code(command: Callable[[], int | None]) -> int:
    warnings.showwarning = lambda message, *where, **how: note(f"warning: {message}")
    try:
        return command() or Code.DONE
    except typer.Abort:
        return _fail("Nothing was changed. With --yes, no question is asked.", Code.FAILED)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        path = context.command_path if context else "surro"
        return _fail(f"{_ended(error.format_message())} See `{path} --help`.", Code.BAD_INPUT)
    except Unavailable as error:
        return _fail(str(error), Code.NO_SERVICE)
    except (InvalidInput, NotFound, Conflict) as error:
        return _fail(str(error), Code.BAD_INPUT)
    except SurroError as error:
        return _fail(str(error), Code.NO_SERVICE if error.facts.get("status") in (401, 403) else Code.FAILED)
    except OSError as error:
        if error.filename is None:
            return _fail(error.strerror or str(error), Code.FAILED)
        return _fail(f"{error.filename}: {error.strerror}. Check the path.", Code.BAD_INPUT)
    except ValueError as error:
        from pydantic import ValidationError

        from surro.schema import explain

        if not isinstance(error, ValidationError):
            raise
        return _fail(explain(error), Code.BAD_INPUT)


def _ended(sentence: str) -> str:
    return sentence if sentence.endswith((".", "?")) else f"{sentence}."


def _fail(message: str, code: Code) -> Code:
    note(f"error: {' '.join(message.splitlines())}")
    return code
