import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
import torch

import surro
from surro.targets.evaluations import Evaluations
from surro.targets.pool import ProcessPool
from surro.targets.scanning import scan
from surro.targets.simulator import Simulator
from tests.service.servers import alive, until

pytestmark = pytest.mark.slow

X = np.arange(40.0)[:, None]
SLEEPER = [sys.executable, "-c", "import time; time.sleep(600)"]


def evaluate(function, x=X, most_calls=np.inf, outputs=("y",), **options):
    simulator = Simulator.of(surro.target({"x": (0, 1000)}, outputs, **options)(function))
    with closing(ProcessPool(simulator)) as pool:
        arrived = Evaluations.joined([part for part in pool.evaluate(x, most_calls) if part])
    return arrived.take(np.argsort(arrived.x[:, 0]))


def fail(how):
    if how == "raises":
        raise RuntimeError("no convergence")
    if how == "exits":
        sys.exit(2)
    if how == "crashes":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(600)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("raises", "no convergence (test_pool.py"),
        ("exits", "SystemExit"),
        ("crashes", "signal 9"),
        ("hangs", "timed out"),
    ],
)
def test_a_bad_call_costs_its_point_alone(how, words, vectorized):
    timeout = 1.5 if how == "hangs" else None
    found = evaluate(lambda x: fail(how) if np.any(x == 5) else 2 * x, vectorized=vectorized, timeout=timeout)
    assert found.x.tolist() == X.tolist()
    np.testing.assert_array_equal(found.y, np.where(X == 5, np.nan, 2 * X))
    assert words in found.errors[5]


def test_one_value_that_is_not_finite_fails_its_point():
    found = evaluate(lambda x: (x, np.where(x == 3, np.inf, x)), outputs=["a", "b"], vectorized=True)
    assert np.isnan(found.y).tolist() == [[x == 3] * 2 for x in range(40)]


def test_a_batch_is_never_square():
    found = evaluate(lambda x: np.array([x, 10 * x]), X[:3], outputs=["a", "b"], vectorized=True)
    assert found.y.tolist() == [[0, 0], [1, 10], [2, 20]]


def test_points_that_are_passed_again_count_as_calls(tmp_path):
    def batch(x):
        with (tmp_path / "log").open("a") as log:
            log.write("." * len(x))
        return fail("raises") if 5 in x else x

    evaluate(batch, most_calls=20, vectorized=True)
    assert len((tmp_path / "log").read_text()) == 20


@pytest.mark.parametrize("function", [lambda x: torch.sin(x), lambda x: x.sin()])
@pytest.mark.parametrize("vectorized", [False, True])
def test_torch_code_needs_no_annotation(function, vectorized):
    np.testing.assert_allclose(evaluate(function, vectorized=vectorized).y, np.sin(X), atol=1e-15)


def test_a_closure_may_hold_what_cannot_be_pickled():
    lock = threading.Lock()
    assert evaluate(lambda x: x + lock.locked()).y.tolist() == X.tolist()


def test_calls_run_in_one_child_unless_there_are_workers(tmp_path):
    def meet(x):
        (tmp_path / str(os.getpid())).touch()
        until(lambda: len(list(tmp_path.iterdir())) == 3)
        return os.getpid()

    assert len({os.getpid(), *evaluate(lambda x: os.getpid()).y[:, 0]}) == 2
    assert len(set(evaluate(meet, workers=3).y[:, 0])) == 3


def test_the_error_of_a_program_has_its_last_words():
    command = ["sh", "-c", "echo mesh too $0 >&2; exit 1", "coarse"]
    found = evaluate(lambda x: subprocess.run(command, check=True, capture_output=True), X[:1])
    assert "mesh too coarse" in found.errors[0]


def test_programs_die_with_the_call_that_started_them():
    started = []

    def start(x):
        return [subprocess.Popen(SLEEPER, start_new_session=apart).pid for apart in (False, True)]

    started += evaluate(lambda x: start(x), X[:1], outputs=["inside", "apart"]).y[0].tolist()
    until(lambda: not any(psutil.pid_exists(int(pid)) and alive(psutil.Process(int(pid))) for pid in started))


def test_no_child_outlives_a_parent_that_is_killed(tmp_path):
    code = f"""
import subprocess, numpy, surro
from surro.targets.pool import ProcessPool
from surro.targets.simulator import Simulator
function = surro.target({{"x": (0, 1)}}, workers=2)(lambda x: subprocess.run({SLEEPER}, start_new_session=x > 0))
list(ProcessPool(Simulator.of(function)).evaluate(numpy.array([[0.0], [1.0]])))
"""
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        family = until(lambda: len(found := psutil.Process(parent.pid).children(recursive=True)) == 6 and found)
        parent.kill()
    until(lambda: not any(map(alive, family)))


def test_a_file_that_changes_under_a_job_ends_it(tmp_path):
    file = tmp_path / "sim.py"
    file.write_text("import surro\nf = surro.target({'x': (0, 1)})(lambda x: x)")
    simulator = Simulator.in_file(file, scan(file).declarations[0])
    file.write_text("import surro\nf = surro.target({'x': (0, 1)})(lambda x: -x)")
    with closing(ProcessPool(simulator)) as pool, pytest.raises(surro.TrainingFailed, match="changed"):
        list(pool.evaluate(X))
