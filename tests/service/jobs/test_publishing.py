"""Which version is current after a retrain, through a real server."""

import json

import numpy as np
import pytest

import surro
from surro.targets.builtin import builtins
from surro.targets.source import Function
from surro_service.jobs.publishing import publish
from tests.service.servers import KINKED, until
from tests.service.store.examples import begin

SIMULATORS = """
import json, math, time
from pathlib import Path
import surro

def make(name):
    @surro.target(inputs={"a": (0, 1), "b": (1, 2)}, outputs=["y", "steady"], name=name)
    def function(a, b):
        knobs = json.loads(Path(__file__).with_name(f"{name}.json").read_text())
        with Path(__file__).with_name(f"{name}.log").open("a") as log:
            print(a, b, file=log)
        time.sleep(0.002)
        return knobs["gain"] * (a + b) + knobs.get("wave", 0) * math.sin(3 * a * b), math.exp(a * b)
    return function

noticed, unpublished = map(make, ["noticed", "unpublished"])
"""
SPECTRUM = """
import numpy as np
import surro

@surro.target(inputs={{"x": (0, 1)}}, vectorized=True)
def spectrum(x):
    return {} + x + 5 * np.exp(-(((x - 0.3137) / 0.002) ** 2))
"""
LINE = "1 + x + 5 * exp(-((10 * x - 3.137) / 0.003)^2)"  # at none of its constants, which would be tried


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("promotion")


@pytest.fixture(scope="module")
def server(module_server, folder):
    (folder / "simulators.py").write_text(SIMULATORS)
    (folder / "spectrum.py").write_text(SPECTRUM.format(1))
    return module_server(targets=[folder / "simulators.py", folder / "spectrum.py"])


def served(server, model, *point):
    return server.predict(model, [point])["outputs"][0][0]


def upload(server, name, x, y):
    text = "a,b,y\n" + "\n".join(",".join(map(repr, row)) for row in np.column_stack([x, y]).tolist())
    server.ask("POST", "/targets/upload", files={"file": text}, data={"name": name, "outputs": "y", "replace": "true"})


@pytest.mark.parametrize("name", ["noticed", "unpublished"])
def test_a_simulator_whose_data_file_changed_replaces_its_old_version(server, folder, name):
    (folder / f"{name}.json").write_text(json.dumps({"gain": 54}))
    server.train(name, tolerance=1e-3, max_evaluations=60, time_limit=3)
    assert served(server, name, 0.5, 1.5) == pytest.approx(108, rel=1e-2)
    (folder / f"{name}.json").write_text(json.dumps({"gain": 162, "wave": 1}))
    if name == "unpublished":  # the job that sees the change is not the one that is judged
        server.train(name, tolerance=1e-2, max_evaluations=40, time_limit=2, promote="never")
    (folder / f"{name}.log").unlink()
    job = server.train(name, tolerance=1e-2, max_evaluations=40, time_limit=2)
    assert job["promoted"], job["promotion_reason"]
    assert served(server, name, 0.5, 1.5) == pytest.approx(324, rel=1e-2)
    assert len((folder / f"{name}.log").read_text().splitlines()) == job["evaluations"] <= 40


def test_a_version_that_missed_a_spectral_line_neither_displaces_a_right_one_nor_keeps_it_out(server):
    server.register("line", LINE, x=(0, 1))
    blind = server.train("line", max_evaluations=50, time_limit=2)
    assert served(server, "line", 0.3137) < 2
    assert server.train("line", tolerance=1e-2, time_limit=10)["promoted"]
    again = server.train("line", max_evaluations=50, time_limit=2)
    assert again["metrics"]["nrmse"] == pytest.approx(blind["metrics"]["nrmse"], abs=1e-6)
    assert "worse on 'y'" in again["promotion_reason"]
    server.register("line", f"0 + {LINE}", x=(0, 1))  # another text, with the same values
    assert not server.train("line", max_evaluations=50, time_limit=2)["promoted"]
    assert served(server, "line", 0.3137) == pytest.approx(6.3137, rel=0.05)

    server.register("line", "1 + x", x=(0, 1))
    assert server.train("line", max_evaluations=50, time_limit=2)["promoted"]


def test_a_python_function_keeps_its_line_through_an_edit_that_changes_no_value(server, folder):
    server.train("spectrum", tolerance=1e-2, max_evaluations=30_000, time_limit=10)
    assert served(server, "spectrum", 0.3137) == pytest.approx(6.3137, rel=0.05)
    for base, promoted in [("0.5 * len('ab')", False), ("100", True)]:
        (folder / "spectrum.py").write_text(SPECTRUM.format(base))
        job = server.train("spectrum", max_evaluations=50, time_limit=2)
        assert job["promoted"] is promoted, job["promotion_reason"]


def test_one_more_batch_of_rows_replaces_a_version_unless_it_makes_a_worse_one(server):
    rng = np.random.default_rng(0)
    x = rng.random((240, 2))
    y = np.sin(4 * x[:, 0]) * (1 + x[:, 1]) + rng.normal(0, 0.003, len(x))
    upload(server, "batches", x[:160], y[:160])
    server.train("batches", time_limit=2)
    upload(server, "batches", x[:200], y[:200])
    assert server.train("batches", time_limit=2)["promoted"]

    upload(server, "batches", x, y)
    hasty = server.train("batches", network={"hidden": [1]}, time_limit=1)
    upload(server, "batches", x, np.r_[y[:200], y[200:] + rng.normal(0, 1, 40)])
    spoiled = server.train("batches", network={"hidden": [16]}, time_limit=1)
    for job in (hasty, spoiled):
        assert 0.05 < job["metrics"]["nrmse"] < 0.9
        assert "worse on 'y'" in job["promotion_reason"]

    upload(server, "batches", x, 3 * y + rng.normal(0, 0.3, len(x)))  # other values, which are harder to learn
    assert server.train("batches", time_limit=2)["promoted"]


def test_a_version_is_judged_again_if_another_became_current_meanwhile(store):
    formula = builtins()["sine_ratio"]
    rough, fair, fine = (
        surro.fit("sine_ratio", network={"hidden": [width]}, optimizer={"max_steps": 30}, sampling={"points": 300})
        for width in (1, 4, 20)
    )
    first, slow, *rivals = (begin(store) for _ in range(3))

    def evaluate(x):
        while rivals:
            publish(rivals.pop(), fine, formula, store)
        return formula.evaluate(x)

    publish(first, rough, formula, store)
    publish(slow, fair, Function(formula.target, evaluate), store)
    assert rough.card.metrics.rmse > fair.card.metrics.rmse
    assert (store.jobs.get(slow.job).version, store.models.locate("sine_ratio")[0]) == (3, 2)


@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_current_version_gives_way(server, damage):
    server.train("sine_ratio", model=damage, tolerance=1e-3)
    [file] = (server.data_dir / "models" / damage).iterdir()
    file.write_bytes(file.read_bytes()[:1000]) if damage == "truncated" else file.unlink()
    assert server.train("sine_ratio", model=damage, tolerance=1e-1)["promoted"]
    until(lambda: server.http.post("/predict", json={"model": damage, "inputs": [[0, 0]]}).is_success)


@pytest.mark.parametrize("has_version", [True, False])
def test_a_model_that_is_deleted_while_it_trains_stays_deleted(server, has_version):
    if has_version:
        server.train("sine_ratio", model="doomed", tolerance=1e-1)
    jobs = [server.long_job(model="doomed", time_limit=5), server.submit(KINKED["name"], model="doomed", time_limit=1)]
    server.ask("DELETE", "/models/doomed")
    for job in map(server.finished, jobs):
        assert (job["status"], job["error"]) == ("cancelled", "The model was deleted.")
    server.train("sine_ratio", model="bystander", tolerance=1e-1)
    assert server.http.get("/models/doomed").status_code == 404
