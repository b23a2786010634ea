"""A mirror, and the pixels that it covers in one frame."""

from dataclasses import dataclass

from mirror_perception.arrays import Array
from mirror_perception.geometry.plane import Plane


@dataclass(frozen=True, eq=False)
class Mirror:
    id: int
    plane: Plane | None
    """None when the depth around the mirror does not establish one."""
    outline: Array
    """(K, 3) metres in the optical frame, on the plane or at the rim's depth."""
    confidence: float
    """From 0 to 1: the share of the outline along which depth supports the plane."""


@dataclass(frozen=True, eq=False)
class Sighting:
    mirror: Mirror
    pixels: tuple[Array, Array]
    """(N,) rows and (N,) columns."""
    limit: Array
    """(N,) metres: the depth of the glass at each pixel or, without a plane, of the rim."""
