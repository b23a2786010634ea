"""Rewrites a graph for ONNX Runtime's CPU kernels. Results stay the same."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from mirror_perception.inference.models.graphs import keep_outputs

_ZERO = "unsigned/zero"
_MICROSOFT = "com.microsoft"
_FOLDED = (
    "Abs",
    "Cast",
    "Div",
    "Max",
    "Mul",
    "ReduceMax",
    "Round",
    "Slice",
    "Transpose",
    "Unsqueeze",
)


def fold_weights(model: onnx.ModelProto) -> None:
    """Works out what depends on the weights alone, such as their rounding to INT8. ONNX Runtime
    would keep every step of that in memory at once, 500 MB for `compact`."""
    graph, opsets = model.graph, {each.domain: each.version for each in model.opset_import}
    stored, values = {each.name: each for each in graph.initializer}, dict[str, Any]()
    unread, kept = Counter(name for node in graph.node for name in node.input), []
    for node in _depth_first(graph):
        if node.op_type not in _FOLDED or not all(n in stored or n in values for n in node.input):
            kept.append(node)
            continue
        given = {
            n: values[n] if n in values else numpy_helper.to_array(stored[n]) for n in node.input
        }
        (values[node.output[0]],) = ReferenceEvaluator(node, opsets=opsets).run(None, given)
        unread.subtract(node.input)
        for name in (name for name in given if not unread[name]):
            values.pop(name, None)
    inputs = [stored[name] for name in stored if unread[name]]
    inputs += [numpy_helper.from_array(np.asarray(values.pop(name)), name) for name in list(values)]
    folded = helper.make_graph(kept, graph.name, graph.input, graph.output, inputs)
    graph.CopyFrom(folded)


def _depth_first(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """So that one weight is finished before the next is begun."""
    maker, done = {name: node for node in graph.node for name in node.output}, set[str]()
    order, pending = [], [output.name for output in graph.output]
    while pending:
        node = maker.get(pending[-1])
        if node and node.output[0] not in done:
            if needed := [n for n in node.input if n in maker and maker[n].output[0] not in done]:
                pending += needed
                continue
            done.add(node.output[0])
            order.append(node)
        pending.pop()
    return order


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
