"""Splits a mask into regions, and finds the pixels around each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Region:
    """A part of a mask, in a window of the image that leaves a margin around it."""

    window: Window
    inside: Array
    """(h, w) bool, in the window."""

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.inside))

    @cached_property
    def contours(self) -> list[Array]:
        """(K, 2) columns and rows of the image: every pixel on each piece's outer border."""
        corner = self.window[1].start, self.window[0].start
        image, every_pixel = self.inside.view(np.uint8), cv2.CHAIN_APPROX_NONE
        contours, _ = cv2.findContours(image, cv2.RETR_EXTERNAL, every_pixel, offset=corner)
        return [contour[:, 0] for contour in contours]

    @cached_property
    def hull(self) -> Array:
        """(K, 2) columns and rows of the image."""
        return cv2.convexHull(np.vstack(self.contours))[:, 0]

    def corners(self) -> tuple[Array, Array]:
        """Rows and columns of a polygon around the region; around all its pieces, if several."""
        border = max(self.contours, key=len)
        if len(border) < 0.9 * sum(map(len, self.contours)):
            border = self.hull
        polygon = cv2.approxPolyDP(border, 0.004 * cv2.arcLength(border, True), True)[:, 0]
        return polygon[:, 1], polygon[:, 0]

    def sample(self, count: int) -> tuple[Array, Array]:
        """The image's rows and columns of about `count` pixels, evenly spread. Never none."""
        stride = max(1, round((self.area / count) ** 0.5))
        rows, columns = np.nonzero(self.inside[::stride, ::stride])
        if len(rows) < count / 4:
            stride, every = 1, 1 + self.area // count
            rows, columns = (indices[::every] for indices in np.nonzero(self.inside))
        return rows * stride + self.window[0].start, columns * stride + self.window[1].start

    def holds(self, rows: Array, columns: Array) -> Array:
        """Whether each of the image's pixels is in the region."""
        rows, columns = rows - self.window[0].start, columns - self.window[1].start
        height, width = self.inside.shape
        near = rows.clip(0, height - 1), columns.clip(0, width - 1)
        return np.asarray(self.inside[near] & (near[0] == rows) & (near[1] == columns))

    def as_mask(self, shape: tuple[int, ...]) -> Array:
        """(H, W) bool, for an image of this shape."""
        mask = np.zeros(shape, bool)
        mask[self.window] = self.inside
        return mask

    def distance(self) -> Array:
        """(h, w) pixels to the region; 0 inside it."""
        return cv2.distanceTransform((~self.inside).view(np.uint8), cv2.DIST_L2, 3)

    def joined(self, other: "Region") -> "Region":
        top, left = (min(self.window[i].start, other.window[i].start) for i in (0, 1))
        bottom, right = (max(self.window[i].stop, other.window[i].stop) for i in (0, 1))
        inside = np.zeros((bottom - top, right - left), bool)
        for part in (self, other):
            rows, columns = part.window
            inside[
                rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
            ] |= part.inside
        return Region((slice(top, bottom), slice(left, right)), inside)


def regions_of(mask: Array, margin: int, fewest_pixels: int) -> Iterator[Region]:
    """The connected regions, largest first."""
    image = mask.astype(np.uint8)
    rows, columns = _window(cv2.boundingRect(image), max(margin, 1), mask.shape)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(image[rows, columns], connectivity=8)
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable"):
        *box, area = stats[label].tolist()
        if area < fewest_pixels:
            return
        down, across = _window(box, margin, labels.shape)
        window = (
            slice(rows.start + down.start, rows.start + down.stop),
            slice(columns.start + across.start, columns.start + across.stop),
        )
        yield Region(window, labels[down, across] == label)


def _window(box: Sequence[int], margin: int, shape: tuple[int, ...]) -> Window:
    left, top, width, height = box
    return (
        slice(max(top - margin, 0), min(top + height + margin, shape[0])),
        slice(max(left - margin, 0), min(left + width + margin, shape[1])),
    )
