"""Fits a mirror's plane to the depth around it.

Planes are linear in inverse depth, `1 / depth = coefficients . ray`, which is also where a
sensor's noise is even. Everything here works on such coefficients.
"""

from dataclasses import dataclass

import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.geometry.depth import tolerance
from mirror_perception.geometry.plane import Plane

_TRIALS = 200
_FEWEST_READINGS = 12
_SECTORS = 16
_LEAST_SHARE = 0.15
"""Of the rim's readings, that must lie on the plane."""
_LEAST_FACING = 0.17
"""The cosine of the most glancing view of a mirror, 80 degrees. Floors and counters are flatter."""
_MOST_LEVERAGE = 30.0
"""How far a plane may be extended, in standard deviations of the readings that support it."""


@dataclass(frozen=True, eq=False)
class Readings:
    rays: Array
    """(N, 3)."""
    depths: Array
    """(N,) metres; NaN only where a function says so."""

    def behind(self, coefficients: Array) -> Array:
        """How far each reading lies behind each plane, in tolerances: (planes, N) or (N,)."""
        slack = tolerance(self.depths) / self.depths**2
        return np.asarray((coefficients @ self.rays.T - 1 / self.depths) / slack)


def fit_plane(rim: Readings, glass: Readings) -> tuple[Plane, float] | None:
    """The plane and its confidence, or None. `glass` samples the mirror, and may hold NaN."""
    if len(rim.depths) < _FEWEST_READINGS:
        return None
    candidates = _candidates(rim)
    candidates = candidates[_faces_camera(candidates, glass.rays)]
    if not len(candidates):
        return None
    on_plane = np.clip(1 - (rim.behind(candidates) / 1.5) ** 2, 0, 1).mean(axis=1)
    # Nothing reflected can lie in front of the glass, though something real may stand there.
    with np.errstate(invalid="ignore"):
        in_front = (glass.behind(candidates) < -3).mean(axis=1)
    coefficients = candidates[np.argmax(on_plane * (1 - 0.7 * in_front))]

    for _ in range(3):
        support = np.abs(rim.behind(coefficients)) < 1
        if support.sum() < max(_FEWEST_READINGS, _LEAST_SHARE * len(support)):
            return None
        coefficients = np.linalg.lstsq(rim.rays[support], 1 / rim.depths[support], rcond=None)[0]
    if not _faces_camera(coefficients[None], glass.rays)[0]:
        return None
    if _leverage(rim.rays[support], glass.rays) > _MOST_LEVERAGE:
        return None
    return Plane.from_inverse_depth(coefficients), _coverage(rim.rays[support], glass.rays)


def _candidates(rim: Readings) -> Array:
    """(M, 3) planes through random triples. The seed is fixed: one input, one result."""
    triples = np.random.default_rng(0).integers(len(rim.depths), size=(_TRIALS, 3))
    triples = triples[np.abs(np.linalg.det(rim.rays[triples])) > 1e-7]
    return np.linalg.solve(rim.rays[triples], 1 / rim.depths[triples, None])[..., 0]


def _faces_camera(coefficients: Array, rays: Array) -> Array:
    """(M,) bool: each plane is seen from the front, and not edge on, across the whole mirror."""
    normals = coefficients / np.linalg.norm(coefficients, axis=1, keepdims=True)
    facing = normals @ (rays / np.linalg.norm(rays, axis=1, keepdims=True)).T
    return np.asarray((facing.mean(axis=1) > _LEAST_FACING) & (facing.min(axis=1) > 0.05))


def _leverage(support: Array, glass: Array) -> float:
    """A thin strip of readings leaves a plane free to turn about it; that makes this large."""
    spread = np.cov(support[:, :2].T) + 1e-12 * np.eye(2)
    offsets = glass[:, :2] - support[:, :2].mean(axis=0)
    return float(np.sqrt(((offsets @ np.linalg.inv(spread)) * offsets).sum(axis=1).max()))


def _coverage(support: Array, glass: Array) -> float:
    """The share of directions from the mirror's middle in which there are supporting readings."""
    x, y = ((support - glass.mean(axis=0))[:, :2] / (glass[:, :2].std(axis=0) + 1e-6)).T
    sectors = np.floor(np.arctan2(y, x) / (2 * np.pi) * _SECTORS).astype(int) % _SECTORS
    counts = np.bincount(sectors, minlength=_SECTORS)
    return float(np.mean(counts > 0.15 * len(support) / _SECTORS))
