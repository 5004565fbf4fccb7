"""From the leaves up, the few functions of each group of inputs that the target is made of.

A node varies its own inputs in a number of contexts, and the leading singular vectors of those slices are its basis,
which is orthonormal over the cube. It also keeps as many points as functions, at which interpolation in that basis is
stable. Its parent then needs values only on the product of its two children's points.

Inputs that depend most on each other are joined first, so that the ranks above them stay low.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag, qr

from surro.arrays import Array, Indices
from surro.model.network import Layer, Member
from surro.training.methods.separation import axis
from surro.training.methods.separation.axis import Cube, OutOfReach

Axes = tuple[int, ...]
Plan = int | tuple["Plan", ...]  # an axis, two plans to join, or one plan to carry up a level

_SIDE = 20  # of the matrix that shows a group's rank
_MOST_COMPARED = 24  # groups; past this, neighbours are paired
_FIRST_CONTEXTS = 40
_MAX_PRODUCTS = 6000


@dataclass(frozen=True)
class Block:
    """One hidden layer and a linear map: tanh units of one axis, or squares of its children's functions."""

    units: Array  # (units, inputs + 1), the bias last
    mixing: Array  # (functions, units + 1)
    source: "int | tuple[Block, ...]"


def assemble(root: Block) -> Member:
    """The tree of blocks, laid out as one MLP."""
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


def plan(cube: Cube) -> Plan:
    """A binary tree over the axes, with every leaf at the same depth."""
    groups: dict[Axes, Plan] = {(axis,): axis for axis in range(cube.contexts.shape[1])}
    while len(groups) > 1:
        joined: dict[Axes, Plan] = {}
        for left, right in _closest_first(cube, list(groups)):
            if left in groups and right in groups:
                joined[left + right] = groups.pop(left), groups.pop(right)
        groups = joined | {axes: (rest,) for axes, rest in groups.items()}
    return next(iter(groups.values()))


def _closest_first(cube: Cube, groups: list[Axes]) -> list[tuple[Axes, Axes]]:
    if not 2 < len(groups) <= _MOST_COMPARED:
        return list(zip(groups[::2], groups[1::2], strict=False))
    alone = {axes: _log_rank(cube, axes) for axes in groups}
    return sorted(combinations(groups, 2), key=lambda p: _log_rank(cube, p[0] + p[1]) - alone[p[0]] - alone[p[1]])


def _log_rank(cube: Cube, axes: Axes) -> float:
    """Of the rank between these axes and the rest, averaged over accuracies down to 1e-12."""
    matrix = cube.slices(axes, cube.contexts[-_SIDE:, axes], slice(_SIDE)).reshape(_SIDE, -1)
    singular = np.linalg.svd(matrix, compute_uv=False) / np.sqrt(matrix.size)
    return float(np.log1p(np.log(np.maximum(singular / 1e-12, 1)).sum()))


@dataclass(frozen=True)
class _Node:
    axes: Axes
    block: Block  # computes the basis
    points: Array  # (rank, axes)
    weights: Array  # (rank,)
    values: Array  # (points, functions), each row times its point's weight
    loadings: Array  # (functions, slices): the slices in this basis


def separate(cube: Cube, plan: Plan, accuracy: float) -> Block:
    """The function to about this root-mean-square error."""
    root = _node(cube, plan, accuracy / np.sqrt(4 * cube.contexts.shape[1]))
    return replace(root.block, mixing=root.loadings.T @ root.block.mixing)


def _node(cube: Cube, plan: Plan, accuracy: float) -> _Node:
    if isinstance(plan, int):
        return _leaf(cube, plan, accuracy)
    children = [_node(cube, child, accuracy) for child in plan]
    if len(children) == 1:
        return replace(children[0], block=_carried(children[0].block))
    return _join(cube, children[0], children[1], accuracy)


def _leaf(cube: Cube, index: int, accuracy: float) -> _Node:
    grid = axis.mesh(cube, index, accuracy)
    points = grid.points[:, None]
    slices, basis, sizes = _principal(cube, (index,), points, lambda values: grid.weights[:, None] * values, accuracy)
    fit = axis.fit(cube, grid, basis * sizes, accuracy)
    rank = _needed(sizes, fit.accuracy)  # what the units cannot follow is noise
    basis, mixing = basis[:, :rank], np.roll(fit.coefficients / sizes, -1, axis=0).T[:rank]
    block = Block(np.column_stack([1 / fit.widths, -fit.centres / fit.widths]), mixing, index)
    return _interpolating((index,), block, points, grid.weights, basis, basis.T @ slices)


def _join(cube: Cube, left: _Node, right: _Node, accuracy: float) -> _Node:
    ranks = len(left.points), len(right.points)
    axes = left.axes + right.axes
    if ranks[0] * ranks[1] > _MAX_PRODUCTS and len(axes) < cube.contexts.shape[1]:
        raise OutOfReach
    i, j = np.indices(ranks).reshape(2, -1)
    points, weights = np.hstack([left.points[i], right.points[j]]), left.weights[i] * right.weights[j]
    to_left, to_right = (np.asarray(np.linalg.inv(child.values), dtype=np.float64) for child in (left, right))

    def in_products(values: Array) -> Array:
        return _each(to_left, to_right, weights[:, None] * values)

    slices, basis, sizes = _principal(cube, axes, points, in_products, accuracy)

    # Turn the children's bases so that few of their products matter, and keep those.
    table = (basis * sizes).reshape(*ranks, -1)
    turns = [_left_vectors(np.moveaxis(table, side, 0).reshape(ranks[side], -1)).T for side in (0, 1)]
    turned = _each(turns[0], turns[1], basis)
    importance = np.linalg.norm(turned * sizes, axis=1)
    order = np.argsort(-importance)
    kept = order[: _needed(importance[order], accuracy)]
    block = _products(left.block, right.block, turns, np.column_stack([i, j])[kept], turned[kept].T)
    return _interpolating(axes, block, points, weights, _each(left.values, right.values, basis), basis.T @ slices)


def _principal(
    cube: Cube, axes: Axes, points: Array, expand: Callable[[Array], Array], accuracy: float
) -> tuple[Array, Array, Array]:
    """Slices, expanded in an orthonormal basis, with their leading left singular vectors and values.

    Contexts are added until there are clearly more of them than the rank that they show.
    """
    is_root = len(axes) == cube.contexts.shape[1]
    count, used, parts = 1 if is_root else _FIRST_CONTEXTS, 0, []
    while count <= len(cube.contexts):
        parts.append(expand(cube.slices(axes, points, slice(used, count)).reshape(len(points), -1)))
        slices = np.hstack(parts) / np.sqrt(count)
        cube.afford(20 * slices.size * min(slices.shape))
        vectors, sizes, _ = np.linalg.svd(slices, full_matrices=False)
        rank = _needed(sizes, accuracy)
        if is_root or 2 * rank + 8 <= count:
            return slices, vectors[:, :rank], np.maximum(sizes[:rank], accuracy / 100)
        used, count = count, 2 * count
    raise OutOfReach


def _needed(sizes: Array, accuracy: float) -> int:
    """How many of these falling sizes to keep so that the rest are negligible together; at least one."""
    return max(1, int((np.cumsum(sizes[::-1] ** 2) > accuracy**2).sum()))


def _each(left: Array, right: Array, columns: Array) -> Array:
    """kron(left, right) @ columns, without forming the product."""
    half = (left @ columns.reshape(len(left), -1)).reshape(len(left), len(right), -1)
    return np.asarray(right @ half).reshape(columns.shape)


def _left_vectors(matrix: Array) -> Array:
    return np.linalg.svd(matrix, full_matrices=matrix.shape[0] > matrix.shape[1])[0]


def _interpolating(axes: Axes, block: Block, points: Array, weights: Array, values: Array, loadings: Array) -> _Node:
    chosen = qr(values.T, mode="r", pivoting=True, check_finite=False)[1][: values.shape[1]]
    return _Node(axes, block, points[chosen], weights[chosen], values[chosen], loadings)


def _products(left: Block, right: Block, turns: list[Array], pairs: Indices, mixing: Array) -> Block:
    """Σ mixing · a·b over pairs of the children's turned functions, by 2ab = (a + b)² - a² - b²."""
    functions = block_diag(*turns)
    sums = np.zeros((len(pairs), len(functions)))
    np.put_along_axis(sums, pairs + np.array([0, len(turns[0])]), 1.0, axis=1)
    used = sums.any(axis=0)
    units = np.vstack([sums @ functions, functions[used]])
    mixing = np.hstack([mixing, -mixing @ sums[:, used]]) / 2
    return Block(np.pad(units, ((0, 0), (0, 1))), np.pad(mixing, ((0, 0), (0, 1))), (left, right))


def _carried(child: Block) -> Block:
    """The same functions one level up, by 4a = (a + 1)² - (a - 1)²."""
    same, ones = np.eye(len(child.mixing)), np.ones((len(child.mixing), 1))
    return Block(np.block([[same, ones], [same, -ones]]), np.hstack([same, -same, 0 * ones]) / 4, (child,))
