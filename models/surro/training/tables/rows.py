"""Some of a table's rows, as a learner sees them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surro.arrays import Array, Indices
from surro.model.network import Decoder, Encoder, Member, Network
from surro.targets.source import Table
from surro.training.mlp import Mlp
from surro.training.recipe.losses import logits

_MARGIN = 6.0  # by which a class's logit is to lead the others', for a learner that fits numbers
_HELD_VALUES = 4_000_000


@dataclass(frozen=True)
class Rows:
    """They are encoded only when asked for, so a large table is never copied whole."""

    table: Table
    encoder: Encoder
    decoder: Decoder
    index: Indices  # in random order, so that any first part is a fair sample

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, part: slice) -> Self:
        return replace(self, index=self.index[part])

    def without(self, index: Indices) -> Self:
        return replace(self, index=self.index[~np.isin(self.index, index, kind="table")])

    def seen_through(self, features: Indices) -> Self:
        return replace(self, encoder=Encoder(**{name: array[features] for name, array in vars(self.encoder).items()}))

    def mlp(self, hidden: tuple[int, ...], activation: str) -> Mlp:
        return Mlp.of(self.features, hidden, logits(self.columns) if self.decoder.softmax else self.columns, activation)

    @property
    def features(self) -> int:
        return len(self.encoder.source)

    @property
    def columns(self) -> int:
        return len(self.decoder.centre)

    @property
    def sample(self) -> Self:
        """As many as may be held encoded."""
        return self[: _HELD_VALUES // (self.features + self.columns)]

    @property
    def raw(self) -> Table:
        return Table(self.table.target, self.table.x[self.index], self.table.y[self.index])

    @property
    def x(self) -> Array:
        """(rows, features)."""
        return self.encoder(self.table.x[self.index])

    @property
    def z(self) -> Array:
        """(rows, columns): what the members' sum should be."""
        y = self.table.y[self.index]
        if self.decoder.softmax:
            return np.asarray(_MARGIN * ((y == np.arange(self.columns)) - 1 / self.columns))
        return self.decoder.inverse(y)

    def sum_of(self, members: tuple[Member, ...]) -> Array:
        """(rows, columns): what the members' sum is."""
        network, step = Network(self.encoder, members, self.decoder), max(1, len(self.sample))
        return np.vstack([network.undecoded(self[i : i + step].raw.x) for i in range(0, len(self), step)])
