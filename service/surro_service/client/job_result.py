"""What a job came to, in words and as an error."""

from surro.model.card import Metrics, StopReason
from surro_service.client.errors import JobFailed, ToleranceMissed
from surro_service.documents import Job

STOPPED: dict[StopReason | None, str] = {
    "time_limit": "the time limit ran out; allow more time, or ask for less accuracy",
    "deadline": "the deadline passed; set a later one, or ask for less accuracy",
    "max_evaluations": "the evaluations ran out; allow more, or ask for less accuracy",
    "max_steps": "the steps ran out; allow more, or ask for less accuracy",
    "stalled": "the error had stopped falling; ask for less accuracy, or narrow the ranges",
    "diverged": "training diverged; lower the learning rate, or let Surro choose the optimiser",
}


def describe_missed_goal(metrics: Metrics, stop_reason: StopReason | None = None) -> str:
    """The rest of a sentence that begins with a model's name."""
    if metrics.accuracy is not None:
        reached = f"accuracy {metrics.accuracy:.2%}"
    else:
        upper = "" if metrics.nrmse_upper is None else f" with an upper bound of {metrics.nrmse_upper:.2g}"
        reached = f"NRMSE {metrics.nrmse:.2g}{upper}, largest error {metrics.max_abs_error:.2g}"
    why = f": {STOPPED[stop_reason]}" if stop_reason in STOPPED else ""
    return f"missed its goal (it has {reached}){why}."


def raise_unless_good(job: Job) -> None:
    """For a job that has ended."""
    if job.status == "cancelled":
        raise JobFailed(f"Job {job.id} was cancelled. {job.error or ''}".rstrip(), job)
    if job.status == "failed":
        raise JobFailed(f"Job {job.id} failed: {job.error}", job)
    if job.tolerance_met is False and job.metrics:
        raise ToleranceMissed(
            f"{job.model} version {job.version} {describe_missed_goal(job.metrics, job.stop_reason)} "
            "Pass check=False to accept it.",
            job,
        )
