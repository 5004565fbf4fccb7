"""What each way of training hands back."""

from dataclasses import dataclass, field

from surro.model.card import Findings, Method, StopReason
from surro.model.domain import Domain
from surro.model.network import Network
from surro.model.samples import Samples
from surro.training.metrics import Weighted


@dataclass(frozen=True)
class Fitted:
    """A network, and how it came to be."""

    network: Network
    stop_reason: StopReason
    train_mse: float | None  # in the user's units, of the worst output
    findings: Findings = field(default_factory=Findings)


@dataclass(frozen=True)
class Outcome:
    """A network, and the evidence of how good it is."""

    fitted: Fitted
    samples: Samples  # typical points, on which the predicting network was neither trained nor chosen
    method: Method
    extremes: Samples | None = None  # points sought out for their large errors
    weighted: Weighted | None = None  # a better measure of the typical error than `samples` give
    domain: Domain | None = None  # None for the target's whole box
