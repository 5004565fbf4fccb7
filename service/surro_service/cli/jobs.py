"""`surro jobs`."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from surro_service.cli import summary
from surro_service.cli.display import note, say, show_json, show_table
from surro_service.cli.exits import Code
from surro_service.cli.options import Json, ListByDefault, Url, connect
from surro_service.errors import NotFound

if TYPE_CHECKING:
    from surro_service.client import Client
    from surro_service.documents import Job

app = Typer(
    cls=ListByDefault,
    help="""List, follow and cancel training jobs.

    \b
    Examples:
      surro jobs --status running
      surro jobs wait "$(surro train sine_ratio --detach)"
    """,
)

Id = Annotated[str, Argument(metavar="ID")]


@app.command("list")
def list_jobs(
    status: Annotated[Literal["queued", "running", "succeeded", "failed", "cancelled"] | None, Option()] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Only this model's jobs.")] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="How many.")] = 20,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the newest jobs. This is the default."""
    found = connect(url).jobs(status=status, model=model, limit=limit + 1)
    if as_json:
        show_json(found[:limit])
    else:
        rows = [(job.id, job.model, _state(job), summary.score(job.metrics), job.created_at) for job in found[:limit]]
        show_table(["job", "model", "status", "NRMSE", "submitted"], rows, "No jobs. Start one with `surro train`.")
    if len(found) > limit:
        note(f"These are the newest {limit}. Raise --limit for more.")


@app.command()
def show(id: Id, as_json: Json = False, url: Url = None) -> None:
    """Say how a job stands."""
    client = connect(url)
    job = client.job(id)
    show_json(job) if as_json else say(*_described(client, job))


@app.command()
def wait(id: Id, as_json: Json = False, url: Url = None) -> None:
    """Follow a job to its end, and exit as `surro train` does."""
    client = connect(url)
    try:
        job = client.wait(id, check=False, progress=True)
    except KeyboardInterrupt:
        note(f"Interrupted. Job {id} goes on: `surro jobs cancel {id}` stops it.")
        raise
    conclude(client, job, as_json)


@app.command()
def cancel(id: Id, as_json: Json = False, url: Url = None) -> None:
    """Cancel a job."""
    job = connect(url).cancel(id)
    show_json(job) if as_json else say(f"Job {job.id} was cancelled.")


def conclude(client: "Client", job: "Job", as_json: bool) -> None:
    """Reports a job that has ended, and exits with the code for its outcome."""
    from surro_service.client.job_result import raise_unless_good

    if as_json:
        show_json(job)
    if job.status != "succeeded":
        raise_unless_good(job)
    if not as_json:
        say(*_described(client, job))
    if job.tolerance_met is False:
        raise Exit(Code.GOAL_MISSED)


def _state(job: "Job") -> str:
    if job.status == "running":
        return f"running, {job.progress:.0%}"
    return "missed goal" if job.tolerance_met is False else job.status


def _described(client: "Client", job: "Job") -> list[str]:
    if job.version is None:
        return [f"Job {job.id}, for {job.model}: {_state(job)}.", *(job.error or "").splitlines()]
    title = f"{job.model} version {job.version}"
    try:
        card = client.card(job.model, job.version)
    except NotFound:
        return [f"Job {job.id} made {title}, which has since been deleted."]
    lines = summary.of_card(card, title)
    if job.promoted:
        return [*lines, summary.invitation(card, job.model)]
    return [
        *lines,
        f"It is not the current version. {job.promotion_reason}",
        f"To serve it anyway: surro models promote {job.model} {job.version}",
    ]
