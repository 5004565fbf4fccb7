"""The network that the user's options describe: each of its shapes from each start, keeping the best by validation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue
from torch import Tensor

from surro.errors import TrainingFailed
from surro.model.card import Findings, Trial
from surro.model.settings import Settings
from surro.training import options
from surro.training.assessment.testing import seconds_kept
from surro.training.budget import CHECKPOINT_SECONDS, Budget
from surro.training.coding.examples import Examples
from surro.training.coding.scalings import Scaling
from surro.training.methods.cross_validation import Fit, cross_predict
from surro.training.methods.descent import Descent
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate
from surro.training.solvers.mlp import Mlp

_NAME = "fixed_network"
_SPARE_STARTS = 3


@dataclass(frozen=True)
class _Trials:
    problem: Problem
    settings: Settings
    mlps: list[Mlp]
    label, varies = _NAME, False

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        *_, last = self.candidates(rows, budget, recorded=False)
        assert last.network
        return Fit(last.network)

    def candidates(
        self, rows: Examples, budget: Budget, recorded: bool, resumed: tuple[Mlp, Tensor] | None = None
    ) -> Iterator[Candidate]:
        """The best so far, now and then. The trials have equal shares of the time."""
        run, optimizer, held = budget.run, self.settings.optimizer, self._validation_rows(rows)
        planned = [mlp for mlp in self.mlps for _ in range(1 + (optimizer.restarts or 0))]
        if resumed:  # first, or the time might end before its turn
            planned.insert(0, planned.pop(planned.index(resumed[0])))
        count, shown = len(planned), run.seconds
        trials: list[Trial] = []
        best: Descent | None = None
        for i, mlp in enumerate(planned * (1 + _SPARE_STARTS * self._gets_spares(count))):
            if best and (budget.lacks() or (i >= count and best.stop_reason != "stalled")):
                break
            descent = Descent(
                mlp,
                rows[held:],
                rows[:held],
                optimizer,
                replace(budget.turn(1 / max(count - i, 1)), planned=budget.planned / count),
                exact=self.problem.exact,
                goal=self.problem.goal,
                start=resumed[1] if resumed and not i else None,
                steps_taken=run.steps if resumed and count == 1 and not i else 0,
            )
            for train, score in descent:
                if recorded:
                    done = (i + descent.steps / (optimizer.max_steps or math.inf)) / count
                    run.step(*((train, score) if held else (train if score is None else score, None)), done)
                if recorded and run.seconds > shown + CHECKPOINT_SECONDS / 2:
                    yield Candidate(
                        _NAME, (best if best and best.best.score < descent.best.score else descent).network()
                    )
                    shown = run.seconds
            trials.append(_trial(mlp, descent))
            if best is None or descent.best.score < best.best.score:
                best, chosen = descent, i
        assert best
        trials[chosen] = trials[chosen].model_copy(update={"chosen": True})
        findings = self._findings(best, trials, count, {"training_points": len(rows) - held, "validation_points": held})
        yield Candidate(_NAME, best.network(), training=rows[held:], stop_reason=best.stop_reason, findings=findings)

    def _validation_rows(self, rows: Examples) -> int:
        """A fraction that is given is of all the points, test rows included."""
        fraction, test = self.settings.sampling.validation_fraction, self.problem.data.test
        if fraction is None:
            return int(options.USUAL_VALIDATION * len(rows))
        return min(
            options.rows_for(fraction, len(rows) + (len(test.rows) if test and test.method == "holdout" else 0)),
            len(rows) - 1,
        )

    def _gets_spares(self, planned: int) -> bool:
        """A small classifier may stall with a side of its region missing, so it gets further starts if need be."""
        optimizer = self.settings.optimizer
        free = optimizer.restarts is None and not optimizer.max_steps and not optimizer.patience and planned == 1
        return free and self.problem.exact and self.problem.target.classes is not None

    def _findings(self, best: Descent, trials: list[Trial], planned: int, points: dict[str, JsonValue]) -> Findings:
        settings, warnings = self.settings, [*_divergence(best)]
        if not best.steps:
            warnings.append("the time allowed no step of training")
        if len(trials) < planned:
            warnings.append(f"the time allowed {len(trials)} of {planned} trials")
        network: JsonValue = {
            "hidden": [*next(trial.hidden for trial in trials if trial.chosen)],
            "activation": settings.network.activation or options.USUAL_ACTIVATION,
            "scaling": settings.network.scaling,
        }
        optimizer = {**best.used(), "restarts": settings.optimizer.restarts or max(len(trials) - planned, 0)}
        used = {"network": network, "optimizer": optimizer, "sampling": points}
        return Findings(used=used, trials=trials if max(len(trials), planned) > 1 else [], warnings=warnings)


def _trial(mlp: Mlp, descent: Descent) -> Trial:
    train, score = (loss if math.isfinite(loss) else None for loss in (descent.best.train_loss, descent.best.score))
    train, score = (train, score) if descent.validates else (score, None)
    return Trial(
        hidden=list(mlp.widths[1:-1]), steps=descent.steps, train_loss=train, validation_loss=score, chosen=False
    )


def _divergence(descent: Descent) -> Iterator[str]:
    """Weights from before a divergence are kept only if they had learned something."""
    if descent.stop_reason != "diverged":
        return
    advice = "lower optimizer.learning_rate, or leave network.scaling to Surro"
    if not descent.beats_a_constant:
        raise TrainingFailed(f"training diverged at step {descent.steps}, before it had learned anything; {advice}")
    yield f"training diverged at step {descent.steps}, and the best earlier weights were kept; {advice}"


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    """With folds, the errors are those of the same trials, run again without each fold in turn."""
    run, rows, earlier = budget.run, problem.rows, start.network if start else None
    rows = replace(rows, scaling=Scaling(earlier.encoder, earlier.decoder)) if earlier else rows
    shapes = options.shapes(problem.target, run.settings, np.random.default_rng(run.settings.seed))
    activation = run.settings.network.activation or options.USUAL_ACTIVATION
    mlps = [Mlp.of(rows.scaling.features, hidden, rows.scaling.trained_columns, activation) for hidden in shapes]
    run.keep_for_testing(seconds_kept(max(mlp.size + 100 * sum(mlp.widths[1:]) for mlp in mlps), run))
    resumed = Mlp.of_member(rows.scaling.trained_part(earlier.members[0])) if earlier and earlier.members else None
    trials, turn = _Trials(problem, run.settings, mlps), budget.turn(1 / (1 + len(problem.folds)))
    for candidate in trials.candidates(rows, turn, True, resumed if resumed and resumed[0] in mlps else None):
        yield candidate
    if problem.folds:
        rest = replace(budget, planned=budget.planned - turn.planned)
        yield replace(candidate, predicted=cross_predict(trials, rows, problem.folds, rest)[1])


FIXED_NETWORK = Method(
    _NAME, lambda problem: bool(problem.training_options), _propose, honours=("network.", "optimizer.", "sampling.")
)
