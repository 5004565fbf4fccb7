"""The errors that Surro raises on purpose. Each message is written for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class SurroError(Exception):
    """`facts` are the parts of the message that a program may want; the service adds them to its problem document."""

    def __init__(self, message: str, **facts: object) -> None:
        super().__init__(message)
        self.facts = facts


class InvalidInput(SurroError, ValueError):
    """What the user gave cannot be used as it is."""


class TooLarge(InvalidInput):
    """What the user gave is past a stated limit of size."""


class OutOfDomain(InvalidInput):
    """A row lies where the model was not trained. Facts: `row`, `reason` and, for a range, `input`, `low`, `high`."""


class TrainingFailed(SurroError):
    """Training ended with no usable model."""


class DamagedModel(SurroError):
    """A model file cannot be read."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name, or nothing when no known name is near."""
    near = get_close_matches(name[:100], list(known))
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
