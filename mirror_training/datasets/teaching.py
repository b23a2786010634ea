"""Labels frame folders with other models' answers, for `compact` to learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_folder
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.inference.models.manifest import Manifest, read_manifest
from mirror_perception.inference.models.store import find_model
from mirror_perception.recordings.folder import FrameFolder, color_folder
from mirror_perception.recordings.images import write_image
from mirror_training.datasets.labelled import Source, open_source

Teacher = Callable[[Frame], Array]
"""Gives one layer of a frame, at the frame's size."""

_LAYER_OF = {"mirror": "mask", "materials": "labels"}
_LINKED = ("image", "depth", "camera.yaml", "mask", "labels", "objects")


def manifests(names: Sequence[str]) -> list[Manifest]:
    return [read_manifest(find_model(name)) for name in names]


def open_teachers(names: Sequence[str], backbone_folder: Path | None) -> dict[str, Teacher]:
    """By the layer that each gives. Where two give the same, the first is taken."""
    teachers: dict[str, Teacher] = {}
    for name, manifest in zip(names, manifests(names), strict=True):
        layers = {layer for output, layer in _LAYER_OF.items() if output in manifest.outputs}
        if not (layers := layers - set(teachers)):
            raise InputError(f"the teacher {name} gives nothing that those before it do not")
        labeller = name if "labels" in layers else "none"
        finder = name if "mask" in layers else "none"
        settings = Settings(finder, labeller, backbone_folder=str(backbone_folder or ""))
        teachers |= _teachers(Segmenter(settings), layers)
    return teachers


def _teachers(segmenter: Segmenter, layers: set[str]) -> dict[str, Teacher]:
    both: dict[str, Teacher] = {
        "mask": lambda frame: segmenter.segment(frame, materials=False).mask,
        "labels": segmenter.label,
    }
    return {layer: both[layer] for layer in layers}


def taught(source: Source, teachers: Mapping[str, Teacher], target: Path) -> Source:
    """A frame folder at `target` that links to `source`, and has the layers that it lacked.

    One that is there already is taken as it is, so that a run resumes on the same labels.
    """
    lacking = {layer: t for layer, t in teachers.items() if not (source.path / layer).is_dir()}
    if not lacking or source.rendered or not color_folder(source.path):
        return source
    if not target.exists():
        folder = FrameFolder(source.path)
        with new_folder(target) as out:
            for path in (p for part in _LINKED if (p := source.path / part).exists()):
                (out / path.name).symlink_to(path.resolve())
            for name in tqdm(source.names, f"Labelling {source.path.name}", unit="picture"):
                frame = folder.read(name, like=source.read(name).mask)
                for layer, teacher in lacking.items():
                    write_image(out / layer / f"{name}.png", teacher(frame))
    return replace(open_source(target), names=source.names)
