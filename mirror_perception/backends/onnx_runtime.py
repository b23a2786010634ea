"""ONNX Runtime on the CPU."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from mirror_perception.arrays import Array
from mirror_perception.backends.errors import as_model_error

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

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        with as_model_error("ONNX Runtime failed"):
            return dict(zip(outputs, self._session.run(outputs, inputs), strict=True))


def open_int8(path: Path) -> OnnxRuntimeRunner:
    """Shifts a calibrated graph's activations by 128, which changes no result.

    TensorRT takes only signed ones, but with those ONNX Runtime leaves most convolutions in fp32.
    """
    model = onnx.load(path)
    zeros = {node.input[2] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    full_range = False
    for tensor in (t for t in model.graph.initializer if t.data_type == onnx.TensorProto.INT8):
        values = numpy_helper.to_array(tensor)
        if tensor.name in zeros:
            shifted = np.asarray(values.astype(int) + 128, np.uint8)
            tensor.CopyFrom(numpy_helper.from_array(shifted, tensor.name))
        full_range |= bool(values.max() > 64 or values.min() < -64)
    model.graph.ClearField("value_info")
    return OnnxRuntimeRunner(model.SerializeToString(), full_range=full_range)
