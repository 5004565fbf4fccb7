"""Some observations as a network sees them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surro.arrays import Array, Indices
from surro.model.network import Encoder, Network
from surro.training.coding.scalings import Scaling
from surro.training.data.observations import Observations

HELD_VALUES = 4_000_000  # up to this many may be held encoded
_LEAD = 6.0  # by which a class's logit is to lead the others', for a method that fits numbers


@dataclass(frozen=True)
class Examples:
    """They are encoded only when asked for, so a large table is never copied whole."""

    source: Observations
    outputs: Indices
    scaling: Scaling
    index: Indices  # of rows in the source, in such an order that any first part is a fair sample

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, part: slice | Indices) -> Self:
        return replace(self, index=self.index[part])

    def without(self, index: Indices) -> Self:
        """Less these rows of the source."""
        return replace(self, index=self.index[~np.isin(self.index, index, kind="table")])

    @property
    def sample(self) -> Self:
        """As many as may be held encoded."""
        return self[: HELD_VALUES // (self.scaling.features + self.scaling.columns)]

    @property
    def inputs(self) -> Array:
        return self.source.x[self.index]

    @property
    def y(self) -> Array:
        return self.source.y[self.index][:, self.outputs]

    @property
    def x(self) -> Array:
        """(rows, features)."""
        return self.scaling.encoder(self.inputs)

    @property
    def z(self) -> Array:
        """(rows, columns): what the members' sum should be."""
        if self.scaling.decoder.softmax:
            return np.asarray(_LEAD * ((self.y == np.arange(self.scaling.columns)) - 1 / self.scaling.columns))
        return self.scaling.decoder.inverse(self.y)

    def sums(self, network: Network) -> Array:
        """(rows, columns): what the members' sum is."""
        step = max(1, len(self.sample))
        return np.vstack([network.undecoded(self[i : i + step].inputs) for i in range(0, max(len(self), 1), step)])

    def residuals(self, network: Network) -> Array:
        return network.decoder.inverse(self.y) - self.sums(network)

    def narrowed(self, count: int) -> Self:
        """Seen through the features that tell most when taken one at a time.

        That is by their own correlation with the outputs and their squares', and with the outputs' squares.
        """
        some = self.sample
        (x, xx), (z, zz) = ([_standard(a), _standard(a * a)] for a in (some.x, some.z))
        strength = np.square([x.T @ z, xx.T @ z, xx.T @ zz / 2]).sum(axis=(0, 2))
        chosen = np.sort(np.argsort(-strength)[:count])
        return self.seen_through(Encoder(**{name: a[chosen] for name, a in vars(self.scaling.encoder).items()}))

    def seen_through(self, encoder: Encoder) -> Self:
        return replace(self, scaling=replace(self.scaling, encoder=encoder))


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12))
