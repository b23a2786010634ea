"""Splits a mask into regions, and finds the pixels around each."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.arrays import Array


@dataclass(frozen=True, eq=False)
class Region:
    """A connected part of a mask, in a window of the image that leaves a margin around it."""

    window: tuple[slice, slice]
    inside: Array
    """(h, w) bool, in the window."""

    def pixels(self, selection: Array) -> tuple[Array, Array]:
        """The image's rows and columns of an (h, w) bool selection."""
        rows, columns = np.nonzero(selection)
        return rows + self.window[0].start, columns + self.window[1].start

    def distance(self) -> Array:
        """(h, w) pixels to the region; 0 inside it."""
        return cv2.distanceTransform((~self.inside).astype(np.uint8), cv2.DIST_L2, 3)

    def hull(self) -> Array:
        """(h, w) bool: the region with its holes and bays filled."""
        polygon = cv2.convexHull(self._contour())
        return cv2.fillConvexPoly(self.inside.astype(np.uint8), polygon, (1,)) > 0

    def corners(self) -> tuple[Array, Array]:
        """Rows and columns of a polygon around the region."""
        contour = self._contour()
        polygon = cv2.approxPolyDP(contour, 0.004 * cv2.arcLength(contour, True), True)[:, 0]
        return polygon[:, 1] + self.window[0].start, polygon[:, 0] + self.window[1].start

    def _contour(self) -> Array:
        image = self.inside.astype(np.uint8)
        contours, _ = cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return max(contours, key=len)


def regions_of(mask: Array, margin: int, fewest_pixels: int) -> Iterator[Region]:
    """Largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable"):
        left, top, width, height, area = stats[label]
        if area < fewest_pixels:
            return
        window = (
            slice(max(top - margin, 0), top + height + margin),
            slice(max(left - margin, 0), left + width + margin),
        )
        yield Region(window, labels[window] == label)
