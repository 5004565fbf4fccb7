import numpy as np

from surro.model.settings import Settings
from surro.targets.builtin import builtins
from surro.training.progress import Watcher
from surro.training.run import Run


def test_a_long_series_of_evaluations_is_reported_now_and_then():
    now, seen = [0.0], []
    run = Run(Settings(), Watcher(seen.append), lambda: now[0])
    function = run.counted(builtins()["sine_ratio"])
    for _ in range(12):
        now[0] += 1 / 16
        function.evaluate(np.zeros((1, 2)))
    assert [progress.evaluations for progress in seen] == [4, 8, 12]
