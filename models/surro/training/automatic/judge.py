"""Choosing between networks, and knowing when one is good enough."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from surro.arrays import Array
from surro.model.network import Network
from surro.model.samples import Samples
from surro.targets.source import Function
from surro.training.automatic.task import Task
from surro.training.examination import TEST_POINTS, evidence
from surro.training.hot_spots import weighted
from surro.training.metrics import Weighted, joined, nrmse
from surro.training.scaling import encoder, mean_and_deviation, standardising

MARGIN = 0.75  # of the goal: the final test is on other points, and must pass too
_AS_LOW_AS_POSSIBLE = 1e-17  # what a bound of 0 is taken for
_RELATIVE_TO_TOLERANCE = 50  # an output that spans decades is also held to this many tolerances of its own value
_TRAINING_POINTS = 512  # on which the training loss is reported
_HARD_POINTS = 64  # kept from each rehearsal


@dataclass(frozen=True)
class Verdict:
    network: Network
    train_loss: float  # NRMSE² of the worst output
    loss: float  # the same on the validation points
    missed: float  # the worst ratio of an error to a bound that the user asked for
    shortfall: float  # the same, counting the bound on the small end of a wide output

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better: the smallest that is good enough, and failing that the most accurate."""
        if self.shortfall <= MARGIN:
            return 0, self.network.weights
        return (1, self.shortfall) if self.missed <= MARGIN else (2, self.missed)


class Judge:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._hard_x = task.pool.x[:0]  # where earlier networks were worst
        self._hard_y = task.pool.y[:0, task.outputs]
        self._deviation = mean_and_deviation(task.pool.validation_y[:, task.outputs])[1]
        self.method = "constant"  # that made the best network
        self.best = self._verdict(Network(encoder([]), (), standardising(task.pool.y[:, task.outputs])))

    @property
    def satisfied(self) -> bool:
        return self.best.shortfall <= MARGIN

    def until_satisfied(self, verdicts: Iterator[Verdict]) -> Iterator[Verdict]:
        while not self.satisfied and (verdict := next(verdicts, None)):
            yield verdict

    def consider(self, network: Network, method: str) -> Verdict:
        verdict = self._verdict(network)
        if (
            verdict.shortfall <= MARGIN
            and verdict.rank < self.best.rank
            and self._task.pool.allowance > 4 * TEST_POINTS
        ):
            verdict = self._rehearse(network) or verdict
        if verdict.rank < self.best.rank and network.weights <= self._task.max_weights:
            self.best, self.method = verdict, method
        return verdict

    def _verdict(self, network: Network) -> Verdict:
        pool = self._task.pool
        typical = Samples(pool.validation_x, pool.validation_y[:, self._task.outputs], network(pool.validation_x))
        return self._weigh(network, typical, Samples(self._hard_x, self._hard_y, network(self._hard_x)))

    def _rehearse(self, network: Network) -> Verdict | None:
        """A test as searching as the final one. Its worst points are trained on, and asked of every later network."""
        task = self._task
        target = task.pool.target.model_copy(update={"outputs": [task.pool.target.outputs[j] for j in task.outputs]})
        function = Function(target, task.evaluate)
        typical, extremes = evidence(function, network, task.run, task.pool.allowance / 2)
        if extremes is None:  # the function has stopped giving values
            return None
        closer = weighted(function, network, typical, extremes, task.run.rng)
        verdict = self._weigh(network, typical, extremes, closer)
        if verdict.shortfall > MARGIN:
            seen = joined(typical, extremes)
            misses = np.abs(seen.predicted - seen.y) / np.maximum(
                np.where(task.wide, np.abs(seen.y), self._deviation), 1e-300
            )
            x, y = task.pool.valued(seen.x[np.argsort(misses.max(axis=1))[-_HARD_POINTS:]])
            task.pool.put_first(x, y)
            self._hard_x, self._hard_y = np.vstack([self._hard_x, x]), np.vstack([self._hard_y, y[:, task.outputs]])
        return verdict

    @np.errstate(all="ignore")
    def _weigh(self, network: Network, typical: Samples, extremes: Samples, closer: Weighted | None = None) -> Verdict:
        goal, seen = self._task.goal, joined(typical, extremes)
        misses = np.abs(seen.predicted - seen.y)
        error = closer.rmse_and_nrmse()[1] if closer else nrmse(typical.y, typical.predicted)
        relative = (misses / np.abs(seen.y)).max(axis=0)
        missed = max(
            _worst(error, goal.tolerance),
            _worst(misses.max(axis=0), goal.max_abs_error, self._deviation),
            _worst(relative, goal.max_rel_error),
        )
        own_scale = (misses / np.maximum(np.abs(seen.y), self._task.small_ends)).max(axis=0)
        implied = np.where(self._task.wide & (goal.tolerance > 0), _RELATIVE_TO_TOLERANCE * goal.tolerance, np.inf)
        pool, some = self._task.pool, slice(_TRAINING_POINTS)
        train_error = nrmse(pool.y[some, self._task.outputs], network(pool.x[some]))
        return Verdict(
            network,
            float(train_error.max() ** 2),
            float(error.max() ** 2),
            missed,
            max(missed, _worst(own_scale, implied)),
        )


def _worst(errors: Array, bounds: Array, unit: Array | float = 1.0) -> float:
    ratios = np.where(errors == 0, 0, errors / np.where(bounds == 0, _AS_LOW_AS_POSSIBLE * unit, bounds))
    return float(np.nan_to_num(ratios[np.isfinite(bounds)], nan=np.inf).max(initial=0))
