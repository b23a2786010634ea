"""ONNX Runtime on the CPU."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnxruntime

from mirror_perception.arrays import Array
from mirror_perception.errors import ModelError

_MOST_THREADS = 4
"""More gains little on these networks, and the rest of the robot needs cores too."""


class OnnxRuntimeRunner:
    name = "onnxruntime"

    def __init__(self, graph: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(os.cpu_count() or 1, _MOST_THREADS)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        # ONNX Runtime's errors share no base class but Exception.
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise ModelError(f"ONNX Runtime cannot load {graph}: {error}") from error

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        try:
            return dict(zip(outputs, self._session.run(outputs, inputs), strict=True))
        except Exception as error:
            raise ModelError(f"ONNX Runtime failed: {error}") from error
