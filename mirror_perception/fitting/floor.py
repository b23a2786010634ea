"""Finds the floor: the level surface that nothing is under."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.readings import Readings, unit
from mirror_perception.fitting.sampled_frame import SampledFrame

_LEVEL = np.cos(np.radians(20))
_FEWEST_READINGS = 10
_LOWEST_CAMERA = 0.05
_MOST_UNDER = 0.02
_FLOOR_ROUGHNESS = 0.02
"""Metres."""
_FLOOR_TILT = 0.01
"""Radians by which a fitted floor may be off."""


def find_floor(sampled: SampledFrame) -> Array | None:
    """Its (3,) coefficients. An upright mirror continues the floor, so reflections count too."""
    if (floor := lowest_level(sampled)) is None:
        return None
    # A counter that runs into a mirror is level too, but the room goes on below it.
    under = heights(sampled.grid, floor) < -0.06 - 0.02 / sampled.grid.inverse
    return floor if under.sum() < _MOST_UNDER * sampled.grid.valid.sum() else None


def lowest_level(sampled: SampledFrame) -> Array | None:
    """The (3,) coefficients of the lowest level surface of some size."""
    grid, level = sampled.grid, sampled.normals @ sampled.axes[0] > _LEVEL
    if level.sum() < _FEWEST_READINGS:
        return None
    down, readings = unit(np.median(sampled.normals[level], axis=0)), grid[level]
    drops = readings.points @ down
    lowest = np.percentile(drops, 90)
    on_it = np.abs(drops - lowest) < 0.05 + 0.04 / readings.inverse
    for _ in range(3):
        if on_it.sum() < _FEWEST_READINGS or lowest < _LOWEST_CAMERA:
            return None
        floor = np.linalg.lstsq(readings.rays[on_it], readings.inverse[on_it], rcond=None)[0]
        on_it = np.abs(readings.behind(floor)) < 1.5
    return floor if unit(floor) @ down > _LEVEL else None


def heights(readings: Readings, floor: Array) -> Array:
    """Metres above the floor."""
    return np.asarray((1 - readings.points @ floor) / np.linalg.norm(floor))


def is_on_floor(heights: Array, depths: Array) -> Array:
    """For readings at these heights above the floor and these depths, both in metres."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(heights) < _FLOOR_ROUGHNESS + _FLOOR_TILT * depths)
