"""The places of a view that may be mirrors: the network's detections, and holes in walls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import RangeSource, Sighting
from mirror_perception.core.plane import Plane
from mirror_perception.core.regions import Region
from mirror_perception.mapping.crossing import Crossing
from mirror_perception.mapping.holes import holes_in_walls
from mirror_perception.mapping.level import Level
from mirror_perception.mapping.view import View, dilated, hull_of, sample_of

_NOMINAL_RANGE = 3.0
"""Metres at which a direction is carried from frame to frame. It is never published."""
_WIDEST_BAR = 0.07
"""Metres. A thinner bar is the joint between two panes, and a wider one is wall."""
_SMALLEST_PART = 0.08
"""Of a detection."""
_HOLE_CONFIDENCE = 0.7
_SUPPORT_POINTS = 24


class Source(Enum):
    NETWORK = auto()
    FAINT = auto()
    """The network again, but under its threshold."""
    HOLE = auto()


@dataclass(frozen=True, eq=False)
class Proposal:
    """In the optical frame."""

    source: Source
    mask: Array
    """bool, at the coarse size."""
    plane: Plane
    """Only a guess, unless it is fitted."""
    support: Array
    """(N, 3): the points at which the depth holds the plane."""
    confidence: float
    """The chance that the plane is within 10 cm of the glass."""
    stepped: float = 0.0
    """The share of a detection's rim at which the depth falls away."""
    sighting: Sighting | None = None
    """What corrects its own frame."""
    range_source: RangeSource = RangeSource.PLANE
    rim: Plane | None = None
    """Unless it is fitted: a plane that faces the camera at the depth of its rim."""

    @property
    def is_fitted(self) -> bool:
        return self.rim is None


@dataclass(frozen=True, eq=False)
class Proposals:
    items: list[Proposal]
    level: Level
    has_network: bool
    """Whether a network looked for mirrors."""
    glass: Array | None = None
    """Coarse: a network's probability of clear glass."""

    @classmethod
    def of(
        cls,
        view: View,
        sightings: Sequence[Sighting] | None,
        faint: Sequence[Sighting] = (),
        glass: Array | None = None,
    ) -> "Proposals":
        """`sightings` is None if no network looked."""
        items = [part for each in sightings or () for part in _parts(each, Source.NETWORK, view)]
        fitted = [each for each in faint if each.mirror.plane is not None]
        items += [part for each in fitted for part in _parts(each, Source.FAINT, view)]
        if glass is not None:
            glass = cv2.resize(glass, view.coarse.camera.size)
        return cls(items, Level.of(view), sightings is not None, glass)

    def with_holes(self, view: View) -> "Proposals":
        holes = [
            Proposal(
                Source.HOLE,
                hole.mask,
                hole.crossing.plane,
                support=hole.crossing.points(sample_of(hole.wall, _SUPPORT_POINTS)),
                confidence=_HOLE_CONFIDENCE,
            )
            for hole in holes_in_walls(view, self.level)
        ]
        return replace(self, items=[*self.items, *holes])

    def mask_of(self, proposals: Sequence[Proposal], *sources: Source) -> Array:
        """The coarse pixels of those among some of its proposals that come from these sources."""
        masks = [each.mask for each in proposals if each.source in sources]
        return np.asarray(np.any([np.zeros_like(self.level.on_floor), *masks], axis=0))


def _rim_plane(sighting: Sighting) -> Plane:
    if sighting.source is RangeSource.NOTHING or not len(sighting.mirror.outline):
        return Plane((0, 0, -1), _NOMINAL_RANGE)
    return Plane((0, 0, -1), float(sighting.mirror.outline[0, 2]))


def bar_pixels(crossing: Crossing, mask: Array) -> int:
    """Coarse pixels by which a mask must grow to cover half of a joint between panes."""
    size = np.fmin.reduce(crossing.pixel_size[mask], initial=np.inf)
    return round(_WIDEST_BAR / 2 / max(float(size), 1e-3))


def _parts(sighting: Sighting, source: Source, view: View) -> Iterator[Proposal]:
    """A mask may run across a wall, from a mirror to a doorway. Each side is judged alone."""
    mirror = sighting.mirror
    rim = None if mirror.plane else _rim_plane(sighting)
    whole = Proposal(
        source,
        view.coarse.mask_of(sighting.region, view.camera),
        mirror.plane or sighting.best_guess or _rim_plane(sighting),
        sighting.support,
        mirror.confidence,
        sighting.stepped,
        sighting,
        sighting.source,
        rim,
    )
    panes = _panes(whole.mask, Crossing(whole.plane, view)) if whole.is_fitted else []
    if len(panes) < 2:
        yield whole
        return
    region = sighting.region
    for pane in panes:
        inside = region.inside & view.enlarged(dilated(pane, 2))[region.window]
        if inside.any():
            part = replace(sighting, region=Region(region.window, inside), detected=None)
            yield replace(whole, mask=pane, sighting=part)


def _panes(mask: Array, crossing: Crossing) -> list[Array]:
    """The pieces of a mask that wall keeps apart. What stands before the glass does not."""
    if not (passes := mask & crossing.passes).any():
        return []
    joined = dilated(passes, bar_pixels(crossing, passes)) | (hull_of(mask) & crossing.hidden)
    labels = cv2.connectedComponents(joined.view(np.uint8), None, 4)[1]
    sizes = np.bincount(labels[passes])
    large = np.flatnonzero(sizes > _SMALLEST_PART * sizes.sum())
    return [mask & (labels == number) for number in large]
