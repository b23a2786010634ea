"""DINOv2 (Oquab and others, 2023) as an ONNX graph, built from the hub's weights without torch."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size
from mirror_perception.inference.models.folding import fold_weights
from mirror_perception.inference.models.graphs import IR_VERSION, OPSET, quantize_linears
from mirror_perception.inference.models.inputs import IMAGENET_DEVIATION, IMAGENET_MEAN

PATCH = 14
BLOCKS = 12
_HEAD_WIDTH = 64
_MEAN = IMAGENET_MEAN[:, None, None]
_DEVIATION = IMAGENET_DEVIATION[:, None, None]
_LINEARS = ("attention", "mlp.fc1", "mlp.fc2")
_OUTLIERS = {"facebook/dinov2-base": ("8.mlp.fc2", "11.mlp.fc2")}
"""Linear layers in which a few tokens are so large that 8 bits would round the others to zero."""


def in_int8(model: onnx.ModelProto, backbone_name: str) -> onnx.ModelProto:
    """A copy whose backbone computes in INT8, except where that loses most: in the first block,
    and in the layers with outliers."""
    layers = [f"{block}.{linear}" for block in range(1, BLOCKS) for linear in _LINEARS]
    exact = _OUTLIERS.get(backbone_name, ())
    prefixes = [f"backbone/encoder.layer.{layer}" for layer in layers if layer not in exact]
    small = quantize_linears(model, prefixes)
    fold_weights(small)
    return small


def build_backbone(
    weights: Mapping[str, Array], size: Size, layers: Sequence[int]
) -> onnx.ModelProto:
    """`image`, (1, H, W, 3) uint8 RGB, to `features`, (1, channels, H / 14, W / 14).

    The features are the normalised patch tokens of each of `layers`, one after the other.
    """
    columns, rows = size[0] // PATCH, size[1] // PATCH
    graph = _Builder(weights)
    tokens, taps = graph.embed("image", columns, rows), []
    for layer in range(max(layers)):
        tokens = graph.attend(tokens, f"encoder.layer.{layer}")
        tokens = graph.feed_forward(tokens, f"encoder.layer.{layer}")
        if layer + 1 in layers:
            taps.append(graph.normalise(tokens, "layernorm"))
    patches = graph.op("Slice", graph.op("Concat", *taps, axis=2), [1], [1 + rows * columns], [1])
    shape = [1, graph.width * len(layers), rows, columns]
    features = graph.op("Reshape", graph.op("Transpose", patches, perm=[0, 2, 1]), shape)
    graph.nodes.append(helper.make_node("Identity", [features], ["features"]))
    inputs = [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, *size[::-1], 3])]
    outputs = [helper.make_tensor_value_info("features", TensorProto.FLOAT, shape)]
    return helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )


class _Builder:
    """Collects nodes. Methods take and return the names of (1, tokens, width) tensors."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self.width = weights["layernorm.weight"].size
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Adds a node. An input that is not a tensor's name becomes a constant."""
        name = f"backbone/{name or f'{kind}{len(self.nodes)}'}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def embed(self, image: str, columns: int, rows: int) -> str:
        kernel, bias = self._pair("embeddings.patch_embeddings.projection")
        pixels = self.op("Cast", image, to=TensorProto.FLOAT)
        pixels = self.op("Sub", self.op("Transpose", pixels, perm=[0, 3, 1, 2]), _MEAN)
        patches = self.op(
            "Conv", self.op("Div", pixels, _DEVIATION), kernel, bias, strides=[PATCH, PATCH]
        )
        patches = self.op("Reshape", patches, [1, self.width, -1])
        patches = self.op("Transpose", patches, perm=[0, 2, 1])
        tokens = self.op("Concat", self._weights["embeddings.cls_token"], patches, axis=1)
        return self.op("Add", tokens, self._positions(columns, rows))

    def attend(self, tokens: str, layer: str) -> str:
        normalised = self.normalise(tokens, f"{layer}.norm1")

        def heads(role: str, order: list[int], gain: float = 1.0) -> str:
            projected = self._linear(normalised, f"{layer}.attention.attention.{role}", gain)
            split = self.op("Reshape", projected, [1, -1, self.width // _HEAD_WIDTH, _HEAD_WIDTH])
            return self.op("Transpose", split, perm=order)

        queries = heads("query", [0, 2, 1, 3], _HEAD_WIDTH**-0.5)
        scores = self.op("Softmax", self.op("MatMul", queries, heads("key", [0, 2, 3, 1])), axis=-1)
        mixed = self.op("MatMul", scores, heads("value", [0, 2, 1, 3]))
        mixed = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, [1, -1, self.width])
        gain = self._weights[f"{layer}.layer_scale1.lambda1"]
        return self.op("Add", tokens, self._linear(mixed, f"{layer}.attention.output.dense", gain))

    def feed_forward(self, tokens: str, layer: str) -> str:
        hidden = self._linear(self.normalise(tokens, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        # GELU, in the spelling that runtimes recognise and fuse.
        gate = self.op("Add", self.op("Erf", self.op("Div", hidden, 2**0.5)), 1.0)
        hidden = self.op("Mul", self.op("Mul", hidden, gate), 0.5)
        gain = self._weights[f"{layer}.layer_scale2.lambda1"]
        return self.op("Add", tokens, self._linear(hidden, f"{layer}.mlp.fc2", gain))

    def normalise(self, tokens: str, name: str) -> str:
        return self.op("LayerNormalization", tokens, *self._pair(name), epsilon=1e-6)

    def _linear(self, tokens: str, name: str, gain: Array | float = 1.0) -> str:
        weight, bias = self._pair(name)
        return self.op("Add", self.op("MatMul", tokens, weight.T * gain, name=name), bias * gain)

    def _positions(self, columns: int, rows: int) -> Array:
        """The learnt square grid of position codes, resampled to this image's patches."""
        codes = self._weights["embeddings.position_embeddings"][0]
        side = round((len(codes) - 1) ** 0.5)
        grids = codes[1:].T.reshape(-1, side, side)
        resampled = [cv2.resize(g, (columns, rows), interpolation=cv2.INTER_CUBIC) for g in grids]
        return np.vstack([codes[:1], np.reshape(resampled, (self.width, -1)).T])

    def _pair(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        name = f"backbone/constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name
