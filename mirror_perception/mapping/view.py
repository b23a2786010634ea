"""A frame with its pose, and a coarse copy of its depth on which mirrors are looked for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.regions import Region
from mirror_perception.motion.odometry import Pose

_COARSE_PIXELS = 160 * 120


@dataclass(frozen=True, eq=False)
class View:
    metres: Array
    """(H, W), NaN for no reading."""
    camera: Camera
    pose: Pose

    @cached_property
    def coarse_camera(self) -> Camera:
        scale = min((_COARSE_PIXELS / self.metres.size) ** 0.5, 1)
        width, height = (max(round(side * scale), 1) for side in self.camera.size)
        return self.camera.resized((width, height))

    @cached_property
    def coarse_metres(self) -> Array:
        return self._shrunk(self.metres)

    def coarse(self, region: Region) -> Array:
        """The region as a bool image at the coarse size."""
        image = np.zeros(self.metres.shape, np.uint8)
        image[region.window] = region.inside
        return self._shrunk(image) > 0

    def _shrunk(self, image: Array) -> Array:
        return cv2.resize(image, self.coarse_camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
