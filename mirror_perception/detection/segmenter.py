"""Runs the chosen models on a frame, and brings their outputs to its size."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import same_aspect, size_of, turned_image
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import GLASS, MATERIALS, MIRROR, UNKNOWN
from mirror_perception.core.patches import Patches
from mirror_perception.core.settings import Settings
from mirror_perception.detection.calibration import likely_regions
from mirror_perception.detection.choice import choose_networks
from mirror_perception.detection.refinement import dense_crf, require_crf, seconded
from mirror_perception.inference.models.inputs import fit_color, fit_labels
from mirror_perception.inference.network import Network


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What the networks made of a frame. Images are (H, W), at the frame's size."""

    mask: Array
    probability: Array
    """float32: the mirror model's own."""
    refined: Array | None
    """float32: after the CRF, if it ran."""
    materials: Array | None
    """uint8 material indices."""
    faint: Callable[[], Array]
    """Makes the mask of the detections that fell short of the threshold, but not by much."""
    is_given: bool = False
    """Whether the mask is the caller's, and not a network's."""
    glass: Array | None = None
    """float32: the probability of clear glass, if a network that ran knows glass."""


class Segmenter:
    def __init__(self, settings: Settings, *, is_survey: bool = False) -> None:
        if settings.refine == "crf":
            require_crf()
        names = {"mirror": settings.mirror_model, "materials": settings.material_model}
        names = {output: name for output, name in names.items() if name != "none"}
        self.networks = choose_networks(names, settings, is_survey=is_survey)
        self.uses = {o: f"{n.manifest.name} on {n.backend}" for o, n in self.networks.items()}
        """In words, what gives each output."""
        labeller = self.networks.get("materials")
        self.retune(settings)

        known = labeller.manifest.classes if labeller else ()
        named = settings.named_materials or known
        if labeller and (absent := [name for name in named if name not in (*known, "mirror")]):
            raise InputError(
                f"{labeller.manifest.name} never gives {absent[0]}, only {', '.join(known)}"
            )
        given = [m.index for m in MATERIALS if m.name in named]
        self.legend = [m for m in MATERIALS if labeller and m.index in (*given, MIRROR, GLASS)]
        """Every class that a material image can hold; empty when there is no material model."""
        self._published = np.full(256, UNKNOWN, np.uint8)
        self._published[given] = given

    def retune(self, settings: Settings) -> None:
        """Takes over the thresholds, from the next frame on."""
        labeller = self.networks.get("materials")
        if settings.second_opinion and not (labeller and "reflective" in labeller.manifest.outputs):
            raise InputError("second_opinion needs a material_model that has scores: dms46")
        self._settings = settings

    def segment(
        self, frame: Frame, *, mask: Array | None = None, materials: bool = True
    ) -> Segmentation:
        """`mask`, (H, W) bool at any scale, stands in for the mirror model."""
        if mask is not None and not same_aspect(size_of(mask), frame.size):
            raise InputError(
                "the mask is {}x{} but the frame is {}x{}".format(*size_of(mask), *frame.size)
            )
        settings, is_given = self._settings, mask is not None
        doubts = bool(settings.second_opinion)
        outputs = self._infer(frame, mirror=not is_given, materials=materials, reflective=doubts)
        seen = np.asarray(outputs.get("mirror", [[0]]) if mask is None else mask, np.float32)
        finder = None if is_given else self.networks.get("mirror")
        calibration = finder.manifest.calibration if finder else None
        probability, threshold = cv2.resize(seen, frame.size), settings.mirror_threshold

        def regions(least: float) -> tuple[Array, float]:
            kept, level = likely_regions(seen, calibration, least, frame.depth is not None)
            return probability if kept is seen else cv2.resize(kept, frame.size), level

        def checked(found: Array) -> Array:
            if "reflective" not in outputs:
                return found
            reflective = cv2.resize(outputs["reflective"], frame.size)
            return seconded(found, reflective, settings.second_opinion)

        (kept, outline), refined = regions(threshold), None
        if settings.refine == "crf":
            kept = refined = dense_crf(fit_color(frame.color, frame.size), kept)
        sure = kept >= outline

        def faint() -> Array:
            wider = np.greater_equal(*regions(threshold**2))
            if finder is None or np.count_nonzero(wider) == np.count_nonzero(sure):
                return np.zeros_like(sure)
            return checked(wider & ~Patches(wider).touching(sure))

        labels = self._labels(outputs, frame) if "materials" in outputs else None
        glass = cv2.resize(outputs["glass"], frame.size) if "glass" in outputs else None
        return Segmentation(checked(sure), probability, refined, labels, faint, is_given, glass)

    @property
    def labels_apart(self) -> bool:
        """Whether materials have a network of their own, which finding mirrors does not need."""
        labeller = self.networks.get("materials")
        return (
            labeller not in (None, self.networks.get("mirror"))
            and not self._settings.second_opinion
        )

    def label(self, frame: Frame) -> Array:
        """Materials alone."""
        return self._labels(_upright(self.networks["materials"], frame, ["materials"]), frame)

    def _labels(self, outputs: dict[str, Array], frame: Frame) -> Array:
        return fit_labels(self._published[outputs["materials"].astype(np.uint8)], frame.size)

    def _infer(self, frame: Frame, **wanted: bool) -> dict[str, Array]:
        outputs: dict[str, Array] = {}
        sources = {**self.networks, "reflective": self.networks.get("materials")}
        # The mirror model comes first, so its glass is preferred to the material model's.
        for network in dict.fromkeys(self.networks.values()):
            names = [name for name, n in sources.items() if n is network and wanted[name]]
            if not names:
                continue
            if "glass" in network.manifest.outputs and "glass" not in outputs:
                names.append("glass")
            outputs |= _upright(network, frame, names)
            if "materials" in names and "glass" in network.manifest.classes:
                # A model without scores, such as Apple's own module, still has the class.
                outputs.setdefault("glass", (outputs["materials"] == GLASS).astype(np.float32))
        return outputs


def _upright(network: Network, frame: Frame, names: list[str]) -> dict[str, Array]:
    """The networks know upright pictures, so that of a turned camera is turned back for them."""
    turns = frame.mount.quarter_turns if frame.mount else 0
    if not turns:
        return network.infer(frame, names)

    depth = frame.depth and Depth(turned_image(frame.depth.raw, -turns), frame.depth.scale)
    camera = frame.camera and frame.camera.turned(-turns)
    outputs = network.infer(Frame(turned_image(frame.color, -turns), depth, camera), names)
    return {name: turned_image(image, turns) for name, image in outputs.items()}
