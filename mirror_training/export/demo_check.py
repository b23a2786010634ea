"""Tries a model on the demo clip. `auto` takes only a model that passed."""

import logging
from pathlib import Path

import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.inference.models.graphs import quiet
from mirror_perception.inference.models.manifest import Check, Manifest
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder, Layer
from mirror_perception.recordings.images import read_mask
from mirror_training.evaluation.depth import is_false_wall
from mirror_training.evaluation.masks import MaskScores

_LEAST_IOU = 0.5
_FEWEST_CLASSES = 3

_log = logging.getLogger(__name__)


def check_on_demo(folder: Path, manifest: Manifest) -> Check:
    _log.info("Trying %s on the demo clip", manifest.name)
    model, backend = str(folder), "torch" if manifest.torchscript else "onnxruntime"
    # Heads are joined to their backbone for each precision, so take the one that will be used.
    precision = "auto" if manifest.backbone else "fp32"
    with quiet():
        if "mirror" in manifest.outputs:
            return _finds_the_mirror(Settings(model, "none", backend, precision))
        return _gives_several_classes(Settings("none", model, backend, precision))


def _finds_the_mirror(settings: Settings) -> Check:
    clip, labels, pipeline = FrameFolder(DEMO_CLIP), Layer(DEMO_CLIP / "mask"), Pipeline(settings)
    scores, walls = MaskScores(), 0
    for name in clip.names[::2]:
        frame, label = clip.read(name), read_mask(labels[name])
        result = pipeline.process(frame)
        if label.any():
            scores.add(result.mask, label)
        elif frame.depth and result.depth:
            walls += is_false_wall(frame.depth.metres, result.depth.metres)
    iou = scores.pooled_iou
    assert iou is not None
    return Check(
        iou >= _LEAST_IOU and not walls,
        f"IoU {iou:.2f} on the mirror ({_LEAST_IOU} is needed); false walls: {walls}",
    )


def _gives_several_classes(settings: Settings) -> Check:
    clip, segmenter = FrameFolder(DEMO_CLIP), Segmenter(settings)
    network = segmenter.networks["materials"]
    labels = [
        network.infer(clip.read(name), ["materials"])["materials"] for name in clip.names[::9]
    ]
    count = int(np.sum(np.unique(labels, return_counts=True)[1] >= 0.01 * np.size(labels)))
    return Check(
        count >= _FEWEST_CLASSES,
        f"classes that cover 1% or more: {count} ({_FEWEST_CLASSES} are needed)",
    )
