"""How a camera stands over the floor, and how to measure that."""

import logging
import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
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


@dataclass(frozen=True)
class CameraMount:
    """The level frame is at the camera, with x ahead, y left and z up."""

    height: float | None
    """Metres; None while it is not known."""
    pitch: float = 0.0
    """Radians. As in a URDF, a positive pitch looks down, and a positive roll lowers the right."""
    roll: float = 0.0

    @classmethod
    def over(cls, floor: Array) -> "CameraMount":
        """From the floor's (3,) coefficients in inverse depth."""
        x, y, z = unit(floor).tolist()
        return cls(1 / float(np.linalg.norm(floor)), math.asin(z), math.atan2(x, y))

    @property
    def rotation(self) -> Array:
        """3x3, from the optical frame to the level one."""
        turns = (0.0, self.pitch, 0.0), (self.roll, 0.0, 0.0)
        pitch, roll = (cv2.Rodrigues(np.array(turn))[0] for turn in turns)
        return np.asarray(pitch @ roll @ np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]))

    @property
    def quaternion(self) -> list[float]:
        """x, y, z and w of the level frame in the optical one."""
        turn = cv2.Rodrigues(self.rotation.T)[0].ravel()
        half = float(np.linalg.norm(turn)) / 2
        return [*(unit(turn) * math.sin(half)).tolist(), math.cos(half)]

    def __str__(self) -> str:
        """As launch arguments."""
        return " ".join(f"camera_{name}:={value or 0:.3f}" for name, value in vars(self).items())


class FloorEstimator:
    """Measures the stance of a camera that is fixed to a robot."""

    def __init__(self) -> None:
        self.stance: CameraMount | None = None
        self._floors: deque[Array] = deque(maxlen=_HISTORY)
        self._frames = 0

    def watch(self, mask: Array, metres: Array, camera: Camera) -> None:
        self._frames += 1
        if self._frames > _HISTORY and self._frames % _EVERY:
            return
        survey = Survey(mask, metres, camera)
        floor = find_floor(survey)
        if floor is None or self._is_another_level(floor, survey):
            return
        self._floors.append(floor)
        now = CameraMount.over(np.median(self._floors, axis=0))
        if self.stance is None:
            _log.info("Found the floor: %s", now)
        if self.stance is None or _differ(now, self.stance):
            self.stance = now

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
