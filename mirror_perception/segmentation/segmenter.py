"""Chooses the models for mirrors and materials, and runs them on frames."""

import logging
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.errors import InputError, ModelError
from mirror_perception.frame import Frame
from mirror_perception.geometry.camera import same_aspect, size_of
from mirror_perception.materials import MATERIALS, MIRROR, Material
from mirror_perception.segmentation.inputs import fit_labels
from mirror_perception.segmentation.manifest import read_manifest
from mirror_perception.segmentation.network import Network
from mirror_perception.segmentation.store import find_model
from mirror_perception.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What the networks made of a frame, at the frame's size."""

    probability: Array
    """(H, W) float32: that a pixel shows a mirror."""
    materials: Array | None = None
    """(H, W) uint8 material indices."""


class Segmenter:
    def __init__(self, settings: Settings, *, find_mirrors: bool = True) -> None:
        """`find_mirrors=False` loads no mirror model, for callers who bring their own masks."""
        names = {"mirror": settings.mirror_model} if find_mirrors else {}
        if settings.material_model != "none":
            names["materials"] = settings.material_model
        folders = {output: _choose(output, name) for output, name in names.items()}
        loaded = {folder: Network(folder, settings) for folder in set(folders.values())}
        self.networks = {output: loaded[folder] for output, folder in folders.items()}
        self.uses = {o: f"{n.manifest.name} on {n.backend}" for o, n in self.networks.items()}
        """In words, what gives each output."""
        for output, use in self.uses.items():
            reason = " (auto takes the model that ships)" if names[output] == "auto" else ""
            _log.info("%s model: %s%s", output.title(), use, reason)

    @property
    def legend(self) -> tuple[Material, ...]:
        """Every class that a material image can hold; empty when there is no material model."""
        if "materials" not in self.networks:
            return ()
        classes = self.networks["materials"].manifest.classes
        return tuple(m for m in MATERIALS if m.name in classes or m.index == MIRROR)

    def segment(
        self, frame: Frame, *, mask: Array | None = None, materials: bool = True
    ) -> Segmentation:
        """`mask`, (H, W) bool at any scale, stands in for the mirror model."""
        if mask is not None and not same_aspect(size_of(mask), frame.size):
            raise InputError(
                "the mask is {}x{} but the frame is {}x{}".format(*size_of(mask), *frame.size)
            )
        wanted = {"mirror": mask is None, "materials": materials}
        outputs: dict[str, Array] = {}
        for network in set(self.networks.values()):
            names = [name for name, n in self.networks.items() if n is network and wanted[name]]
            outputs |= network.infer(frame, names) if names else {}
        probability = (outputs["mirror"] if mask is None else mask).astype(np.float32)
        if not np.isfinite(probability).all():
            raise ModelError("the mirror model gave values that are not finite")
        labels = outputs.get("materials")
        return Segmentation(
            cv2.resize(probability, frame.size),
            None if labels is None else fit_labels(labels.astype(np.uint8), frame.size),
        )


def _choose(output: str, name: str) -> Path:
    folder = find_model("compact" if name == "auto" else name)
    gives = read_manifest(folder).outputs
    if output not in gives:
        raise ModelError(f"model {name!r} gives {' and '.join(gives)}, not {output}")
    return folder
