"""A blend of Gaussian processes on learned warps. Best on up to a thousand exact values.

It is no network, so it is distilled into one, on as many of its own, free, values as that takes. It also knows where it
is unsure, and so chooses the next points.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surro.arrays import Array, Indices
from surro.model.moments import mean_and_deviation, one_sign
from surro.model.network import Decoder
from surro.training.budget import Budget
from surro.training.options import FEWEST_POINTS
from surro.training.problem import Method, Problem
from surro.training.sampling.spending import MOST_IN_ROUNDS
from surro.training.selection.candidate import Candidate
from surro.training.selection.leaderboard import blend
from surro.training.solvers.gaussian_process import BoxCox, Family, GaussianProcess, tuned
from surro.training.solvers.kernels import Product, Smooth

_TUNING_POINTS = 350  # more than these tell little about the parameters, at a cubic cost
_STEPS, _WARM_STEPS, _LEAST_STEPS = 150, 40, 25
_TUNING = 0.68  # of the last round's time; the rest is for cross-validation
_RIVAL = 4  # times the lowest error, up to which a family is cross-validated
_USUAL_WEIGHTS = 1000  # of its student
_GAUSSIAN, _RIDGES, _POLYNOMIAL = Smooth(), Smooth(sheared=True), Product()

# The cheapest come first, in case time runs out.
FAMILIES = (
    Family((Smooth(matern=True),), powered=False),
    Family((_GAUSSIAN,)),
    Family((_POLYNOMIAL,)),
    Family((_RIDGES,)),
    Family((_GAUSSIAN,) * 3),
    Family((_POLYNOMIAL, _RIDGES)),
    Family((_POLYNOMIAL,) * 2),
    Family((_RIDGES,) * 2),
)


@dataclass(frozen=True)
class _Blend:
    """For one output. Arrays of values are (points, 1)."""

    tried: list[GaussianProcess]  # none for a constant
    members: list[tuple[float, GaussianProcess]]
    left_out: (
        Array  # a prediction at each point that did not use its value; and then at each group's, without any of them
    )

    @classmethod
    def fit(cls, u: Array, y: Array, starts: Mapping[Family, Array], rng: np.random.Generator, budget: Budget) -> Self:
        """Its errors are optimistic, since the parameters were tuned on every point; see `cross_validated`."""
        if not (constant := mean_and_deviation(y))[1].any():
            return cls([], [], np.full_like(y, constant[0][0]))
        warp, some = BoxCox.of(y), rng.permutation(len(y))[:_TUNING_POINTS]
        tried: list[GaussianProcess] = []
        for family in FAMILIES:
            if tried and (not _has_points_for(family, u) or (budget.lacks() and family not in starts)):
                continue
            tries = [(starts[family], _STEPS // 2)] if family in starts else []
            tries += [(_start(family, u, rng), _STEPS)]
            if tried and not starts:  # in place of an earlier round's parameters, the best warps so far
                best, start = min(tried, key=_left_out_error), _start(family, u, rng)
                tries += [(np.r_[start[0], best.parameters[1 : 2 + u.shape[1]], start[2 + u.shape[1] :]], _STEPS)]
            patches = [(u[some], y[some])]
            found = [
                tuned(family, start, patches, warp, steps, budget.lacks) for start, steps in tries if not budget.lacks()
            ]
            if not found:  # out of time; but an earlier round's parameters stand, and the first family gets a few steps
                found = [
                    (starts[family], 0) if family in starts else tuned(family, tries[0][0], patches, warp, _LEAST_STEPS)
                ]
            tried.append(GaussianProcess(family, min(found, key=lambda pair: pair[1])[0], u, y, warp))
        return cls._weighed(tried, tried, np.array([process.left_out for process in tried]), y)

    def cross_validated(self, fold: Indices, groups: list[Indices], rng: np.random.Generator, budget: Budget) -> Self:
        """With shares and errors from processes that were tuned again without the points on which they are scored.

        Those are the points of each `fold`, left out singly, and each of `groups`, left out together. Where there is no
        time, the parameters stay as they are.
        """
        if not self.tried:
            return replace(self, left_out=self.left_out[np.concatenate([np.arange(len(fold)), *groups])])
        u, y, warp = self.tried[0].u, self.tried[0].y, self.tried[0].warp
        ends, places = np.cumsum([len(y), *map(len, groups)]), np.concatenate([np.arange(len(y)), *groups])
        first = [np.vstack([p.left_out, *map(p.left_out_together, groups)]) for p in self.tried]
        errors = np.linalg.norm(first - y[places], axis=(1, 2))
        close = np.flatnonzero(~(errors > _RIVAL * np.nanmin(errors)))
        rivals, left_out = [self.tried[i] for i in close], np.array(first)[close]
        parts = [(rows, np.arange(start, stop)) for rows, start, stop in zip(groups, ends, ends[1:], strict=False)]
        parts += [(np.flatnonzero(fold == k),) * 2 for k in np.unique(fold[fold >= 0])]
        for i, (rows, own) in enumerate(parts):
            some = rng.permutation(np.setdiff1d(np.arange(len(y)), rows))[:_TUNING_POINTS]
            for process, predictions in zip(rivals, left_out, strict=True):
                if len(some) < 2 or budget.lacks():
                    break
                again, _ = tuned(
                    process.family, process.parameters, [(u[some], y[some])], warp, _WARM_STEPS, budget.lacks
                )
                refit = GaussianProcess(process.family, again, u, y, warp)
                predictions[own] = refit.left_out_together(rows) if i < len(groups) else refit.left_out[rows]
        return self._weighed(self.tried, rivals, left_out, y[places])

    @classmethod
    def _weighed(cls, tried: list[GaussianProcess], rivals: list[GaussianProcess], left_out: Array, y: Array) -> Self:
        """The error flatters a family with many parameters, so such a family is handicapped."""
        handicaps = np.array([[1 + len(process.parameters) / len(process.y) / 2] for process in rivals])
        misses = (left_out - y)[..., 0] / np.ptp(y) * handicaps
        shares = blend(misses, lambda each: np.square(each).sum(axis=1), np.zeros(len(rivals)), caution=0.25)
        members = [(share, process) for share, process in zip(shares.tolist(), rivals, strict=True) if share]
        return cls(tried, members, np.tensordot(shares, left_out, 1))

    def __call__(self, u: Array) -> Array:
        if not self.members:
            return np.full((len(u), 1), self.left_out[0, 0])
        return np.asarray(sum(share * process(u) for share, process in self.members))


def _left_out_error(process: GaussianProcess) -> float:
    return float(np.linalg.norm(process.left_out - process.y))


def _has_points_for(family: Family, u: Array) -> bool:
    points, inputs = u.shape
    if inputs == 1 and _RIDGES in family.kernels:
        return False
    parameters = len(family.prior(inputs)[0])
    return bool((family == FAMILIES[1] and points > 10) or parameters <= min(points, _TUNING_POINTS) * 0.65)


def _start(family: Family, u: Array, rng: np.random.Generator) -> Array:
    points, inputs = u.shape
    start: Array = family.prior(inputs)[0].copy()
    deviation = family.prior(inputs)[1]
    start[0] = -8
    if family in FAMILIES[:2]:  # these start near the points' spacing, lest quick waves be taken for noise
        start[-inputs:] = np.log(points ** (1 / inputs) / 3)
    if len(family.kernels) > 1:  # alike, they would stay alike
        start[2 + inputs :] += 0.15 * rng.normal(0, deviation[2 + inputs :])
    return start


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    known, space, outputs, budget = problem.data.known, problem.data.space, len(problem.outputs), budget.turn()
    rows = np.sort(problem.rows.index)
    rows = rows[np.sort(np.unique(known.groups[rows], return_index=True)[1])]  # a replicate would give its twin away
    x, y = known.x[rows], known.y[rows][:, problem.outputs]
    # Each output has its own processes, and even their first fits could leave the network no time.
    needed, resumed = outputs * (0.05 + 0.2 * (len(rows) / MOST_IN_ROUNDS) ** 2), start and start.network
    if len(rows) < FEWEST_POINTS or (outputs > 1 and not resumed and budget.starves(needed)):
        return
    relative = np.isfinite(problem.goal.max_rel_error) | [output.scale == "log" for output in problem.target.outputs]
    decoder = Decoder(np.zeros(outputs), np.ones(outputs), one_sign(y) * relative)
    u, rng = space.locate(x), np.random.default_rng([budget.run.settings.seed, *x.shape])
    state, blends = start.state if start else {}, []
    for j, turn in enumerate(budget.turn(_TUNING if problem.last else 1).turns(outputs)):
        if j and not resumed and budget.starves():
            return
        starts = {family: state[f"{j}.{k}"] for k, family in enumerate(FAMILIES) if f"{j}.{k}" in state}
        blends.append(_Blend.fit(u, decoder.inverse(y)[:, [j]], starts, rng, turn))
    if problem.last or (candidate := _candidate(problem, rows, decoder, blends)).shortfall <= 1:
        fold, groups = np.full(len(known), -1), _groups(problem, rows)
        for k, held in enumerate(held.rows for held in problem.validation.folds if not held.grouping):
            fold[held] = k % 5
        # A claim must be checked, however little of a round's time is left.
        whole = (
            budget
            if problem.last
            else Budget(budget.run, budget.planned, sharers=problem.data.target.outputs).turn(0.2)
        )
        blends = [
            own.cross_validated(fold[rows], groups, rng, turn)
            for own, turn in zip(blends, whole.turns(outputs), strict=True)
        ]
        candidate = _candidate(problem, rows, decoder, blends)
    yield candidate


def _twins(problem: Problem, rows: Indices, held: Indices) -> Indices:
    """For each held-out row, its place among the teacher's rows or that of its replicate; -1 if it has neither."""
    replicates, place = problem.data.known.groups, np.full(len(problem.data.known), -1)
    place[replicates[rows]] = np.arange(len(rows))
    return place[replicates[held]]


def _groups(problem: Problem, rows: Indices) -> list[Indices]:
    twins = [_twins(problem, rows, fold.rows) for fold in problem.validation.folds if fold.grouping]
    return [np.unique(own[own >= 0]) for own in twins]


def _candidate(problem: Problem, rows: Indices, decoder: Decoder, blends: list[_Blend]) -> Candidate:
    known, space, sign = problem.data.known, problem.data.space, problem.scalings[0].decoder.sign
    floor = np.abs(known.y[rows][:, problem.outputs]).min(axis=0) / 100

    def decoded(values: list[Array]) -> Array:
        """An output that is learned by its logarithm must keep its sign."""
        y = decoder(np.hstack(values))
        return np.where(sign != 0, sign * np.maximum(sign * y, floor), y)

    def teacher(x: Array) -> Array:
        u = space.locate(x)
        return np.where(space.allows(x)[:, None], decoded([own(u) for own in blends]), np.nan)

    folds, start, twins = problem.validation.folds, len(rows), []
    for fold in folds:
        twins.append(own := _twins(problem, rows, fold.rows))
        if fold.grouping:
            group, places = np.unique(own[own >= 0], return_inverse=True)
            own[own >= 0], start = start + places, start + len(group)
    held, twin = np.concatenate(problem.folds), np.concatenate(twins)
    predicted = decoded([own.left_out for own in blends])[twin]
    if (unseen := twin < 0).any():
        predicted[unseen] = decoded([own(space.locate(known.x[held[unseen]])) for own in blends])
    score = problem.validation.score(predicted)
    with np.errstate(all="ignore"):  # the outputs that are furthest from the goal have most say in the next points
        urgency = np.nan_to_num(score.errors / np.maximum(problem.goal.bounds, 1e-100), posinf=1e200).max(axis=0)
    return Candidate(
        "teacher",
        None,
        {f"{j}.{FAMILIES.index(p.family)}": p.parameters for j, own in enumerate(blends) for p in own.tried},
        predicted,
        score,
        weights=int(problem.max_weights if problem.max_weights < np.inf else _USUAL_WEIGHTS),
        teacher=teacher,
        advisers=[(share * urgency[j], p) for j, own in enumerate(blends) for share, p in own.members],
    )


def _suits(problem: Problem) -> bool:
    distinct = 0 if problem.sampler else problem.data.known.groups.max() + 1
    # Groups that the inputs do not tell apart could share a replicate.
    told_apart = all(len(grouping.inputs) for grouping in problem.data.groupings)
    coarse = any(own.ordered and own.count <= 2 for own in problem.data.groupings)  # where networks swing wildly
    suited = problem.exact or coarse
    return (
        not problem.sampler
        and told_apart
        and suited
        and problem.data.space.is_continuous
        and distinct <= MOST_IN_ROUNDS
    )


TEACHER = Method("teacher", _suits, _propose, learns=("numbers",))
