"""The errors that the service adds to the library's. Each message is written for the caller."""

from surro.errors import SurroError


class NotFound(SurroError):
    """No target, job, model or version has that name."""


class Conflict(SurroError):
    """The request clashes with what is stored."""


class Busy(SurroError):
    """A queue is full; the same request may succeed later."""


class Unavailable(SurroError):
    """The database or the file store cannot be reached."""
