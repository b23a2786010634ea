"""A mirror, and the pixels that it covers in one frame."""

from dataclasses import dataclass

from mirror_perception.core.arrays import Array
from mirror_perception.core.plane import Plane
from mirror_perception.core.regions import Region


@dataclass(frozen=True, eq=False)
class Mirror:
    id: int
    plane: Plane | None
    """None when the depth around the mirror does not establish one."""
    outline: Array
    """(K, 3) metres in the optical frame, on the plane or at the rim's depth."""
    confidence: float
    """From 0 to 1: the chance that the best plane, published or not, is within 10 cm."""


@dataclass(frozen=True, eq=False)
class Sighting:
    mirror: Mirror
    region: Region
    limit: Array | None
    """(h, w) metres in the region's window: the depth of the glass or, without a plane, of the
    rim. None where the sensor measured a solid surface already."""
