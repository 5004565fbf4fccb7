"""Test points, with the truth and a prediction that owes nothing to it."""

from dataclasses import dataclass

from surro.arrays import Array


@dataclass(frozen=True)
class Samples:
    x: Array  # (rows, inputs)
    y: Array  # (rows, outputs); a class is its index
    predicted: Array  # (rows, columns); a classifier's are probabilities
