"""Static INT8, in the form that both TensorRT and ONNX Runtime take."""

from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from mirror_perception.core.arrays import Array
from mirror_perception.inference.models.graphs import quiet


class _Reader(CalibrationDataReader):
    def __init__(self, inputs: Iterable[dict[str, Array]]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def quantize_convolutions(source: Path, target: Path, inputs: Iterable[dict[str, Array]]) -> None:
    graph = onnx.load(source).graph
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    convolutions = [
        (node.name, shapes[node.input[1]]) for node in graph.node if node.op_type == "Conv"
    ]
    wide = [name for name, shape in convolutions if _is_wide(*shape)]
    with quiet():
        quantize_static(
            source,
            target,
            _Reader(inputs),
            QuantFormat.QDQ,
            ["Conv"],
            per_channel=True,
            # Weights of 7 bits let every x86 CPU use its fastest kernels: twice the speed.
            reduce_range=True,
            activation_type=QuantType.QInt8,
            weight_type=QuantType.QInt8,
            nodes_to_quantize=wide,
            extra_options={
                # TensorRT takes only zero points of 0, and biases in floating point.
                "ActivationSymmetric": True,
                "QuantizeBias": False,
                # The mean of each frame's extremes, so that one outlier does not set a range.
                "CalibMovingAverage": True,
            },
        )


def _is_wide(outputs: int, inputs: int, *kernel: int) -> bool:
    """Gates, stems and final maps are not: they cost little, and lose most in 8 bits."""
    return inputs > 3 and outputs >= (64 if max(kernel) == 1 else 16)
