"""L-BFGS with a backtracking line search (Nocedal and Wright, "Numerical Optimization", algorithms 7.4 and 3.1).

SciPy's keeps the loop to itself and runs on the CPU alone, and torch's has no functional form (see `first_order`).
"""

from collections import deque

from torch import Tensor

from surro.training.recipe.objective import Objective, Step

_HISTORY_VALUES = 10_000_000
_ARMIJO = 1e-4


class Lbfgs:
    def __init__(self, size: int) -> None:
        self._history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=min(50, _HISTORY_VALUES // size))
        self._known: tuple[Objective, Tensor, float, Tensor] | None = None

    def step(self, objective: Objective, weights: Tensor, rate: float) -> Step:
        if self._known and self._known[0] is objective and self._known[1] is weights:
            value, gradient = self._known[2:]
        else:
            value, gradient = objective.with_gradient(weights)
        move = self._direction(gradient)
        for _ in range(30):
            moved = weights + move
            lower, new_gradient = objective.with_gradient(moved)
            if lower < value + _ARMIJO * min(float(gradient.dot(move)), 0):
                change = new_gradient - gradient
                if (curvature := float(change.dot(move))) > 1e-10 * float(change.norm() * move.norm()):
                    self._history.append((move, change, curvature))
                self._known = objective, moved, lower, new_gradient
                return Step(moved, lower)
            move = move / 3
        stalled = not self._history  # otherwise steepest descent may yet get on
        self._history.clear()
        return Step(weights, value, stalled)

    def _direction(self, gradient: Tensor) -> Tensor:
        if not self._history:
            return gradient / -max(float(gradient.norm()), 1.0)
        direction, shares = -gradient, []
        for move, change, curvature in reversed(self._history):
            shares.append(float(move.dot(direction)) / curvature)
            direction.sub_(change, alpha=shares[-1])
        _, change, curvature = self._history[-1]
        direction *= curvature / change.dot(change)
        for move, change, curvature in self._history:
            direction.add_(move, alpha=shares.pop() - float(change.dot(direction)) / curvature)
        return direction
