"""Where a pasted mirror goes, and what shape it has."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.fitting.readings import unit
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_training.datasets.weak_labels import DOOR, PICTURE, WALL, WHITEBOARD

_TRIES = 12


@dataclass(frozen=True, eq=False)
class Place:
    """Images are (H, W)."""

    outside: Array
    """How far each pixel is outside the glass, in metres or their like; negative on it."""
    visible: Array
    """bool: nothing stands in front."""
    plane: Array
    """(3,) coefficients of inverse depth."""
    has_frame: bool = False
    """A real frame is there already."""

    @property
    def glass(self) -> Array:
        return np.asarray(self.visible & (self.outside < 0))


def on_wall(
    rng: Generator, sampled: SampledFrame, objects: Array | None, *, plain: bool
) -> Place | None:
    """Hangs it on an upright surface, behind whatever stands in front. `plain` is a rectangle."""
    upright = np.abs(sampled.normals @ sampled.axes[0]) < 0.2
    if objects is not None:
        upright &= np.isin(objects[sampled.grid_pixels], (WALL, DOOR, PICTURE, WHITEBOARD))
    for _ in range(_TRIES * (upright.sum() > 30)):
        seed = rng.choice(np.flatnonzero(upright))
        centre, plane = sampled.grid.points[seed], sampled.normals[seed]
        plane = plane / (plane @ centre)
        for _ in range(3):
            wall = sampled.grid[upright & (np.abs(sampled.grid.behind(plane)) < 2)]
            plane = np.linalg.lstsq(wall.rays, wall.inverse, rcond=None)[0]
        if len(wall) < 20 or unit(plane) @ unit(centre) < 0.3:
            continue
        depth = depth_of(plane, sampled.camera)
        right = unit(np.cross(sampled.axes[0], plane))
        across, down = (
            depth * (a * sampled.x + b * sampled.y + c) - centre @ (a, b, c)
            for a, b, c in (right.tolist(), np.cross(unit(plane), right).tolist())
        )
        size = np.exp(rng.uniform(np.log((0.18, 0.25)), np.log((1.3, 1.0))))
        outside, behind = _shape(rng, across, down, size, plain), sampled.metres - depth
        slack = 0.04 + 0.02 * depth
        place = Place(outside, ~(behind < -slack), plane)
        hangs_free = np.mean((behind > 2 * slack)[outside < 0.05]) if (outside < 0).any() else 1
        if hangs_free < 0.05 and place.glass.mean() > max(0.01, 0.4 * np.mean(outside < 0)):
            return place
    return None


def in_real_frame(
    rng: Generator, sampled: SampledFrame, objects: Array, classes: tuple[int, ...]
) -> Place | None:
    """Takes the inside of a picture, screen or door, whose border becomes the frame."""
    kinds = [kind for kind in classes if np.mean(objects == kind) > 0.01]
    if not kinds:
        return None
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        (objects == rng.choice(kinds)).view("u1")
    )
    thing = labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    hull = cv2.fillConvexPoly(thing.astype(np.uint8), cv2.convexHull(np.argwhere(thing.T)), (1,))
    within = cv2.distanceTransform(hull, cv2.DIST_L2, 3)
    readings = sampled.read(*np.nonzero(thing & np.isfinite(sampled.metres)))[::20]
    if thing.mean() < 0.008 or thing.sum() < 0.8 * hull.sum() or len(readings) < 10:
        return None
    plane = np.linalg.lstsq(readings.rays, readings.inverse, rcond=None)[0]
    border = rng.uniform(0.08, 0.3) * min(within.max(), 0.15 * len(thing))
    return Place((border - within) / sampled.camera.fx * 2, thing, plane, has_frame=True)


def depth_of(plane: Array, camera: Camera) -> Array:
    """(H, W) metres, at most 20."""
    (x, y), (a, b, c) = ray_images(camera), plane.tolist()
    return np.asarray(1 / np.maximum(a * x + b * y + c, 0.05))


def _shape(rng: Generator, across: Array, down: Array, size: Array, plain: bool) -> Array:
    """The distance outside a shape with the given half width and half height."""
    (wide, high), kind, smaller = size.tolist(), rng.random(), float(size.min())
    x, y = np.abs(across) - wide, np.abs(down) - high
    if plain or kind < 0.6:
        return np.maximum(x, y)
    if kind < 0.78:
        high = wide if rng.random() < 0.5 else high
        return np.asarray((np.hypot(across / wide, down / high) - 1) * min(wide, high))
    if kind < 0.83:
        return np.maximum(np.maximum(x, y), (x + y + 0.55 * smaller) / 2**0.5)
    radius = smaller * rng.uniform(0.15, 1)
    rounded = np.hypot(np.maximum(x + radius, 0), np.maximum(y + radius, 0)) - radius
    rounded = np.maximum(rounded, np.maximum(x, y))
    return np.where((down < 0) | (kind < 0.92), rounded, np.maximum(x, y))
