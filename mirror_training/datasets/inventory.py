"""What each labelled picture offers, and which are kept from training."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.materials import MATERIALS, MIRROR, UNKNOWN
from mirror_training.datasets.labelled import Example, Source, read_all

HELD_OUT = "held_out.txt"
"""In a frame folder: the names of the frames that are not trained on, one a line."""
_ONE_IN = 8
_LONGEST_RUN = 6
_FEWEST_PHOTOS = 30
"""A material seen in fewer real pictures than this is not learnt, and never emitted."""


@dataclass(frozen=True, eq=False)
class Entry:
    source: Source
    name: str
    has_depth: bool
    has_mirror: bool | None
    """None if it has no mask."""
    codes: frozenset[int]
    """Of its material labels."""
    fingerprint: int
    has_glass: bool | None = None
    """None if it has no glass labels."""

    def read(self) -> Example:
        return self.source.read(self.name)


def inventory(sources: Sequence[Source]) -> list[Entry]:
    return [
        Entry(
            source,
            name,
            example.depth is not None,
            None if example.mask is None else bool(example.mask.any()),
            frozenset(() if example.materials is None else _codes(example.materials)),
            fingerprint(example.color),
            None if example.glass is None else bool(example.glass.any()),
        )
        for source, name, example in read_all(sources)
    ]


def fingerprint(color: Array) -> int:
    """Tells whether a model was trained on a picture, whatever its file is called now."""
    return zlib.crc32(color.tobytes())


def without_calibration_frames(source: Source) -> Source:
    """Leaves frames of a real folder with masks out, for `export` to calibrate on.

    They are those that the folder lists, or else an eighth. That is taken in runs, because
    neighbouring frames show the same place.
    """
    if source.rendered or not source.has_masks:
        return source
    if (file := source.path / HELD_OUT).is_file():
        listed = {line.strip() for line in file.read_text("utf-8-sig", "replace").splitlines()}
        if unknown := sorted(listed - {"", *source.names}):
            raise InputError(f"{file} lists {unknown[0]!r}, which is not the name of a frame there")
        return replace(source, names=[name for name in source.names if name not in listed])
    run = int(np.clip(len(source.names) // (2 * _ONE_IN), 1, _LONGEST_RUN))
    kept = [name for n, name in enumerate(source.names) if n // run % _ONE_IN != _ONE_IN - 1]
    return replace(source, names=kept)


def learnable_classes(entries: Iterable[Entry], known: Iterable[str] = ()) -> list[str]:
    """Those that are `known`, and those with enough pictures. The mask stands for "mirror"."""
    photos = Counter(code for e in entries if not e.source.rendered for code in e.codes)
    wanted = {*known, *(m.name for m in MATERIALS if photos[m.index] >= _FEWEST_PHOTOS)}
    return [m.name for m in MATERIALS if m.name in wanted and m.index != MIRROR]


def _codes(labels: Array) -> list[int]:
    return list(np.flatnonzero(np.bincount(labels.ravel())[:UNKNOWN]).tolist())
