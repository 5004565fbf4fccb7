"""A model as a float64 ONNX graph from `inputs` to `outputs`, with its scaling inside.

Scaling is written as Gemm, so that one member with affine scaling is a plain chain of Gemm and activations, which
is all that tools such as OMLT read. It stays in layers of its own, the shift before the scale: folded into the
weights, it would lose digits on an input whose range is narrow and far from zero.
"""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from surro.arrays import Array
from surro.model.activations import ACTIVATIONS
from surro.model.expression import FUNCTIONS, trace
from surro.model.model import Model
from surro.model.network import AFFINE, LOG, ONE_HOT, Decoder, Encoder, Layer, Member

_OPSET, _IR_VERSION = 17, 8
_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"} | {name: name.capitalize() for name in FUNCTIONS}
_WIDEST_DIAGONAL = 256  # beyond this, a scaling is not worth a square matrix


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """The name of the new node's output. An operand is such a name, or a constant."""
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def affine(self, x: str, weight: Array, bias: Array) -> str:
        return self.node("Gemm", x, weight, bias, alpha=1.0, beta=1.0, transB=1)

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def to_onnx(model: Model, name: str, version: int | None) -> bytes:
    graph, network, inputs, columns = Graph(), model.network, len(model.card.inputs), len(model.card.columns)
    if len(network.encoder.source) and network.members:
        features = _encode(graph, network.encoder, inputs)
        z, *others = (_member(graph, member, features) for member in network.members)
        for other in others:
            z = graph.node("Add", z, other)
    else:
        z = graph.affine("inputs", np.zeros((columns, inputs)), network.undecoded(model.domain.low[None])[0])
    _decode(graph, network.decoder, z)
    graph.nodes[-1].output[0] = "outputs"
    x, y = (
        helper.make_tensor_value_info(label, TensorProto.DOUBLE, ["rows", width])
        for label, width in (("inputs", inputs), ("outputs", columns))
    )
    proto = helper.make_model(
        helper.make_graph(graph.nodes, name, [x], [y], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="surro",
        producer_version=model.card.surro_version,
        model_version=version or 0,
    )
    helper.set_model_props(proto, {"card": model.card.model_dump_json()})
    return bytes(proto.SerializeToString())


def _encode(graph: Graph, encoder: Encoder, inputs: int) -> str:
    features, log, hot = len(encoder.source), encoder.kind == LOG, encoder.kind == ONE_HOT
    if (encoder.kind == AFFINE).all() and max(inputs, features) <= _WIDEST_DIAGONAL:
        shifted = graph.affine("inputs", np.eye(inputs)[encoder.source], -encoder.centre)
        return graph.affine(shifted, np.diag(encoder.scale), np.zeros(features))
    t = x = graph.node("Gather", "inputs", encoder.source.astype(np.int64), axis=1)
    if log.any():
        distance = graph.node("Abs", graph.node("Sub", x, encoder.origin))
        t = graph.node("Where", log, graph.node("Log", distance), t)
    if hot.any():
        matches = graph.node("Cast", graph.node("Equal", x, encoder.origin), to=TensorProto.DOUBLE)
        t = graph.node("Where", hot, matches, t)
    return graph.node("Mul", graph.node("Sub", t, encoder.centre), encoder.scale)


def _member(graph: Graph, member: Member, a: str) -> str:
    for layer in member:
        a = _activate(graph, layer, graph.affine(a, layer.weight, layer.bias))
    return a


def _activate(graph: Graph, layer: Layer, z: str) -> str:
    if operator := ACTIVATIONS[layer.activation].onnx:
        return graph.node(operator, z)

    def emit(operation: str, *operands: str | float) -> str:
        # A row of equal values: onnxruntime folds a lone constant factor into a neighbouring product, as float32.
        spread = (operand if isinstance(operand, str) else np.full(layer.bias.shape, operand) for operand in operands)
        return graph.node(_OPERATORS[operation], *spread)

    return trace(layer.activation, z, emit)


def _decode(graph: Graph, decoder: Decoder, z: str) -> None:
    if len(decoder.centre) <= _WIDEST_DIAGONAL:
        t = graph.affine(z, np.diag(decoder.scale), decoder.centre)
    else:
        t = graph.node("Add", graph.node("Mul", z, decoder.scale), decoder.centre)
    if decoder.softmax:
        graph.node("Softmax", t, axis=1)
    elif decoder.is_log.any():
        graph.node("Where", decoder.is_log, graph.node("Mul", graph.node("Exp", t), decoder.sign), t)
