"""Scores material labels on photos in the DMS layout."""

from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from mirror_perception.core.camera import size_of
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.inference.models.inputs import fit_labels
from mirror_training.datasets.labelled import open_source
from mirror_training.evaluation.materials import COLUMNS, MaterialScores
from mirror_training.evaluation.tables import DMS_ROWS, table


def evaluate_photos(path: Path, split: str, settings: Settings) -> dict[str, str]:
    """The material model alone, over its own classes or those that the settings name."""
    source, segmenter = open_source(path, split), Segmenter(replace(settings, mirror_model="none"))
    if "materials" not in segmenter.networks:
        raise InputError("scoring materials needs a material model")
    network = segmenter.networks["materials"]
    scores = MaterialScores(settings.named_materials or network.manifest.classes)
    for name in tqdm(source.names, "Scoring", unit="photo"):
        example = source.read(name)
        assert example.materials is not None
        found = network.infer(Frame(example.color), ["materials"])["materials"].astype("uint8")
        scores.add(fit_labels(found, size_of(example.materials)), example.materials)
    if scores.paper_row is None:
        raise InputError(f"the labels of {path} hold none of the model's classes")
    ours = {f"ours: {segmenter.uses['materials']}": scores.paper_row}
    return (
        {"photos": f"{len(source.names)} of {split}", "classes scored": str(len(scores.by_class))}
        | table("all classes", COLUMNS, {**ours, **DMS_ROWS})
        | table("each class", ("accuracy", "class IoU"), scores.by_class)
    )
