"""Reads labelled folders of each layout into one kind of example."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, same_aspect, size_of
from mirror_perception.core.errors import InputError
from mirror_perception.core.materials import MATERIALS, UNKNOWN
from mirror_perception.inference.models.inputs import fit_labels
from mirror_perception.recordings.folder import (
    PHOTO_SUFFIXES,
    TERMS,
    FrameFolder,
    Layer,
    color_folder,
)
from mirror_perception.recordings.images import read_labels, read_mask, read_photo
from mirror_training.datasets.weak_labels import materials_from_objects

_log = logging.getLogger(__name__)
_INDEX_OF_TAXONOMY_ID = np.full(256, UNKNOWN, np.uint8)
_INDEX_OF_TAXONOMY_ID[[m.taxonomy_id for m in MATERIALS]] = [m.index for m in MATERIALS]


@dataclass(frozen=True, eq=False)
class Example:
    """A picture and whatever is known about it. Layers may differ in size, but not in view."""

    color: Array
    depth: Array | None = None
    """Metres, NaN for no reading."""
    mask: Array | None = None
    objects: Array | None = None
    """NYU's 40 classes, from 1."""
    materials: Array | None = None
    """Material indices, codes from `weak_labels`, or 255."""
    camera: Camera | None = None
    """At the depth's size."""
    glass: Array | None = None
    """Clear glass. None if nobody looked for any."""
    taught_mirror: Array | None = None
    """A teacher's probability, from 0 to 255, as is `taught_glass`."""
    taught_glass: Array | None = None

    @property
    def knows_mirrors(self) -> bool:
        return self.mask is not None or self.taught_mirror is not None

    @property
    def knows_glass(self) -> bool:
        return self.glass is not None or self.taught_glass is not None

    def __post_init__(self) -> None:
        for labels in (self.mask, self.objects, self.materials, self.glass):
            if labels is not None and not same_aspect(size_of(labels), size_of(self.color)):
                raise InputError(f"labels are {size_of(labels)}, the picture {size_of(self.color)}")


@dataclass(frozen=True)
class Source:
    """One labelled folder."""

    path: Path
    names: list[str]
    load: Callable[[str], Example]
    rendered: bool = False
    has_masks: bool = True

    @property
    def description(self) -> str:
        """For a model's manifest, which should not give the training machine's paths away."""
        folder = self.path.resolve()
        name = f"{folder.parent.name}/train" if folder.name == "train" else folder.name
        return f"{name} ({len(self.names)} {'rendered views' if self.rendered else 'pictures'})"

    @property
    def terms(self) -> str:
        if (file := self.path / TERMS).is_file():
            return " ".join(file.read_text("utf-8-sig", "replace").split())
        return "Apache-2.0." if self.rendered else "Its own terms, which it does not state."

    def read(self, name: str) -> Example:
        try:
            return self.load(name)
        except InputError as error:
            raise InputError(f"{self.path}, frame {name}: {error}") from error


def open_source(path: Path, split: str = "train", *, unlabelled: bool = False) -> Source:
    """A frame folder with `mask/` or `labels/`, or one split of a folder in the layout of MSD or
    DMS. With `unlabelled`, a frame folder may have neither."""
    if color_folder(path / split):
        path = path / split
    if (path / "labels" / split).is_dir():
        return _material_photos(path, split)
    has_masks, has_labels = (path / "mask").is_dir(), (path / "labels").is_dir()
    if color_folder(path) and (has_masks or has_labels or unlabelled):
        folder, rendered = FrameFolder(path), (path / "planes.jsonl").exists()
        masks, objects, labels, glass = map(folder.layer, ("mask", "objects", "labels", "glass"))
        load = partial(_frame, folder, masks, objects, labels, glass)
        return Source(path, folder.names, load, rendered, has_masks)
    raise InputError(
        f"{path} is not labelled data: it needs image/ with mask/, the same under {split}/, "
        f"or images/{split}/ with labels/{split}/. With a --teacher, image/ is enough"
    )


def held_out_split(path: Path, preferred: str) -> str:
    """`preferred` if a folder in the layout of MSD or DMS has that split, else the other one."""
    splits = (preferred, "test", "validation")
    return next(
        (s for s in splits if (path / s).is_dir() or (path / "images" / s).is_dir()), preferred
    )


def read_all(sources: Sequence[Source]) -> Iterator[tuple[Source, str, Example]]:
    """Reads every example once, so that a bad file stops a run at its start."""
    for source in sources:
        for name in tqdm(source.names, f"Reading {source.path.name}", unit="picture"):
            yield source, name, source.read(name)


def _frame(
    folder: FrameFolder,
    masks: Layer | None,
    objects: Layer | None,
    labels: Layer | None,
    glass: Layer | None,
    name: str,
) -> Example:
    mask = read_mask(masks[name]) if masks else None
    frame = folder.read(name, like=mask)
    things = read_labels(objects[name]) if objects else None
    materials = None if things is None else materials_from_objects(things)
    if labels is not None:
        given = read_labels(labels[name])
        implied = UNKNOWN if materials is None else fit_labels(materials, size_of(given))
        materials = np.where(given == UNKNOWN, implied, given)
    return Example(
        frame.color,
        None if frame.depth is None else frame.depth.metres,
        mask,
        things,
        materials,
        frame.camera,
        read_mask(glass[name]) if glass and name in glass else None,
    )


def _material_photos(path: Path, split: str) -> Source:
    photos, labels = Layer(path / "images" / split, PHOTO_SUFFIXES), Layer(path / "labels" / split)
    names = [name for name in labels.names if name in photos]
    if not names:
        raise InputError(f"no photo in {photos.folder} has labels in {labels.folder}")
    if missing := len(labels.names) - len(names):
        _log.warning("Skipping %d labels in %s that have no photo", missing, labels.folder)
    return Source(path, names, partial(_photo, photos, labels), has_masks=False)


def _photo(photos: Layer, labels: Layer, name: str) -> Example:
    materials = _INDEX_OF_TAXONOMY_ID[read_labels(labels[name])]
    return Example(read_photo(photos[name], like=materials), materials=materials)
