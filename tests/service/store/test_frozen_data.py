import json
import shutil

import numpy as np
import pytest

from tests.needs import ROOT


@pytest.mark.parametrize(("release", "jobs"), [("0.1.0", 6), ("format-2", 9)])
def test_the_data_of_every_release_still_opens(release, jobs, new_server, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "service" / "data" / f"{release}.zip", tmp_path)
    server = new_server(data_dir=tmp_path)
    for call, expected in json.loads((tmp_path / "answers.json").read_text()):
        answer = server.ask("POST", "/predict", json=call)
        assert answer["version"] == expected["version"]
        for field in expected.keys() & {"outputs", "jacobian", "lower", "upper"}:
            np.testing.assert_allclose(answer[field], expected[field], rtol=1e-9, atol=1e-12)
    assert {"drag", "prices"} <= {target["name"] for target in server.listed("/targets")}
    assert server.ask("GET", "/models/drag/versions/2")["target"]["name"] == "drag"
    # Two were unfinished: one with a checkpoint, and one on a table.
    assert [server.finished(job)["status"] for job in server.listed("/jobs")] == ["succeeded"] * jobs


@pytest.mark.parametrize("edited", ["after the upgrade", "before it"])
def test_a_releases_evaluations_outlive_a_comment_and_more_workers(edited, new_server, tmp_path):
    """The archive is a backup by 0.1.0 of 40 calls to each target of the `sim.py` that it holds."""
    shutil.unpack_archive(ROOT / "tests" / "service" / "data" / "0.1.0-python-targets.zip", tmp_path)
    source = tmp_path / "sim.py"
    edit = source.read_text().replace("workers=1", "workers=2") + "# A comment."
    if edited == "before it":
        source.write_text(edit)
    server = new_server(data_dir=tmp_path, targets=[source])
    source.write_text(edit)
    for name in ["wave"] if edited == "before it" else ["wave", "root"]:
        job = server.train(name, tolerance=0, max_evaluations=40, time_limit=1)
        assert server.ask("GET", f"/models/{name}/versions/2")["used"]["stored_evaluations"] == 40
        assert ("was edited" in " ".join(job["warnings"])) == (edited == "before it")
