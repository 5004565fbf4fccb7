"""A tree of small blocks, laid out as one MLP."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from surro.arrays import Array
from surro.model.network import Layer, Member


@dataclass(frozen=True)
class Block:
    """One hidden layer and a linear map: tanh units of one axis, or squares of its children's functions."""

    units: Array  # (units, inputs + 1), the bias last
    mixing: Array  # (functions, units + 1)
    source: "int | tuple[Block, ...]"


def assemble(root: Block) -> Member:
    levels = [[root]]
    while children := [child for block in levels[-1] if isinstance(block.source, tuple) for child in block.source]:
        levels.append(children)
    leaves, *above = levels[::-1]
    first = _side_by_side([block.units for block in leaves], "tanh")
    by_axis = np.argsort([block.source for block in leaves if isinstance(block.source, int)])
    layers = [Layer(first.weight[:, by_axis], first.bias, first.activation)]
    mixing = _side_by_side([block.mixing for block in leaves], "identity")
    for level in above:
        squares = _side_by_side([block.units for block in level], "square")
        if len(squares.bias) * mixing.weight.shape[1] <= squares.weight.size + mixing.weight.size:
            layers.append(Layer(squares.weight @ mixing.weight, squares.weight @ mixing.bias + squares.bias, "square"))
        else:
            layers += [mixing, squares]
        mixing = _side_by_side([block.mixing for block in level], "identity")
    return (*layers, mixing)


def _side_by_side(matrices: list[Array], activation: str) -> Layer:
    return Layer(block_diag(*(m[:, :-1] for m in matrices)), np.concatenate([m[:, -1] for m in matrices]), activation)
