"""A frame with its pose, and the coarse copy of it in which surfaces are looked for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.patches import Patches
from mirror_perception.core.pose import CameraMount, Pose
from mirror_perception.core.regions import Region
from mirror_perception.core.states import Report
from mirror_perception.detection.picture import Picture

_COARSE_PIXELS = 160 * 120
_SQUARE = np.ones((3, 3), np.uint8)
_BLANK_BORDER, _LARGE_HOLE = 0.1, 0.005
_COVERED = 0.3, 0.1
"""Metres, and the share of the image that must read farther than that."""


@dataclass(frozen=True, eq=False)
class CoarseImages:
    """About 160x120, whatever the camera's size."""

    color: Array
    metres: Array
    camera: Camera

    @classmethod
    def of(cls, color: Array, metres: Array, camera: Camera) -> "CoarseImages":
        scale = min((_COARSE_PIXELS / metres.size) ** 0.5, 1)
        width, height = (max(round(side * scale), 1) for side in camera.size)
        small = camera.resized((width, height))
        return cls(_sampled(color, small), _sampled(metres, small).clip(0.01, 1000), small)

    @cached_property
    def wide_holes(self) -> Array:
        """bool. Sensors leave thin ones along every edge."""
        return opened(np.isnan(self.metres))

    @cached_property
    def inner(self) -> Array:
        """bool: all but the margins that registration may leave without depth."""
        inner, margins = (
            np.zeros(self.metres.shape, bool),
            np.multiply(self.metres.shape, _BLANK_BORDER),
        )
        inner[tuple(slice(margin, -margin or None) for margin in margins.astype(int))] = True
        return inner

    @cached_property
    def reach(self) -> Array:
        """The depth up to which a surface could change each pixel. What is around a small hole
        says how far one can see there, but through a large one anything may show."""
        reach, holes = np.nan_to_num(self.metres), self.wide_holes & self.inner
        if holes.sum() > (least := _LARGE_HOLE * holes.size):
            reach[Patches(holes).larger_than(least)] = np.inf
        return np.asarray(reach)

    def mask_of(self, region: Region, camera: Camera) -> Array:
        """A region of the full image, as a coarse bool one."""
        return _sampled(region.as_mask(camera.size[::-1]).view(np.uint8), self.camera) > 0


@dataclass(frozen=True, eq=False)
class View:
    metres: Array
    """(H, W), NaN for no reading."""
    camera: Camera
    coarse: CoarseImages
    pose: Pose
    stamp: float
    picture: Picture
    mount: CameraMount | None = None
    depth_fault: Report | None = None
    video: int = 0

    @cached_property
    def is_clear(self) -> bool:
        """Whether finding no mirror in it means anything."""
        with np.errstate(invalid="ignore"):
            is_open = np.mean(self.coarse.metres > _COVERED[0]) > _COVERED[1]
        return self.picture is Picture.CLEAR and not self.depth_fault and bool(is_open)


def dilated(selection: Array, pixels: int = 1) -> Array:
    return cv2.dilate(selection.view(np.uint8), _SQUARE, iterations=pixels) > 0


def eroded(selection: Array) -> Array:
    return cv2.erode(selection.view(np.uint8), _SQUARE) > 0


def opened(selection: Array) -> Array:
    return dilated(eroded(selection))


def _sampled(image: Array, camera: Camera) -> Array:
    return cv2.resize(image, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
