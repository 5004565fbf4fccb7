"""Training several shapes, each from one start or several, and keeping the best."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import JsonValue
from torch import Tensor

from surro.errors import TrainingFailed
from surro.model.card import Findings, Trial
from surro.model.settings import Settings
from surro.targets.definition import Target
from surro.training.goal import Goal
from surro.training.mlp import Mlp
from surro.training.outcome import Fitted
from surro.training.recipe import coding
from surro.training.recipe.descent import Descent, Stage, descend
from surro.training.recipe.design import Parts
from surro.training.recipe.shapes import USUAL_ACTIVATION, Hidden, mlp_of
from surro.training.run import Run

_SPARE_STARTS = 3


def compete(candidates: list[Hidden], parts: Parts, goal: Goal, run: Run, seconds: float, stage: Stage) -> Fitted:
    """Train each shape from each start, with equal shares of the time, and keep the best by validation."""
    settings, rows, end = run.settings, parts.training, run.seconds + seconds
    encoder = coding.encoder_for(rows, settings.network.scaling)
    decoder = coding.decoder_for(rows, settings.network.scaling, np.isfinite(goal.max_rel_error))
    mlps = [mlp_of(rows.target, len(encoder.source), hidden, settings) for hidden in candidates]
    entrants = [mlp for mlp in mlps for _ in range(1 + (settings.optimizer.restarts or 0))]
    resumed, start = _resumed(mlps, run) if stage.recorded else (None, None)
    if resumed:  # first, or the time might end before its turn
        entrants.insert(0, entrants.pop(entrants.index(resumed)))
    count = len(entrants)
    stage = replace(stage, goal=goal, share=stage.share / count, steps_taken=run.steps if resumed and count == 1 else 0)
    trials: list[Trial] = []
    best: Descent | None = None
    for i, mlp in enumerate(entrants + _spares(entrants, rows.target, settings)):
        if best and (run.seconds >= end or (i >= count and best.stop_reason != "stalled")):
            break
        descent = descend(
            mlp, encoder, decoder, rows, parts.validation, run, (end - run.seconds) / max(count - i, 1),
            settings.optimizer, start=None if i else start, stage=replace(stage, span=(i / count, (i + 1) / count)),
        )  # fmt: skip
        trials.append(_trial(mlp, descent))
        if best is None or descent.score < best.score:
            best, chosen, stage = descent, i, replace(stage, rival=(descent.network, descent.score))
    assert best
    trials[chosen] = trials[chosen].model_copy(update={"chosen": True})
    return Fitted(best.network, best.stop_reason, None, _findings(best, trials, count, settings))


def _spares(entrants: list[Mlp], target: Target, settings: Settings) -> list[Mlp]:
    """A small classifier may stall with a side of its region missing, so it gets further starts if they are needed."""
    options = settings.optimizer
    free = options.restarts is None and not options.max_steps and not options.patience and len(entrants) == 1
    return entrants * _SPARE_STARTS if free and target.classes and target.kind != "table" else []


def _findings(best: Descent, trials: list[Trial], planned: int, settings: Settings) -> Findings:
    warnings = [*_divergence(best)]
    if not best.steps:
        warnings.append("the time allowed no step of training")
    if len(trials) < planned:
        warnings.append(f"the time allowed {len(trials)} of {planned} trials")
    network: JsonValue = {
        "hidden": [*next(trial.hidden for trial in trials if trial.chosen)],
        "activation": settings.network.activation or USUAL_ACTIVATION,
        "scaling": settings.network.scaling,
    }
    restarts = settings.optimizer.restarts or max(len(trials) - planned, 0)
    used = {"network": network, "optimizer": {**best.used, "restarts": restarts, "steps": best.steps}}
    return Findings(used=used, trials=trials if max(len(trials), planned) > 1 else [], warnings=warnings)


def _resumed(mlps: list[Mlp], run: Run) -> tuple[Mlp, Tensor] | tuple[None, None]:
    """A checkpoint's shape and weights, if it is one of these."""
    if run.resumed is None:
        return None, None
    mlp, weights = Mlp.of_member(coding.trained_part(run.resumed, mlps[0].widths[-1]))
    return (mlp, weights) if mlp in mlps else (None, None)


def _trial(mlp: Mlp, descent: Descent) -> Trial:
    return Trial(
        hidden=list(mlp.widths[1:-1]),
        steps=descent.steps,
        train_loss=descent.train_loss,
        validation_loss=descent.validation_loss,
        chosen=False,
    )


def _divergence(descent: Descent) -> Iterator[str]:
    """Weights from before a divergence are kept only if they had learned something."""
    if descent.stop_reason != "diverged":
        return
    advice = "lower optimizer.learning_rate, or leave network.scaling to Surro"
    if not descent.learned:
        raise TrainingFailed(f"training diverged at step {descent.steps}, before it had learned anything; {advice}")
    yield f"training diverged at step {descent.steps}, and the best earlier weights were kept; {advice}"
