"""ONNX Runtime on the CPU."""

import ctypes
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from mirror_perception.core.arrays import Array
from mirror_perception.inference.backends.errors import as_model_error
from mirror_perception.inference.models.graphs import keep_outputs, load_graph

_ZERO = "unsigned/zero"
_MOST_THREADS = 4
"""More gains little on these networks, and the rest of the robot needs cores too."""


class OnnxRuntimeRunner:
    on_gpu = False

    def __init__(self, graph: Path | bytes, *, full_range: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(os.cpu_count() or 1, _MOST_THREADS)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Weights that use all 8 bits overflow the fastest kernels of x86 CPUs that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", str(int(full_range)))
        options.log_severity_level = 3
        with as_model_error("ONNX Runtime cannot load the graph"):
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        # Working out a graph's constants takes 500 MB for a moment, which glibc would then keep.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        with as_model_error("ONNX Runtime failed"):
            return dict(zip(outputs, self._session.run(outputs, inputs), strict=True))


def open_int8(path: Path) -> OnnxRuntimeRunner:
    """Shifts a calibrated graph's activations by 128, and folds its ReLUs into them.

    TensorRT takes only signed ones, but with those ONNX Runtime leaves most convolutions in fp32.
    """
    model = load_graph(path)
    zeros = {node.input[2] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    full_range = False
    for tensor in (t for t in model.graph.initializer if t.data_type == onnx.TensorProto.INT8):
        values = numpy_helper.to_array(tensor)
        if tensor.name in zeros:
            shifted = np.asarray(values.astype(int) + 128, np.uint8)
            tensor.CopyFrom(numpy_helper.from_array(shifted, tensor.name))
        full_range |= bool(values.max() > 64 or values.min() < -64)
    if zeros:
        _clip_in_place_of_relu(model.graph)
        keep_outputs(model, [output.name for output in model.graph.output])
    model.graph.ClearField("value_info")
    return OnnxRuntimeRunner(model.SerializeToString(), full_range=full_range)


def _clip_in_place_of_relu(graph: onnx.GraphProto) -> None:
    """Unsigned numbers that start at zero are a ReLU already. Between two convolutions, that
    saves a round trip through floats."""
    readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    graph.initializer.append(numpy_helper.from_array(np.zeros((), np.uint8), _ZERO))
    kinds = ["Conv", "QuantizeLinear", "DequantizeLinear", "Relu", "QuantizeLinear"]
    for node in graph.node:
        chain = [node]
        while len(chain) < len(kinds) and len(following := readers[chain[-1].output[0]]) == 1:
            chain += following
        if [link.op_type for link in chain] == kinds:
            chain[-1].input[0] = node.output[0]
            for link in (chain[-1], *readers[chain[-1].output[0]]):
                link.input[2] = _ZERO
