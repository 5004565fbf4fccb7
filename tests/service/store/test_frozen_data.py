import json
import shutil

import numpy as np
import pytest

from tests.needs import ROOT


@pytest.mark.parametrize("release", ["0.1.0"])
def test_the_data_of_every_release_still_opens(release, new_server, tmp_path):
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
    assert [server.finished(job)["status"] for job in server.listed("/jobs")] == ["succeeded"] * 6
