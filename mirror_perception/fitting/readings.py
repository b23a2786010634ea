"""Samples of a depth image, and their distance from planes.

Planes are linear in inverse depth, `1 / depth = coefficients . ray`, which is also where a
sensor's noise is even. Fitting works on such (3,) coefficients, many planes at a time.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mirror_perception.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Readings:
    """Arrays of one shape, most often (N,)."""

    rays: Array
    """With a last axis of 3, and z = 1."""
    inverse: Array
    """1 / depth; NaN for no reading."""
    slack: Array
    """The sensor's tolerance, in inverse depth."""

    def __getitem__(self, selection: Any) -> "Readings":
        return Readings(self.rays[selection], self.inverse[selection], self.slack[selection])

    def __len__(self) -> int:
        return len(self.inverse)

    @property
    def valid(self) -> Array:
        return np.isfinite(self.inverse)

    @property
    def points(self) -> Array:
        return self.rays / self.inverse[..., None]

    def behind(self, planes: Array) -> Array:
        """How far each reading lies behind (3,) or each of (M, 3) planes, in tolerances."""
        expected = planes @ self.rays.reshape(-1, 3).T
        shape = planes.shape[:-1] + self.inverse.shape
        return np.asarray((expected.reshape(shape) - self.inverse) / self.slack)


def closeness(behind: Array) -> Array:
    """1 for a reading on a plane, falling to 0 at one and a half tolerances or without one."""
    return np.fmax(1 - np.square(behind / 1.5), 0)


def ramp(values: Array, start: float, end: float) -> Array:
    """0 at `start` and 1 at `end`, level beyond both. NaN gives 0."""
    return np.fmin(np.fmax((values - start) / (end - start), 0), 1)


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
