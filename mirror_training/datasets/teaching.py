"""Adds other models' answers to the labels of a folder, for a student to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_folder
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import UNKNOWN
from mirror_perception.core.settings import Settings
from mirror_perception.detection.calibration import likely_regions
from mirror_perception.inference.models.backbone import install
from mirror_perception.inference.models.inputs import fit_labels
from mirror_perception.inference.models.manifest import Manifest, read_manifest
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import find_model
from mirror_perception.inference.network import load_network
from mirror_perception.recordings.folder import color_folder
from mirror_perception.recordings.images import read_labels, read_mask, write_image
from mirror_training.checkpoint import Checkpoint
from mirror_training.datasets.fixed_views import GRID
from mirror_training.datasets.labelled import Example, Source
from mirror_training.datasets.views import cut
from mirror_training.networks.base import Network
from mirror_training.networks.large import Large

_LAYERS = {"mirror": "mirror_probability", "glass": "glass_probability", "materials": "labels"}
_LINKED = ("image", "depth", "camera.yaml")
"""With these beside the teacher's masks, `export` can calibrate the student against them."""


@dataclass(frozen=True)
class Teacher:
    manifest: Manifest
    outputs: tuple[str, ...]
    """Those that the student takes from it."""
    answer: Callable[[Example], dict[str, Array]]
    """Gives each of them as an (h, w) array."""


def manifests(names: Sequence[str]) -> list[Manifest]:
    return [read_manifest(find_model(name)) for name in names]


def open_teachers(
    names: Sequence[str], wanted: Sequence[str], backbone_folder: Path | None
) -> list[Teacher]:
    """Where two give the same output, the first is taken."""
    teachers: list[Teacher] = []
    for name in names:
        model = Model(find_model(name), str(backbone_folder or ""))
        taken = [output for teacher in teachers for output in teacher.outputs]
        outputs = tuple(o for o in wanted if o in model.manifest.outputs and o not in taken)
        if not outputs:
            raise InputError(f"the teacher {name} gives nothing that the student still needs")
        teachers.append(Teacher(model.manifest, outputs, _answering(model, outputs)))
    return teachers


def _answering(model: Model, outputs: Sequence[str]) -> Callable[[Example], dict[str, Array]]:
    if model.manifest.name == Large.name and model.manifest.backbone:
        install(model.manifest.backbone, model.backbone_folder)
        return partial(_from_features, Checkpoint.load(model.folder).build())
    network = load_network(model, "auto", "auto")

    def answer(example: Example) -> dict[str, Array]:
        depth = None if example.depth is None else Depth(example.depth)
        return network.infer(Frame(example.color, depth, example.camera), outputs)

    return answer


def _from_features(network: Network, example: Example) -> dict[str, Array]:
    """On the view that `large` trains on, so that features which are cached serve again."""
    view = cut(example, GRID)
    outputs = network.predict({name: view[name][None] for name in network.inputs})
    return {name: batch[0] for name, batch in outputs.items()}


def taught(source: Source, teachers: Sequence[Teacher], target: Path) -> Source:
    """`source` with the teachers' answers, which are kept in `target`.

    A `target` that is there already is taken as it is, so that a run resumes on the same labels.
    """
    if not teachers or source.rendered:
        return source
    finds_mirrors = any("mirror" in teacher.outputs for teacher in teachers)
    needs_masks = finds_mirrors and not source.has_masks and bool(color_folder(source.path))
    if not target.exists():
        with new_folder(target) as out:
            for path in (source.path / part for part in _LINKED):
                if needs_masks and path.exists():
                    (out / path.name).symlink_to(path.resolve())
            for name in tqdm(source.names, f"Labelling {source.path.name}", unit="picture"):
                for layer, image in _layers(source.read(name), teachers, needs_masks).items():
                    write_image(out / layer / f"{name}.png", image)
    source = replace(source, load=partial(_with_answers, source.load, target))
    return replace(source, path=target, has_masks=True) if needs_masks else source


def _layers(example: Example, teachers: Sequence[Teacher], with_mask: bool) -> dict[str, Array]:
    layers = {}
    size = size_of(example.color)
    for teacher in teachers:
        answers = teacher.answer(example)
        for output in teacher.outputs:
            if output == "materials":
                image = fit_labels(answers[output].astype(np.uint8), size)
            else:
                image = cv2.resize(np.rint(255 * answers[output]).astype(np.uint8), size)
            layers[_LAYERS[output]] = image
        if with_mask and "mirror" in teacher.outputs:
            layers["mask"] = _mask(answers["mirror"], teacher.manifest, example)
    return layers


def _mask(probability: Array, manifest: Manifest, example: Example) -> Array:
    has_depth = example.depth is not None
    threshold = Settings().mirror_threshold
    kept, level = likely_regions(probability, manifest.calibration, threshold, has_depth)
    return np.asarray(cv2.resize(kept, size_of(example.color)) >= level)


def _with_answers(load: Callable[[str], Example], folder: Path, name: str) -> Example:
    """A material label of the folder's own wins over the teacher's."""

    def stored(layer: str, read: Callable[[Path], Array] = read_labels) -> Array | None:
        path = folder / layer / f"{name}.png"
        return read(path) if path.exists() else None

    example = load(name)
    materials = stored(_LAYERS["materials"])
    if materials is None:
        materials = example.materials
    elif example.materials is not None:
        own = fit_labels(example.materials, size_of(materials))
        materials = np.where(own == UNKNOWN, materials, own)
    return replace(
        example,
        mask=stored("mask", read_mask) if example.mask is None else example.mask,
        materials=materials,
        taught_mirror=stored(_LAYERS["mirror"]),
        taught_glass=stored(_LAYERS["glass"]),
    )
