"""A level scan, in which a beam reaches a range only if nothing can be standing before it."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.pose import CameraMount, Pose
from mirror_perception.correction.beams import BEAMS, NEAREST, Band, nearest_readings
from mirror_perception.correction.blind_zone import BlindZone
from mirror_perception.correction.profile import Profile

_NO_CEILING = 0.7
"""Metres. A measured floor that is farther than this might be the ceiling, with the camera
upside down, so what seems to hang overhead might be standing in the way."""
_ALWAYS_REPORTED = 2.5
"""Metres, within which losing an obstacle that is seen is worse than passing one that is not:
a person in black trousers looks just like a black box before a wall."""


class Scanner:
    """For the frames of one video."""

    def __init__(self) -> None:
        self._blind_zone = BlindZone()
        self._last: tuple[object, Array] | None = None
        """The frame of the last pose, and the level frame in it."""

    def scan(
        self,
        metres: Array,
        camera: Camera,
        mount: CameraMount,
        band: Band,
        pose: Pose | None = None,
        *,
        is_measured: bool = False,
    ) -> Array:
        """(BEAMS,) float32 ranges from right to left, from (H, W) `Result.obstacles`.
        As in REP 117, +Inf is free and NaN is unknown."""
        scan = np.full(BEAMS, np.nan, np.float32)
        if mount.height is None:
            return scan
        self._follow(pose, mount)
        found = nearest_readings(metres, camera, mount, band)
        profile = Profile(metres, camera, mount, band)
        ranges = np.minimum(found[0], self._blind_zone.update(profile, found, band))

        scan[np.isfinite(ranges)] = ranges[np.isfinite(ranges)].clip(1.01 * NEAREST)
        ranges = ranges[profile.beams]
        scan[profile.beams[np.isinf(ranges) & profile.is_free()]] = np.inf
        doubtful = profile.may_hide(ranges) & (ranges > _ALWAYS_REPORTED)
        if is_measured and mount.height > _NO_CEILING:
            doubtful |= profile.passes_under(ranges)
            doubtful |= profile.has_hole_at_top() & np.isinf(ranges)
        scan[profile.beams[doubtful]] = np.nan
        return scan

    def _follow(self, pose: Pose | None, mount: CameraMount) -> None:
        last, self._last, motion = self._last, None, None
        if pose is not None:
            smooth, to_optical = pose.smooth, np.eye(4)
            to_optical[:3, :3] = mount.rotation.T
            self._last = (smooth.frame, smooth.epoch), smooth.matrix @ to_optical
            if last is not None and last[0] == self._last[0]:
                motion = np.linalg.inv(self._last[1]) @ last[1]
        self._blind_zone.move(motion)
