"""Whether the depth stream is alive, and in the unit that it is taken to be in."""

from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import SATURATED, Depth
from mirror_perception.core.errors import DepthUnitError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import transformed
from mirror_perception.core.states import Report, State

_SAMPLES = 80, 60
_FEWEST_READINGS = 0.002
"""Of the image."""
_LONGEST_REPEAT, _LONGEST_STILL = 0.3, 3.0
"""Seconds for which depth may repeat while something moves, and while nothing does."""
_MOVED, _DIFFERENT = 0.03, 0.25
"""Metres, and a share of the readings."""
_CHANGED, _GREY_LEVELS, _FEWEST_PICTURES = 0.01, 25, 3
_NOISE = 0.0005
"""Of the depth, from one pixel to the next."""
_NEAREST_IN_A_ROOM, _FARTHEST_IN_A_ROOM, _USUAL_DEPTH = 6.0, 0.03, 2.5
"""Metres: a camera on a robot has something nearer than the first, and farther than the second."""
_UNITS = np.array([1.0, 0.01, 0.001, 0.0002, 0.0001])
_EMPTY = Report(State.NO_DEPTH, "The depth image is empty, so the scan and the cloud stop")
_FROZEN = Report(State.FROZEN_DEPTH, "One depth image is repeated, so the scan and the cloud stop")


def fitting_scale(depth: Depth, factor: float) -> str:
    """In words, the usual unit that multiplies the depth by about `factor`."""
    best = _UNITS[np.abs(np.log(_UNITS / (depth.scale * factor))).argmin()]
    return f"depth_scale {best:g} would fit"


def check_unit(depth: Depth) -> None:
    readings = _sampled(depth.metres)
    if len(readings := readings[np.isfinite(readings)]) < _FEWEST_READINGS * np.prod(_SAMPLES):
        return
    near, middle, far = np.percentile(readings, (2, 50, 98))
    if near > _NEAREST_IN_A_ROOM or far < _FARTHEST_IN_A_ROOM:
        raise DepthUnitError(
            f"depth reads from {near:.3g} to {far:.3g} m, so it seems to be in another unit; "
            + fitting_scale(depth, _USUAL_DEPTH / middle)
        )


@dataclass(eq=False)
class _Repeat:
    """The frames that have had one and the same depth."""

    first: Frame
    sample: bytes
    since: float
    picture: Array
    """The latest that differed from the one before."""
    pictures: int = 0
    is_frozen: bool = False

    def takes(self, frame: Frame, sample: bytes) -> bool:
        assert self.first.depth is not None
        assert frame.depth is not None
        return sample == self.sample and self.first.depth.raw.tobytes() == frame.depth.raw.tobytes()

    def add(self, frame: Frame, stamp: float) -> None:
        assert frame.depth is not None
        if self.is_frozen:
            return
        if self.first.pose and frame.pose:
            before, after = self.first.pose.smooth, frame.pose.smooth
            motion = np.linalg.inv(after.matrix) @ before.matrix
            has_moved = before.frame == after.frame and _would_change(self.first, motion)
        else:
            if _has_shifted(self.picture, frame.color):
                self.picture, self.pictures = frame.color, self.pictures + 1
            has_moved = self.pictures >= _FEWEST_PICTURES
        # A simulator repeats its depth while nothing moves, but has no noise to repeat.
        self.is_frozen = (has_moved and stamp - self.since > _LONGEST_REPEAT) or (
            stamp - self.since > _LONGEST_STILL and _is_noisy(frame.depth.metres)
        )


class DepthMonitor:
    def __init__(self) -> None:
        self._repeat: _Repeat | None = None

    def judge(self, frame: Frame, stamp: float) -> Report | None:
        """Why the depth says nothing of the present, if it does not."""
        assert frame.depth is not None
        sample = _sampled(frame.depth.raw)
        if np.mean((sample != 0) & ~np.isnan(sample) & (sample != SATURATED)) < _FEWEST_READINGS:
            return _EMPTY
        if self._repeat and self._repeat.takes(frame, sample.tobytes()):
            self._repeat.add(frame, stamp)
        else:
            self._repeat = _Repeat(frame, sample.tobytes(), stamp, frame.color)
        return _FROZEN if self._repeat.is_frozen else None


def _has_shifted(first: Array, second: Array) -> bool:
    before, after = (cv2.blur(_sampled(color).mean(axis=2), (3, 3)) for color in (first, second))
    # Lights that go out change the picture too, but only one way.
    changes = np.mean(after - before > _GREY_LEVELS), np.mean(before - after > _GREY_LEVELS)
    return bool(min(changes) > _CHANGED)


def _would_change(frame: Frame, motion: Array) -> bool:
    """A drive along a bare wall changes nothing."""
    assert frame.depth is not None
    assert frame.camera is not None
    metres, camera = _sampled(frame.depth.metres), frame.camera.resized(_SAMPLES)
    pixels = np.nonzero(np.isfinite(metres))
    points = transformed(camera.rays(*pixels) * metres[pixels][:, None], motion)
    points = points[points[:, 2] > _MOVED]
    rows, columns = np.rint(camera.project(points)).astype(int)
    shows = (rows >= 0) & (rows < camera.height) & (columns >= 0) & (columns < camera.width)
    readings, expected = metres[rows[shows], columns[shows]], points[shows, 2]
    # Sampling moves a slanted surface by a little.
    differ = np.abs(readings - expected) > _MOVED + 0.02 * expected
    return bool(differ.sum() > _DIFFERENT * shows.sum())


def _is_noisy(metres: Array) -> bool:
    inverse = 1 / metres[:: 1 + len(metres) // _SAMPLES[1]].clip(0.01)
    bends = np.abs(np.diff(inverse, 2)) / inverse[:, 1:-1]
    # Rounding to millimetres bends a plane by up to two of them.
    bends = (bends - 0.002 * inverse[:, 1:-1])[np.isfinite(bends)]
    return bool(len(bends) and np.percentile(bends, 85) > _NOISE)


def _sampled(image: Array) -> Array:
    return cv2.resize(image, _SAMPLES, interpolation=cv2.INTER_NEAREST)
