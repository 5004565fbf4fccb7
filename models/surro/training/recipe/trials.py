"""Choosing a network: the given shape or a random search, each trained from one start or several."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import JsonValue
from torch import Tensor

from surro.errors import TrainingFailed
from surro.model.card import Findings, Trial
from surro.model.settings import Search, Settings
from surro.targets.definition import Target
from surro.training.mlp import Mlp
from surro.training.outcome import Fitted
from surro.training.recipe import coding, sizes
from surro.training.recipe.descent import Descent, Stage, descend
from surro.training.recipe.design import Parts, is_exact
from surro.training.recipe.first_order import RULES
from surro.training.recipe.losses import logits
from surro.training.recipe.method import named
from surro.training.run import Run

Hidden = tuple[int, ...]

_USUAL_ACTIVATION = "algebraic"


def shapes(target: Target, settings: Settings, rows: int | None, rng: np.random.Generator) -> list[Hidden]:
    """The hidden layers of each network to try. `rows` is None when as many can be drawn as are wanted."""
    network = settings.network
    if network.hidden is not None:
        return [tuple(network.hidden)]
    cap = min(network.max_weights or sizes.MAX_WEIGHTS, sizes.MAX_WEIGHTS)
    if search := sizes.search_of(network):
        return [_random_shape(target, search, cap, rng) for _ in range(search.trials)]
    return [_usual_shape(target, settings, rows, cap)]


def _random_shape(target: Target, search: Search, cap: int, rng: np.random.Generator) -> Hidden:
    width, depth = (int(rng.integers(low, high + 1)) for low, high in (search.width, search.depth))
    while sizes.weights(target, (width,) * depth) > cap:
        width, depth = (width - 1, depth) if width > search.width[0] else (width, depth - 1)
    return (width,) * depth


def _usual_shape(target: Target, settings: Settings, rows: int | None, cap: int) -> Hidden:
    """Small for second order, whose steps cost the square of the size; wider for gradients alone, and for kinks."""
    hidden: Hidden = (12, 12, 12) if len(target.inputs) < 5 else (20, 10)
    if named(settings.optimizer) in (*RULES, "lbfgs") or "relu" in (settings.network.activation or ""):
        hidden = (32, 32)
    elif target.classes or not is_exact(target, settings.sampling):
        hidden = (12, 12) if (rows or 0) < 20_000 else (24, 24)
    if sizes.answers(target) > min(hidden) / 2:  # the last layer must not be a bottleneck
        hidden = (min(128, max(2 * sizes.answers(target), *hidden)),) * 2
    return shrunk(target, hidden, cap)


def shrunk(target: Target, hidden: Hidden, cap: int) -> Hidden:
    """Narrower, and then shallower, until it has no more than `cap` weights."""
    while hidden and sizes.weights(target, hidden) > cap:
        hidden = hidden[:-1] if min(hidden) <= (3 if len(hidden) > 1 else 1) else tuple(w * 7 // 8 for w in hidden)
    return hidden


def mlp_of(target: Target, features: int, hidden: Hidden, settings: Settings) -> Mlp:
    outputs = logits(len(target.classes)) if target.classes else len(target.outputs)
    return Mlp.of(features, hidden, outputs, settings.network.activation or _USUAL_ACTIVATION)


def compete(candidates: list[Hidden], parts: Parts, run: Run, seconds: float, stage: Stage) -> Fitted:
    """Train each shape from each start, with equal shares of the time, and keep the best by validation."""
    settings, rows, end = run.settings, parts.training, run.seconds + seconds
    encoder, decoder = (part(rows, settings.network.scaling) for part in (coding.encoder_for, coding.decoder_for))
    starts = 1 + (settings.optimizer.restarts or 0)
    entrants = [
        mlp_of(rows.target, len(encoder.source), hidden, settings) for hidden in candidates for _ in range(starts)
    ]
    resumed = _resumed(entrants, run) if stage.recorded else {}
    trials: list[Trial] = []
    best: Descent | None = None
    chosen, count = 0, len(entrants)
    for i, mlp in enumerate(entrants):
        if i and run.seconds >= end:
            break
        taken = run.steps if resumed and count == 1 else 0
        place = replace(stage, rival=best, steps_taken=taken, span=(i / count, (i + 1) / count))
        descent = descend(
            mlp, encoder, decoder, rows, parts.validation, run, (end - run.seconds) / (count - i), settings.optimizer,
            start=resumed.get(i), stage=replace(place, share=stage.share / count),
        )  # fmt: skip
        trials.append(_trial(mlp, descent))
        if best is None or descent.score < best.score:
            best, chosen = descent, i
    assert best
    trials[chosen] = trials[chosen].model_copy(update={"chosen": True})
    warnings = [*_divergence(best)]
    if len(trials) < count:
        warnings.append(f"the time allowed {len(trials)} of {count} trials")
    used: dict[str, JsonValue] = {
        "network": {
            "hidden": [*trials[chosen].hidden],
            "activation": settings.network.activation or _USUAL_ACTIVATION,
            "scaling": settings.network.scaling,
        },
        "optimizer": {**best.used, "restarts": starts - 1, "steps": best.steps},
    }
    findings = Findings(used=used, trials=trials if count > 1 else [], warnings=warnings)
    return Fitted(best.network, best.stop_reason, None, findings)


def _resumed(entrants: list[Mlp], run: Run) -> dict[int, Tensor]:
    """A checkpoint's weights, for the first entrant of its shape."""
    if run.resumed is None:
        return {}
    mlp, weights = Mlp.of_member(coding.trained_part(run.resumed, entrants[0].widths[-1]))
    return {entrants.index(mlp): weights} if mlp in entrants else {}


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
