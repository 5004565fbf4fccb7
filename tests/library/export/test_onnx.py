import json
import os

import onnx
import pytest
from hypothesis import given, settings

from surro.model.activations import ACTIVATIONS
from tests.library.model.examples import KINDS, NOVEL, assert_agrees, example, far_from_zero, models, points

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


def check(model):
    content, x = model.export("onnx"), points(model)
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options)
    assert_agrees(session.run(["outputs"], {"inputs": x})[0], model(x))


@given(models())
@settings(max_examples=80, deadline=None, derandomize=True)
def test_agrees_in_onnxruntime(model):
    check(model)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind(kind):
    check(example(**KINDS[kind]))


def test_a_narrow_range_far_from_zero():
    check(far_from_zero())


def test_a_new_activation(monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, "novel", NOVEL)
    check(example(members=[[(1, "novel"), (5, "novel")]]))


def test_one_member_is_a_plain_chain():
    model = example(inputs=["linear", "dropped"], members=[[(4, "tanh"), (4, "sigmoid"), (4, "relu")]])
    nodes = onnx.load_from_string(model.export("onnx")).graph.node
    assert {node.op_type for node in nodes} == {"Gemm", "Tanh", "Sigmoid", "Relu"}
    assert [node.input[0] for node in nodes] == ["inputs", *(node.output[0] for node in nodes[:-1])]


def test_carries_its_name_version_and_card():
    proto = onnx.load_from_string(example().export("onnx", 3, "drag"))
    assert (proto.graph.name, proto.model_version) == ("drag", 3)
    assert json.loads(proto.metadata_props[0].value)["inputs"][0]["low"] == -2
