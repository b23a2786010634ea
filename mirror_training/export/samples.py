"""The frames on which an export is calibrated and checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.recordings.folder import PHOTO_SUFFIXES, FrameFolder, Layer, color_folder
from mirror_perception.recordings.images import read_photo
from mirror_training.datasets.labelled import Source, open_source

_FEWEST, _MOST = 12, 48


@dataclass(frozen=True)
class Samples:
    rendered: list[Frame]
    calibration: list[Frame] = field(default_factory=list)
    held_out: list[Frame] = field(default_factory=list)
    """Real, as the calibration frames are, but not among them."""
    labelled: list[Source] = field(default_factory=list)
    """Folders with masks, on whose unseen frames `mirror_threshold` is calibrated."""


def read_samples(paths: Sequence[Path] = (), trained_in: Sequence[Path] = ()) -> Samples:
    """Each of `paths` is a frame folder or a folder of photos, from a real camera.

    `trained_in` are a run's own folders. Those still there add the frames that it kept back.
    """
    clip = FrameFolder(DEMO_CLIP)
    rendered = [clip.read(name) for name in clip.names[2::12]]
    frames = [frame for path in paths for frame in _real_frames(path, -(-_MOST // len(paths)))]
    if paths and len(frames) < _FEWEST:
        named = " with ".join(map(str, paths))
        raise InputError(f"{named} has {len(frames)} pictures; INT8 needs at least {_FEWEST}")
    folders = dict.fromkeys(path.resolve() for path in (*paths, *trained_in))
    labelled = [open_source(p) for p in folders if color_folder(p) and (p / "mask").is_dir()]
    return Samples(rendered, [f for n, f in enumerate(frames) if n % 3], frames[::3], labelled)


def _real_frames(path: Path, most: int) -> list[Frame]:
    def spread(names: list[str]) -> list[str]:
        return [names[n] for n in np.linspace(0, len(names) - 1, min(len(names), most), dtype=int)]

    if (path / "planes.jsonl").exists() or path.resolve().is_relative_to(DEMO_CLIP.resolve()):
        raise InputError(f"{path} is rendered; INT8 must be calibrated and checked on real frames")
    if color_folder(path):
        folder = FrameFolder(path)
        return [folder.read(name) for name in spread(folder.names)]
    photos = Layer(path, PHOTO_SUFFIXES)
    return [Frame(read_photo(photos[name])) for name in spread(photos.names)]
