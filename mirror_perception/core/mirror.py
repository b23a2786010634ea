"""A mirror as it is published, and the pixels that it covers in one frame."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.plane import Plane
from mirror_perception.core.regions import Region


class Kind(Enum):
    MIRROR = "mirror"
    GLASS = "glass"
    OPENING = "opening"
    """Nothing there is ever a mirror."""


MASK_LEVELS = {Kind.MIRROR: 255, Kind.GLASS: 127}
"""Of each kind of solid surface, in a published mask."""
NEAR_OPENING = 0.4
"""Metres from a declared opening's plane within which nothing is a mirror."""


class SurfaceState(Enum):
    """docs/map.md has the table of what moves a surface between them."""

    CANDIDATE = "candidate"
    TENTATIVE = "tentative"
    CONFIRMED = "confirmed"
    OPEN = "open"
    DECLARED = "declared"


class RangeSource(Enum):
    """What says how far away a mirror is, from the best to the worst."""

    PLANE = auto()
    RIM = auto()
    REST_OF_FRAME = auto()
    NOTHING = auto()


def is_solid(kind: Kind, state: SurfaceState) -> bool:
    return kind is not Kind.OPENING and state not in (SurfaceState.CANDIDATE, SurfaceState.OPEN)


@dataclass(frozen=True, eq=False)
class Mirror:
    id: int
    plane: Plane | None
    """None when the depth around the mirror does not establish one."""
    outline: Array
    """(K, 3) metres, on the plane or at the rim's depth. Empty if there is neither."""
    confidence: float
    """From 0 to 1: the chance that the best plane, published or not, is within 10 cm."""
    kind: Kind = Kind.MIRROR
    state: SurfaceState = SurfaceState.TENTATIVE
    name: str = ""

    @property
    def is_solid(self) -> bool:
        return is_solid(self.kind, self.state)


@dataclass(frozen=True, eq=False)
class Sighting:
    mirror: Mirror
    region: Region
    limit: Array | None
    """(h, w) metres in the region's window: the depth of the glass or, without a plane, of the
    rim; NaN without either. None where the sensor measured a solid surface already."""
    source: RangeSource = RangeSource.PLANE
    stepped: float = 1.0
    """The share of the rim at which the depth falls away, as it does all around a mirror."""
    support: Array = field(default_factory=lambda: np.empty((0, 3)))
    """(N, 3): the points of the plane at which the rim holds it."""
    probability: float = 1.0
    """The network's highest in the region."""
    best_guess: Plane | None = None
    """The likeliest plane, if none could be established."""
    detected: Region | None = None
    """The region before its border was moved to the depth's edge."""

    def as_measured(self) -> "Sighting":
        """Of a solid thing, such as a picture: it stays in the mask, and keeps its depth."""
        return replace(self, region=self.detected or self.region, limit=None)


@dataclass(frozen=True, eq=False)
class Rejection:
    """A detection that is no mirror."""

    region: Region
    reason: str
    probability: float


DOORWAY = "the depth shows an opening, such as a doorway"
UNBROKEN = "the depth shows one unbroken surface across it"
TOO_SMALL = "it is too small to fit a plane to"
IN_OPENING = "it lies in a declared opening"
