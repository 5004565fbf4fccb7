"""Networks by separation, each built for a finer accuracy than the last, until that stops paying."""

from collections.abc import Iterator

import numpy as np

from surro.arrays import Array
from surro.model.network import Decoder, Network
from surro.training.assessment.testing import seconds_to_test
from surro.training.budget import FLOPS, Budget
from surro.training.coding.scalings import encoder, ranged
from surro.training.methods.separation.axis import NODES, Cube, OutOfReach, unresolved
from surro.training.methods.separation.edges import with_exact_edges
from surro.training.methods.separation.tree import assemble, plan, separate
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate

MAX_WEIGHTS = 600_000  # most are zero, but the file and the exports are dense
_FIRST_ACCURACY = 1e-3
_CONTEXTS = 320
_ANCHORS = 8  # contexts taken from where the last network was worst
_EFFICIENCY = 2 / 3  # of factorisations, against the matrix products that `FLOPS` counts
_ROUNDING = 1e-14  # an NRMSE that no other scaling would better
_FAR_OFF = 1e6  # times further from right at an output's small end than overall: this scaling goes last
_LEAST_ALLOWANCE = 30_000
_ATTEMPTS = 14
_HANDICAP, _USUAL_WEIGHTS = 3, 3000  # the second scaling's size counts so many times, and is taken for that until known
_SHARE, _EARNED_SHARE = 0.4, 0.7  # of the time left, at first, and after each network that is ten times better


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    """The scaling with the smaller network goes next, so one that makes the function hard holds none up."""
    streams = [_Refinement(problem, scaling.decoder, budget).candidates() for scaling in problem.scalings]
    handicaps = dict(zip(streams, (1, _HANDICAP), strict=False))
    difficulty = {stream: (False, handicap * _USUAL_WEIGHTS) for stream, handicap in handicaps.items()}
    while difficulty:
        easiest = min(difficulty, key=difficulty.__getitem__)
        if not (candidate := next(easiest, None)) or not (score := candidate.score):
            del difficulty[easiest]
            continue
        yield candidate
        difficulty[easiest] = score.shortfall > _FAR_OFF * score.missed, handicaps[easiest] * candidate.weights
        if score.shortfall <= 1 or (score.loss < _ROUNDING**2 and score.shortfall == score.missed):
            return


class _Refinement:
    """Each input is one coordinate here, so one that has a logarithm is seen by that alone."""

    def __init__(self, problem: Problem, decoder: Decoder, budget: Budget) -> None:
        self._problem, self._data, self._decoder, self._budget = problem, problem.data, decoder, budget
        self._share = budget.share(_SHARE)
        self._space = space = problem.data.space.spread_out
        self._reserve = self._data.calls_left / 3  # for other methods
        self._encoder = encoder(
            ranged(i, space.low[i], space.high[i], 0.0 if space.log[i] else None) for i in problem.inputs
        )
        self._contexts = self._typical = self._located(self._data.known.x[:_CONTEXTS])
        self._anchors = self._typical[:0]

    def candidates(self) -> Iterator[Candidate]:
        try:
            self._anchor(np.abs(self._decoder.inverse(self._problem.rows.y)))
            yield from self._ever_finer(self._scatter())
        except OutOfReach:
            return

    def _ever_finer(self, noise: float) -> Iterator[Candidate]:
        floor = max(noise, 3e-16) * 4 * np.sqrt(len(self._problem.inputs))
        accuracy, too_fine, tree, setbacks = max(_FIRST_ACCURACY, floor), 0.0, plan(self._cube()), 0
        reached, lowest = None, np.inf
        for _ in range(_ATTEMPTS):
            try:
                network = Network(self._encoder, (assemble(separate(self._cube(), tree, accuracy)),), self._decoder)
                network = with_exact_edges(network, self._space, self._values, self._placed(self._contexts[:40:5]))
                self._admit(network)
            except OutOfReach:
                if reached is None or reached < 20 * accuracy:
                    raise
                too_fine, accuracy = accuracy, np.sqrt(reached * accuracy)
                continue
            yield (candidate := self._problem.validation.candidate("separation", network, noise=noise))
            errors = np.abs(self._problem.rows.residuals(network))
            if candidate.shortfall < lowest / 10 and candidate is self._problem.leaderboard.leader:
                self._share = self._budget.share(_EARNED_SHARE)
            close = candidate.score is not None and candidate.score.may_hold
            setbacks = 0 if close or candidate.shortfall < lowest / 2 else setbacks + 1
            lowest = min(lowest, candidate.shortfall)
            missed_something = np.sqrt(np.mean(errors**2)) > 100 * accuracy
            if (accuracy <= floor and not missed_something) or setbacks == 3 or accuracy < 20 * too_fine:
                return
            self._anchor(errors)
            if not missed_something or setbacks or close:
                finer = accuracy * np.clip(0.6 / candidate.shortfall, 1e-4, 0.5) / 2**setbacks
                reached, accuracy = accuracy, max(finer, np.sqrt(accuracy * too_fine), floor)

    def _admit(self, network: Network) -> None:
        """It must be small enough to keep, to test within the time limit, and to beat one that is good enough."""
        board = self._problem.leaderboard
        rival = board.leader.weights - 1 if board.satisfied else MAX_WEIGHTS
        more_work = network.work - (board.leader.network.work if board.leader.network else 0)
        too_slow = seconds_to_test(more_work) > max(self._budget.run.remaining, 0)
        if too_slow or network.weights > min(rival, board.max_weights):
            raise OutOfReach

    def _cube(self) -> Cube:
        return Cube(self._evaluate, self._contexts, self._afford)

    def _evaluate(self, t: Array) -> Array:
        return self._values(self._placed(t))

    def _placed(self, t: Array) -> Array:
        unit = np.full((len(t), len(self._space)), 0.5)
        unit[:, self._problem.inputs] = (t + 1) / 2
        return self._space.place(unit)

    def _values(self, x: Array) -> Array:
        self._afford(0)
        with np.errstate(all="ignore"):
            z = self._decoder.inverse(self._data.evaluate(x)[:, self._problem.outputs])
        if not (np.abs(z) < 1e100).all() or self._data.calls_left < self._reserve:
            raise OutOfReach
        return z

    def _afford(self, flops: float) -> None:
        if self._share.lacks(flops / FLOPS / _EFFICIENCY):
            raise OutOfReach

    def _anchor(self, sizes: Array) -> None:
        """Deals the points with the largest of these sizes among the first contexts; half must stay typical."""
        x = self._data.known.x[np.argsort(sizes.max(axis=1))[-_ANCHORS:]]
        self._anchors = np.vstack([self._located(x), self._anchors])
        self._contexts = np.insert(self._typical, np.arange(len(self._anchors)), self._anchors, axis=0)

    def _located(self, x: Array) -> Array:
        return 2 * self._space.locate(x)[:, self._problem.inputs] - 1

    def _scatter(self) -> float:
        """From rounding or a solver's tolerance; measured along short lines that few kinks cross."""
        centres = 0.99 * self._contexts[-32:]
        lines = centres[:, None] + 1e-4 * NODES[:, None] * self._budget.run.rng.uniform(-1, 1, centres.shape)[:, None]
        values = self._evaluate(lines.reshape(-1, centres.shape[1])).reshape(len(centres), len(NODES), -1)
        return float(np.quantile(unresolved(values).max(axis=1), 0.9))


def _suits(problem: Problem) -> bool:
    return problem.data.calls_left >= _LEAST_ALLOWANCE and len(problem.data.known) >= _CONTEXTS


SEPARATION = Method("separation", _suits, _propose, draws_points=True, learns=("numbers",))
