"""A map of one mirror's plane: where on it there is glass, where not, and where nobody looked."""

from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_limits
from mirror_perception.core.plane import Plane
from mirror_perception.fitting.readings import unit

_CELLS = 256
_SMALLEST_CELL = 0.025
"""Metres. A chart is then 6.4 m across; one of a far mirror is coarser and larger."""
_SPOTS = np.arange(_CELLS, dtype=np.float32)


class Chart:
    """Lies in world coordinates. Poses are 4x4 camera-to-world."""

    def __init__(self, plane: Plane, centre: Array, pose: Array) -> None:
        """`plane` and `centre` are in the camera's frame."""
        self.evidence: Array = np.zeros((_CELLS, _CELLS), np.float32)
        """Positive for glass, negative for none, and 0 for unknown."""
        self._cell = max(_SMALLEST_CELL, float(np.linalg.norm(centre)) / 150)
        self._across, self._centre = pose[:3, 0], pose[:3, :3] @ centre + pose[:3, 3]
        self.lay_on(plane.moved(pose))

    def lay_on(self, plane: Plane) -> None:
        """Moves the chart onto a plane of the world that is close to its own."""
        self._plane, normal = plane, np.array(plane.normal)
        self._centre = self._centre - normal * (normal @ self._centre + plane.distance)
        self._across = unit(self._across - normal * (normal @ self._across))
        steps = self._cell * np.array([self._across, np.cross(self._across, normal)])
        self._basis = np.column_stack([*steps, self._centre - _CELLS / 2 * steps.sum(axis=0)])

    def plane_in(self, pose: Array) -> Plane:
        return self._plane.moved(np.linalg.inv(pose))

    def seen_along(self, x: Array, y: Array, pose: Array) -> Array:
        """The evidence where rays (x, y, 1) meet the chart; 0 where they miss it."""
        (u, v, w) = (a * x + b * y + c for a, b, c in np.linalg.inv(self._view(pose)).tolist())
        w = np.where(w > 1e-3, w, np.float32("nan"))
        u, v = (np.fmin(np.fmax(values / w, -9), _CELLS + 9) for values in (u, v))
        return cv2.remap(self.evidence, u, v, cv2.INTER_LINEAR)

    def gather(self, image: Array, camera: Camera, pose: Array) -> Array:
        """The pixel of a uint8 image that shows each cell; 0 for a cell that is out of view."""
        view = self._view(pose)
        x, y, z = (a * _SPOTS + (b * _SPOTS[:, None] + c) for a, b, c in view.tolist())
        wide, high = ray_limits(camera)
        ahead = (np.abs(x) < wide * z) & (np.abs(y) < high * z)
        maps = camera.pixel_maps(view, (_CELLS, _CELLS))
        return np.asarray(cv2.remap(image, *maps, cv2.INTER_NEAREST) * ahead)

    def record(self, evidence: Array) -> None:
        self.evidence = evidence.astype(np.float32)
        self.__dict__.pop("_corners", None)

    def outline(self, pose: Array) -> Array:
        """(K, 3) corners of the glass, in the camera's frame."""
        return np.asarray(self._corners @ self._view(pose).T)

    @cached_property
    def _corners(self) -> Array:
        glass = (self.evidence > 0).view(np.uint8)
        contours, _ = cv2.findContours(glass, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:
            return np.empty((0, 3))
        corners = cv2.approxPolyDP(cv2.convexHull(np.vstack(contours)), 1.0, True)[:, 0]
        return np.column_stack([corners, np.ones(len(corners))])

    def _view(self, pose: Array) -> Array:
        """The 3x3 that takes a cell's (column, row, 1) to its point in the camera's frame."""
        return np.asarray(pose[:3, :3].T @ (self._basis - np.outer(pose[:3, 3], (0, 0, 1))))
