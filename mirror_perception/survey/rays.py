"""The beams from which a floor plan is drawn: a lidar's, or else a slice of the camera's depth."""

from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.pose import transformed
from mirror_perception.correction.lidar import Beams
from mirror_perception.messages.lidar import Sweep
from mirror_perception.survey.spool import Spooled
from mirror_perception.survey.stored_view import StoredView

_BAND, _FARTHEST, _BEARING = (0.15, 1.2), 8.0, np.radians(0.5)


@dataclass(eq=False, slots=True)
class RayBundle:
    """The beams of one moment that ended on something."""

    ends: Spooled[Array]
    """(2, N, 3): where each began and where it ended, in the sensor's frame."""
    pose: Array = field(default_factory=lambda: np.eye(4))

    @classmethod
    def of_sweep(cls, spool: BinaryIO, sweep: Sweep) -> "RayBundle":
        return cls(Spooled.write(spool, sweep.echoes()))

    @classmethod
    def of_keyframe(cls, spool: BinaryIO, keyframe: StoredView) -> "RayBundle":
        """In each direction, the nearest reading at a robot's height."""
        x, y, z = (i[::4].ravel() for i in (*ray_images(keyframe.camera), keyframe.metres()))
        points = np.column_stack([x * z, y * z, z])[np.nan_to_num(z, nan=np.inf) < _FARTHEST]
        east, north, up = keyframe.pose[:3, :3] @ points.T
        heights = up + keyframe.position[2]
        order = np.argsort(np.hypot(east, north))
        order = order[
            (heights[order] > _BAND[0] + 0.02 * points[order, 2]) & (heights[order] < _BAND[1])
        ]
        nearest = np.unique(np.floor(np.arctan2(north, east)[order] / _BEARING), return_index=True)
        ends = points[order[nearest[1]]]
        return cls(Spooled.write(spool, np.array([0 * ends, ends])), keyframe.pose)

    def beams(self) -> tuple[Beams, Array]:
        """In the world, with their lengths."""
        origins, ends = transformed(self.ends.read(), self.pose)
        lengths = np.linalg.norm(ends - origins, axis=1)
        return Beams(origins, (ends - origins) / lengths[:, None]), lengths
