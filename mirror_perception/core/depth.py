"""Depth images: their units and their ways of saying "no reading" (REP 117 and 118)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError

SATURATED = 65535
"""Some 16-bit sensors use this in place of 0 for "no reading"."""
LEAST_REFLECTION = 0.15
"""Metres behind a plane, for a reading to pass as a reflection and not as relief."""
_LEAST_MILLIMETRES = 70


def tolerance(depth: Array) -> Array:
    """How far a reading may lie from its surface, in metres. Triangulation noise is quadratic."""
    limit = np.square(np.minimum(depth, 10.0))
    limit *= 0.004
    limit += 0.012
    return limit


@dataclass(frozen=True, eq=False)
class Depth:
    """A depth image as the sensor sent it, so that untouched pixels can go out bit for bit."""

    raw: Array
    """(H, W) uint16 or float32."""
    scale: float = 0.0
    """Metres per unit. 0 takes millimetres for 16 bits, and metres for floats."""

    def __post_init__(self) -> None:
        if self.raw.ndim != 2 or self.raw.dtype not in (np.uint16, np.float32):
            channels = 1 if self.raw.ndim == 2 else self.raw.shape[-1]
            raise InputError(
                f"depth must be one channel of uint16 or float32, not {channels} of "
                f"{self.raw.dtype}"
            )
        is_float = self.raw.dtype == np.float32
        # One parameter file may serve a camera of each kind. None measures under 7 cm.
        if is_float and self.scale == 0.001:
            sample = self.raw[::4, ::4]
            is_metres = not np.any(sample[np.isfinite(sample)] > _LEAST_MILLIMETRES)
            vars(self)["scale"] = 1.0 if is_metres else self.scale
        vars(self)["scale"] = self.scale or (1.0 if is_float else 0.001)

    @cached_property
    def metres(self) -> Array:
        """(H, W) float32; NaN wherever there is no finite, positive reading."""
        metres = self.raw.astype(np.float32)
        metres *= np.float32(self.scale)
        beyond = SATURATED if self.raw.dtype == np.uint16 else np.inf
        with np.errstate(invalid="ignore"):
            metres[(self.raw <= 0) | (self.raw == beyond)] = np.nan
        return metres

    @property
    def too_near(self) -> Array:
        """(H, W) bool: something is closer than the sensor can measure."""
        with np.errstate(invalid="ignore"):
            return self.raw < 0

    def encode(self, metres: Array) -> Array:
        """Metres in this image's unit. NaN, and what 16 bits cannot hold, become "no reading"."""
        if self.raw.dtype == np.float32:
            return np.asarray(metres / self.scale, np.float32)
        units = np.maximum(np.rint(metres / self.scale), 1)
        units[~(units < SATURATED)] = 0
        return np.asarray(units.astype(np.uint16))


def millimetres(metres: Array) -> Array:
    """uint16, with 0 for no reading."""
    return Depth(np.zeros((1, 1), np.uint16)).encode(metres)
