"""Scores material labels on photos in the DMS layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mirror_perception.arrays import Array
from mirror_perception.errors import InputError
from mirror_perception.frame import Frame
from mirror_perception.geometry.camera import size_of
from mirror_perception.materials import MATERIALS, UNKNOWN
from mirror_perception.pipeline import Pipeline
from mirror_perception.segmentation.inputs import fit_labels
from mirror_perception.settings import Settings
from mirror_training.datasets.labelled import open_source


class MaterialScores:
    """One confusion matrix over all labelled pixels. Answering "unknown" counts as wrong."""

    def __init__(self, classes: Sequence[int]) -> None:
        self._classes = list(classes)
        self._confusion = np.zeros((UNKNOWN + 1, UNKNOWN + 1), np.int64)

    def add(self, found: Array, label: Array) -> None:
        scored = np.isin(label, self._classes)
        cells = label[scored].astype(int) * (UNKNOWN + 1) + found[scored]
        self._confusion += np.bincount(cells, minlength=self._confusion.size).reshape(
            UNKNOWN + 1, -1
        )

    def summary(self) -> dict[str, str]:
        right, labelled = self._confusion.diagonal(), self._confusion.sum(axis=1)
        present = np.flatnonzero(labelled)
        if not len(present):
            raise InputError("the labels hold none of the model's classes")
        accuracy = right[present] / labelled[present]
        overlap = right[present] / (labelled + self._confusion.sum(axis=0) - right)[present]
        return {
            "classes scored": str(len(present)),
            "pixel accuracy": f"{right.sum() / labelled.sum():.3f}",
            "mean class accuracy": f"{accuracy.mean():.3f}",
            "mean IoU": f"{overlap.mean():.3f}",
        } | {
            f"  {MATERIALS[index].name}": f"accuracy {share:.3f}, IoU {iou:.3f}"
            for index, share, iou in zip(present, accuracy, overlap, strict=True)
        }


def evaluate_photos(path: Path, split: str, settings: Settings) -> dict[str, str]:
    """Over the classes that the material model was trained on."""
    source, pipeline = open_source(path, split), Pipeline(settings)
    if not pipeline.segmenter.legend:
        raise InputError("scoring materials needs a material model")
    classes = pipeline.segmenter.networks["materials"].manifest.classes
    scores = MaterialScores([material.index for material in MATERIALS if material.name in classes])
    for name in tqdm(source.names, "Scoring", unit="photo"):
        example = source.read(name)
        found = pipeline.process(Frame(example.color)).materials
        assert found is not None
        assert example.materials is not None
        scores.add(fit_labels(found, size_of(example.materials)), example.materials)
    return {"photos": str(len(source.names))} | scores.summary()
