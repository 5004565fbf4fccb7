import numpy as np
import pytest
import umbridge

from tests.library.model.examples import example
from tests.service.publishing import publish

MODEL = example(signs=[0, 1, -1])
X, SENS, VEC = [0.5, -1], [1, -2, 0.5], [3, 0.25]


@pytest.fixture(scope="module")
def remote(server):
    publish(server.data_dir, MODEL, "bridge")
    return umbridge.HTTPModel(f"{server.url}/umbridge", "bridge")


def test_values_and_derivatives_are_the_models(remote):
    assert (remote.get_input_sizes(), remote.get_output_sizes()) == ([2], [3])
    assert remote([X]) == MODEL([X]).tolist()
    [jacobian], [hessian] = MODEL.jacobian([X]), MODEL.hessian([X])
    np.testing.assert_allclose(remote.gradient(0, 0, [X], SENS), SENS @ jacobian)
    np.testing.assert_allclose(remote.apply_jacobian(0, 0, [X], VEC), jacobian @ VEC)
    np.testing.assert_allclose(remote.apply_hessian(0, 0, 0, [X], SENS, VEC), SENS @ (hessian @ VEC))


def test_the_domain_is_chosen_in_config(remote):
    with pytest.raises(Exception, match="InvalidInput: row 0: input 'x0' is 9"):
        remote([[9, 0]])
    assert remote([[9, 0]], {"out_of_domain": "clip", "version": 1}) == MODEL([[3, 0]]).tolist()


@pytest.mark.usefixtures("remote")
@pytest.mark.parametrize(
    ("fields", "kind", "cause"),
    [
        ({"name": "bridg"}, "ModelNotFound", "bridge"),
        ({"name": "no such model!"}, "ModelNotFound", "no such model!"),
        ({"config": {"version": 2}}, "ModelNotFound", "version 2"),
        ({"config": {"level": 1}}, "InvalidInput", "level"),
        ({"input": [X, X]}, "InvalidInput", "input"),
        ({"input": [[0]]}, "InvalidInput", "takes 2"),
        ({"input": [[0, "1"]]}, "InvalidInput", "'1'"),
        ({"outWrt": 1}, "InvalidInput", "outWrt"),
        ({"sens": [1]}, "InvalidInput", "needs 3"),
    ],
)
def test_errors_are_the_protocols_own(server, fields, kind, cause):
    body = {"name": "bridge", "input": [X], "outWrt": 0, "inWrt": 0, "sens": SENS, **fields}
    answer = server.http.post("/umbridge/Gradient", json=body)
    assert (answer.status_code, answer.json()["error"]["type"]) == (400, kind)
    assert cause in answer.json()["error"]["message"]
