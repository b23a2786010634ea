"""Rewrites a graph for ONNX Runtime's CPU kernels. Results stay the same."""

from collections import defaultdict

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mirror_perception.inference.models.graphs import keep_outputs

_ZERO = "unsigned/zero"
_MICROSOFT = "com.microsoft"


def fuse_attention(model: onnx.ModelProto) -> None:
    """Its own kernel never writes the tokens' scores to memory."""
    graph = model.graph
    maker, readers = {name: node for node in graph.node for name in node.output}, _readers(graph)
    shapes = {each.name: each for each in graph.initializer}
    for softmax in [node for node in graph.node if node.op_type == "Softmax"]:
        scores, after = maker[softmax.input[0]], _chain(softmax, readers, 4)
        if [each.op_type for each in (scores, *after)] != [
            "MatMul",
            "Softmax",
            "MatMul",
            "Transpose",
            "Reshape",
        ]:
            continue
        turns = [maker[name] for name in (*scores.input, after[1].input[1])]
        orders = [
            list(each.attribute[0].ints)
            for each in (*turns, after[2])
            if each.op_type == "Transpose"
        ]
        splits = [maker[each.input[0]] for each in turns]
        if (
            orders == [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3], [0, 2, 1, 3]]
            and splits[0].input[-1] in shapes
        ):
            heads = int(numpy_helper.to_array(shapes[splits[0].input[1]])[2])
            inputs = [each.input[0] for each in splits]
            fused = helper.make_node(
                "MultiHeadAttention",
                inputs,
                after[3].output,
                domain=_MICROSOFT,
                num_heads=heads,
                scale=1.0,
            )
            after[3].CopyFrom(fused)
    model.opset_import.append(helper.make_opsetid(_MICROSOFT, 1))


def make_unsigned(model: onnx.ModelProto) -> None:
    """Shifts a calibrated graph's activations by 128, and folds its ReLUs into them.

    TensorRT takes only signed ones, but with those ONNX Runtime leaves most convolutions in fp32.
    Unsigned numbers that start at zero are a ReLU already, which saves a round trip through floats.
    """
    graph = model.graph
    zeros = {node.input[2] for node in graph.node if node.op_type == "QuantizeLinear"}
    for tensor in (each for each in graph.initializer if each.name in zeros):
        shifted = np.asarray(numpy_helper.to_array(tensor).astype(int) + 128, np.uint8)
        tensor.CopyFrom(numpy_helper.from_array(shifted, tensor.name))
    graph.initializer.append(numpy_helper.from_array(np.zeros((), np.uint8), _ZERO))
    kinds, readers = (
        ["Conv", "QuantizeLinear", "DequantizeLinear", "Relu", "QuantizeLinear"],
        _readers(graph),
    )
    for node in graph.node:
        chain = _chain(node, readers, len(kinds))
        if [link.op_type for link in chain] == kinds:
            chain[-1].input[0] = node.output[0]
            for link in (chain[-1], *readers[chain[-1].output[0]]):
                link.input[2] = _ZERO
    keep_outputs(model, [output.name for output in graph.output])


def _readers(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    return readers


def _chain(
    node: onnx.NodeProto, readers: dict[str, list[onnx.NodeProto]], length: int
) -> list[onnx.NodeProto]:
    """It, and those that follow as long as each has one reader."""
    chain = [node]
    while len(chain) < length and len(following := readers[chain[-1].output[0]]) == 1:
        chain += following
    return chain
