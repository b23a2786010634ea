"""Surfaces as the map file holds them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.grid import MARGIN, MOST_ODDS, WALL, OccupancyGrid, rectangle
from mirror_perception.mapping.surface import Surface, flattened, lifted, pose_on

_STORED_WEIGHT = 150.0
"""As of twelve sure fits from 2 m."""
SURVEY = "survey"
_NOTICEABLE = 0.03


@dataclass(frozen=True)
class Finding:
    """What a found surface carries besides its outline."""

    id: int
    confidence: float
    holes: float
    wall: tuple[float, ...] = ()
    """If it hangs on one: `Surface.wall`, and the metres of wall to its left, to its right, below
    it and above it."""
    by: str = ""
    """What wrote the entry, if it was not the node."""


@dataclass(frozen=True)
class Entry:
    kind: Kind
    outline: tuple[tuple[float, ...], ...]
    """Corners in the map's frame, anticlockwise as seen from the front."""
    name: str = ""
    finding: Finding | None = None
    """None for a surface that a user has declared."""

    @property
    def is_from_survey(self) -> bool:
        return self.finding is not None and self.finding.by == SURVEY

    def is_like(self, other: "Entry | None") -> bool:
        """Whether the difference is too small to be worth a write."""
        if other is None or self.finding is None or other.finding is None:
            return self == other
        gaps = np.linalg.norm(np.array(self.outline)[:, None] - other.outline, axis=2)
        ours, theirs = ((f.holes, *f.wall[:1]) for f in (self.finding, other.finding))
        return bool(
            max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < _NOTICEABLE
            and len(ours) == len(theirs)
            and np.allclose(ours, theirs, atol=0.02)
        )


def upright_outline(
    start: Sequence[float], end: Sequence[float], heights: Sequence[float]
) -> tuple[tuple[float, ...], ...]:
    """From the ends of a surface on the floor plan."""
    low, high = sorted(heights)
    return (*start, low), (*end, low), (*end, high), (*start, high)


def area_vector(corners: Array) -> Array:
    """Of a (K, 3) polygon: its area, along the normal from which it runs anticlockwise."""
    offsets = corners - corners.mean(axis=0)
    return np.asarray(np.cross(offsets, np.roll(offsets, -1, axis=0)).sum(axis=0) / 2)


def surface_of(entry: Entry, number: int, frame: str) -> Surface:
    corners = np.array(entry.outline)
    pose = pose_on(corners.mean(axis=0), unit(area_vector(corners)), np.array([0, 0, 1.0]))
    outline = flattened(corners, pose)[:, :2]
    finding = entry.finding
    # Below a declared surface there is the floor or a wall, and either gives readings.
    margins = (0, 0, MARGIN, 0) if finding is None else finding.wall[1:] or (0, 0, 0, 0)
    left, right, below, above = margins
    bounds = np.array([outline.min(0) - (left, below), outline.max(0) + np.array((right, above))])

    grid = OccupancyGrid.around(outline)
    is_glass = grid.inside(outline)
    is_wall = grid.inside(rectangle(bounds)) & ~is_glass
    grid = grid.updated(np.where(is_glass, MOST_ODDS, -1), MOST_ODDS * is_wall - is_glass)
    state = SurfaceState.CONFIRMED if finding else SurfaceState.DECLARED
    surface = Surface(number, frame, pose, grid, outline, state, entry.kind, entry.name)
    surface.is_stored = True
    if finding:
        surface.confidence = finding.confidence
        surface.holes = finding.holes
        surface.wall = next(iter(finding.wall), None)
        surface.weight = _STORED_WEIGHT
    return surface


def entry_of(surface: Surface, by: str = "") -> Entry:
    """Of a found surface."""
    corners = lifted(surface.outline, surface.pose)
    if area_vector(corners) @ surface.pose[:3, 2] < 0:
        corners = corners[::-1]
    wall = () if surface.wall is None else (surface.wall, *wall_margins(surface))
    numbers = _rounded((surface.confidence, surface.holes or 0, *wall))
    finding = Finding(surface.id, numbers[0], numbers[1], numbers[2:], by)
    return Entry(surface.kind, tuple(map(_rounded, corners)), finding=finding)


def wall_margins(surface: Surface) -> list[float]:
    """Metres of solid in its plane: to its left, to its right, below it and above it."""
    grid = surface.grid
    (left, low), (right, high) = np.rint(grid.indices(surface.bounds)).astype(int).clip(min=0)
    is_wall, is_known = grid.labels == WALL, grid.solid != 0
    across, up = (
        is_wall[part].sum(axis) > 0.5 * is_known[part].sum(axis)
        for axis, part in ((0, np.s_[low : high + 1]), (1, np.s_[:, left : right + 1]))
    )
    # The cells next to the glass are passed over: depth has holes there.
    sides = across[:left][::-1], across[right + 1 :], up[:low][::-1], up[high + 1 :]
    counts = (int(np.argmin(np.append(side[2:], False))) for side in sides)
    return [min((count + 2 * bool(count)) * grid.size, MARGIN) for count in counts]


def _rounded(numbers: Array | tuple[float, ...]) -> tuple[float, ...]:
    return tuple(round(float(number), 3) + 0.0 for number in numbers)
