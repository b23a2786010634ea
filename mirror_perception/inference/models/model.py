"""A model folder that is ready to run."""

import hashlib
import logging
from pathlib import Path
from typing import cast

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.models.joining import joined_file
from mirror_perception.inference.models.manifest import (
    WEIGHTS,
    Graph,
    GraphFile,
    Precision,
    read_manifest,
    verified,
)

_REMEDY = "install it again"

_log = logging.getLogger(__name__)


class Model:
    def __init__(self, source: Path, backbone_folder: str = "") -> None:
        self.folder = source
        self.manifest = read_manifest(source)
        self.backbone_folder = Path(backbone_folder).expanduser() if backbone_folder else None

    def precision(self, asked: str, *, on_gpu: bool) -> Precision:
        manifest = self.manifest
        if asked == "auto":
            return manifest.gpu_precision if on_gpu else manifest.cpu_precision
        precision = cast(Precision, asked)
        if (check := manifest.checks.get(precision)) and not check.passed:
            _log.warning("%s in %s failed its check: %s", manifest.name, asked, check.finding)
        return precision

    def graph(self, precision: Precision) -> GraphFile:
        name, graphs = self.manifest.name, self.manifest.graphs
        if not graphs:
            raise ModelError(f"{name} was imported as a TorchScript module, which only torch runs")
        if backbone := self.manifest.backbone:
            heads = self.file(graphs["fp32"])
            return joined_file(name, heads, backbone, precision, self.backbone_folder)
        if precision not in graphs:
            raise ModelError(f"{name} has no {precision} graph, only {', '.join(graphs)}")
        return self.file(graphs[precision])

    def file(self, graph: Graph) -> GraphFile:
        path = verified(self.folder / graph.file, graph.sha256, _REMEDY)
        identity, shared = graph.sha256, self.manifest.weights_sha256
        if shared is not None:
            verified(self.folder / WEIGHTS, shared, _REMEDY)
            identity = hashlib.sha256(f"{identity}{shared}".encode()).hexdigest()
        # Runtimes refuse shared weights that a link leads to, as `--symlink-install` leaves them.
        return GraphFile(path.resolve(), identity, self.manifest.inputs["image"])
