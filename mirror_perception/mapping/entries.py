"""Surfaces as the map file holds them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.evidence import FIRST_EVIDENCE
from mirror_perception.mapping.grid import IS_FREE, IS_WALL, MARGIN, WALL, OccupancyGrid
from mirror_perception.mapping.surface import Surface, flattened, lifted, pose_on

_STORED_WEIGHT = 30.0
"""As of one sure fit from 2 m."""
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
    is_surveyed: bool = False


@dataclass(frozen=True)
class Entry:
    kind: Kind
    outline: tuple[tuple[float, ...], ...]
    """Corners in the map's frame, anticlockwise as seen from the front."""
    name: str = ""
    finding: Finding | None = None
    """None for a surface that a user has declared."""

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
    outline, finding = flattened(corners, pose)[:, :2], entry.finding
    grid = OccupancyGrid.around(outline)
    # Below a declared surface there is the floor or a wall, and either gives readings.
    left, right, below, above = finding.wall[1:] or (0,) * 4 if finding else (0, 0, MARGIN, 0)
    (u0, v0), (u1, v1) = outline.min(0) - (left, below), outline.max(0) + np.array((right, above))
    wall = grid.inside(np.array([(u0, v0), (u1, v0), (u1, v1), (u0, v1)]))
    cells = np.select([grid.inside(outline), wall], [FIRST_EVIDENCE, IS_WALL], IS_FREE)
    state = SurfaceState.CONFIRMED if finding else SurfaceState.DECLARED
    surface = Surface(number, frame, pose, grid.with_cells(cells), outline, state, entry.kind)
    surface.name, surface.is_stored = entry.name, True
    if finding:
        surface.confidence, surface.holes = finding.confidence, finding.holes
        surface.is_surveyed = finding.is_surveyed
        surface.wall, surface.weight = next(iter(finding.wall), None), _STORED_WEIGHT
    return surface


def entry_of(surface: Surface) -> Entry:
    """Of a found surface."""
    corners = lifted(surface.outline, surface.pose)
    if area_vector(corners) @ surface.pose[:3, 2] < 0:
        corners = corners[::-1]
    wall = () if surface.wall is None else (surface.wall, *wall_margins(surface))
    numbers = _rounded((surface.confidence, surface.holes or 0, *wall))
    finding = Finding(surface.id, numbers[0], numbers[1], numbers[2:], surface.is_surveyed)
    return Entry(surface.kind, tuple(map(_rounded, corners)), finding=finding)


def wall_margins(surface: Surface) -> list[float]:
    """Metres of solid in its plane: to its left, to its right, below it and above it."""
    grid = surface.grid
    (left, low), (right, high) = np.rint(grid.indices(surface.bounds)).astype(int).clip(min=0)
    is_wall, is_known = grid.labels == WALL, grid.cells != 0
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
