"""Opens model folders of format 1, which releases up to 0.3.0 wrote.

They have margins around the threshold in place of a calibration. Those of `compact` may hold only
its heads, which are joined once to DINOv2 (Oquab and others, 2023), written here without torch.
"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import cv2
import msgspec
import numpy as np
import onnx
from filelock import FileLock
from onnx import TensorProto, helper, numpy_helper

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size
from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import new_folder, sha256
from mirror_perception.core.odds import logit
from mirror_perception.inference.models.backbone import Backbone, load_weights
from mirror_perception.inference.models.graphs import (
    IR_VERSION,
    OPSET,
    keep_outputs,
    quantize_linears,
    to_half,
)
from mirror_perception.inference.models.inputs import IMAGENET_DEVIATION, IMAGENET_MEAN
from mirror_perception.inference.models.manifest import (
    FILE_NAME,
    FORMAT,
    PRECISIONS,
    Calibration,
    Manifest,
    describe_graph,
    read_manifest,
    verified,
    write_manifest,
)
from mirror_perception.inference.models.store import home

_Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]
_PATCH = 14
_HEAD_WIDTH = 64
_MEAN, _DEVIATION = IMAGENET_MEAN[:, None, None], IMAGENET_DEVIATION[:, None, None]

_log = logging.getLogger(__name__)


class _ReadBackbone(Backbone, frozen=True):
    layers: tuple[int, ...]
    """Those that the heads read, counted from 1."""


class _Retired(msgspec.Struct):
    """The keys that later formats lack."""

    margins: tuple[_Share, _Share] = (0.0, 0.0)
    backbone: _ReadBackbone | None = None


def upgraded_manifest(text: str) -> Manifest:
    """The margins become a calibration that gives the same regions at a threshold of 0.5."""
    above, below = msgspec.json.decode(text, type=_Retired).margins
    seed, finding = float(logit((1 + above) / 2)), "by the margins of its format 1 manifest"
    calibration = Calibration((1 - below) / 2, 0.0, -seed, 1.0, 0.0, finding)
    return msgspec.structs.replace(
        msgspec.json.decode(text, type=Manifest),
        format=FORMAT,
        calibration=calibration if above or below else None,
    )


def whole_model(folder: Path, backbone_folder: Path | None = None) -> Path:
    """A folder that can run as it is: `folder`, or its heads joined to their backbone."""
    manifest, path = read_manifest(folder), folder / FILE_NAME
    backbone = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Retired).backbone
    target = home() / "prepared" / f"{manifest.name}-{sha256(path)[:12]}"
    if backbone is None or _is_whole(target):
        return folder if backbone is None else target
    _log.info("Preparing %s in %s. This happens once.", manifest.name, target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Two cameras' nodes start at the same moment.
        with FileLock(target.parent / f".{target.name}.lock"):
            if not _is_whole(target):
                _write(_joined(folder, manifest, backbone, backbone_folder), manifest, target)
    except OSError as error:
        raise ModelError(
            f"{manifest.name} cannot be prepared in {target.parent} ({error.strerror}); "
            "set MIRROR_PERCEPTION_HOME to a writable folder with 250 MB free"
        ) from error
    return target


def _is_whole(prepared: Path) -> bool:
    try:
        graphs = read_manifest(prepared).graphs.values()
        return all(sha256(prepared / graph.file) == graph.sha256 for graph in graphs)
    except (ModelError, OSError):
        return False


def _joined(
    folder: Path, manifest: Manifest, backbone: _ReadBackbone, backbone_folder: Path | None
) -> onnx.ModelProto:
    """Heads read the backbone's `features`, and its `image` too."""
    file, image = manifest.graphs["fp32"], manifest.inputs["image"]
    heads = onnx.load(verified(folder / file.file, file.sha256, "install the model again")).graph
    weights = load_weights(backbone, backbone_folder)
    model = build_backbone(weights, (image.width, image.height), backbone.layers)
    graph = model.graph
    graph.node.extend(heads.node)
    graph.initializer.extend(heads.initializer)
    graph.input.extend(value for value in heads.input if value.name not in ("features", "image"))
    graph.ClearField("output")
    graph.output.extend(heads.output)
    return keep_outputs(model, manifest.outputs)


def _write(model: onnx.ModelProto, manifest: Manifest, target: Path) -> None:
    # The first block loses most in 8 bits.
    linears = [f"backbone/encoder.layer.{number}." for number in range(1, 12)]
    with new_folder(target, replace=True) as out:
        onnx.save(model, out / "fp32.onnx")
        onnx.save(to_half(model), out / "fp16.onnx")
        onnx.save(quantize_linears(model, linears), out / "int8.onnx")
        graphs = {name: describe_graph(out / f"{name}.onnx") for name in PRECISIONS}
        write_manifest(out, msgspec.structs.replace(manifest, graphs=graphs))


def build_backbone(
    weights: Mapping[str, Array], size: Size, layers: Sequence[int]
) -> onnx.ModelProto:
    """`image`, (1, H, W, 3) uint8 RGB, to `features`, (1, channels, H / 14, W / 14).

    The features are the normalised patch tokens of each of `layers`, one after the other.
    """
    columns, rows = size[0] // _PATCH, size[1] // _PATCH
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
            "Conv", self.op("Div", pixels, _DEVIATION), kernel, bias, strides=[_PATCH, _PATCH]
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
