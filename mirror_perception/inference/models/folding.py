"""Constant folding of a graph's weights."""

from collections import Counter
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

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
