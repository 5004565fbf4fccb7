"""What the service is asked and what it answers. Light to import, since the client uses the same types."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from surro.model.card import Card, Failures, Metrics, StopReason
from surro.model.settings import Settings
from surro.schema import Document, Integer, Name
from surro.targets.definition import Dropped, Input, Output, Target

MAX_INTEGER = 2**31 - 1  # the largest version or step that every database can hold

Item = TypeVar("Item")
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


class Page(Document, Generic[Item]):
    items: list[Item]
    next: str | None
    """Pass this as `after` for the next page; null on the last."""


class Problem(Document):
    """An error, as in RFC 9457. Some add facts for programs, such as the `row` that is out of domain."""

    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class ImportFailure(Document):
    """A `--targets` file that could not be imported."""

    file: str
    traceback: str


class FormulaTarget(Target):
    """A target as users may send it. The other fields are let through at their defaults, so that an answer can be
    sent back."""

    kind: Literal["formula"] = "formula"
    fingerprint: SkipJsonSchema[None] = None
    rows: SkipJsonSchema[None] = None
    dropped_rows: SkipJsonSchema[Annotated[list[Dropped], Field(max_length=0)]] = []
    dropped_columns: SkipJsonSchema[Annotated[list[Dropped], Field(max_length=0)]] = []
    inputs_assumed: SkipJsonSchema[Literal[False]] = False
    groups: SkipJsonSchema[None] = None
    bounded: SkipJsonSchema[Annotated[list[str], Field(max_length=0)]] = []


class Replacement(FormulaTarget):
    name: Name | None = None  # type: ignore[assignment]
    """If given, the same as in the path."""


class TargetPage(Page[Target]):
    import_failures: list[ImportFailure] = []


class EvaluationCounts(Document):
    """The stored calls of one Python target, failures included."""

    target: str
    in_use: int
    """Those that its last job used."""
    set_aside: int
    """Those from when the function was different. They serve again if it changes back."""
    bytes: int


class TrainRequest(Settings):
    target: Name
    model: Name | None = None
    """Where the result goes; by default, under the target's name."""
    promote: Literal["auto", "always", "never"] = "auto"
    """Whether the new version becomes current. `auto` does that only when callers lose nothing by it."""

    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in self.model_fields_set & Settings.model_fields.keys()})


class HistoryPoint(Document):
    """Losses are mean squared errors over the outputs' variance (NRMSE²), or a classifier's cross-entropy."""

    step: int
    seconds: float
    train_loss: float | None
    validation_loss: float | None


class History(Document):
    points: list[HistoryPoint]


class Job(Document):
    id: str
    target: str
    model: str
    status: Status
    request: TrainRequest
    progress: float = 0
    """From 0 to 1."""
    latest: HistoryPoint | None = None
    """The last point of the history."""
    version: int | None = None
    promoted: bool | None = None
    promotion_reason: str | None = None
    """Why the version did not become current."""
    tolerance_met: bool | None = None
    """Null when there was no goal to meet."""
    stop_reason: StopReason | None = None
    evaluations: int = 0
    cpu_seconds: float | None = None
    metrics: Metrics | None = None
    failures: Failures | None = None
    """Calls to a Python function that gave no value."""
    warnings: list[str] = []
    error: str | None = None
    attempts: int = 0
    """How many times a worker has begun the job; more than 1 after an interruption."""
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED


class VersionSummary(Document):
    version: int
    created_at: datetime
    job: str
    target: str
    tolerance_met: bool | None
    metrics: Metrics
    weights: int


class ModelSummary(Document):
    """A model, described by its current version or, when it has none, by its newest."""

    name: str
    current_version: int | None
    latest_version: int
    target: str
    inputs: list[Input]
    outputs: list[Output]
    """Without their formulas, which the card has."""
    tolerance_met: bool | None
    metrics: Metrics
    created_at: datetime
    """When the described version was made."""


class ModelDetail(ModelSummary):
    versions: list[VersionSummary]
    """Oldest first."""


class VersionCard(Card):
    model: str
    version: int


class VersionInterface(Document):
    """What the predict key may read of a card."""

    model: str
    version: int
    inputs: list[Input]
    outputs: list[Output]
    classes: list[str] | None
    tolerance_met: bool | None
    metrics: Metrics


class CurrentVersion(Document):
    version: Annotated[Integer, Field(ge=1, le=MAX_INTEGER)]


class SamplePoints(Document):
    """Points that the measured network never saw, a row each. A category or a class is its index."""

    input_names: list[str]
    output_names: list[str]
    classes: list[str] | None
    inputs: list[list[float]]
    actual: list[list[float]]
    predicted: list[list[float]]
    """For a classifier, a probability for each class."""
