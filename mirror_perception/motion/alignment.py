"""The camera's motion between two snapshots.

Corners that are followed in the picture and the distance between surfaces go into one robust
least squares. Corners alone fail on bare walls, and surfaces alone slide along them. It solves for
a turn, a move, and how much too far the picture shifts, since colour is often out of register.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import rigid, rotation_vector, transformed
from mirror_perception.fitting.readings import unit
from mirror_perception.motion.snapshot import Snapshot

_SEARCH, _ROUNDS = (12.0, 5.0), (2.5, 2.0, 1.5)
"""In deviations: what counts as agreeing in each round. The search is only for a poor guess."""
_GOOD_GUESS = 0.1
"""The share of corners that a good guess explains. Most may be on a person who walks by."""
_CORNER_DEVIATION = 0.4
"""Pixels of a snapshot."""
_EXPECTED = np.diag(1 / np.square([0.03, 0.03, 0.03, 0.02, 0.02, 0.02, 0.02]))
"""How far each unknown may be from the guess, in radians, metres and as a share."""
_PATCH, _OUTLIER_GAIN = 36, 8.0
_FEWEST_SURFACES = 30
_FEWEST_CORNERS = 12
_LEAST_AGREEMENT = 0.45
_LEAST_SPREAD = 0.07
_SECOND_PLACE = 0.03
"""The weight of corners where surfaces face all three ways, and fix the motion alone."""


@dataclass(frozen=True, eq=False)
class _Terms:
    errors: Array
    """(N, K) in deviations; K is 2 for a corner and 1 for a surface."""
    jacobian: Array
    """(N, K, 7) of the errors, by each unknown."""
    patches: Array | None = None
    """(N,) numbers of the parts of the image that they lie in."""

    def sizes(self) -> Array:
        return np.asarray(np.sqrt(np.square(self.errors).sum(axis=1)))

    def robust_sizes(self) -> Array:
        """A point of something that moves can fit by chance, but its neighbours will not."""
        sizes = self.sizes()
        if self.patches is None or not len(sizes):
            return sizes
        means = np.bincount(self.patches, sizes.clip(max=3)) / np.bincount(self.patches).clip(min=1)
        around = means[self.patches]
        return np.asarray(np.maximum(sizes, _OUTLIER_GAIN * (around - np.median(around))))


@dataclass(frozen=True, eq=False)
class _Corners:
    points: Array
    """(N, 3) in the earlier snapshot."""
    seen: Array
    """(N, 2): x and y of the rays on which the later one has them."""


def align(
    earlier: Snapshot, later: Snapshot, guess: Array, is_still: Callable[[Array], Array]
) -> Array | None:
    """The 4x4 that takes points of `earlier` into `later`, or None if they do not agree on one.

    `is_still` says which of (N, 3) points of `earlier` belong to the room.
    """
    points, normals = earlier.surfaces
    points, normals = points[still := is_still(points)], normals[still]
    corners, motion, excess = _track_corners(earlier, later, guess, is_still), guess, 0.0
    fitting = _corner_terms(corners, guess, excess, later).sizes() < 3
    is_good = fitting.sum() > max(_GOOD_GUESS * len(fitting), _FEWEST_CORNERS / 2)
    for width in _ROUNDS if is_good else _SEARCH + _ROUNDS:
        terms = (
            _corner_terms(corners, motion, excess, later),
            _surface_terms(points, normals, motion, later),
        )
        offset = motion @ np.linalg.inv(guess)
        state = [*rotation_vector(offset), *offset[:3, 3], excess]
        information, gradient = _EXPECTED.copy(), _EXPECTED @ state
        by_corner, by_surface = (
            1 / np.square(1 + np.square(t.robust_sizes() / width)) for t in terms
        )
        if width < _ROUNDS[0] and _face_all_ways(terms[1].jacobian[:, 0, 3:6], by_surface):
            by_corner *= _SECOND_PLACE
        for term, weights in zip(terms, (by_corner, by_surface), strict=True):
            weighted = (term.jacobian * weights[:, None, None]).reshape(-1, 7).T
            information += weighted @ term.jacobian.reshape(-1, 7)
            gradient += weighted @ term.errors.ravel()
        step = -np.linalg.solve(information, gradient)
        motion, excess = rigid(step[:3], step[3:6]) @ motion, excess + step[6]

    by_corners, by_surfaces = (term.sizes() < 3 for term in terms)
    if len(by_surfaces) >= _FEWEST_SURFACES:
        agreed = by_surfaces.mean() > _LEAST_AGREEMENT and len(by_surfaces) > 0.3 * len(points)
    else:
        agreed = by_corners.sum() >= _FEWEST_CORNERS and by_corners.mean() > _LEAST_AGREEMENT
    return motion if agreed else None


def _face_all_ways(normals: Array, weights: Array) -> bool:
    directions = unit(normals)
    spread = np.linalg.eigvalsh((directions.T * weights) @ directions)
    return bool(spread[0] > max(_LEAST_SPREAD * spread.sum(), _FEWEST_SURFACES / 2))


def _track_corners(
    earlier: Snapshot, later: Snapshot, guess: Array, is_still: Callable[[Array], Array]
) -> _Corners:
    pixels, points = earlier.corners
    ahead = is_still(points) & (transformed(points, guess)[:, 2] > 0.05)
    # A camera that sends colour more slowly than depth repeats its picture while it moves.
    if not ahead.any() or not later.grey.any() or np.array_equal(earlier.grey, later.grey):
        return _Corners(np.empty((0, 3)), np.empty((0, 2)))
    pixels, points = pixels[ahead], points[ahead]
    start = np.column_stack(later.camera.project(transformed(points, guess))[::-1]).astype(
        np.float32
    )
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        earlier.grey,
        later.grey,
        pixels,
        start,
        winSize=(13, 13),
        maxLevel=3,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    kept = status.ravel() > 0
    return _Corners(points[kept], later.camera.rays(found[kept, 1], found[kept, 0])[:, :2])


def _corner_terms(corners: _Corners, motion: Array, excess: float, later: Snapshot) -> _Terms:
    points = transformed(corners.points, motion)
    inverse = 1 / np.maximum(points[:, 2], 0.05)
    (x, y), zero = points[:, :2].T * inverse, np.zeros(len(points))
    shift = corners.seen - corners.points[:, :2] / corners.points[:, 2:]
    jacobian = np.array(
        [
            [-x * y, 1 + x * x, -y, inverse, zero, -x * inverse, shift[:, 0]],
            [-1 - y * y, x * y, x, zero, inverse, -y * inverse, shift[:, 1]],
        ]
    )
    errors = np.column_stack([x, y]) - corners.seen + excess * shift
    scale = later.camera.fx / _CORNER_DEVIATION
    return _Terms(scale * errors, scale * np.moveaxis(jacobian, 2, 0))


def _surface_terms(points: Array, normals: Array, motion: Array, later: Snapshot) -> _Terms:
    points, normals = transformed(points, motion), normals @ motion[:3, :3].T
    points, normals = points[ahead := points[:, 2] > 0.05], normals[ahead]
    pixels = np.rint(later.camera.project(points))
    within = ((pixels >= 0) & (pixels < np.reshape(later.metres.shape, (2, 1)))).all(axis=0)
    targets = later.points(*(pixels * within).astype(int))
    kept = within & np.isfinite(targets[:, 2])
    points, normals, targets = points[kept], normals[kept], targets[kept]
    deviations = (0.005 + 0.003 * np.square(targets[:, 2]))[:, None]
    errors = ((points - targets) * normals).sum(axis=1, keepdims=True)
    jacobian = np.hstack([np.cross(points, normals), normals, np.zeros_like(errors)])
    patches = (64, 1) @ (pixels[:, kept] // _PATCH).astype(int)
    return _Terms(errors / deviations, (jacobian / deviations)[:, None], patches)
