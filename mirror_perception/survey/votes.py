"""What all the views of a plane say about each place on it, and the outlines that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import LOWEST_SILL, SurfaceState
from mirror_perception.core.patches import Patches
from mirror_perception.mapping.evidence import FIRST_EVIDENCE
from mirror_perception.mapping.grid import IS_FREE, IS_WALL, OccupancyGrid
from mirror_perception.mapping.surface import Surface, flattened, lifted
from mirror_perception.mapping.view import dilated, opened
from mirror_perception.survey.hypotheses import Placed
from mirror_perception.survey.keyframes import Keyframe
from mirror_perception.survey.views import project, shows_through, spread, views_of

_SOLID, _HOLE, _THROUGH, _FOUND = range(1, 5)
"""A view's vote: the depth is on the plane; there is none; it is behind the plane; or either of
those, and in a detection of this plane."""
_MOST_VIEWS, _MOST_OWN = 80, 12
_SURE, _POSSIBLE = 0.5, 0.25
"""Hysteresis, on the share of the detections of a plane that take a place in."""
_FEWEST_CELLS, _RECTANGULAR, _ENCLOSED = 24, 0.85, 0.3
_FRAME = 3
"""Cells around a hole that are looked at for its wall."""


@dataclass(frozen=True, eq=False)
class Votes:
    surface: Surface
    views: list[Keyframe]
    cells: Array
    """(views, rows, columns) uint8 on the surface's grid: 0 where a view says nothing."""

    @classmethod
    def of(cls, surface: Surface, keyframes: Sequence[Keyframe], own: Sequence[Placed]) -> "Votes":
        """`own` are its detections. Of very many views, a sample votes."""
        views, cells = [], []
        sample = spread(views_of(surface, keyframes), _MOST_VIEWS)
        detections = {each.detection for each in own}
        for keyframe in dict.fromkeys([*sample, *(e.keyframe for e in spread(own, _MOST_OWN))]):
            seen, regions = project(surface, keyframe), keyframe.regions.read()
            is_own = np.array([False, *(each in detections for each in keyframe.detections)])
            with np.errstate(invalid="ignore"):
                is_covered = keyframe.mirror_depths[regions] < seen.depth
            is_found, is_hole = is_own[regions], seen.view.coarse.wide_holes
            through = shows_through(seen)
            conditions = is_found & (through | is_hole), is_covered & ~is_found, through, is_hole
            kinds = np.select([*conditions, seen.on_plane], [_FOUND, 0, _THROUGH, _HOLE, _SOLID])
            if kinds[seen.glass].any():
                views.append(keyframe)
                cells.append(
                    surface.grid.gather(kinds.astype(np.uint8), keyframe.camera, seen.to_camera)
                )
        return cls(surface, views, np.array(cells, np.uint8).reshape(-1, *surface.grid.cells.shape))

    def pieces(self) -> list[Surface]:
        """Each piece of glass that the detections and the depth agree on."""
        solid, through, found, judged = self._tallies
        share = np.divide(found, judged, out=np.full_like(found, _POSSIBLE), where=judged > 0)
        is_open = (through > solid) & (self._heights(self._places) > 0)
        sure = is_open & (share > _SURE)
        possible = is_open & (share >= _POSSIBLE) & ((judged > 0) | opened(sure).any(axis=0))
        glass = Patches(opened(possible)).touching(sure)
        # A network often finds part of a mirror. In a wall, the depth shows the rest.
        for hole in self._holes():
            has_sill = self.sill(self._piece(hole)) >= LOWEST_SILL
            if has_sill and np.mean(share[hole] > _POSSIBLE) > _ENCLOSED:
                glass |= hole
        grid = self.surface.grid
        parts = (grid.inside(polygon) & glass for polygon in self._grid(glass).pieces)
        return [self._piece(part) for part in parts if part.sum() >= _FEWEST_CELLS]

    def holes(self) -> list[Surface]:
        """Each place at which the depth passes through a wall."""
        return [self._piece(hole) for hole in self._holes()]

    def shares(self, outline: Array) -> Array:
        """(2, views): how much of an outline each view sees through, and how much it found."""
        inside = self.cells[:, self.surface.grid.inside(outline)]
        kinds = inside >= _HOLE, inside == _FOUND
        return np.array([kind.sum(axis=1) for kind in kinds]) / max(inside.shape[1], 1)

    def sill(self, piece: Surface) -> float:
        """Metres from the floor to its lower edge; 0 unless something solid was seen there."""
        grid = piece.grid
        (left, low), (right, _) = _end_cells(piece)
        below = grid.cells[max(low - _FRAME, 0) : low + 1, left : right + 1]
        is_seen = (below == IS_WALL).any(axis=0).mean() > _ENCLOSED
        return float(self._heights(piece.outline).min()) * is_seen

    def is_walled(self, piece: Surface) -> Array:
        """Two bools: whether something solid lies in its plane, just beyond each of its ends."""
        grid = piece.grid
        (left, low), (right, high) = _end_cells(piece)
        is_wall = (grid.cells[low : high + 1] == IS_WALL).mean(axis=0) > _ENCLOSED
        beside = is_wall[max(left - _FRAME, 0) : left + 1], is_wall[right : right + _FRAME + 1]
        return np.array([each.any() for each in beside])

    def widest(self, piece: Surface) -> Surface:
        """As a rectangle, with all beside it that the depth passes through, up to a wall."""
        grid, bounds = piece.grid, piece.bounds
        (left, low), (right, high) = _end_cells(piece)
        band = grid.cells[low : high + 1]
        is_free = ((band == IS_FREE).sum(axis=0) > (band == IS_WALL).sum(axis=0)).view(np.uint8)
        is_free[left : right + 1] = 1
        # The frames between a wardrobe's doors are no wall.
        is_free = cv2.morphologyEx(
            is_free[None], cv2.MORPH_CLOSE, np.ones((1, 2 * _FRAME + 1), np.uint8)
        )
        run = np.flatnonzero(
            Patches(is_free > 0).touching(np.arange(is_free.size)[None] == left + 1)
        )
        bounds[:, 0] = grid.origin[0] + grid.size * run[[0, -1]]
        return self.reshaped(piece, corners_within(bounds))

    def reshaped(self, piece: Surface, outline: Array) -> Surface:
        return replace(piece, grid=self._grid(piece.grid.inside(outline)), outline=outline)

    def _grid(self, glass: Array) -> OccupancyGrid:
        """With the wall and the free space around the glass, which keep its pieces apart."""
        solid, through = self._tallies[:2]
        cells = np.select([glass, through > solid, solid > 0], [FIRST_EVIDENCE, IS_FREE, IS_WALL])
        return self.surface.grid.with_cells(cells)

    def _holes(self) -> Iterator[Array]:
        """Those with wall to their left and to their right."""
        solid, through = self._tallies[:2]
        is_open = opened(through > solid)
        count, labels, boxes, _ = cv2.connectedComponentsWithStats(
            is_open.view(np.uint8), connectivity=4
        )
        for number in range(1, count):
            left, low, width, height, area = boxes[number].tolist()
            if area < 4 * _FEWEST_CELLS or area < 0.6 * width * height:
                continue
            hole = labels == number
            ring = dilated(hole, _FRAME) & ~hole
            ring[:low], ring[low + height :] = False, False
            middle = left + width // 2
            sides = (
                (solid > through)[part][ring[part]]
                for part in (np.s_[:, :middle], np.s_[:, middle:])
            )
            if all(side.sum() > 0.5 * _FRAME * height for side in sides):
                yield hole

    def _piece(self, glass: Array) -> Surface:
        return self.reshaped(self.surface, _outline(self.surface.grid, glass))

    def _heights(self, points: Array) -> Array:
        """Of (..., 2) points of the plane, above the floor."""
        floor = np.median([view.floor for view in self.views] or [0])
        return np.asarray(lifted(points, self.surface.pose)[..., 2] - floor)

    @cached_property
    def _places(self) -> Array:
        """(rows, columns, 2): u and v of each cell."""
        grid = self.surface.grid
        return grid.points(np.moveaxis(np.indices(grid.cells.shape)[::-1], 0, 2)).astype(np.float32)

    @cached_property
    def _tallies(self) -> Array:
        """Weighted counts: solid, through, found, and through in a view that found anything."""
        u, v = np.moveaxis(self._places, 2, 0)
        tallies = np.zeros((4, *u.shape), np.float32)
        for keyframe, cells in zip(self.views, self.cells, strict=True):
            x, y, z = flattened(keyframe.position[None], self.surface.pose)[0].tolist()
            # The cells that a pixel covers grow with the range, and with a glancing angle.
            weights = np.square(z / (np.square(u - x) + np.square(v - y) + z * z + 1))
            through, found = cells >= _THROUGH, cells == _FOUND
            has_found = np.count_nonzero(found) >= _FEWEST_CELLS
            tallies += weights * np.array([cells == _SOLID, through, found, through & has_found])
        # It closes the gaps that a sensor leaves along edges, from both sides alike.
        return np.array([cv2.GaussianBlur(tally, (5, 5), 0.8) for tally in tallies])


def rectangle(pose: Array, bounds: Array, frame: str) -> Surface:
    """`bounds` are the lowest and the highest u and v."""
    outline = corners_within(bounds)
    grid = OccupancyGrid.around(outline)
    grid = grid.with_cells(grid.inside(outline))
    return Surface(0, frame, pose, grid, outline, SurfaceState.CONFIRMED)


def corners_within(bounds: Array) -> Array:
    (left, low), (right, high) = bounds
    return np.array([(left, low), (right, low), (right, high), (left, high)])


def _end_cells(piece: Surface) -> Array:
    """(2, 2): the lowest and the highest column and row of its outline, on its grid."""
    return np.asarray(np.rint(piece.grid.indices(piece.bounds)).astype(int).clip(0))


def _outline(grid: OccupancyGrid, glass: Array) -> Array:
    """A rectangle through the middle of its ragged edges; or its hull, if it is none."""
    rows, columns = np.nonzero(glass)
    hull = cv2.convexHull(np.column_stack([columns, rows]).astype(np.int32))
    corners = cv2.approxPolyDP(hull, 1.0, True)[:, 0]
    if len(corners) < 3 or cv2.contourArea(hull) >= _RECTANGULAR * np.ptp(rows) * np.ptp(columns):
        ends = [_ends(each[each.any(axis=1)]) for each in (glass, glass.T)]
        corners = corners_within(np.transpose(ends))
    return grid.points(corners)


def _ends(lines: Array) -> tuple[float, float]:
    """What stands before a mirror only ever shortens a line, so the longer lines are believed."""
    first, last = lines.argmax(axis=1), lines.shape[1] - 1 - lines[:, ::-1].argmax(axis=1)
    return float(np.percentile(first, 30)) - 0.5, float(np.percentile(last, 70)) + 0.5
