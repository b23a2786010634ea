"""Joins trained heads to their backbone, making a model folder that stands alone."""

from pathlib import Path

import msgspec
import onnx
from tqdm import tqdm

from mirror_perception.files import new_folder
from mirror_perception.segmentation.backbone import load_weights
from mirror_perception.segmentation.dinov2 import build_backbone
from mirror_perception.segmentation.graphs import keep_outputs, quantize_backbone, to_half
from mirror_perception.segmentation.manifest import (
    PRECISIONS,
    Backbone,
    Input,
    describe_graph,
    read_manifest,
    verified,
    write_manifest,
)


def assemble(heads_folder: Path, target: Path, backbone_folder: Path | None = None) -> None:
    manifest = read_manifest(heads_folder)
    assert manifest.backbone is not None
    graph = manifest.graphs["fp32"]
    heads = onnx.load(verified(heads_folder / graph.file, graph.sha256, "install the model again"))
    with new_folder(target) as out, tqdm(desc=f"Preparing {manifest.name}", total=3) as progress:
        whole = join(heads, manifest.backbone, manifest.inputs["image"], backbone_folder)
        onnx.save(keep_outputs(whole, manifest.outputs), out / "fp32.onnx")
        progress.update()
        onnx.save(to_half(whole), out / "fp16.onnx")
        progress.update()
        quantize_backbone(out / "fp32.onnx", out / "int8.onnx")
        graphs = {name: describe_graph(out / f"{name}.onnx") for name in PRECISIONS}
        write_manifest(out, msgspec.structs.replace(manifest, backbone=None, graphs=graphs))
        progress.update()


def join(
    heads: onnx.ModelProto, backbone: Backbone, image: Input, backbone_folder: Path | None
) -> onnx.ModelProto:
    """Heads read the backbone's `features`, and may read its `image` too."""
    weights = load_weights(backbone, backbone_folder)
    model = build_backbone(weights, (image.width, image.height), backbone.layers)
    graph, shared = model.graph, ("features", "image")
    graph.node.extend(heads.graph.node)
    graph.initializer.extend(heads.graph.initializer)
    graph.input.extend(value for value in heads.graph.input if value.name not in shared)
    graph.ClearField("output")
    graph.output.extend(heads.graph.output)
    return model
