import json
from dataclasses import replace

import numpy as np
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException

from tests.library.model.examples import example, points
from tests.service.publishing import publish

OLD = example(["linear", "category"], signs=[0, 1, 0], seed=1)
OLD = replace(OLD, card=OLD.card.model_copy(update={"tolerance_met": False}))
MODEL = example(["linear", "category"], signs=[0, 1, 0])


@pytest.fixture(scope="module", autouse=True)
def _published(server):
    publish(server.data_dir, OLD, "oip")
    publish(server.data_dir, MODEL, "oip")


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        yield client


def tensor(x, binary=True):
    return [triton.InferInput("inputs", list(x.shape), "FP64").set_data_from_numpy(x, binary)]


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert [client.is_model_ready("oip", version) for version in ("", "1", "3")] == [True, True, False]
    assert not client.is_model_ready("nobody")
    metadata = client.get_model_metadata("oip")
    assert metadata["versions"] == ["1", "2"]
    assert metadata["inputs"] == [{"name": "inputs", "datatype": "FP64", "shape": [-1, 2]}]
    assert metadata["outputs"] == [{"name": "outputs", "datatype": "FP64", "shape": [-1, 3]}]


@pytest.mark.parametrize("rows", [1, 30_000])
@pytest.mark.parametrize("binary_in", [False, True])
@pytest.mark.parametrize("binary_out", [None, False, True])
def test_tensors_go_each_way_as_json_or_as_bytes(client, rows, binary_in, binary_out):
    x = points(MODEL, rows)
    outputs = None if binary_out is None else [triton.InferRequestedOutput("outputs", binary_out)]
    result = client.infer("oip", tensor(x, binary_in), outputs=outputs, request_id="mine")
    np.testing.assert_array_equal(result.as_numpy("outputs"), MODEL(x))
    assert ("data" in result.get_output("outputs")) == (binary_out is False)
    assert [result.get_response()[key] for key in ("model_name", "model_version", "id")] == ["oip", "2", "mine"]


def test_a_version_and_the_domain_are_honoured(client):
    x = np.array([[0.0, 1], [9, 1]])
    with pytest.raises(InferenceServerException, match=r"\[400\] row 1: input 'x0' is 9"):
        client.infer("oip", tensor(x))
    result = client.infer("oip", tensor(x), model_version="1", parameters={"out_of_domain": "clip"})
    np.testing.assert_array_equal(result.as_numpy("outputs"), OLD([[0, 1], [3, 1]]))
    assert result.get_response()["parameters"] == {"tolerance_met": False, "out_of_domain_rows": "[1]"}
    with pytest.raises(InferenceServerException, match=r"\[404\]"):
        client.infer("nobody", tensor(x))


def post(server, tail=None, **fields):
    head = json.dumps({"inputs": [{"name": "inputs", "shape": [2, 2], "datatype": "FP64", **fields}]}).encode()
    headers = {} if tail is None else {"Inference-Header-Content-Length": str(len(head))}
    return server.http.post("/v2/models/oip/infer", content=head + (tail or b""), headers=headers)


def test_data_may_be_nested(server):
    assert post(server, data=[[0, 1], [2, 2]]).json()["outputs"][0]["data"] == MODEL([[0, 1], [2, 2]]).ravel().tolist()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"data": [0, 1, 2]}, "4 numbers"),
        ({"data": [[0], [1, 2, 0]]}, "a row of data"),
        ({"data": [0, 1, True, 1]}, "True"),
        ({"data": [0, 1, "1", 1]}, "'1'"),
        ({"data": [0, 1, float("nan"), 1]}, "row 1"),
        ({"data": [0, 1, 10**400, 1]}, "too large"),
        ({"data": [0, 1, 0, 1.5]}, "'green'"),
        ({"data": [0] * 4, "shape": [1, 4]}, "takes 2"),
        ({"data": [0] * 4, "shape": [4]}, "shape"),
        ({"data": [0] * 4, "datatype": "FP32"}, "FP64"),
        ({"data": [0] * 4, "name": "x"}, "'inputs'"),
        ({}, "either data"),
        ({"parameters": {"binary_data_size": 32}, "tail": bytes(31)}, "31 bytes follow"),
        ({"parameters": {"binary_data_size": 16}, "tail": bytes(16)}, "32 bytes"),
    ],
)
def test_errors_are_the_protocols_own(server, fields, cause):
    answer = post(server, **fields)
    assert (answer.status_code, list(answer.json())) == (400, ["error"])
    assert cause in answer.json()["error"]
