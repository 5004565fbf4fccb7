"""The families of networks that descent tries, and how a task's inputs are shown to them."""

from dataclasses import dataclass

from surro.model.network import Decoder, Network
from surro.targets.source import box
from surro.training.automatic.task import Task
from surro.training.mlp import Mlp
from surro.training.sampling import spread_out
from surro.training.scaling import encoder, ranged


@dataclass(frozen=True)
class Shape:
    proportions: tuple[float, ...]  # of the hidden layers' widths
    first: str = "algebraic"  # the first layer's activation: `sin` suits waves, and `square` distances and products

    def mlp(self, frame: Network, weights: float) -> Mlp:
        """The widest that keeps within so many weights, or else the narrowest."""
        width = 1
        while self._at(frame, width + 1).size <= weights:
            width += 1
        return self._at(frame, width)

    def _at(self, frame: Network, width: int) -> Mlp:
        hidden = [max(1, round(width * proportion)) for proportion in self.proportions]
        widths = len(frame.encoder.source), *hidden, len(frame.decoder.scale)
        return Mlp(widths, (self.first, *["algebraic"] * (len(hidden) - 1)))


GLANCE = Shape((1, 0.7))
FOR_GROWING = Shape((1, 0.8, 0.6)), Shape((1, 0.5)), Shape((1, 0.8, 0.6), "sin"), Shape((1, 0.6, 0.6), "square")
FOR_BATCHES = Shape((1,) * 5), Shape((1, 0.5, 0.5, 0.5), "square"), Shape((1,) * 4, "sin")  # depth suits kinks


def frame_of(task: Task, decoder: Decoder) -> Network:
    """Scaling with no members yet. A wide input is seen both as it is and by its logarithm, unless it has a scale."""
    declared, spread = task.pool.target.inputs, spread_out(task.pool.target).inputs
    low, high = box(task.pool.target)
    features = [ranged(i, low[i], high[i]) for i in task.inputs if declared[i].scale != "log"]
    features += [ranged(i, low[i], high[i], 0.0) for i in task.inputs if spread[i].scale == "log"]
    return Network(encoder(features), (), decoder)
