"""From the leaves up, the few functions of each group of inputs that the target is made of.

A node varies its own inputs in a number of contexts, and the leading singular vectors of those slices are its basis,
which is orthonormal over the cube. It also keeps as many points as functions, at which interpolation in that basis is
stable. Its parent then needs values only on the product of its two children's points.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag, qr

from surro.arrays import Array, Indices
from surro.training.separation import axis
from surro.training.separation.assembly import Block
from surro.training.separation.cube import Cube, OutOfReach
from surro.training.separation.pairing import Axes, Plan

_FIRST_CONTEXTS = 40
_MAX_PRODUCTS = 6000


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
