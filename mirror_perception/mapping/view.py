"""A frame with its pose, and the coarse copy of it in which surfaces are looked for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.core.patches import Patches
from mirror_perception.core.pose import CameraMount, Pose
from mirror_perception.core.regions import Region
from mirror_perception.core.states import Report
from mirror_perception.detection.picture import Picture
from mirror_perception.fitting.sampled_frame import SampledFrame

_COARSE_PIXELS = 160 * 120
_SQUARE = np.ones((3, 3), np.uint8)
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_BLANK_BORDER = 0.1
_LARGE_HOLE = 0.005
"""Shares of the image's side, and of its area."""
_COVER = 0.3
"""Metres. A nearer reading is of something that covers the lens."""
_UNCOVERED = 0.1
"""The share of the image that must read farther than that."""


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
        return cls.at(color, metres, camera.resized((width, height)))

    @classmethod
    def at(cls, color: Array, metres: Array, small: Camera) -> "CoarseImages":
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

    @cached_property
    def blurred(self) -> Array:
        """The colours, without the detail that an error of the pose would misplace."""
        return cv2.blur(self.color, _SQUARE.shape)

    def rays(self, pixels: Array) -> Array:
        """(N, 3), with z = 1, through these flat pixel indices."""
        x, y = ray_images(self.camera)
        return np.column_stack([x.take(pixels), y.take(pixels), np.ones(len(pixels))])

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
            is_open = np.mean(self.coarse.metres > _COVER) > _UNCOVERED
        return self.picture is Picture.CLEAR and not self.depth_fault and bool(is_open)

    @cached_property
    def sampled(self) -> SampledFrame:
        return SampledFrame(np.zeros(self.metres.shape, bool), self.metres, self.camera, self.mount)

    def at_samples(self, coarse: Array) -> Array:
        """A coarse image's values at the grid of `sampled`."""
        rows, columns = self.sampled.grid_pixels
        height, width = coarse.shape
        pixels = rows * height // self.camera.height, columns * width // self.camera.width
        return np.asarray(coarse[pixels])

    def enlarged(self, coarse: Array) -> Array:
        """A coarse bool image at the full size."""
        return _sampled(coarse.view(np.uint8), self.camera) > 0


def dilated(selection: Array, pixels: int = 1) -> Array:
    return cv2.dilate(selection.view(np.uint8), _SQUARE, iterations=pixels) > 0


def eroded(selection: Array) -> Array:
    return cv2.erode(selection.view(np.uint8), _SQUARE) > 0


def opened(selection: Array) -> Array:
    return dilated(eroded(selection))


def hull_of(selection: Array) -> Array:
    """Its convex hull. It must not be empty."""
    image = selection.view(np.uint8)
    contours = cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.fillConvexPoly(np.zeros_like(image), cv2.convexHull(np.vstack(contours)), (1,)) > 0


def overlap(first: Array, second: Array) -> float:
    """As a share of the smaller of the two."""
    smaller = min(int(np.count_nonzero(first)), int(np.count_nonzero(second)))
    return float(np.count_nonzero(first & second) / max(smaller, 1))


def shifted(image: Array, step: tuple[int, int]) -> Array:
    """At each pixel, the one that is `step` rows and columns away. Off the image that is False, or
    NaN."""
    result = np.full_like(image, False if image.dtype == bool else np.nan)
    targets = tuple(slice(max(-each, 0), -each if each > 0 else None) for each in step)
    sources = tuple(slice(max(each, 0), each if each < 0 else None) for each in step)
    result[targets] = image[sources]
    return result


def sample_of(selection: Array, most: int, turn: int = 0) -> Array:
    """The flat indices of some of its pixels, evenly spread. Each `turn` takes others."""
    pixels = np.flatnonzero(selection)
    if len(pixels) <= most:
        return pixels
    # Even steps would fall into a few columns.
    steps = np.arange(most) + turn * most
    return np.asarray(pixels[(steps * _GOLDEN_RATIO % 1 * len(pixels)).astype(int)])


def _sampled(image: Array, camera: Camera) -> Array:
    return cv2.resize(image, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
