"""Test points, with the truth and a prediction that owes nothing to it."""

from dataclasses import dataclass

from surro.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Samples:
    x: Array  # (rows, inputs)
    y: Array  # (rows, outputs); a class is its index
    predicted: Array  # (rows, columns); a classifier's are probabilities

    def __getitem__(self, rows: Indices | Mask) -> "Samples":
        return Samples(self.x[rows], self.y[rows], self.predicted[rows])
