"""Networks by separation, each built for a finer accuracy than the last, until that stops paying."""

from collections.abc import Iterator

import numpy as np

from surro.arrays import Array
from surro.model.network import Decoder, Network
from surro.targets.source import box
from surro.training.automatic.judge import MARGIN, Judge, Verdict
from surro.training.automatic.task import Task
from surro.training.examination import time_to_keep
from surro.training.sampling import locate, place, spread_out
from surro.training.scaling import encoder, ranged
from surro.training.separation.assembly import assemble
from surro.training.separation.axis import NODES, unresolved
from surro.training.separation.cube import Cube, OutOfReach
from surro.training.separation.pairing import plan
from surro.training.separation.tree import separate

MAX_WEIGHTS = 600_000  # most are zero, but the file and the exports are dense
_FIRST_ACCURACY = 1e-3
_CONTEXTS = 320
_ANCHORS = 8  # contexts taken from where the last network was worst
_FLOPS = 2e10  # a second, on a modest core
_ROUNDING = 1e-14  # an NRMSE that no other scaling would better
_FAR_OFF = 1e6  # times further from right at an output's small end than overall: this scaling goes last
_LEAST_ALLOWANCE = 30_000
_ATTEMPTS = 14


def in_turns(ladders: list["Separating"]) -> Iterator[Verdict]:
    """The one with the smallest network goes next, so that a scaling which makes the function hard holds none up."""
    running = {ladder: ladder.verdicts() for ladder in ladders}
    difficulty = dict.fromkeys(ladders, (False, 0))
    while running:
        easiest = min(running, key=difficulty.__getitem__)
        if not (verdict := next(running[easiest], None)):
            del running[easiest]
            continue
        yield verdict
        difficulty[easiest] = verdict.shortfall > _FAR_OFF * verdict.missed, verdict.network.weights
        if verdict.shortfall <= MARGIN or (verdict.loss < _ROUNDING**2 and verdict.shortfall == verdict.missed):
            return


class Separating:
    def __init__(self, task: Task, judge: Judge, decoder: Decoder, seconds: float) -> None:
        self._task, self._judge, self._decoder = task, judge, decoder
        self._target = spread_out(task.pool.target)
        self._stop = max(task.run.remaining - seconds, 0)
        self._reserve = task.pool.allowance / 3 if np.isfinite(task.pool.allowance) else 0  # for the other method
        low, high = box(self._target)
        origins = [0.0 if column.scale == "log" else None for column in self._target.inputs]
        self._encoder = encoder(ranged(i, low[i], high[i], origins[i]) for i in task.inputs)
        self._contexts = self._typical = self._located(task.pool.x[:_CONTEXTS])
        self._anchors = self._typical[:0]
        self.noise = 0.0  # the function's own scatter, once it is measured

    def verdicts(self) -> Iterator[Verdict]:
        if self._task.pool.allowance < _LEAST_ALLOWANCE or len(self._contexts) < _CONTEXTS:
            return
        try:
            self._anchor(np.abs(self._decoder.inverse(self._task.pool.y[:, self._task.outputs])))
            self.noise = self._scatter()
            yield from self._ladder(max(self.noise, 3e-16) * 4 * np.sqrt(len(self._task.inputs)))
        except OutOfReach:
            return

    def _ladder(self, floor: float) -> Iterator[Verdict]:
        accuracy, too_fine, tree, setbacks = max(_FIRST_ACCURACY, floor), 0.0, plan(self._cube()), 0
        reached, lowest = None, np.inf
        for _ in range(_ATTEMPTS):
            try:
                network = Network(self._encoder, (assemble(separate(self._cube(), tree, accuracy)),), self._decoder)
                self._admit(network)
            except OutOfReach:
                if reached is None or reached < 20 * accuracy:
                    raise
                too_fine, accuracy = accuracy, np.sqrt(reached * accuracy)
                continue
            yield (verdict := self._judge.consider(network, "separation"))
            errors = np.abs(self._task.unexplained(network, slice(None)))
            setbacks, lowest = (0 if verdict.shortfall < lowest / 2 else setbacks + 1), min(lowest, verdict.shortfall)
            missed_something = np.sqrt(np.mean(errors**2)) > 100 * accuracy
            if (accuracy <= floor and not missed_something) or setbacks == 3 or accuracy < 20 * too_fine:
                return
            self._anchor(errors)
            if not missed_something or setbacks:
                finer = accuracy * np.clip(0.6 * MARGIN / verdict.shortfall, 1e-4, 0.5) / 2**setbacks
                reached, accuracy = accuracy, max(finer, np.sqrt(accuracy * too_fine), floor)

    def _admit(self, network: Network) -> None:
        """It must be small enough to keep, to test within the time limit, and to beat one that is good enough."""
        rival = self._judge.best.network.weights - 1 if self._judge.satisfied else MAX_WEIGHTS
        too_slow = time_to_keep(network) > max(self._task.run.remaining, 0)
        if too_slow or network.weights > min(rival, self._task.max_weights):
            raise OutOfReach

    def _cube(self) -> Cube:
        return Cube(self._evaluate, self._contexts, self._afford)

    def _evaluate(self, t: Array) -> Array:
        self._afford(0)
        unit = np.full((len(t), len(self._target.inputs)), 0.5)
        unit[:, self._task.inputs] = (t + 1) / 2
        with np.errstate(all="ignore"):
            z = self._decoder.inverse(self._task.evaluate(place(self._target, unit)))
        if not (np.abs(z) < 1e100).all() or self._task.pool.allowance < self._reserve:
            raise OutOfReach
        return z

    def _afford(self, flops: float) -> None:
        self._task.run.report()
        if self._task.run.remaining - flops / _FLOPS < self._stop:
            raise OutOfReach

    def _anchor(self, sizes: Array) -> None:
        """Deals the points with the largest of these sizes among the first contexts; half must stay typical."""
        x = self._task.pool.x[np.argsort(sizes.max(axis=1))[-_ANCHORS:]]
        self._anchors = np.vstack([self._located(x), self._anchors])
        self._contexts = np.insert(self._typical, np.arange(len(self._anchors)), self._anchors, axis=0)

    def _located(self, x: Array) -> Array:
        return 2 * locate(self._target, x)[:, self._task.inputs] - 1

    def _scatter(self) -> float:
        """From rounding or a solver's tolerance; measured along short lines that few kinks cross."""
        centres = 0.99 * self._contexts[-32:]
        lines = centres[:, None] + 1e-4 * NODES[:, None] * self._task.run.rng.uniform(-1, 1, centres.shape)[:, None]
        values = self._evaluate(lines.reshape(-1, centres.shape[1])).reshape(len(centres), len(NODES), -1)
        return float(np.quantile(unresolved(values).max(axis=1), 0.9))
