"""A large MLP trained in small batches, for tables with many rows, features or outputs."""

from dataclasses import dataclass

from surro.model.settings import OptimizerSettings
from surro.training.mlp import Mlp
from surro.training.recipe.descent import Stage, descend
from surro.training.tables.learner import Fit, Pace
from surro.training.tables.rows import Rows

_BATCH = 256
_EPOCHS = 400
_VALIDATION_ROWS = 10_000


@dataclass(frozen=True)
class Wide:
    hidden: tuple[int, ...]
    activation: str
    varies = False

    @property
    def name(self) -> str:
        return f"{'-'.join(map(str, self.hidden))} {self.activation}, Adam"

    def mlp(self, rows: Rows) -> Mlp:
        return rows.mlp(self.hidden, self.activation)

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        started, epoch = pace.run.seconds, -(-len(rows) // _BATCH)
        if start:  # briefly and gently, since no rows are left to say when to stop
            steps = 2 * epoch
            options = OptimizerSettings(learning_rate=2e-4, decay=20 / steps, batch_size=_BATCH, max_steps=steps)
            training, validation = rows.raw, None
        else:
            options = OptimizerSettings(name="adam", batch_size=_BATCH, max_steps=_EPOCHS * epoch)
            held = min(max(1, len(rows) // 10), _VALIDATION_ROWS)
            training, validation = rows[held:].raw, rows[:held].raw
        arguments = self.mlp(rows), rows.encoder, rows.decoder, training, validation, pace.run, max(pace.left, 1e-9)
        descent = descend(*arguments, options, start=start.state if start else None, stage=Stage(recorded=False))
        pace.step(descent.train_loss or descent.score)
        pace.lacks(0.5 * (pace.run.seconds - started))  # the rate falls by the clock when the end is near
        return Fit(descent.network.members, descent.weights)
