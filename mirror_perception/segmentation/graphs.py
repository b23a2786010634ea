"""Rewrites ONNX graphs: to lower precisions, and down to the outputs that are kept."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import deepcopy
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic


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


def quantize_backbone(source: Path, target: Path) -> None:
    """INT8 for DINOv2's linear layers, with activation ranges found anew on each frame."""
    # The early blocks lose most in 8 bits, so the first stays in fp32.
    linear = [
        node.name
        for node in onnx.load(source).graph.node
        if node.name.startswith("backbone/encoder.") and ".layer.0." not in node.name
    ]
    with quiet():
        # Full-range weights overflow the 16-bit sums of x86 CPUs that lack VNNI.
        quantize_dynamic(
            source, target, ["MatMul"], True, reduce_range=True, nodes_to_quantize=linear
        )


@contextmanager
def quiet() -> Iterator[None]:
    """The converters and exporters log advice that is meant for developers."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
