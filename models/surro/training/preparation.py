"""From data to a problem for each network: its inputs, its scalings, and the rows that its candidates are scored on."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput
from surro.model.settings import Settings
from surro.training import options
from surro.training.budget import Budget
from surro.training.coding.examples import Examples
from surro.training.coding.outputs import output_groups
from surro.training.coding.scalings import Scaling, Style, input_encoder, output_decoder, output_logs, softmax
from surro.training.data.data import Data, Test
from surro.training.data.groups import Fold, grouped_folds, hold_out_groups
from surro.training.data.observations import Observations, deal
from surro.training.data.space import sobol
from surro.training.goal import Goal
from surro.training.methods.cross_validation import MANY_ROWS
from surro.training.problem import Outliers, Problem
from surro.training.sampling.probes import effective_inputs, small_ends
from surro.training.sampling.sampler import Sampler
from surro.training.sampling.spending import MOST_IN_ROUNDS
from surro.training.screening import find_outliers, is_exact
from surro.training.selection.leaderboard import Leaderboard, Stack
from surro.training.selection.validation import Validation

_SINGLE_ROWS = 200
_VOLUME_POINTS = 4096
_SCREENING = 0.12  # of the time
_VALUES_A_SECOND = 200  # of the time limit, that cross-validation can afford


def on_demand(data: Data, sampler: Sampler, goal: Goal, budget: Budget) -> list[Problem]:
    """For methods that draw their own points."""
    run, validation, problems = budget.run, data.validation, []
    assert validation is not None
    seen, every = validation.then(data.known), np.arange(len(validation))
    goal.check(data.target, seen.y)
    for outputs in _groups(data, run.settings, few_rows=False):
        own, numbers = goal.of_outputs(outputs).working(data.target), not data.target.classes
        ends = small_ends(data, seen, outputs, run.rng) if numbers else np.zeros(1)
        inputs = effective_inputs(data, seen, outputs, run.rng) if numbers else data.space.varying
        first = _scaling(data, seen, outputs, inputs, np.isfinite(own.max_rel_error) | (ends > 0), "auto", run.settings)
        declared = np.array([data.target.outputs[j].scale == "log" for j in outputs])
        scalings = [first]
        if numbers and (first.decoder.is_log != declared).any():  # a logarithm can make a sum of terms harder
            scalings.append(replace(first, decoder=output_decoder(seen.y[:, outputs], declared)))
        scoring = Validation(data, outputs, own, run, validation.of_outputs(outputs), every, every, ends)
        board = Leaderboard(run.settings.network.max_weights or math.inf)
        problems.append(Problem(data, outputs, inputs, tuple(scalings), scoring, board, sampler))
    return problems


def on_given_rows(data: Data, goal: Goal, budget: Budget, one_fold: bool) -> list[Problem]:
    """`one_fold` is for a checkpoint that has seen all the others."""
    run, known, settings = budget.run, data.known, budget.run.settings
    if len(known) < 2 and not data.test:
        raise InvalidInput("a table needs at least 2 rows: one to learn from, and one to measure the error on")
    goal.check(data.target, known.y if data.unspoiled is None else data.unspoiled)
    described, groups = options.training_options(settings), _groups(data, settings, few_rows=True)
    turns = budget.turn(_SCREENING).turns(len(groups))
    screened = [_screened(data, outputs, goal, turn) for outputs, turn in zip(groups, turns, strict=True)]
    folds, tested = _folds(data, settings, len(groups), all(exact for _, _, exact in screened), one_fold)
    held = np.concatenate([tested[:0], *(fold.rows for fold in folds)])
    typical, cap, problems = _typical(data, known[held]), settings.network.max_weights or math.inf, []
    volumes = None if typical is None else _volumes(data, known[held])
    for rows, outliers, exact in screened:
        outputs, wrong = rows.outputs, np.isin(held, outliers.rows)
        sound = np.flatnonzero(~wrong | wrong.all())
        own = goal.of_outputs(outputs) if described else goal.of_outputs(outputs).working(data.target)
        standing = sound if typical is None else typical
        scoring = Validation(
            data, outputs, own, run, known[held].of_outputs(outputs), sound, standing, volumes=volumes, folds=folds
        )
        board = Leaderboard(cap) if described else Stack(scoring, rows.scaling.decoder, cap)
        problem = Problem(data, outputs, data.space.varying, (rows.scaling,), scoring, board, last=not data.calls_left)
        problems.append(replace(problem, index=rows.without(tested).index, outliers=outliers, exact=exact))
    return problems


def _screened(data: Data, outputs: Indices, goal: Goal, budget: Budget) -> tuple[Examples, Outliers, bool]:
    """The rows less their outliers, and whether they are exact. A function is trusted, unless it was spoiled."""
    settings, resumed, known = budget.run.settings, budget.run.resumed.network, data.known
    described, relative = options.training_options(settings), np.isfinite(goal.max_rel_error[outputs])

    def scaled(index: Indices, rows: Observations) -> Examples:
        style: Style = settings.network.scaling if described else "centred"
        scaling = _scaling(data, rows, outputs, data.space.varying, relative, style, settings)
        if resumed and not data.target.classes:  # its logarithms stand, so that it can join the blend
            scaling = replace(
                scaling, decoder=output_decoder(rows.y[:, outputs], resumed.decoder.is_log[outputs], style)
            )
        return Examples(known, outputs, scaling, index)

    rows = scaled(np.random.default_rng(settings.seed).permutation(len(known)), known)
    trusted = data.oracle is not None and data.unspoiled is None
    if trusted or described:
        return rows, Outliers(), trusted
    if len((outliers := find_outliers(rows, budget.turn(0.8))).rows):
        rows = scaled(index := rows.without(outliers.rows).index, known[index])
    return rows, outliers, data.unspoiled is None and is_exact(rows, data.space, budget)


def _groups(data: Data, settings: Settings, few_rows: bool) -> list[Indices]:
    """Joining networks adds weights, so under a cap there is one."""
    outputs, one = len(data.target.outputs), settings.network.max_weights or options.training_options(settings)
    return [np.arange(outputs)] if one else output_groups(outputs, few_rows)


def _scaling(
    data: Data, rows: Observations, outputs: Indices, inputs: Indices, relative: Mask, style: Style, settings: Settings
) -> Scaling:
    """An input is one feature, if two could take a network past `max_weights`."""
    target, rows = data.target, rows.of_outputs(outputs)
    features = input_encoder(data.space, rows.x, inputs, style)
    if not options.has_room_for(len(features.source), target, settings):
        features = input_encoder(data.space, rows.x, inputs, style, logs=False)
    if target.classes:
        return Scaling(features, softmax(len(target.classes)))
    logs = output_logs([target.outputs[j] for j in outputs], data.space, rows, relative, style)
    return Scaling(features, output_decoder(rows.y, logs, style))


def _folds(data: Data, settings: Settings, networks: int, exact: bool, one_fold: bool) -> tuple[list[Fold], Indices]:
    """All of the folds, or the first alone if rows are many or time is short; and any rows kept for the test."""
    known, rows, none = data.known, len(data.known), np.empty(0, dtype=np.int64)
    rng, described = np.random.default_rng(settings.seed), options.training_options(settings)
    if described and data.test:
        return _with_groups(data, [], False, rng) if not data.spares_groups else [], none
    folds, groups = deal(known, rng), known.groups.max() + 1
    if described:
        return _with_groups(data, [np.concatenate(folds[i::5]) for i in range(min(5, len(folds)))], True, rng), none
    if not data.oracle and settings.sampling.test_fraction == 0:
        return _with_groups(data, folds[: 1 if one_fold else None], True, rng), none
    descends = exact and groups > MOST_IN_ROUNDS and data.spares_groups
    if descends and not data.test:  # descent chooses among hundreds of networks by its fold
        if data.groupings:
            tested, fold = (hold_out_groups(data.groupings, known, 0.1, rng) for _ in range(2))
            fold = np.setdiff1d(fold, tested) if not np.isin(fold, tested).all() else np.setdiff1d(folds[0], tested)
        else:
            even = np.unique(known.groups[folds[0]], return_inverse=True)[1] % 2 == 0
            tested, fold = folds[0][even], folds[0][~even]
        data.test = Test(known[tested], "holdout")
        return [Fold(fold)], tested
    many = descends or rows > (MANY_ROWS if groups > 200 else 10 * MANY_ROWS)
    values = rows * max(networks, len(data.space) / 100)
    rushed = rows > 400 and values > _VALUES_A_SECOND * min(settings.time_limit, settings.deadline)
    if descends:
        return [Fold(folds[0])], none
    return _with_groups(data, folds[: 1 if many or rushed or one_fold else None], not (many or rushed), rng), none


def _with_groups(data: Data, folds: list[Indices], all_folds: bool, rng: np.random.Generator) -> list[Fold]:
    """Beside folds of whole groups, single rows are held out only to show the errors close to the rows."""
    grouped = grouped_folds(data.groupings, data.known, all_folds, rng)
    enough = np.searchsorted(np.cumsum([len(fold) for fold in folds]), _SINGLE_ROWS) + 1
    return [*map(Fold, folds[: enough if grouped else None]), *grouped]


def _volumes(data: Data, held: Observations) -> Array:
    """Of the part of the space that is nearest to each point. None is left at 0, since every error counts."""
    even = sobol(_VOLUME_POINTS, len(data.space), np.random.default_rng(0))
    nearest = KDTree(data.space.locate(held.x)).query(even[data.space.allows(data.space.place(even))], eps=0.1)[1]
    counts = np.bincount(nearest, minlength=len(held))
    return np.asarray(counts + 0.1 * counts.mean())


def _typical(data: Data, held: Observations) -> Indices | None:
    """Points that were chosen crowd the faces, so only those that an even design would have had stand for the space."""
    if not data.oracle or not len(held):
        return None
    even = sobol(768, len(data.space), np.random.default_rng(0))
    even, count = even[data.space.allows(data.space.place(even))], max(len(held) // 2, min(len(held), 24))
    if len(even) < count / 2:
        return None
    return np.sort(linear_sum_assignment(cdist(even[:count], data.space.locate(held.x), "sqeuclidean"))[1])
