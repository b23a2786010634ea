"""Turns a checkpoint into a model folder."""

import logging
import tempfile
import warnings
from pathlib import Path

import onnx
import torch

from mirror_perception.errors import ModelError
from mirror_perception.files import new_folder, require_unused
from mirror_perception.segmentation.assembly import assemble
from mirror_perception.segmentation.backbone import DINOV2_SMALL
from mirror_perception.segmentation.dinov2 import IR_VERSION, OPSET
from mirror_perception.segmentation.manifest import Input, Manifest, describe_graph, write_manifest
from mirror_training.checkpoint import Checkpoint
from mirror_training.networks.compact import (
    DEPTH_SIZE,
    FEATURES,
    IMAGE_SIZE,
    TOKEN_GRID,
    CompactHeads,
)


def export(
    checkpoint: Checkpoint, target: Path, terms: str, backbone_folder: Path | None = None
) -> None:
    """A folder that runs anywhere as it is."""
    require_unused(target)
    with tempfile.TemporaryDirectory() as heads:
        export_heads(checkpoint, Path(heads), terms)
        assemble(Path(heads), target, backbone_folder)


def export_heads(checkpoint: Checkpoint, target: Path, terms: str) -> None:
    """A small folder with the trained weights alone. It gets its backbone on first use."""
    if checkpoint.network != "compact":
        raise ModelError(f"this release cannot export a {checkpoint.network} checkpoint")
    classes = checkpoint.arguments["classes"]
    heads = CompactHeads(classes)
    heads.load_state_dict(checkpoint.weights)
    examples = {
        "features": torch.zeros(1, FEATURES, *TOKEN_GRID[::-1]),
        "image": torch.zeros(1, *IMAGE_SIZE[::-1], 3, dtype=torch.uint8),
        "depth": torch.zeros(1, *DEPTH_SIZE[::-1]),
    }
    with new_folder(target) as out:
        onnx.save(
            _to_onnx(heads, examples, ["mirror", "materials"][: 1 + bool(classes)]),
            out / "heads.onnx",
        )
        manifest = Manifest(
            name="compact",
            inputs={"image": Input(*IMAGE_SIZE), "depth": Input(*DEPTH_SIZE)},
            outputs=("mirror", "materials") if classes else ("mirror",),
            classes=tuple(classes),
            graphs={"fp32": describe_graph(out / "heads.onnx")},
            cpu_precision="int8",
            backbone=DINOV2_SMALL,
            origin=checkpoint.origin,
            terms=terms,
        )
        write_manifest(out, manifest)


def _to_onnx(
    network: torch.nn.Module, examples: dict[str, torch.Tensor], outputs: list[str]
) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            tuple(examples.values()),
            input_names=list(examples),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    # The exporter's notes hold stack traces, and with them the paths of the exporting machine.
    graph = model.graph
    for item in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    return model
