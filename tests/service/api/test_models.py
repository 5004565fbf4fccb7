import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from surro_service.client import Client
from tests.service.servers import problem

ONLY_TORCH = """
import json, sys, warnings
sys.modules["surro"] = None
warnings.simplefilter("ignore")
import torch
print(torch.jit.load(sys.argv[1])(torch.tensor(json.loads(sys.argv[2]), dtype=torch.float64)).tolist())
"""


def test_versions_are_promoted_rolled_back_and_deleted(any_server):
    http, url = any_server.http, "/models/versions"

    def train(width, **fields):
        recipe = {"network": {"hidden": [width]}, "optimizer": {"max_steps": 20}, "sampling": {"points": 200}}
        return any_server.train("reciprocal_sum", model="versions", **recipe, **fields)

    def served():
        return any_server.predict("versions", [[3, 3]])["version"]

    assert train(6)["promoted"]
    worse = train(1)
    assert (worse["version"], worse["promoted"], served()) == (2, False, 1)
    assert "worse" in worse["promotion_reason"]
    assert (train(1, promote="always")["promoted"], served()) == (True, 3)
    assert http.put(f"{url}/current", json={"version": 1}).json()["current_version"] == served() == 1
    assert "no version 9" in problem(http.put(f"{url}/current", json={"version": 9}), 404)

    assert "current" in problem(http.delete(f"{url}/versions/1"), 409)
    assert http.delete(f"{url}/versions/3").status_code == 204
    assert [version["version"] for version in http.get(url).json()["versions"]] == [1, 2]
    assert http.delete(url).status_code == 204
    problem(http.get(url), 404)
    assert not list(any_server.data_dir.glob("models/versions/*"))

    assert train(1, promote="never")["version"] == 4
    assert "no current version" in problem(http.post("/predict", json={"model": "versions", "inputs": [[3, 3]]}), 404)
    [summary] = [model for model in any_server.listed("/models", limit=2) if model["name"] == "versions"]
    assert (summary["current_version"], summary["latest_version"]) == (None, 4)


@pytest.fixture(scope="module")
def trained(server):
    server.register("download", "a * exp(b)", a=(1, 2), b=(0, 1), unused=(0, 1))
    return server.train("download", tolerance=1e-3)


def test_a_downloaded_file_needs_only_torch(server, trained, tmp_path):
    rows = [[1.5, 0.5, 0], [2, 1, 1]]
    answer = server.http.get("/models/download/versions/1/file")
    assert 'filename="download-v1.pt"' in answer.headers["content-disposition"]
    (tmp_path / "model.pt").write_bytes(answer.content)
    printed = subprocess.check_output([sys.executable, "-c", ONLY_TORCH, tmp_path / "model.pt", json.dumps(rows)])
    np.testing.assert_allclose(json.loads(printed), server.predict("download", rows)["outputs"], rtol=1e-11)


def test_exports_are_made_outside_the_api_process(server, trained):
    url, rows = "/models/download/versions/1/file", [[1.5, 0.5, 0.0]]
    session = onnxruntime.InferenceSession(server.http.get(url, params={"format": "onnx"}).content)
    [outputs, *_] = session.run(None, {session.get_inputs()[0].name: np.array(rows)})
    np.testing.assert_allclose(outputs, server.predict("download", rows)["outputs"], rtol=1e-11)
    assert "surro_download_v1" in server.http.get(url, params={"format": "c"}).text
    assert "format" in problem(server.http.get(url, params={"format": "pickle"}), 422)
    libraries = " ".join(region.path for region in server.children("api")[0].memory_maps())
    assert "onnx" not in libraries
    assert "libtorch" not in libraries


def test_a_version_has_a_card_test_points_and_sensitivities(server, trained):
    url = "/models/download/versions/1"
    card = server.ask("GET", url)
    assert (card["model"], card["version"], card["metrics"]) == ("download", 1, trained["metrics"])
    samples = server.ask("GET", f"{url}/samples")
    a, b, _ = np.array(samples["inputs"]).T
    np.testing.assert_allclose(np.ravel(samples["actual"]), a * np.exp(b))
    np.testing.assert_allclose(samples["predicted"], samples["actual"], rtol=0.02)
    assert server.ask("GET", f"{url}/sensitivity")["total"]["y"]["unused"] < 1e-3
    assert "newest versions are 1" in problem(server.http.get(f"/models/download/versions/{10**30}"), 404)
    assert "'download'" in problem(server.http.get("/models/downlaod"), 404)


def test_a_model_summary_gives_away_no_formula_and_no_point(server, trained):
    summary = server.http.get("/models/download")
    assert "exp(b)" not in summary.text
    assert summary.json()["metrics"]["outputs"]["y"]["max_abs_error_at"] is None


def test_a_damaged_file_is_not_served(server):
    server.train("reciprocal_sum", model="cut_short", tolerance=0.1)
    [file] = server.data_dir.glob("models/cut_short/*")
    file.write_bytes(file.read_bytes()[:1000])
    assert "damaged" in problem(server.http.get("/models/cut_short/versions/1/file"), 500)
    file.unlink()
    assert "missing" in problem(server.http.get("/models/cut_short/versions/1/file"), 500)
    server.ask("DELETE", "/models/cut_short")


def test_a_version_is_validated_on_a_table_and_nothing_changes(server, trained):
    a, b = np.linspace(1, 3, 101), np.linspace(0, 1, 101)
    table = {"a": a, "b": b, "unused": b, "y": a * np.exp(b)}
    before = server.ask("GET", "/models/download"), server.listed("/targets")
    with Client(server.url) as client:
        found = client.validate("download", table)
        assert found == client.model("download").local().validate(table)
    assert found.out_of_domain_share == pytest.approx(50 / 101)
    assert found.metrics.nrmse < 1e-2
    assert (server.ask("GET", "/models/download"), server.listed("/targets")) == before

    address, file = "/models/download/versions/{}/validate", {"file": "a,b,y\n1,0,1\n"}
    assert "no column 'unused'" in problem(server.http.post(address.format(1), files=file), 422)
    problem(server.http.post(address.format(9), files=file), 404)
