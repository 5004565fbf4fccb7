"""A model's card: what it was trained on, how, and how good it is."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from surro.model.settings import Settings
from surro.schema import Document
from surro.targets.definition import Input, Output, Target

FORMAT_VERSION = 2

Point = dict[str, float | str]
Method = Literal["fresh", "holdout", "cross_validation"]
StopReason = Literal["tolerance", "time_limit", "deadline", "max_evaluations", "max_steps", "stalled", "diverged"]


class Errors(Document):
    """Errors in the user's units. A number has the first group of fields, and a classifier the last two."""

    nrmse: float | None = None
    """RMSE over the output's standard deviation."""
    nrmse_upper: float | None = None
    """A 95 % upper bound on the NRMSE, unseen features aside. Null on a card of format 1."""
    rmse: float | None = None
    r2: float | None = None
    max_abs_error: float | None = None
    max_abs_error_at: Point | None = None
    max_rel_error: float | None = None
    """Only for an output of one sign."""
    max_rel_error_at: Point | None = None
    jacobian_nrmse: float | None = None
    """Only for a formula: RMS error of the derivatives over their RMS size, with each input's range as its unit."""
    accuracy: float | None = None
    cross_entropy: float | None = None


class Metrics(Errors):
    """The worst output's errors, from points that the measured network was neither trained nor chosen on."""

    method: Method
    points: int
    unseen_share: float | None = None
    """For a function: the share of the domain that a feature could cover and yet have been missed, at 95 %."""
    held_out_by: list[str] = []
    """For a table: the columns whose runs, curves or levels were held out whole."""
    row_wise_nrmse: float | None = None
    """With `held_out_by`: the NRMSE on rows that were held out singly, as for a query close to a row."""
    train_mse: float | None = None
    outputs: dict[str, Errors]


class Validation(Document):
    """How a model does on new data."""

    metrics: Metrics | None
    """On the rows that are inside its domain; null if none is."""
    coverage: float | None
    """The share of their values that the 95 % intervals hold, for the worst output; null if the model has none."""
    out_of_domain_share: float
    skipped: int = 0
    """Incomplete rows, or points at which the function gave no value."""


class MemberShape(Document):
    hidden: list[int]
    activations: list[str]


class Architecture(Document):
    weights: int
    members: list[MemberShape]
    inputs: dict[str, list[Literal["linear", "log", "one_hot"]]]
    """The features that each input feeds; none for an input that has no effect."""
    outputs: dict[str, Literal["linear", "log", "softmax"]]


class Sensitivity(Document):
    """Sobol indices, each `{output: {input: share of the variance}}`."""

    first_order: dict[str, dict[str, float]]
    total: dict[str, dict[str, float]]


class Trial(Document):
    """One network tried by a random search or a restart."""

    hidden: list[int]
    steps: int
    train_loss: float | None
    validation_loss: float | None
    chosen: bool


class Outlier(Document):
    row: int
    """Among the rows used, from 0."""
    line: int | None = None
    """In the table's file, from 1: a line of text, or else a row. Null where there is no file, or it is not known."""
    inputs: Point
    output: str
    value: float
    predicted: float


class Failures(Document):
    """Calls to a Python function that raised, hung, crashed or gave no finite value."""

    count: int
    example_inputs: Point
    example_error: str


class Findings(Document):
    """What one way of training learned besides the network."""

    used: dict[str, JsonValue] = {}
    """The method and the settings that were used, whether given or chosen."""
    trials: list[Trial] = []
    linear_fit: Metrics | None = None
    """For a table: the errors of a linear fit, measured in the same way."""
    giveaway_inputs: dict[str, list[str]] = {}
    """For each output of a table, the assumed inputs that alone give it away."""
    outlier_count: int = 0
    outliers: list[Outlier] = []
    failures: Failures | None = None
    warnings: list[str] = []


class Card(Findings):
    format_version: int = FORMAT_VERSION
    surro_version: str
    created_at: datetime
    target: Target
    inputs: list[Input]
    outputs: list[Output]
    classes: list[str] | None
    architecture: Architecture
    settings: Settings
    """As requested."""
    seed: int
    metrics: Metrics
    tolerance_met: bool | None
    """Null when there was no goal to meet."""
    stop_reason: StopReason
    evaluations: int
    seconds: float
    cpu_seconds: float
    sensitivity: Sensitivity | None = None

    @property
    def columns(self) -> list[str]:
        """What the columns of an answer stand for: the outputs, or a classifier's classes."""
        return self.classes or self.target.output_names
