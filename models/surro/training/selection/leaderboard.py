"""Choosing among the candidates for one network: the best alone, or a blend of several."""

from collections.abc import Callable

import numpy as np
from pydantic import JsonValue
from scipy.special import logsumexp

from surro.arrays import Array, Indices
from surro.model.moments import mean_and_deviation
from surro.model.network import Decoder, Network
from surro.training.budget import Budget
from surro.training.coding.outputs import averaged
from surro.training.selection.candidate import Candidate, Score
from surro.training.selection.validation import Validation

_ROUNDS = 16
_ROUNDING = 1e-24  # a loss that nothing will better
_FOR_REFITTING, _FOR_DISTILLING = 0.12, 0.8
_PARTS = 5
_JUDGED_VALUES = 50_000


class Leaderboard:
    """The best single candidate. That is the choice when points are plentiful, since it keeps the network small."""

    def __init__(self, max_weights: float) -> None:
        self.max_weights = max_weights
        self.latest: dict[str, Candidate] = {}  # of each method
        self.chosen: list[tuple[float, Candidate]] = []  # with their shares, the largest first
        self.score: Score | None = None  # of those together

    @property
    def leader(self) -> Candidate:
        return self.chosen[0][1]

    @property
    def satisfied(self) -> bool:
        return self.score is not None and self.score.shortfall <= 1

    @property
    def done(self) -> bool:
        return self.satisfied

    def offer(self, candidate: Candidate) -> None:
        self.latest[candidate.method] = candidate
        if candidate.weights <= self.max_weights and (not self.chosen or candidate.rank <= self.leader.rank):
            self.chosen, self.score = [(1.0, candidate)], candidate.score

    def share_of(self, method: str) -> float:
        return sum(share for share, candidate in self.chosen if candidate.method == method)

    def interim(self) -> Network | None:
        """The best that can be had with no more work."""
        return self.leader.network if self.chosen else None

    def preview(self, x: Array) -> Array:
        """What the finished network will about answer."""
        assert self.leader.network
        return self.leader.network(x)

    @property
    def finishing_share(self) -> float:
        """Of the time that is left, what a further stage must leave to `finish`."""
        return 0.0

    def predictions(self) -> Array:
        """At the held-out rows."""
        assert self.leader.predicted is not None
        return self.leader.predicted

    def finish(self, budget: Budget) -> Network:
        assert self.leader.network
        return self.leader.network

    def describe(self) -> JsonValue:
        return {c.label or c.method: round(share, 3) for share, c in self.chosen}


def blend(
    values: Array, loss: Callable[[Array], Array], sizes: Array, max_weights: float = np.inf, caution: float = 0.0
) -> Array:
    """Shares that sum to 1, for `values` (candidates, …) of which `loss` scores each.

    It is greedy selection with replacement (Caruana and others, 2004).
    A candidate must pay for its size: doubling a network of some size has to cut the loss by 1 %. Held-out losses are
    noisy, and `caution` is a ridge that shares the weight among candidates that are about as good.
    """
    counts, total, each = np.zeros(len(values)), np.zeros_like(values[0]), np.eye(len(values))
    best, lowest = each[sizes.argmin()], np.inf
    with np.errstate(all="ignore"):
        ridge = caution * loss(values) if caution else np.zeros(len(values))
        for rounds in range(1, _ROUNDS + 1):
            size = sizes @ (counts > 0) + sizes * (counts == 0)
            scores = loss((total + values) / rounds) + np.square((counts + each) / rounds) @ ridge + _ROUNDING
            scores *= 1 + 0.01 * np.log2(1 + size / 1000)
            scores[(size > max_weights) | np.isnan(scores)] = np.inf
            if np.isinf(scores[pick := int(scores.argmin())]):
                break
            counts[pick] += 1
            total += values[pick]
            if scores[pick] < lowest:
                best, lowest = counts / rounds, scores[pick]
    return np.asarray(best)


class Stack(Leaderboard):
    """The blend that does best on the held-out rows. That is the choice when rows are dear.

    Candidates are averaged before the decoder's exponential or softmax, so that the blend is one network.
    """

    def __init__(self, validation: Validation, decoder: Decoder, max_weights: float) -> None:
        super().__init__(max_weights)
        self.losses: list[float] = []  # the blend's, after each candidate
        self._validation, self._decoder = validation, decoder
        self._entries: dict[str, tuple[Candidate, Array]] = {}  # by label, with the sums that give its predictions
        y, every = validation.rows.y, np.arange(len(validation.rows))
        self._truth, self._deviation = y if decoder.softmax else decoder.inverse(y), mean_and_deviation(y)[1]
        ends = np.cumsum([len(fold.rows) for fold in validation.folds])[:-1]
        self._parts = np.split(every, ends) if len(ends) else np.array_split(every, min(_PARTS, len(every)))

    @property
    def done(self) -> bool:
        return self.satisfied or (bool(self.losses) and self.losses[-1] < _ROUNDING)

    def offer(self, candidate: Candidate) -> None:
        self.latest[candidate.method] = candidate
        rival = self._entries.get(candidate.label or candidate.method)
        if rival is None or candidate.loss <= rival[0].loss:
            self.enter(candidate)

    @property
    def finishing_share(self) -> float:
        return max(_FOR_REFITTING, _FOR_DISTILLING * self.share_of("teacher"))

    def can_blend(self, network: Network) -> bool:
        """Whether it takes the same logarithms. Only a checkpoint's network may not."""
        return np.array_equal(network.decoder.sign, self._decoder.sign)

    def enter(self, candidate: Candidate) -> None:
        """In place of any earlier one of the same label; and of all the others, if it cannot be blended with them."""
        assert candidate.predicted is not None
        if candidate.network and not self.can_blend(candidate.network):
            self._entries.clear()
        with np.errstate(all="ignore"):
            sums = (
                np.log(candidate.predicted + 1e-300)
                if self._decoder.softmax
                else self._decoder.inverse(candidate.predicted)
            )
        self._entries[candidate.label or candidate.method] = candidate, np.nan_to_num(sums, nan=1e30).clip(-1e30, 1e30)
        sound = self._validation.sound
        shares = self._shares(sound)
        pairs = zip(shares.tolist(), self._entries.values(), strict=True)
        self.chosen = sorted(((share, c) for share, (c, _) in pairs if share), key=lambda pair: -pair[0])
        blended = np.tensordot(shares, self._sums(slice(None)), 1)
        self.score = self._validation.score(self._decode(blended))
        self.losses.append(float(self._loss(blended[None, sound], sound)[0]))

    def predictions(self) -> Array:
        """Each part of the held-out rows is predicted with the shares that the other parts give.

        A grouping's only fold has a say in its own, since no other shows what is safe between its levels.
        """
        sound, folds, sums = self._validation.sound, self._validation.folds, []
        kinds = [fold.grouping for fold in folds] * (1 if len(folds) > 1 else len(self._parts))
        for part, kind in zip(self._parts, kinds, strict=True):
            others = sound if kind and kinds.count(kind) == 1 else np.setdiff1d(sound, part)
            sums.append(np.tensordot(self._shares(others), self._sums(part), 1))
        return self._decode(np.vstack(sums))

    def interim(self) -> Network | None:
        """It has not seen the first fold, unless a teacher has been distilled."""
        ready = [(share, c.network) for share, c in self.chosen if c.network]
        if not ready:
            others = [c for c, _ in self._entries.values() if c.network]
            return min(others, key=lambda c: c.loss).network if others else None
        shares, networks = zip(*ready, strict=True)
        return averaged(networks, [share / sum(shares) for share in shares])

    @np.errstate(all="ignore")
    def preview(self, x: Array) -> Array:
        answers = [(share, own(x)) for share, c in self.chosen if (own := c.teacher or c.network)]
        return self._decode(np.sum([share * self._decoder.inverse(y) for share, y in answers], axis=0))

    def finish(self, budget: Budget) -> Network:
        """The blend, with each fit carried on over every row."""
        budget, networks = budget.turn(0.85), []
        costs = [c.finish_seconds + 1e-6 for _, c in self.chosen]
        for i, (_, candidate) in enumerate(self.chosen):
            network = (
                candidate.finish(budget.turn(costs[i] / sum(costs[i:]))) if candidate.finish else candidate.network
            )
            assert network
            networks.append(network)
        return averaged(networks, [share for share, _ in self.chosen])

    def _sums(self, rows: Indices | slice) -> Array:
        return np.array([sums[rows] for _, sums in self._entries.values()])

    def _shares(self, rows: Indices) -> Array:
        if not len(rows):
            return np.eye(1, len(self._entries)).ravel()
        rows = rows[:: -(-len(rows) // max(200, _JUDGED_VALUES // len(self._decoder.scale)))]
        sizes = np.array([candidate.weights for candidate, _ in self._entries.values()], dtype=np.float64)
        return blend(self._sums(rows), lambda sums: self._loss(sums, rows), sizes, self.max_weights)

    @np.errstate(all="ignore")
    def _decode(self, sums: Array) -> Array:
        return self._decoder(sums.reshape(-1, sums.shape[-1])).reshape(sums.shape)

    @np.errstate(all="ignore")
    def _loss(self, sums: Array, rows: Indices) -> Array:
        """Of each of several (rows, columns) sums. Under a logarithm, relative and absolute errors count alike."""
        truth = self._truth[rows]
        if self._decoder.softmax:
            of_truth = sums[:, np.arange(len(rows)), truth[:, 0].astype(np.int64)]
            return np.asarray((logsumexp(sums, axis=-1) - of_truth).mean(axis=-1))
        loss = np.square(sums - truth).mean(axis=(1, 2))
        if self._decoder.is_log.any():
            misses = (self._decode(sums) - self._validation.rows.y[rows]) / np.maximum(self._deviation, 1e-300)
            loss = np.sqrt(loss * np.square(misses).mean(axis=(1, 2)))
        return np.asarray(loss)
