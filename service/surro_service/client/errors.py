"""What the client raises, besides the errors that the library and the service raise themselves."""

import httpx
from pydantic import ValidationError

from surro.errors import InvalidInput, OutOfDomain, SurroError, TooLarge, TrainingFailed
from surro_service.documents import Job, Problem
from surro_service.errors import Busy, Conflict, NotFound, Unavailable


class Unreachable(Unavailable):
    """No answer came from the server."""


class Unauthorized(SurroError):
    """The key is missing or wrong, or may not do this."""


class ServerError(SurroError):
    """The server failed, or did not answer as Surro does."""


class JobError(SurroError):
    """A job did not give what was asked of it."""

    def __init__(self, message: str, job: Job) -> None:
        super().__init__(message)
        self.job = job

    def __reduce__(self) -> tuple[type["JobError"], tuple[str, Job]]:
        return type(self), (str(self), self.job)


class JobFailed(JobError, TrainingFailed):
    """The job failed or was cancelled, and made no model."""


class ToleranceMissed(JobError):
    """The job made a model, but one that is less accurate than was asked."""


class StillRunning(JobError):
    """The time to wait ran out. The job goes on."""


class ToleranceWarning(UserWarning):
    """The version in use is less accurate than its training asked for."""


_BY_STATUS: dict[int, type[SurroError]] = {
    403: Unauthorized,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    422: InvalidInput,
    429: Busy,
    503: Unavailable,
}


def error_of(response: httpx.Response, url: str) -> SurroError:
    """The error that the server raised, with its message. `facts` has the status and the rest of its document."""
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        return foreign_answer(response, url)
    facts = problem.model_extra or {}
    kind = OutOfDomain if {"row", "reason"} <= facts.keys() else _BY_STATUS.get(response.status_code, ServerError)
    error = kind(problem.detail)
    error.facts = {**facts, "status": response.status_code}
    return error


def foreign_answer(response: httpx.Response, url: str) -> SurroError:
    """For an answer that Surro would not give: a proxy's, or another service's."""
    status = response.status_code
    if status in (502, 503, 504):
        return Unreachable(f"{url} cannot reach its Surro server (HTTP {status}). Try again later.", status=status)
    moved = f", to {response.headers['location']}" if response.has_redirect_location else ""
    message = f"{url} did not answer as a Surro server does (HTTP {status}{moved}). Check the URL."
    return ServerError(message, status=status)
