"""What a user may ask of training. Every field is optional, and one that is given is obeyed exactly."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from surro.model.activations import ACTIVATIONS
from surro.schema import Document, Integer, Number

MAX_SECONDS = 7 * 24 * 3600

Count = Annotated[Integer, Field(ge=1, le=10**9)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, lt=1)]
Seconds = Annotated[Number, Field(gt=0, le=MAX_SECONDS)]


def _expecting(what: str) -> WrapValidator:
    """One message in place of a complaint from each branch of a union."""

    def check(value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"expected {what}") from None

    return WrapValidator(check)


Goal = Annotated[NonNegative | dict[str, NonNegative], _expecting("a number of 0 or more, or {output: such a number}")]


def _known_activation(name: str) -> str:
    if name not in ACTIVATIONS:
        raise ValueError(f"unknown activation {name!r}; choose from {', '.join(ACTIVATIONS)}")
    return name


ActivationName = Annotated[str, AfterValidator(_known_activation), Field(json_schema_extra={"enum": [*ACTIVATIONS]})]


class Search(Document):
    """Random search over the network's width and depth."""

    trials: Annotated[Count, Field(le=1000)] = 8
    width: tuple[Count, Count] = (4, 32)
    depth: tuple[Count, Count] = (1, 3)


class NetworkSettings(Document):
    hidden: Annotated[list[Count], Field(max_length=64)] | None = None
    """Widths of the hidden layers; `[]` is a linear model."""
    activation: ActivationName | None = None
    scaling: Literal["auto", "minmax", "standard", "none"] = "auto"
    max_weights: Count | None = None
    """A cap on the size of the network that Surro chooses."""
    search: Annotated[
        Search | Annotated[bool, Field(strict=True)] | Annotated[Count, Field(le=1000)] | None,
        _expecting("true, up to 1000 trials, or {trials, width: [least, most], depth: [least, most]}"),
    ] = None
    """Random search over width and depth: `true`, a number of trials, or the ranges too."""


class OptimizerSettings(Document):
    name: Literal["lm", "lbfgs", "adam", "sgd", "adagrad", "rmsprop"] | None = None
    learning_rate: Positive | None = None
    decay: NonNegative | None = None
    """The rate is divided by 1 + decay · step."""
    momentum: Share | None = None
    batch_size: Count | None = None
    max_steps: Count | None = None
    loss: Literal["mse", "huber", "cross_entropy"] | None = None
    l2: NonNegative | None = None
    restarts: Annotated[Integer, Field(ge=0, le=1000)] | None = None
    patience: Count | None = None
    """Stop after this many steps with no better validation loss."""


class SamplingSettings(Document):
    method: Literal["sobol", "lhs", "uniform", "grid"] | None = None
    points: Count | None = None
    """In all: 1024 for a 32×32 grid."""
    validation_fraction: Share | None = None
    """0 turns off early stopping and automatic regularisation."""
    test_fraction: Share | None = None
    noise: NonNegative | None = None
    """Half-width of uniform noise added to the training values."""
    outliers: Share | None = None
    """Share of training values that are shifted by a uniform amount, up to the output's range."""


class Settings(Document):
    tolerance: Goal | None = None
    """Stop once NRMSE is this low on every output; 0 means as low as the time allows. The default is 1e-5, or none for
    a table or when a bound is given. For a classifier it is the error rate, by default 0.002."""
    max_abs_error: Goal | None = None
    """A bound on the largest error, in the output's units."""
    max_rel_error: Goal | None = None
    """A bound on the largest error as a share of the true value."""
    time_limit: Seconds = 60
    """Seconds of fitting, not counting time inside the user's function."""
    deadline: Seconds = 3600
    """Seconds of running, counting everything; the best model so far is then kept."""
    max_evaluations: Count | None = None
    """Calls to the function, those for validation and testing included."""
    retry_failures: Annotated[bool, Field(strict=True)] = False
    """Call a Python function again at the points where an earlier job's calls failed."""
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 0
    threads: Annotated[Count, Field(le=256)] = 1
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:[0-9]{1,2})?)$")] = "auto"
    network: NetworkSettings = NetworkSettings()
    optimizer: OptimizerSettings = OptimizerSettings()
    sampling: SamplingSettings = SamplingSettings()
