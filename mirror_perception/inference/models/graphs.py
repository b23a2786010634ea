"""Reads ONNX graphs, and rewrites them to lower precisions or fewer outputs."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import deepcopy
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import ExternalDataInfo

from mirror_perception.inference.models.manifest import WEIGHTS

OPSET = 18
IR_VERSION = 8
_LARGEST_WEIGHT = 63
"""Full-range weights overflow the 16-bit sums of x86 CPUs that lack VNNI."""


def load_graph(path: Path) -> onnx.ModelProto:
    """With the weights that it shares. ONNX's own loader refuses those that uv has hard-linked."""
    model = onnx.load(path, load_external_data=False)
    for tensor in (t for t in model.graph.initializer if t.external_data):
        place = ExternalDataInfo(tensor)
        with path.with_name(WEIGHTS).open("rb") as file:
            file.seek(place.offset or 0)
            tensor.raw_data = file.read(place.length)
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model


def keep_outputs(model: onnx.ModelProto, outputs: Collection[str]) -> onnx.ModelProto:
    """In place: drops other outputs and what only they need, and puts the nodes in order."""
    graph = model.graph
    maker = {name: node for node in graph.node for name in node.output}
    needs: dict[str, list[str]] = {}
    pending = list(outputs)
    while pending:
        if (name := pending.pop()) not in needs:
            needs[name] = list(maker[name].input) if name in maker else []
            pending += needs[name]
    names = TopologicalSorter(needs).static_order()
    nodes = {maker[name].output[0]: deepcopy(maker[name]) for name in names if name in maker}
    graph.ClearField("node")
    graph.node.extend(nodes.values())
    for items, kept in (
        (graph.output, outputs),
        (graph.initializer, needs),
        (graph.value_info, needs),
    ):
        for position in reversed(range(len(items))):
            if items[position].name not in kept:
                del items[position]
    return model


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that computes in fp16. Inputs and outputs keep their types.

    ONNX Runtime's converter gives these graphs types that fail ONNX's own check.
    """
    half = deepcopy(model)
    graph = half.graph
    graph.ClearField("value_info")
    inputs, outputs = (
        [value.name for value in values if value.type.tensor_type.elem_type == TensorProto.FLOAT]
        for values in (graph.input, graph.output)
    )
    weights = [tensor for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT]
    renamed = {name: f"{name}/half" for name in (*inputs, *outputs, *(w.name for w in weights))}
    with np.errstate(over="ignore"):
        for tensor in weights:
            values = numpy_helper.to_array(tensor).astype(np.float16)
            graph.initializer.append(numpy_helper.from_array(values, renamed[tensor.name]))
    for node in graph.node:
        # A resize's scales stay fp32, whatever it resizes.
        data = slice(1 if node.op_type == "Resize" else None)
        node.input[data] = [renamed.get(name, name) for name in node.input[data]]
        node.output[:] = [renamed.get(name, name) for name in node.output]
        if node.op_type == "Cast":
            target = next(attribute for attribute in node.attribute if attribute.name == "to")
            target.i = TensorProto.FLOAT16 if target.i == TensorProto.FLOAT else target.i
    casts = [(name, renamed[name], TensorProto.FLOAT16) for name in inputs]
    casts += [(renamed[name], name, TensorProto.FLOAT) for name in outputs]
    graph.node.extend(helper.make_node("Cast", [a], [b], f"{b}/cast", to=to) for a, b, to in casts)
    return keep_outputs(half, [output.name for output in graph.output])


def quantize_linears(model: onnx.ModelProto, prefixes: Collection[str]) -> onnx.ModelProto:
    """A copy in which each MatMul whose name starts with one of `prefixes` computes in INT8.

    Activation ranges are found anew on each frame. The weights are rounded by nodes of the graph,
    which a runtime works out as it loads, so that all precisions can share one copy of them.
    """
    small = deepcopy(model)
    graph = small.graph
    constants = {"zero": np.int8(0), "rows": np.array([0]), "top": np.float32(_LARGEST_WEIGHT)}
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), f"int8/{name}")
        for name, value in {**constants, "tiny": np.float32(1e-12)}.items()
    )
    chosen = (n for n in graph.node if n.op_type == "MatMul" and n.name.startswith(tuple(prefixes)))
    for node in list(chosen):
        graph.node.extend(_in_int8(node))
        graph.node.remove(node)
    return keep_outputs(small, [output.name for output in graph.output])


def _in_int8(product: onnx.NodeProto) -> list[onnx.NodeProto]:
    (activations, weight), (result,) = product.input, product.output
    quantised = [f"{activations}/{part}" for part in ("int8", "step", "zero")]
    nodes = [helper.make_node("DynamicQuantizeLinear", [activations], quantised)]

    def add(kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{result}/{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    largest = add("ReduceMax", add("Abs", weight), "int8/rows", keepdims=0)
    step = add("Div", add("Max", largest, "int8/tiny"), "int8/top")
    levels = add("Cast", add("Round", add("Div", weight, step)), to=TensorProto.INT8)
    sums = add("MatMulInteger", quantised[0], levels, quantised[2], "int8/zero")
    add("Mul", add("Cast", sums, to=TensorProto.FLOAT), add("Mul", quantised[1], step))
    nodes[-1].output[0] = result
    return nodes


@contextmanager
def quiet() -> Iterator[None]:
    """The converters and exporters log advice that is meant for developers."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
