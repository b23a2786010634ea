"""Joins a model that is only heads to its backbone. Each precision is written on first use."""

import hashlib
import logging
from pathlib import Path

import onnx
from filelock import FileLock

from mirror_perception.core.camera import Size
from mirror_perception.core.files import new_file, sha256
from mirror_perception.inference.models.backbone import load_weights
from mirror_perception.inference.models.dinov2 import build_backbone, in_int8
from mirror_perception.inference.models.graphs import keep_outputs, load_graph, to_half
from mirror_perception.inference.models.home import home, writing_at_home
from mirror_perception.inference.models.manifest import Backbone, GraphFile, Precision

_log = logging.getLogger(__name__)


def joined_file(
    name: str, heads: GraphFile, backbone: Backbone, precision: Precision, source: Path | None
) -> GraphFile:
    """`source` is a folder with the backbone's weights, in place of a download."""
    parts = f"{heads.sha256}{backbone.sha256}{backbone.layers}"
    key = hashlib.sha256(parts.encode()).hexdigest()[:12]
    folder = home() / "prepared" / f"{name}-{key}" / precision
    if found := _sound_graph(folder, heads):
        return found
    with writing_at_home(name):
        folder.mkdir(parents=True, exist_ok=True)
        # Two cameras' nodes start at the same moment.
        with FileLock(folder / ".lock"):
            if found := _sound_graph(folder, heads):
                return found
            _log.info("Preparing %s in %s. This happens once.", name, folder)
            size = heads.image.width, heads.image.height
            model = joined(load_graph(heads.path), backbone, size, source)
            data = in_precision(model, backbone, precision).SerializeToString()
            checksum = hashlib.sha256(data).hexdigest()
            with new_file(folder / f"{checksum}.onnx") as staging:
                staging.write_bytes(data)
    return GraphFile(folder / f"{checksum}.onnx", checksum, heads.image)


def joined(
    heads: onnx.ModelProto, backbone: Backbone, size: Size, source: Path | None = None
) -> onnx.ModelProto:
    """Heads read the backbone's `features`, and may read its `image` too."""
    model = build_backbone(load_weights(backbone, source), size, backbone.layers)
    graph = model.graph
    graph.node.extend(heads.graph.node)
    graph.initializer.extend(heads.graph.initializer)
    graph.input.extend(each for each in heads.graph.input if each.name not in ("features", "image"))
    graph.ClearField("output")
    graph.output.extend(heads.graph.output)
    return keep_outputs(model, [output.name for output in graph.output])


def in_precision(
    model: onnx.ModelProto, backbone: Backbone, precision: Precision
) -> onnx.ModelProto:
    if precision == "int8":
        return in_int8(model, backbone.name)
    return to_half(model) if precision == "fp16" else model


def _sound_graph(folder: Path, heads: GraphFile) -> GraphFile | None:
    """A graph is named by its checksum."""
    for path in folder.glob("*.onnx"):
        if sha256(path) == path.stem:
            return GraphFile(path, path.stem, heads.image)
    return None
