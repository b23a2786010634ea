"""Keeps each piece of glass one surface: panes of one wall merge, and what falls apart splits."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.mapping.grid import GLASS, IS_FREE, PANE_GAP
from mirror_perception.mapping.surface import Surface, flattened, lifted
from mirror_perception.mapping.view import dilated

_PARALLEL = np.cos(np.radians(8))
_SAME_PLANE = 0.1
_SCRAP = 0.15, 0.25
"""What is left of a surface goes too if it is this share of it, and narrower than these metres."""


def are_one(first: Surface, second: Surface) -> bool:
    if first.pose[:3, 2] @ second.pose[:3, 2] < _PARALLEL:
        return False
    large, small = sorted((first, second), key=lambda each: -each.grid.area)
    local = flattened(lifted(small.outline, small.pose), large.pose)
    if np.abs(local[:, 2]).mean() > _SAME_PLANE:
        return False
    # Less than the gap at which they would split again.
    reach = 2 * int(0.7 * PANE_GAP / large.grid.size) + 1
    near = cv2.dilate(
        (large.grid.labels == GLASS).view(np.uint8), np.ones((reach, reach), np.uint8)
    )
    return bool((near & large.grid.inside(local[:, :2])).any())


def absorb(surface: Surface, other: Surface) -> None:
    """The plane of the larger one holds."""
    large, small = sorted((surface, other), key=lambda each: -each.grid.area)
    grid = large.grid.including(flattened(lifted(small.outline, small.pose), large.pose)[:, :2])
    theirs = grid.resampled(small.grid, np.linalg.inv(small.pose) @ large.pose)
    cells = np.where((grid.cells == 0) | (theirs > grid.cells.clip(min=0)), theirs, grid.cells)
    surface.pose, surface.grid, surface.wall = large.pose, grid.with_cells(cells), large.wall
    surface.viewpoints, surface.largest_outline = large.viewpoints, None
    surface.outline = surface.grid.pieces[0]
    for name in ("support", "lifetime", "weight", "anchored_at", "placed_at"):
        setattr(surface, name, max(getattr(surface, name), getattr(other, name)))
    surface.holes = max(surface.holes or 0, other.holes or 0)


def split(surface: Surface) -> list[Surface] | None:
    """Brings its outline up to date with its grid. Returns the further pieces that it has fallen
    into, still with its id; or None if no glass is left."""
    whole = surface.outline if surface.largest_outline is None else surface.largest_outline
    pieces = [piece for piece in surface.grid.pieces if not _is_scrap(piece, whole)]
    if not pieces:
        surface.outline = whole
        return None
    all_pieces = surface.grid.pieces
    others = [replace(surface, largest_outline=None) for _ in pieces[1:]]
    for each, piece in zip((surface, *others), pieces, strict=True):
        each.outline = piece
        if len(all_pieces) > 1:
            _keep_only(each, [other for other in all_pieces if other is not piece])
    grown = others or _area(surface.outline) > _area(whole)
    surface.largest_outline = surface.outline if grown else whole
    return others


def _keep_only(surface: Surface, others: Sequence[Array]) -> None:
    grid = surface.grid
    gone: Array = np.logical_or.reduce([grid.inside(piece) for piece in others], axis=0)
    gone = dilated(gone, 2) & (grid.cells >= 0)
    surface.grid = grid.with_cells(np.where(gone, IS_FREE, grid.cells))


def _is_scrap(piece: Array, whole: Array) -> bool:
    area = _area(piece)
    thickness = area / max(np.ptp(piece, axis=0).max(), 1e-3)
    return len(piece) < 3 or (area < _SCRAP[0] * _area(whole) and thickness < _SCRAP[1])


def _area(polygon: Array) -> float:
    return cv2.contourArea(polygon.astype(np.float32))
