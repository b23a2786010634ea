"""Keeps each piece of glass one surface: panes of one wall merge, and what falls apart splits."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.mapping.grid import GLASS, PANE_GAP
from mirror_perception.mapping.surface import Surface, flattened, lifted
from mirror_perception.mapping.view import dilated

_PARALLEL = np.cos(np.radians(8))
_SAME_PLANE = 0.1
_SCRAP = 0.15
"""What is left of a surface goes too if it is under this share of it, and is narrow."""


def are_one(first: Surface, second: Surface) -> bool:
    if first.kind is not second.kind or first.pose[:3, 2] @ second.pose[:3, 2] < _PARALLEL:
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
    surface.grid = grid.joined(small.grid, np.linalg.inv(small.pose) @ large.pose)
    for name in ("pose", "wall", "floor", "viewpoints", "evidence", "chances"):
        setattr(surface, name, getattr(large, name))
    for name in ("trust", "votes", "weight", "detections", "anchored_at", "placed_at"):
        setattr(surface, name, max(getattr(surface, name), getattr(other, name)))
    surface.holes = max(surface.holes or 0, other.holes or 0)
    surface.largest_outline = None
    surface.outline = next(iter(surface.grid.pieces), large.outline)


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
        _keep_only(each, [other for other in all_pieces if other is not piece])
    grown = others or _area(surface.outline) > _area(whole)
    surface.largest_outline = surface.outline if grown else whole
    return others


def _keep_only(surface: Surface, others: Sequence[Array]) -> None:
    """Clears its grid of other pieces, and of stray cells."""
    grid = surface.grid
    is_gone = ~dilated(grid.inside(surface.outline), round(PANE_GAP / grid.size)) & (grid.glass > 0)
    for piece in others:
        is_gone |= dilated(grid.inside(piece), 2) & (grid.glass >= 0)
    if is_gone.any():
        surface.grid = grid.with_glass(is_gone, -1)


def _is_scrap(piece: Array, whole: Array) -> bool:
    area = _area(piece)
    thickness = area / max(np.ptp(piece, axis=0).max(), 1e-3)
    return len(piece) < 3 or (area < _SCRAP * _area(whole) and thickness < PANE_GAP)


def _area(polygon: Array) -> float:
    return cv2.contourArea(polygon.astype(np.float32))
