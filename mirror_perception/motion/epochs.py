"""Motion from the images comes in epochs. When it is lost, the next begins in a new frame."""

import math

from mirror_perception.core.pose import Pose

_FASTEST = 2.0
"""Metres a second, of a robot whose pose is lost."""


class Epochs:
    def __init__(self) -> None:
        self.frames: dict[str, int] = {}
        """The epochs that may still hold something, by their frames."""
        self._last_fix: tuple[Pose, float] | None = None
        """The latest pose that did not come from the images, and its stamp."""

    def note(self, pose: Pose, stamp: float) -> None:
        """Call it for every frame, in order."""
        if pose.epoch is None:
            self._last_fix = pose, stamp
        else:
            self.frames[pose.frame] = pose.epoch

    def before(self, pose: Pose) -> list[str]:
        """The frames of the epochs that were lost before this pose's."""
        now = math.inf if pose.epoch is None else pose.epoch
        return [frame for frame, epoch in self.frames.items() if epoch < now]

    def is_obsolete(self, pose: Pose, latest: Pose) -> bool:
        """Whether the camera has since found its way back to an earlier epoch, or to none."""
        if pose.epoch is None:
            return False
        return pose.frame not in self.frames or pose.epoch > (latest.epoch or 0)

    def since_fix(self, pose: Pose, stamp: float) -> tuple[Pose, float] | None:
        """While TF is silent: its last pose, and the metres that the robot may have gone since."""
        if pose.epoch is None or self._last_fix is None:
            return None
        fix, fixed_at = self._last_fix
        return fix, _FASTEST * abs(stamp - fixed_at)
