import pytest

from tests.service.servers import problem


def drag(name, formula="0.6 * area * v^2", **changes):
    inputs = [{"name": "v", "low": 0, "high": 50}, {"name": "area", "low": 0.5, "high": 3}]
    return {"name": name, "inputs": inputs, "outputs": [{"name": "force", "formula": formula}], **changes}


def test_the_life_of_a_formula(any_server):
    http = any_server.http
    created = http.post("/targets", json=drag("life"))
    assert (created.status_code, created.headers["location"]) == (201, "/targets/life")
    assert http.get("/targets/life").json() == created.json()
    assert http.post("/targets", json=drag("life")).status_code == 200
    assert http.post("/targets", json=created.json()).status_code == 200
    assert "PUT /targets/life" in problem(http.post("/targets", json=drag("life", "v")), 409)

    any_server.train("life", tolerance=1e-2)
    assert http.put("/targets/life", json=drag("life", "v")).status_code == 200
    assert http.get("/targets/life").json()["outputs"][0]["formula"] == "v"
    assert http.delete("/targets/life").status_code == 204
    problem(http.get("/targets/life"), 404)
    assert http.get("/models/life/versions/1").json()["target"] == created.json()
    assert http.put("/targets/life", json=drag(None)).status_code == 201


def test_pages_hold_every_target_once(any_server):
    for name in ("Zebra", "a.b", "a-b", "0"):
        any_server.ask("POST", "/targets", json=drag(name))
    names = [target["name"] for target in any_server.listed("/targets", limit=3)]
    assert names == sorted(set(names))
    assert {"Zebra", "a.b", "a-b", "0", "sine_ratio"} <= set(names)


def test_built_in_targets_are_read_only(server):
    assert "read-only" in problem(server.http.delete("/targets/sine_ratio"), 409)
    assert "read-only" in problem(server.http.put("/targets/sine_ratio", json=drag("sine_ratio")), 409)
    assert "read-only" in problem(server.http.post("/targets", json=drag("sine_ratio")), 409)
    assert "'sine_ratio'" in problem(server.http.get("/targets/sine_ration"), 404)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (drag("../up"), "name"),
        (drag("bad", "v +* 2"), "position"),
        (drag("bad", "speed"), "speed"),
        (drag("bad", "v.real"), "formula of 'force'"),
        (drag("bad", None), "needs a formula"),
        (drag("bad", colour="red"), "colour"),
        (drag("bad", kind="python"), "kind"),
        (drag("bad", fingerprint="abc"), "fingerprint"),
        (drag("bad", "v", inputs=[{"name": "v", "low": 1, "high": 1}]), "less than high"),
        (drag("bad", "v", inputs=[{"name": "v", "low": "0", "high": 1}]), "inputs.0.low"),
        (drag("bad", "v", inputs=[{"name": "v", "low": 0, "high": 1}] * 2), "duplicate name 'v'"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(server, body, cause):
    assert cause in problem(server.http.post("/targets", json=body), 422)


def test_a_replacement_names_the_target_in_its_path(server):
    assert "path" in problem(server.http.put("/targets/one", json=drag("other")), 422)
    assert "name" in problem(server.http.put("/targets/-one", json=drag(None)), 422)
