"""Measures how a camera stands over the floor, where neither TF nor the settings say."""

import logging
import math
from collections import deque

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount
from mirror_perception.fitting.floor import find_floor, heights
from mirror_perception.fitting.readings import unit
from mirror_perception.fitting.survey import Survey

_HISTORY, _EVERY = 41, 5
"""Floors that are kept, enough to even out a robot's rocking, and frames from one look to the
next once there are that many."""
_NOTICEABLE = 0.01, math.radians(0.4)
"""A change in height and in tilt."""
_PARALLEL, _OTHER_LEVEL = math.cos(math.radians(4)), 0.06
_IN_VIEW = 0.02

_log = logging.getLogger(__name__)


class FloorEstimator:
    """For a camera that is fixed to a robot."""

    def __init__(self) -> None:
        self.mount: CameraMount | None = None
        self._floors: deque[Array] = deque(maxlen=_HISTORY)
        self._frames = 0

    def best(self, stated: CameraMount | None) -> CameraMount:
        """The stated mount if it is complete, and else the measured one."""
        is_complete = stated is not None and stated.height is not None
        return (None if is_complete else self.mount) or stated or CameraMount(None)

    def update(self, frame: Frame, corrected: Depth, mask: Array) -> CameraMount:
        if frame.camera is not None and (frame.mount is None or frame.mount.height is None):
            self._frames += 1
            if self._frames <= _HISTORY or self._frames % _EVERY == 0:
                self.measure(mask, corrected.metres, frame.camera)
        return self.best(frame.mount)

    def measure(self, mask: Array, metres: Array, camera: Camera) -> None:
        survey = Survey(mask, metres, camera)
        floor = find_floor(survey)
        if floor is None or self._is_another_level(floor, survey):
            return
        self._floors.append(floor)
        median = np.median(self._floors, axis=0)
        now = CameraMount.of(1 / float(np.linalg.norm(median)), median)
        if self.mount is None:
            _log.info("Found the floor: %s", now)
        if self.mount is None or _differ(now, self.mount):
            self.mount = now

    def _is_another_level(self, floor: Array, survey: Survey) -> bool:
        """A table that fills the view must never become the floor: it would leave the scan.
        A lower level replaces the known one only when that is out of sight."""
        if not self._floors:
            return False
        known = np.median(self._floors, axis=0)
        if unit(known) @ unit(floor) < _PARALLEL:
            return False
        lower_by = 1 / np.linalg.norm(floor) - 1 / np.linalg.norm(known)
        if lower_by > _OTHER_LEVEL:
            on_known = np.abs(heights(survey.grid, known)) < _OTHER_LEVEL / 2
            return bool(np.mean(on_known & (survey.normals @ unit(known) > 0.9)) > _IN_VIEW)
        return bool(lower_by < -_OTHER_LEVEL)


def _differ(first: CameraMount, second: CameraMount) -> bool:
    tilt = math.hypot(first.pitch - second.pitch, first.roll - second.roll)
    return abs((first.height or 0) - (second.height or 0)) > _NOTICEABLE[0] or tilt > _NOTICEABLE[1]
