"""Makes the checkpoints and evaluations that every later release must resume from. Run it for a new format only:

python -m tests.library.training.frozen_work tests/library/training/frozen/FORMAT
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import surro
from surro.model.settings import Settings
from surro.targets.simulator import Simulator
from surro.training import budget
from surro.training.fit import train
from surro.training.progress import Watcher
from tests.library.training.stores import EvaluationStore

_X = np.random.default_rng(0).random((300, 2))
ROWS = _X, np.sin(4 * _X[:, 0]) + 2 * _X.prod(axis=1) + 0.05 * np.random.default_rng(1).standard_normal(300)
SQUARE = {"a": (0, 1), "b": (1, 2)}
REQUESTS = {
    "formula": (("abs(a - b/2) * b + abs(a*b - 1)", SQUARE), {"network": {"max_weights": 400}}),
    "few_calls": (("abs(a - b/2) * b", SQUARE), {"max_evaluations": 40, "max_abs_error": 1e-4}),
    "table": ((ROWS,), {}),
    "fixed_network": ((ROWS,), {"network": {"hidden": [8]}, "optimizer": {"name": "adam", "max_steps": 100_000}}),
    "classifier": (("two_regions",), {"tolerance": 1e-6, "network": {"max_weights": 400}}),
}


def simulate(store, watcher):
    simulator = replace(Simulator.of(lambda a, b: np.sin(3 * a) * b, SQUARE, ["y"]), store=store)
    return train(simulator, Settings(tolerance=1e-3, max_evaluations=60), watcher)


def main(folder):
    folder.mkdir(parents=True)
    budget.CHECKPOINT_SECONDS = 0.05
    for name, (arguments, settings) in REQUESTS.items():
        saved = []
        surro.fit(*arguments, time_limit=8, watcher=Watcher(on_checkpoint=saved.append), **settings)
        (folder / f"{name}.safetensors").write_bytes(saved[-1].to_bytes())
    simulate(store := EvaluationStore(), Watcher())
    (folder / "evaluations.safetensors").write_bytes(store.read().series[0].evaluations.to_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
