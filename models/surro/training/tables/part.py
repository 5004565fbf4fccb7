"""The work on some of a table's outputs, and the one network that all the parts make up."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surro.arrays import Indices
from surro.model.network import Decoder, Encoder, Layer, Member, Network
from surro.targets.source import Table
from surro.training.goal import DEFAULT_NRMSE, Goal
from surro.training.metrics import measure
from surro.training.recipe.coding import decoder_for
from surro.training.tables.coding import decoding
from surro.training.tables.contest import Contest
from surro.training.tables.learner import Pace
from surro.training.tables.linear import Constant, Linear, Resumed
from surro.training.tables.outliers import Outliers, find_outliers
from surro.training.tables.rows import Rows

MAX_PARTS = 8
_ROUNDING = 1e-24  # a loss that nothing will better


def divide(outputs: int) -> list[Indices]:
    """Each output is a part of its own, unless there are many."""
    return np.split(np.arange(outputs), outputs if outputs <= MAX_PARTS else 1)


@dataclass(frozen=True)
class Part:
    outputs: Indices
    goal: Goal
    contest: Contest
    outliers: Outliers

    @classmethod
    def start(
        cls, table: Table, outputs: Indices, encoder: Encoder, folds: list[Indices], goal: Goal, pace: Pace
    ) -> Self:
        """With its outliers found, its scale chosen, and the learners that take no time entered."""
        run, target = pace.run, table.target
        own = target.model_copy(update={"outputs": [target.outputs[j] for j in outputs]})
        values = Table(own, table.x, table.y[:, outputs])
        rows = Rows(values, encoder, decoder_for(values, "auto"), run.rng.permutation(len(table.x)))
        outliers = find_outliers(rows, pace.share(0.75))
        resumed = run.resumed if len(folds) == 1 else None  # it has seen the other folds
        if resumed and not target.classes:
            resumed = _cut(resumed, outputs)
        decoder = resumed.decoder if resumed else decoding(rows.without(outliers.rows), pace)
        most = (run.settings.network.max_weights or math.inf) * len(outputs) / len(target.outputs)
        width = len(target.classes or target.outputs)
        contest = Contest(replace(rows, decoder=decoder), folds, outliers.rows, most, width)
        contest.enter(Constant(), pace)
        contest.enter(Linear(), pace)
        if resumed:
            contest.enter(Resumed(resumed.members), pace)
        return cls(outputs, goal.of_outputs(outputs), contest, outliers)

    @property
    def has_goal(self) -> bool:
        return bool(np.isfinite([self.goal.tolerance, self.goal.max_abs_error, self.goal.max_rel_error]).any())

    @property
    def enough(self) -> float:
        """A loss that there is no need to better. With no goal, it is that of a formula's usual tolerance."""
        if not self.has_goal:
            return DEFAULT_NRMSE**2
        bounded = np.isfinite([self.goal.max_abs_error, self.goal.max_rel_error]).any()
        return 0.0 if bounded else float(min(self.goal.tolerance.min(), 1e-3)) ** 2

    def meets_goal(self) -> bool:
        return bool(self.goal.met(measure(self.contest.rows.table.target, self.contest.samples(), "holdout")))

    def is_done(self) -> bool:
        loss = self.contest.losses[-1]
        return loss < _ROUNDING or (self.meets_goal() if self.has_goal else loss < self.enough)


def joined(parts: list[Part], members: list[list[Member]]) -> Network:
    """Each part's members give 0 for the other parts' columns."""
    decoders = [part.contest.rows.decoder for part in parts]
    centre, scale, sign = np.hstack([[d.centre, d.scale, d.sign] for d in decoders])
    padded = [_padded(member, (i, len(parts) - 1 - i)) for i, own in enumerate(members) for member in own]
    return Network(parts[0].contest.rows.encoder, tuple(padded), Decoder(centre, scale, sign, decoders[0].softmax))


def _padded(member: Member, margins: tuple[int, int]) -> Member:
    *hidden, last = member
    return (*hidden, Layer(np.pad(last.weight, [margins, (0, 0)]), np.pad(last.bias, margins), last.activation))


def _cut(network: Network, columns: Indices) -> Network:
    """The part that `joined` was given for these columns."""
    cut = [(*hidden, Layer(a.weight[columns], a.bias[columns], a.activation)) for *hidden, a in network.members]
    whole = network.decoder
    decoder = Decoder(whole.centre[columns], whole.scale[columns], whole.sign[columns])
    return Network(network.encoder, tuple(m for m in cut if m[-1].weight.any() or m[-1].bias.any()), decoder)
