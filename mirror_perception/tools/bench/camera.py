"""The videos that the node is timed on, each with the places at which a mirror must be solid."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size
from mirror_perception.core.depth import Depth, millimetres
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount
from mirror_perception.mapping.view import eroded
from mirror_perception.motion.floor_estimator import FloorEstimator
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_mask
from mirror_perception.tools.bench.video import swaying_video

DRIVING, STANDING = (1.5, 6.0), (0.02, 0.02)
"""Degrees of pitch and yaw. The first turns at up to 19 degrees a second."""
_SMALLEST, _FOUND, _BEHIND, _PROBES = 0.02, 0.8, 0.3, 40
_SHAPES, _USUAL_HEIGHT, _VIEWS_TRIED = ((640, 360), (480, 360)), 1.2, 6


@dataclass(frozen=True, eq=False)
class Still:
    frame: Frame
    corrected: Depth
    mount: CameraMount
    share: float
    """Of the image, that is mirror."""


@dataclass(frozen=True, eq=False)
class Video:
    frames: list[Frame]
    probes: list[Array]
    """For each frame, the flat indices of pixels that show a room behind the glass."""
    mount: CameraMount

    @classmethod
    def of(cls, still: Still, size: Size, degrees: tuple[float, float]) -> "Video":
        solid = replace(still.frame, depth=still.corrected)
        frames, solids = (
            list(swaying_video(size, s, degrees, still.mount)) for s in (still.frame, solid)
        )
        return cls(frames, list(map(_probes, frames, solids)), still.mount)

    def is_solid(self, number: int, depth: Array) -> bool:
        raw, probes = self.frames[number].depth, self.probes[number]
        assert raw is not None
        nearer = depth.take(probes) < raw.raw.take(probes) - 1000 * _BEHIND / 2
        return bool(np.mean(nearer & (depth.take(probes) > 0)) > _FOUND)


def stills(pipeline: Pipeline, path: Path | None) -> tuple[Still, Still]:
    """Of a frame folder with masks: the largest and the smallest mirror that the model finds all
    through the camera's sway. So a frame that is not solid is late, and not a miss."""
    folder = FrameFolder(path or DEMO_CLIP)
    if (masks := folder.layer("mask")) is None or folder.camera is None:
        raise InputError(f"{path} needs depth/ and mask/")
    shares = {name: float(read_mask(masks[name]).mean()) for name in folder.names}
    names = sorted((name for name in shares if shares[name] > _SMALLEST), key=shares.__getitem__)

    def found(names: list[str]) -> Iterator[Still]:
        for name in names:
            frame, label = folder.read(name), read_mask(masks[name])
            result = pipeline.process(frame, materials=False)
            assert frame.depth is not None
            assert result.depth is not None
            if np.mean((frame.depth.metres - result.depth.metres)[label] > _BEHIND) < 0.5:
                continue
            mount = FloorEstimator().update(frame, result.depth, result.mask)
            mount = replace(mount, height=mount.height or _USUAL_HEIGHT)
            raw, corrected = (Depth(millimetres(d.metres)) for d in (frame.depth, result.depth))
            still = Still(replace(frame, depth=raw), corrected, mount, shares[name])
            if all(_is_found(pipeline, Video.of(still, size, DRIVING)) for size in _SHAPES):
                yield still

    large, small = (next(found(each), None) for each in (names[::-1], names))
    if large is None or small is None:
        raise InputError(f"the model finds no mirror in {folder.path} from every side")
    return large, small


def _is_found(pipeline: Pipeline, video: Video) -> bool:
    def is_solid(number: int) -> bool:
        depth = pipeline.process(video.frames[number], materials=False).depth
        return depth is not None and video.is_solid(number, depth.raw)

    numbers = range(0, len(video.frames), len(video.frames) // _VIEWS_TRIED)
    return min(map(len, video.probes)) > _PROBES / 2 and all(map(is_solid, numbers))


def _probes(raw: Frame, solid: Frame) -> Array:
    assert raw.depth is not None
    assert solid.depth is not None
    places = np.flatnonzero(eroded(raw.depth.raw.astype(int) - solid.depth.raw > 1000 * _BEHIND))
    return places[:: 1 + len(places) // _PROBES]
