"""The frames on which an export is calibrated and checked."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.errors import InputError
from mirror_perception.frame import Frame
from mirror_perception.recordings.folder import PHOTO_SUFFIXES, FrameFolder, Layer
from mirror_perception.recordings.images import read_photo

_FEWEST, _MOST = 12, 48


@dataclass(frozen=True)
class Samples:
    rendered: list[Frame]
    calibration: list[Frame] = field(default_factory=list)
    held_out: list[Frame] = field(default_factory=list)
    """Real, as the calibration frames are, but not among them."""


def read_samples(path: Path | None) -> Samples:
    """`path` is a frame folder or a folder of photos, from a real camera."""
    clip = FrameFolder(DEMO_CLIP)
    rendered = [clip.read(name) for name in clip.names[2::12]]
    if path is None:
        return Samples(rendered)
    if (path / "planes.jsonl").exists() or path.resolve().is_relative_to(DEMO_CLIP.resolve()):
        raise InputError(f"{path} is rendered; INT8 must be calibrated and checked on real frames")
    if (path / "image").is_dir():
        folder = FrameFolder(path)
        frames = [folder.read(name) for name in _spread(folder.names)]
    else:
        photos = Layer(path, PHOTO_SUFFIXES)
        frames = [Frame(read_photo(photos[name])) for name in _spread(photos.names)]
    if len(frames) < _FEWEST:
        raise InputError(f"{path} has {len(frames)} pictures; INT8 needs at least {_FEWEST}")
    return Samples(rendered, [f for n, f in enumerate(frames) if n % 3], frames[::3])


def _spread(names: list[str]) -> list[str]:
    return [names[n] for n in np.linspace(0, len(names) - 1, min(len(names), _MOST), dtype=int)]
