"""Measures how a camera stands over the floor, or checks the depth against what TF says of it."""

import logging
import math
from collections import deque

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import DepthUnitError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount
from mirror_perception.detection.depth_monitor import fitting_scale
from mirror_perception.fitting.floor import heights, lowest_level
from mirror_perception.fitting.readings import unit
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_perception.motion.sure_floor import sure_floor

_HISTORY, _EVERY = 41, 5
"""Floors that are kept, enough to even out a robot's rocking, and frames from one look to the
next once there are that many."""
_NOTICEABLE = 0.01, math.radians(0.4)
"""A change in height and in tilt."""
_PARALLEL, _OTHER_LEVEL = math.cos(math.radians(4)), 0.06
_IN_VIEW = 0.02
_USUAL_HEIGHT, _HIGHEST_CAMERA = 0.4, 1.9
_SAME_HEIGHT, _OTHER_UNIT = 0.25, 3.5
"""Of the stated height."""
_LEAST_EXCESS = 0.35
"""Metres. A base frame may be that far above the floor."""

_log = logging.getLogger(__name__)


class FloorEstimator:
    """For a camera that is fixed to a robot."""

    def __init__(self) -> None:
        self.mount: CameraMount | None = None
        self.doubt = ""
        """Why the latest floor was not believed."""
        self._floors: deque[Array] = deque(maxlen=_HISTORY)
        self._frames, self._agrees = 0, False

    @property
    def knows_unit(self) -> bool:
        """Whether a floor has been seen where one can be, which proves the depth's unit."""
        return self._agrees or self.mount is not None

    @property
    def advice(self) -> str:
        """For when there is no mount."""
        return (
            "No floor has been found beyond doubt, so every beam of the scan is unknown. Publish "
            f"the camera's TF, or set camera_height, camera_pitch and camera_roll. {self.doubt}"
        ).strip(". ")

    def best(self, stated: CameraMount | None) -> CameraMount:
        """The stated mount if it is complete, and else the measured one."""
        is_complete = stated is not None and stated.height is not None
        return (None if is_complete else self.mount) or stated or CameraMount(None)

    def update(self, frame: Frame, corrected: Depth, mask: Array) -> CameraMount:
        """Raises DepthUnitError if the floor is several times as far as the stated mount says."""
        assert frame.camera is not None
        stated, self._frames = frame.mount or CameraMount(None), self._frames + 1
        is_due = self._frames <= _HISTORY or self._frames % _EVERY == 0
        if stated.height is None and is_due:
            self.measure(mask, corrected, frame.camera, stated)
        elif stated.height is not None and not self._agrees and (is_due or self.doubt):
            self._compare(SampledFrame(mask, corrected.metres, frame.camera, stated), corrected)
        return self.best(stated)

    def measure(
        self, mask: Array, depth: Depth, camera: Camera, stated: CameraMount | None = None
    ) -> None:
        sampled = SampledFrame(mask, depth.metres, camera, stated)
        floor = sure_floor(sampled)
        if floor is None or self._is_another_level(floor, sampled):
            return
        if (height := 1 / float(np.linalg.norm(floor))) > _HIGHEST_CAMERA:
            self.doubt = (
                f"What looks like the floor is {height:.1f} m away. If the depth is in another "
                f"unit, {fitting_scale(depth, _USUAL_HEIGHT / height)}"
            )
            return
        self._floors.append(floor)
        median = np.median(self._floors, axis=0)
        now = CameraMount.of(1 / float(np.linalg.norm(median)), median)
        if self.mount is None:
            _log.info("Found the floor: %s", now)
        if self.mount is None or _differ(now, self.mount):
            self.mount = now

    def _compare(self, sampled: SampledFrame, depth: Depth) -> None:
        stated, floor = sampled.mount.height, lowest_level(sampled)
        assert stated is not None
        if floor is not None:
            height, points = 1 / float(np.linalg.norm(floor)), sampled.grid.points
            self._agrees, self.doubt = abs(height / stated - 1) < _SAME_HEIGHT, ""
            # At the top of a stair, or before a shiny floor, something is nearer than that.
            drops = points[sampled.normals @ unit(floor) > _PARALLEL] @ unit(floor)
            is_scaled = height > _OTHER_UNIT * stated and not np.any(drops < 1.5 * stated)
            if is_scaled and height - stated > _LEAST_EXCESS:
                self.doubt = (
                    f"the floor reads {height:.2f} m below a camera that is {stated:.2f} m high; "
                    + fitting_scale(depth, stated / height)
                )
        if self.doubt:
            raise DepthUnitError(self.doubt)

    def _is_another_level(self, floor: Array, sampled: SampledFrame) -> bool:
        """A table that fills the view must never become the floor: it would leave the scan.
        A lower level replaces the known one only when that is out of sight."""
        if not self._floors:
            return False
        known = np.median(self._floors, axis=0)
        if unit(known) @ unit(floor) < _PARALLEL:
            return False
        lower_by = 1 / np.linalg.norm(floor) - 1 / np.linalg.norm(known)
        if lower_by > _OTHER_LEVEL:
            on_known = np.abs(heights(sampled.grid, known)) < _OTHER_LEVEL / 2
            return bool(np.mean(on_known & (sampled.normals @ unit(known) > 0.9)) > _IN_VIEW)
        return bool(lower_by < -_OTHER_LEVEL)


def _differ(first: CameraMount, second: CameraMount) -> bool:
    tilt = math.hypot(first.pitch - second.pitch, first.roll - second.roll)
    return abs((first.height or 0) - (second.height or 0)) > _NOTICEABLE[0] or tilt > _NOTICEABLE[1]
