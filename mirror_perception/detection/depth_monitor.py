"""Whether the depth stream is alive, and in the unit that it is taken to be in."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import DepthUnitError
from mirror_perception.core.frame import Frame
from mirror_perception.core.states import Report, State

_SAMPLES = 80, 60
_FEWEST_READINGS = 0.002
"""Of the image."""
_LONGEST_REPEAT, _LONGEST_STILL = 0.3, 3.0
"""Seconds for which depth may repeat while something moves, and while nothing does."""
_MOVED, _CHANGED, _GREY_LEVELS = 0.03, 0.02, 25
_NOISE = 0.0005
"""Of the depth, from one pixel to the next."""
_NEAREST_IN_A_ROOM, _FARTHEST_IN_A_ROOM, _USUAL_DEPTH = 6.0, 0.03, 2.5
"""Metres: a camera on a robot has something nearer than the first, and farther than the second."""
_UNITS = np.array([1.0, 0.01, 0.001, 0.0002, 0.0001])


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


class DepthMonitor:
    def __init__(self) -> None:
        self._first: tuple[Frame, Array, float] | None = None
        """The frame with which the latest depth first came, a sample of that, and its stamp."""
        self._is_frozen = False

    def judge(self, frame: Frame, stamp: float) -> Report | None:
        """Why the depth says nothing of the present, if it does not."""
        assert frame.depth is not None
        sample = _sampled(frame.depth.raw)
        if np.mean((sample != 0) & ~np.isnan(sample) & (sample != 65535)) < _FEWEST_READINGS:
            return Report(
                State.NO_DEPTH, "The depth image is empty, so the scan and the cloud stop"
            )
        if self._first is None or not self._repeats(frame, sample):
            self._first, self._is_frozen = (frame, sample, stamp), False
        elif not self._is_frozen and (seconds := stamp - self._first[2]) > _LONGEST_REPEAT:
            # A simulator repeats its depth while nothing moves, but has no noise to repeat.
            self._is_frozen = _has_moved(self._first[0], frame) or (
                seconds > _LONGEST_STILL and _is_noisy(frame.depth.metres)
            )
        message = "One depth image is being repeated, so the scan and the cloud stop"
        return Report(State.FROZEN_DEPTH, message) if self._is_frozen else None

    def _repeats(self, frame: Frame, sample: Array) -> bool:
        assert self._first is not None
        first, earlier, _ = self._first
        assert first.depth is not None
        assert frame.depth is not None
        is_alike = sample.tobytes() == earlier.tobytes()
        return is_alike and first.depth.raw.tobytes() == frame.depth.raw.tobytes()


def _has_moved(first: Frame, second: Frame) -> bool:
    if first.pose and second.pose:
        before, after = (pose.odometry or pose for pose in (first.pose, second.pose))
        return before.frame == after.frame and np.abs(before.matrix - after.matrix).max() > _MOVED
    greys = [cv2.blur(_sampled(each.color).mean(axis=2), (3, 3)) for each in (first, second)]
    # Lights that go out change the picture too, but only one way.
    change = greys[1] - greys[0]
    return min(np.mean(change > _GREY_LEVELS), np.mean(change < -_GREY_LEVELS)) > _CHANGED / 2


def _is_noisy(metres: Array) -> bool:
    inverse = 1 / metres[:: 1 + len(metres) // _SAMPLES[1]].clip(0.01)
    bends = np.abs(np.diff(inverse, 2)) / inverse[:, 1:-1]
    # Rounding to millimetres bends a plane by up to two of them.
    bends = (bends - 0.002 * inverse[:, 1:-1])[np.isfinite(bends)]
    return bool(len(bends) and np.percentile(bends, 85) > _NOISE)


def _sampled(image: Array) -> Array:
    return cv2.resize(image, _SAMPLES, interpolation=cv2.INTER_NEAREST)
