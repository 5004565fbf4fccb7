"""Following the plan: each stage's methods propose candidates, and each problem's leaderboard chooses among them."""

from collections.abc import Iterator
from dataclasses import replace

from surro.model.metrics import Assessment
from surro.model.network import Network
from surro.model.samples import Samples
from surro.training import plan
from surro.training.assessment.testing import seconds_kept
from surro.training.budget import Budget
from surro.training.problem import Problem
from surro.training.selection.candidate import Candidate, Score
from surro.training.selection.scheduling import between_methods, round_robin, successive_halving

UNNAMED = ""  # the method of a checkpoint of format 1, which any method may start from
_TRAINING_POINTS = 512  # on which the training loss is reported

Starts = dict[str, Candidate]  # by method


def search(problems: list[Problem], budget: Budget, starts: list[Starts]) -> None:
    """The problems take turns, so that the easy ones finish and leave their time to the rest."""
    run, streams = budget.run, list[Iterator[Candidate]]()
    shared = replace(budget, planned=budget.planned / len(problems), sharers=streams)
    streams += [_candidates(problem, shared, own) for problem, own in zip(problems, starts, strict=True)]
    for _ in round_robin(streams):
        if problems[0].sampler:
            leaders = filter(None, (problem.leaderboard.interim() for problem in problems))
            run.keep_for_testing(seconds_kept(sum(network.work for network in leaders), run))


def _candidates(problem: Problem, budget: Budget, starts: Starts) -> Iterator[Candidate]:
    """The first stage that suits runs to its end however little time there is, so there is always a network."""
    board, stages, first = problem.leaderboard, _stages(problem, starts), True
    for i, stage in enumerate(stages):
        methods = plan.suited(stage, problem)
        own_starts = [starts.get(method.name) or starts.get(UNNAMED) for method in methods]
        if not methods or (board.done and not (first or stage.shrinks)):
            continue
        if not (first or any(own_starts)) and budget.starves():  # work that was begun is picked up, not thrown away
            continue
        share = stage.share
        if stage.share_if_followed and any(plan.suited(later, problem) for later in stages[i + 1 :]):
            share = stage.share_if_followed
        own = budget.share(min(share, 1 - board.finishing_share) if problem.last else 1)
        streams = [method.propose(problem, own, start) for method, start in zip(methods, own_starts, strict=True)]
        order = successive_halving(streams, between_methods(own.planned)) if stage.halving else round_robin(streams)
        for candidate in order:
            board.offer(candidate)
            record(problem, candidate.network, candidate.score)
            yield candidate
            if not first and ((board.done and not stage.shrinks) or own.lacks()):
                break
        first = False
        if share == stage.share_if_followed:
            budget = replace(budget, planned=budget.planned - own.planned)


def _stages(problem: Problem, starts: Starts) -> tuple[plan.Stage, ...]:
    """A method that was ahead in successive halving when it was interrupted goes on alone."""
    for stage in plan.PLAN:
        if stage.halving and (resumed := tuple(method for method in stage.methods if method.name in starts)):
            alone = replace(stage, methods=resumed)
            return (plan.PLAN[0], alone) if plan.suited(alone, problem) else plan.PLAN
    return plan.PLAN


def record(problem: Problem, network: Network | None, score: Score | None) -> None:
    """A step in the history."""
    if score:
        rows = problem.rows[:_TRAINING_POINTS]
        seen = Assessment(Samples(rows.inputs, rows.y, network(rows.inputs)), "holdout") if network else None
        problem.validation.run.step(Score.of(problem.goal, seen).loss if seen else score.loss, score.loss)
