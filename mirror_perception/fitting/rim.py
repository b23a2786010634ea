"""Finds the real surface at a region's border, even where the border is a few pixels off.

Depth is read along short lines that cross the border at evenly spaced stations. Lengths in the
image are in the sampled frame's steps.
"""

from dataclasses import dataclass, fields

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.regions import Region
from mirror_perception.fitting.readings import Readings, ramp, unit
from mirror_perception.fitting.sampled_frame import SampledFrame

_STATIONS = 96
_OFFSETS = np.array([*range(-10, 23), 28, 48])
"""Outward from the border."""
_LAST_EDGE = 23
_OUTSIDE = _OFFSETS >= 1
_EXPECTED = np.exp(-0.5 * ((_OFFSETS - 1) / 7) ** 2) * (np.arange(len(_OFFSETS)) <= _LAST_EDGE)
"""How likely the true edge is at each offset."""
_BESIDE = np.array([3, 8])
_LONG_SIDE = 350
_STEEP = 0.015
"""A change in log depth per pixel that only the blur of an edge has."""


@dataclass(frozen=True, eq=False)
class Rim:
    """One row for each of N stations that found a reading, in their order along the border."""

    pixels: Array
    """(N, 2) columns and rows."""
    outward: Array
    """(N, 2) unit vectors in the image."""
    edge: Readings
    """The first real thing outside the glass: frame, wall, counter, obstacle or background."""
    stepped: Array
    """From 0 to 1: how clearly the depth falls away, or ends, inside the edge."""
    sunken: Array
    """From 0 to 1: whether the station is in a bay, as at something that stands in front."""
    beside: Readings
    """(N, 2), just outside the edge."""
    beyond: Readings
    """(N, 2), far enough out to clear a frame."""
    across: Readings
    """(N, 21), from inside the border to as far outside it."""

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, selection: Array) -> "Rim":
        return Rim(*(getattr(self, item.name)[selection] for item in fields(self)))

    @property
    def discontinuity(self) -> float:
        """The share at which the depth ends, or falls away far faster inside the edge than it does
        outside. A mask across a corridor's walls has none."""
        with np.errstate(invalid="ignore"):
            inside = np.log(self.edge.inverse / self.across.inverse[:, 2])
            outside = np.fmax(np.log(self.beside.inverse[:, 1] / self.edge.inverse), 0)
            return float(np.sum(~(inside < 2 * outside + 0.05)) / max(len(self), 1))

    @property
    def weights(self) -> Array:
        """(N,), summing to 1. Bays count for less: their long borders are mostly obstacles."""
        weights = 1 - 0.75 * self.sunken
        return np.asarray(weights / weights.sum())


def rim_of(region: Region, sampled: SampledFrame, widening: int = 0) -> Rim:
    """`widening` looks for the edge that many steps outside the border."""
    pixels, outward = _stations(region, sampled)
    sunken = _sunken(pixels, region.hull, sampled.step)
    pixels = pixels + widening * sampled.step * outward
    offsets = (_OFFSETS * sampled.step + 0.5 * _OUTSIDE * (sampled.step < 1))[:, None]
    columns, rows = np.moveaxis(pixels[:, None] + offsets * outward[:, None], 2, 0)
    lines = sampled.read(rows, columns)
    # A line that enters a mirror again reads reflections from there on.
    masked = sampled.mask[sampled.clamp(rows, columns)[:2]] & (_OFFSETS > 1)
    blocked = np.logical_or.accumulate(masked, axis=1)
    lines.inverse[blocked] = np.nan

    places, stepped = _edges(np.log(lines.inverse), max(_STEEP, 4 * sampled.noise))
    # With no reading outside the border, whatever was found inside it is a reflection.
    outside = (lines.valid & _OUTSIDE)[:, : _LAST_EDGE + 1].any(axis=1)
    # So is a sliver between two masks, which is their common seam.
    seam = blocked[:, _OFFSETS == 4][:, 0]
    # And so is a bay with no step in it, which an obstacle would have.
    kept = np.flatnonzero(outside & ~seam & ((sunken < 1) | (stepped > 0)))
    return Rim(
        pixels[kept],
        outward[kept],
        lines[kept, places[kept]],
        stepped[kept],
        sunken[kept],
        lines[kept[:, None], np.minimum(places[kept, None] + _BESIDE, len(_OFFSETS) - 3)],
        lines[kept, -2:],
        lines[kept, :21],
    )


def _stations(region: Region, sampled: SampledFrame) -> tuple[Array, Array]:
    """Pixels of the border, but not along the image's own, and the outward direction at each."""
    reach = max(2, round(6 * sampled.step))
    pixels = np.vstack(region.contours)
    along = np.vstack([np.roll(c, -reach, 0) - np.roll(c, reach, 0) for c in region.contours])
    margin = 2 * sampled.step
    within = (pixels >= margin) & (pixels < np.subtract(sampled.camera.size, margin))
    free = np.flatnonzero(within.all(axis=1) & along.any(axis=1))
    picks = free[np.linspace(0, len(free), min(len(free), _STATIONS), endpoint=False).astype(int)]
    return pixels[picks], unit(along[picks, ::-1] * (-1.0, 1.0))


def _edges(nearness: Array, steep: float) -> tuple[Array, Array]:
    """The edge's index on each line of (N, T) log inverse depths, and how clear its step is."""
    valid, index = np.isfinite(nearness), np.arange(nearness.shape[1])
    latest = np.maximum.accumulate(np.where(valid, index, 0), axis=1)
    rise = np.full_like(nearness, np.nan)
    rise[:, 1:] = nearness[:, 1:] - np.take_along_axis(nearness, latest, axis=1)[:, :-1]
    after_hole = np.zeros_like(valid)
    after_hole[:, 1:] = valid[:, 1:] & ~valid[:, :-1]
    # A hole can end in more of the reflection, so it counts for less than a step.
    steps = ramp(rise, steep, steep + 0.06) + 0.4 * after_hole
    places = np.argmax(steps * _EXPECTED, axis=1)
    strength = steps[np.arange(len(places)), places]
    smooth = strength * _EXPECTED[places] < 0.1
    places[smooth] = np.argmax((valid & _OUTSIDE)[smooth, : _LAST_EDGE + 1], axis=1)

    # Climb to the top of a blurred step. A frame's inner side goes on into its own reflection,
    # so where the surface is unbroken, go on almost to the mask's border.
    onward = (rise > steep) | ((rise > -steep) & (_OFFSETS <= -2))
    stops = (~onward | (index > _LAST_EDGE)) & (index > places[:, None])
    return np.argmax(stops, axis=1) - 1, np.where(smooth, 0, ramp(strength, 0, 0.4))


def _sunken(pixels: Array, hull: Array, step: float) -> Array:
    along = np.roll(hull, -1, axis=0) - hull
    sides = unit(along[:, ::-1] * (-1.0, 1.0))
    distances = np.abs(pixels @ sides.T - (hull * sides).sum(axis=1))
    # One bulge of the mask lifts the hull off the whole of a long side, such as a gym wall's foot.
    steps = np.maximum(step, np.linalg.norm(along, axis=1) / _LONG_SIDE)
    return ramp(distances.min(axis=1) / steps[distances.argmin(axis=1)], 6, 20)
