"""Joins trained heads to their backbone, making a model folder that stands alone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import onnx
from onnxruntime.quantization import quantize_dynamic
from tqdm import tqdm

from mirror_perception.files import new_folder
from mirror_perception.segmentation.backbone import load_weights
from mirror_perception.segmentation.dinov2 import build_backbone
from mirror_perception.segmentation.manifest import (
    describe_graph,
    read_manifest,
    verified,
    write_manifest,
)


def assemble(heads_folder: Path, target: Path, backbone_folder: Path | None = None) -> None:
    manifest = read_manifest(heads_folder)
    assert manifest.backbone is not None
    graph, image = manifest.graphs["fp32"], manifest.inputs["image"]
    heads = onnx.load(verified(heads_folder / graph.file, graph.sha256, "install the model again"))
    with new_folder(target) as out, tqdm(desc=f"Preparing {manifest.name}", total=3) as progress:
        weights = load_weights(manifest.backbone, backbone_folder)
        progress.update()
        backbone = build_backbone(weights, (image.width, image.height), manifest.backbone.layers)
        onnx.save(_join(backbone, heads), out / "fp32.onnx")
        progress.update()
        quantize(out / "fp32.onnx", out / "int8.onnx")
        whole = msgspec.structs.replace(
            manifest,
            backbone=None,
            graphs={name: describe_graph(out / f"{name}.onnx") for name in ("fp32", "int8")},
        )
        write_manifest(out, whole)
        progress.update()


def quantize(source: Path, target: Path) -> None:
    """INT8 for the backbone's linear layers, with activation ranges found anew on each frame."""
    # The first block's activations have outliers that 8 bits cannot hold beside the rest.
    linear = [
        node.name
        for node in onnx.load(source).graph.node
        if node.name.startswith("backbone/encoder.") and ".layer.0." not in node.name
    ]
    with _quiet():
        # Full-range weights overflow the 16-bit sums of x86 CPUs that lack VNNI.
        quantize_dynamic(
            source, target, ["MatMul"], True, reduce_range=True, nodes_to_quantize=linear
        )


def _join(backbone: onnx.ModelProto, heads: onnx.ModelProto) -> onnx.ModelProto:
    """Heads read the backbone's `features`, and may read its `image` too."""
    graph, shared = backbone.graph, ("features", "image")
    graph.node.extend(heads.graph.node)
    graph.initializer.extend(heads.graph.initializer)
    graph.input.extend(value for value in heads.graph.input if value.name not in shared)
    graph.ClearField("output")
    graph.output.extend(heads.graph.output)
    return backbone


@contextmanager
def _quiet() -> Iterator[None]:
    """The quantiser gives the root logger advice that is meant for developers."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
