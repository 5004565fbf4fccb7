import pytest

from tests.service.servers import problem


def test_a_formula_is_checked_and_its_fault_has_a_position(server):
    assert server.ask("POST", "/formulas/check", json={"formula": "a^2 + pi", "inputs": ["a"]}) is None
    answer = server.http.post("/formulas/check", json={"formula": "a + sinn(a)", "inputs": ["a"]})
    assert "Did you mean" in problem(answer, 422)
    assert answer.json()["position"] == 5


def test_the_truth_is_that_of_the_version_and_null_where_undefined(server):
    server.register("truthful", "log(a) + b", a=(1, 2), b=(0, 1))
    server.train("truthful", tolerance=0.01)
    server.register("truthful", "a", a=(1, 2), b=(0, 1))
    truth = "/models/truthful/versions/1/truth"
    assert server.ask("POST", truth, json={"inputs": [[1, 0.5], [-1, 0]]}) == {"outputs": [[0.5], [None]]}
    assert "row 1 has 1 values" in problem(server.http.post(truth, json={"inputs": [[1, 1], [1]]}), 422)


def test_a_long_formula_is_evaluated_at_fewer_rows(server):
    server.register("lengthy", "+".join(["a"] * 3000), a=(0, 1))
    server.train("lengthy", tolerance=0.01, max_evaluations=500)
    truth = "/models/lengthy/versions/1/truth"
    assert server.ask("POST", truth, json={"inputs": [[0.5]]})["outputs"] == [[pytest.approx(1500)]]
    assert "limit is 8,334 rows" in problem(server.http.post(truth, json={"inputs": [[0.5]] * 10_000}), 413)
