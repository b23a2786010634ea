"""Turns a view, or a test of symmetry, into log-odds for a surface's cells."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.mapping.grid import GLASS, MOST_ODDS
from mirror_perception.mapping.level import Level
from mirror_perception.mapping.projection import FARTHEST, Projection
from mirror_perception.mapping.surface import Surface
from mirror_perception.mapping.symmetry import Twins
from mirror_perception.mapping.view import dilated

_GOOD_PIXEL = 0.035
"""Metres of the plane. A pixel that spans no more changes a cell's log-odds by 1."""
_MISS = 0.4
"""What it counts against a cell that the network found the surface, and left this cell out."""
_NEAR_EDGE = 0.2
"""Metres around a detection in which a miss counts even against a cell that is sure."""
_EDGE_HOLE = 2
"""Coarse pixels."""
_DOUBT = 1.5
"""The log-odds against a cell that is new to a surface."""
_COLUMN = 0.1
"""Metres of a surface's width over which twins are counted together."""
_TWIN_GAIN = 2.0
_TWIN_PRIOR = 3
"""Twins in a column at which their vote has half of its weight."""
_LOWEST_FOOT = 0.03
_HIGHEST_FOOT = 0.25
"""Heights between which a column is open, if the depth passes through it."""


def add_view(seen: Projection, proposed: Array, usable: Array, level: Level, spared: Array) -> None:
    """The coarse masks are of what is proposed as this surface, of what no nearer surface covers,
    and of what is no miss."""
    surface = seen.surface
    with np.errstate(invalid="ignore"):
        usable = usable & (seen.depth < FARTHEST)
    if not surface.has_plane:
        hits = proposed & usable
        nothing = np.zeros_like(hits)
        solid, through = nothing, nothing
    else:
        hits = proposed & usable & _may_be_glass(seen)
        solid = usable & seen.on_plane & ~level.on_floor
        through = usable & seen.through
    grid = surface.grid
    misses = np.zeros_like(hits)
    near_edge = misses
    if hits.any():
        grid = grid.including(np.column_stack([seen.u[hits], seen.v[hits]]))
        misses = through & ~dilated(spared)
        reach = round(_NEAR_EDGE / max(float(seen.pixel_size[hits].mean()), _NEAR_EDGE / len(hits)))
        near_edge = dilated(hits, reach)

    weights = _weights(seen)
    layers = (
        hits - np.float32(1) * solid - np.float32(_MISS) * (misses & near_edge),
        solid - np.float32(1) * (through | hits),
        np.float32(_MISS) * (misses & ~near_edge),
    )
    changes = grid.gather(
        cv2.merge([layer * weights for layer in layers]), seen.view.coarse.camera, seen.to_camera
    )
    # A network that leaves out a whole pane says little against one that is well known.
    far_misses = changes[..., 2] * (grid.glass < MOST_ODDS - 1)
    surface.grid = grid.updated(changes[..., 0] - far_misses, changes[..., 1])


def add_growth(seen: Projection, pixels: Array, chance: float | None) -> None:
    """`pixels` lie beyond a surface's glass, and `chance` is that they are glass too.
    Without one, it only notes that the depth passes through there."""
    if not pixels.any():
        return
    grid = seen.surface.grid.including(np.column_stack([seen.u[pixels], seen.v[pixels]]))
    weights = grid.gather(
        _weights(seen) * (pixels & _may_be_glass(seen)), seen.view.coarse.camera, seen.to_camera
    )
    if chance is None:
        seen.surface.grid = grid.updated(0.0, -weights)
        return
    odds = np.clip(np.log(chance / (1 - chance)), -MOST_ODDS, MOST_ODDS)
    # New cells start in doubt. So do old ones where a pane may have slid in.
    starts = np.where((grid.glass == 0) | (odds > _DOUBT), -_DOUBT, grid.glass)
    starts = np.where(grid.glass > 0, grid.glass, starts)
    seen.surface.grid = grid.updated(weights * (starts - grid.glass + odds), -weights)


def add_view_from_behind(seen: Projection, usable: Array) -> None:
    """A mirror's back is opaque. What holds for the part in view holds for its whole column."""
    grid = seen.surface.grid
    is_glass = grid.labels == GLASS
    layers = cv2.merge([_weights(seen) * seen.through, np.float32(1) * ~seen.hidden])
    cells = grid.gather(layers * usable[..., None], seen.view.coarse.camera, seen.to_camera)
    through, shown = (cells * is_glass[..., None]).sum(axis=0).T
    changes = -is_glass.astype(float) * np.square(
        through / np.maximum(shown, is_glass.sum(axis=0) / 2 + 1)
    )
    seen.surface.grid = grid.updated(changes, changes)


def add_twins(surface: Surface, twins: Twins, weight: float) -> None:
    """Doors and panes are upright, so what holds for a reading holds for its column. Missing twins
    count only in open columns: a wall under the others blocks a robot anyway."""
    grid = surface.grid
    columns = np.rint((twins.u - grid.origin[0]) / grid.size).astype(int)
    is_inside = (columns >= 0) & (columns < grid.shape[1])
    window = np.ones(2 * round(_COLUMN / grid.size / 2) + 1)
    found, missing = (
        np.convolve(np.bincount(columns[is_inside & each], minlength=grid.shape[1]), window, "same")
        for each in (twins.is_discriminative, twins.is_missing)
    )
    votes = (found - missing) / (found + missing + _TWIN_PRIOR)
    votes = np.where(_open_columns(surface), votes, votes.clip(min=0))
    surface.grid = grid.updated(_TWIN_GAIN * weight * votes * (grid.labels == GLASS))


def _open_columns(surface: Surface) -> Array:
    """bool for each column: whether the depth has passed through it just above the floor."""
    grid = surface.grid
    if surface.floor is None:
        return np.zeros(grid.shape[1], bool)
    heights = grid.v - surface.floor
    foot = grid.solid[(heights > _LOWEST_FOOT) & (heights < _HIGHEST_FOOT)]
    return np.asarray((foot < 0).any(axis=0) & ~(foot > 0).any(axis=0))


def _may_be_glass(seen: Projection) -> Array:
    """Sensors leave a hole along every edge, and only its inner half is over the glass."""
    is_missing = np.isnan(seen.view.coarse.metres)
    to_glass, to_rest = (
        cv2.distanceTransform(others.view(np.uint8), cv2.DIST_L1, 3)
        for others in (~seen.through, seen.through | is_missing)
    )
    return np.asarray(to_rest >= np.minimum(to_glass + 1 / 2, _EDGE_HOLE))


def _weights(seen: Projection) -> Array:
    return np.fmin(np.square(_GOOD_PIXEL / np.fmin(seen.pixel_size, np.float32(FARTHEST))), 1)
