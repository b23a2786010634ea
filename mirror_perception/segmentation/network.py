"""One model folder, loaded on a backend."""

from collections.abc import Sequence
from pathlib import Path

from mirror_perception.arrays import Array
from mirror_perception.backends import open_runner
from mirror_perception.errors import ModelError
from mirror_perception.frame import Frame
from mirror_perception.segmentation.inputs import fit_color, fit_depth
from mirror_perception.segmentation.manifest import read_manifest, verified
from mirror_perception.segmentation.store import prepare
from mirror_perception.settings import Settings


class Network:
    def __init__(self, source: Path, settings: Settings) -> None:
        backbone = Path(settings.backbone_folder).expanduser() if settings.backbone_folder else None
        folder = prepare(source, backbone)
        self.manifest = manifest = read_manifest(folder)
        precision = manifest.cpu_precision if settings.precision == "auto" else settings.precision
        if precision not in manifest.graphs:
            raise ModelError(
                f"{manifest.name} has no {precision} graph, only {', '.join(manifest.graphs)}"
            )
        graph = manifest.graphs[precision]
        remedy = "copy the model again" if folder == source else f"delete {folder} to rebuild it"
        path = verified(folder / graph.file, graph.sha256, remedy)
        self._runner = open_runner(path, settings.backend)
        self.backend = f"{self._runner.name} {precision}"

    def infer(self, frame: Frame, outputs: Sequence[str]) -> dict[str, Array]:
        """Each named output as an (h, w) array, at the network's own resolution."""
        sizes = {name: (spec.width, spec.height) for name, spec in self.manifest.inputs.items()}
        inputs = {"image": fit_color(frame.color, sizes["image"])[None]}
        if "depth" in sizes:
            metres = None if frame.depth is None else frame.depth.metres
            inputs["depth"] = fit_depth(metres, sizes["depth"])[None]
        return {name: batch[0] for name, batch in self._runner.run(inputs, outputs).items()}
