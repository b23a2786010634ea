"""ONNX Runtime on the CPU."""

import ctypes
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from mirror_perception.core.arrays import Array
from mirror_perception.core.cores import network_threads
from mirror_perception.inference.backends.errors import as_model_error
from mirror_perception.inference.backends.onnx_rewrites import fuse_attention, make_unsigned
from mirror_perception.inference.models.folding import fold_weights
from mirror_perception.inference.models.graphs import load_graph


class OnnxRuntimeRunner:
    on_gpu = False

    def __init__(self, graph: Path | bytes, *, full_range: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = network_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Weights that use all 8 bits overflow the fastest kernels of x86 CPUs that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", str(int(full_range)))
        options.log_severity_level = 3
        with as_model_error("ONNX Runtime cannot load the graph"):
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        # Loading takes hundreds of megabytes for a moment, which glibc would then keep.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        with as_model_error("ONNX Runtime failed"):
            return dict(zip(outputs, self._session.run(outputs, inputs), strict=True))


def open_int8(source: Path | onnx.ModelProto) -> OnnxRuntimeRunner:
    model = load_graph(source) if isinstance(source, Path) else source
    if any(node.op_type == "QuantizeLinear" for node in model.graph.node):
        make_unsigned(model)
    else:
        fuse_attention(model)
        fold_weights(model)
    weights = (t for t in model.graph.initializer if t.data_type == onnx.TensorProto.INT8)
    full_range = any(np.abs(numpy_helper.to_array(t), dtype=np.int16).max() > 64 for t in weights)
    model.graph.ClearField("value_info")
    graph = model.SerializeToString()
    del model
    return OnnxRuntimeRunner(graph, full_range=full_range)
