"""`surro train`, on a server, and `surro fit`, with none."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Exit, Option

from surro.errors import InvalidInput, SurroError, suggestion
from surro_service.cli import jobs, summary
from surro_service.cli.display import note, say, show_json
from surro_service.cli.exits import Code
from surro_service.cli.options import Json, Layout, Url, connect, given, grouped
from surro_service.cli.sources import Source
from surro_service.errors import Conflict

if TYPE_CHECKING:
    from surro.model.model import Model
    from surro.model.settings import Settings
    from surro.targets.source import Function, Table
    from surro_service.client import Client
    from surro_service.documents import Job


@dataclass(frozen=True)
class Training:
    tolerance: Annotated[
        float | None,
        Option(
            "--tolerance",
            "-t",
            metavar="NRMSE",
            min=0,
            help="Stop at this RMSE over the output's spread; 0 is as low as time allows. "
            "Default: 1e-5, or none for a table.",
        ),
    ] = None
    max_abs_error: Annotated[float | None, Option(metavar="X", min=0, help="A bound on the largest error.")] = None
    max_rel_error: Annotated[
        float | None, Option(metavar="X", min=0, help="The same, as a share of the true value.")
    ] = None
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Of fitting. Default: 60.")] = None
    max_evaluations: Annotated[int | None, Option(metavar="N", help="A cap on calls to the function.")] = None
    seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None
    others: Annotated[
        list[str] | None,
        Option("--set", metavar="FIELD=JSON", help="Any other setting, as in network.hidden=[16,16]. Repeat it."),
    ] = None

    def settings(self) -> "Settings":
        from surro.model.settings import Settings

        fields = given(**asdict(self))
        for assignment in fields.pop("others", []):
            _assign(fields, assignment)
        for name in fields.keys() - Settings.model_fields.keys():
            raise InvalidInput(f"--set: there is no setting {name!r}.{suggestion(name, Settings.model_fields)}")
        return Settings(**fields)


@grouped
def train(
    source: Source,
    training: Training,
    layout: Layout,
    replace: Annotated[bool, Option("--replace", help="Replace another target of the same name.")] = False,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Where the result goes. Default: the target's name.")
    ] = None,
    promote: Annotated[
        Literal["auto", "always", "never"], Option(help="Whether the new version becomes the current one.")
    ] = "auto",
    detach: Annotated[bool, Option("--detach", "-d", help="Print the job's id, and do not wait.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Train a model on the server.

    \b
    Examples:
      surro train sine_ratio --tolerance 1e-8
      surro train "force = 0.6 * area * v^2" -i v=0:50 -i area=0.5:3 --name drag
      surro train concrete.csv -o strength

    Ctrl-C cancels the job. A missed goal gives exit code 3.
    """
    settings, client = training.settings().model_dump(exclude_unset=True), connect(url)
    if source.kind == "name":
        target, model = source.what, model or source.name
    else:
        registered = source.register(client, layout, replace)
        target = registered.name
        summary.note_reading(registered)
    job = None
    try:
        job = client.submit(target, model=model, promote=promote, **settings)
        if detach:
            return show_json(job) if as_json else say(job.id)
        note(f"Training {job.model} as job {job.id}.")
        job = client.wait(job, check=False, progress=True)
    except KeyboardInterrupt:
        note(f"Interrupted. {_cancelled(client, job)}")
        raise
    return jobs.conclude(client, job, as_json)


@grouped
def fit(
    source: Source,
    training: Training,
    layout: Layout,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="The model file to write. Default: NAME.pt, unless that exists.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train here, with no server, and write a model file.

    \b
    Examples:
      surro fit "sin(x) / x" -i x=1:10 --save sinc.pt
      surro fit concrete.csv -o strength
      surro predict sinc.pt x=2.5

    A missed goal gives exit code 3, and the file is still written.
    """
    settings = training.settings()
    try:
        learned = _local_source(source, layout)
        path = _destination(save, source.name or learned.target.name, source.what)
        summary.note_reading(learned.target)
        model = _train_here(learned, settings)
        model.save(path)
    except KeyboardInterrupt:
        note("Interrupted. No model file was written.")
        raise
    if as_json:
        show_json({"file": str(path), **model.card.model_dump()})
    else:
        say(*summary.of_card(model.card, str(path)), summary.invitation(model.card, str(path)))
    if model.card.tolerance_met is False:
        raise Exit(Code.GOAL_MISSED)


def _cancelled(client: "Client", job: "Job | None") -> str:
    """Cancels the job, and says what became of it."""
    if job is None:
        return "The job may have been submitted: see `surro jobs`."
    try:
        try:
            client.cancel(job)
        except Conflict:
            return f"Job {job.id} had already ended ({client.job(job).status}): see `surro jobs show {job.id}`."
    except (SurroError, KeyboardInterrupt):
        return f"Job {job.id} could not be cancelled, and may go on: try `surro jobs cancel {job.id}`."
    return f"Job {job.id} was cancelled, and made no model."


def _local_source(source: Source, layout: Layout) -> "Function | Table":
    from surro.targets.builtin import builtins
    from surro.targets.source import Function

    if source.kind == "formula":
        return Function.of_formulas(source.formulas())
    if source.kind == "table":
        from surro.targets.tables import read_table

        with source.table(layout) as path:
            outputs, reading = source.outputs or [], source.reading(layout)
            return read_table(path, name=source.table_name, outputs=outputs, inputs=source.inputs, **reading)
    if source.what not in builtins():
        raise InvalidInput(
            f"{source.what!r} is no built-in target.{suggestion(source.what, builtins())} "
            "A formula needs ranges (-i x=0:1), and a table its output (-o COLUMN)."
        )
    return builtins()[source.what]


def _destination(save: Path | None, name: str, source: str) -> Path:
    """Checked before training, so that no work is lost to a mistyped path."""
    from surro.model.prediction import format_named_by

    path = save or Path(f"{name}.pt")
    if save is None and path.exists():
        raise InvalidInput(f"{path} exists. Give --save {path} to replace it, or another file's name.")
    if format_named_by(path) not in (None, "torchscript"):
        raise InvalidInput(
            f"--save writes a model file, such as {path.stem}.pt; `surro export` makes {path} from that."
        )
    if os.path.realpath(path) == os.path.realpath(source):
        raise InvalidInput(f"--save {path} would overwrite the table. Give another file's name.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise InvalidInput(f"cannot write {path}. Give --save a file in a folder that exists and may be written to.")
    return path


def _train_here(source: "Function | Table", settings: "Settings") -> "Model":
    from surro.training.progress import Watcher
    from surro_service.client.progress import ProgressLine

    with ProgressLine(source.target.name, source.target) as line:
        line.show(0, None, 0, "starting")
        from surro.training.fit import train

        return train(
            source, settings, Watcher(lambda step: line.show(step.fraction, step, step.evaluations, "running"))
        )


def _assign(fields: dict[str, Any], assignment: str) -> None:
    """`a.b=1` sets `fields["a"]["b"]`. A value that is not JSON is a word, such as `adam`."""
    path, equals, text = assignment.partition("=")
    section, dot, rest = path.partition(".")
    place, key = (fields.setdefault(section, {}), rest) if dot else (fields, section)
    if not equals or not isinstance(place, dict) or key in place:
        raise InvalidInput(f"--set {assignment}: give each setting once, as FIELD=VALUE or SECTION.FIELD=VALUE.")
    if section == "network" and "." in key:
        return _assign(place, f"{key}={text}")
    try:
        place[key] = json.loads(text)
    except ValueError:
        place[key] = text
    return None
