"""Moves a region's border to the edge in the depth image."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.patches import Patches
from mirror_perception.core.regions import Region
from mirror_perception.fitting.sampled_frame import SampledFrame

# In the sampled frame's steps.
_BAND = 10
"""How far a border moves."""
REACH = 30
"""How far it moves over a patch of reflection that the rim encloses."""
_THIN = 3
"""Half the width of the holes that a sensor leaves along edges."""
_JUMP = 0.04
"""The relative change in depth between neighbours that separates two surfaces."""


def snapped(
    region: Region, glass: Array, sampled: SampledFrame, taken: Array, widening: int
) -> Region:
    """`glass` is the plane's (h, w) depth in the window. `taken` pixels are other mirrors'."""
    inside, metres = region.inside, sampled.metres[region.window]
    band = max(2, round(_BAND * sampled.step))
    with np.errstate(invalid="ignore"):
        behind = (metres - glass) / sampled.tolerance(glass)
        holes = np.isnan(metres) & np.isfinite(glass)
        beyond, clearly = behind > 1, behind > 2
    core, near = _deep(inside, band), _within(inside, band + round(widening * sampled.step))
    # Flat glass has no bays: what lies behind the plane in one is a reflection that was missed.
    corner = region.window[1].start, region.window[0].start
    cv2.fillConvexPoly(near.view(np.uint8), region.hull - corner, (1,))

    background = np.zeros_like(inside)
    if (clearly & ~near).any():
        background = _background(metres, beyond, core if core.any() else inside, near)
    leaks = (clearly | holes) & ~background & (inside | ~taken[region.window])
    # Without a depth edge nearby, as on a picture, the mask is all there is to go by.
    solid = inside & ~core & ~(beyond | holes) & _within(leaks & inside, band)
    kept = inside & ~solid & ~background
    if not kept.any():
        return region

    reach = _within(inside, round(REACH * sampled.step))
    # Sensors leave thin holes along every edge, and those that lead away are not the mirror's.
    thin = max(1, round(_THIN * sampled.step))
    wide = _within(_deep(leaks | inside, thin), thin)
    # Nor is a hole that no rim bounds, such as the border that a sensor cannot see.
    bounded = wide & _within(~leaks & ~inside, band) & ~_within(_deep(holes & ~near, thin), band)
    if (broad := _deep(holes & ~inside, band)).any():
        # A broad one that comes in from outside is somebody who is too near to be measured.
        bounded &= ~Patches(_within(broad, band) & holes).touching(~near)
    patches = Patches(leaks & ~inside & (bounded | clearly))
    enclosed = ~patches.touching(~reach)
    specks = sampled.mask[region.window] & leaks & ~inside
    grown = kept | specks | (patches.selection & (near | enclosed))
    return Region(region.window, Patches(grown).touching(kept | specks))


def _background(metres: Array, beyond: Array, core: Array, near: Array) -> Array:
    """Real surfaces behind a mirror that stands free: they come from outside, and end at it."""
    filled = np.where(beyond, metres, np.float32(0))
    steps = cv2.morphologyEx(filled, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    surfaces = Patches(beyond & (steps < _JUMP * filled))
    return surfaces.touching(~near) & ~surfaces.touching(core)


def _deep(selection: Array, pixels: int) -> Array:
    return ~_within(~selection, pixels)


def _within(selection: Array, pixels: int) -> Array:
    """A dilation whose cost does not depend on `pixels`."""
    side = (2 * pixels + 1,) * 2
    return cv2.boxFilter(selection.view(np.uint8), -1, side, normalize=False) > 0
