"""A floor that is beyond doubt. A wrong one clears obstacles, or makes one of the ground."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.floor import heights, lowest_level
from mirror_perception.fitting.readings import unit
from mirror_perception.fitting.sampled_frame import SampledFrame

_MOST_ROLL, _MOST_PITCH = np.radians(20), np.radians(50)
"""Away from the mount that is stated, or else from upright and level."""
_FACING = 0.94
_FEWEST_ON_IT, _MOST_UNDER = 0.008, 0.002
_LARGE, _FURNISHED = 0.05, 0.002
"""Of the image."""
_SHINY_AT_MOST = 2
"""Readings on the floor for each one of a shiny patch."""
_FARTHEST_FURNITURE, _MOST_UNDER_A_LONG_ONE = 3.0, 0.2
"""Metres, and a share of the readings on it."""
_MUCH_NEARER = 0.6


def sure_floor(sampled: SampledFrame) -> Array | None:
    """Its (3,) coefficients."""
    if (floor := lowest_level(sampled)) is None:
        return None
    grid, down = sampled.grid, unit(floor)
    x, y, z = sampled.upright @ down
    if abs(np.arctan2(x, y)) > _MOST_ROLL or abs(np.arcsin(z)) > _MOST_PITCH:
        return None
    with np.errstate(invalid="ignore"):
        above, is_level = heights(grid, floor), sampled.normals @ down > _FACING
        on_it, under = np.abs(grid.behind(floor)) < 1.5, above < -0.05 - 0.015 / grid.inverse
        is_furnished = np.mean(is_level & (above > 0.15)) > _FURNISHED
        is_lower_floor = is_level & (above > -1.5)
    if (share := np.mean(on_it & is_level)) < _FEWEST_ON_IT:
        return None
    # Beside a bed or a desk the room goes on below. A shiny patch has floor all round it.
    if share > _SHINY_AT_MOST * under.mean():
        cells = on_it.reshape(sampled.grid_shape)
        under &= is_lower_floor | ~(_between(cells) | _between(cells.T).T).ravel()
    is_long = grid.inverse[on_it & is_level].min() < 1 / _FARTHEST_FURNITURE
    if under.mean() > max(_MOST_UNDER, is_long * _MOST_UNDER_A_LONG_ONE * share):
        return None
    return floor if is_furnished or not _has_rival(sampled, floor) else None


def _between(cells: Array) -> Array:
    """The cells of each row from its first to its last that is set."""
    from_left, from_right = (np.maximum.accumulate(c, axis=1) for c in (cells, cells[:, ::-1]))
    return np.asarray(from_left & from_right[:, ::-1])


def _has_rival(sampled: SampledFrame, floor: Array) -> bool:
    """Whether a much nearer plane bounds the room above or at a side. With nothing standing on
    the floor, the camera may as well be upside down or sideways."""
    down, points = unit(floor), sampled.grid.points
    sideways = unit(np.cross(down, sampled.upright[2]))
    for direction in (-down, sideways, -sideways):
        with np.errstate(invalid="ignore"):
            facing = sampled.normals @ direction > _FACING
            if facing.mean() < _LARGE:
                continue
            away = points @ unit(np.median(sampled.normals[facing], axis=0))
            distance = np.median(away[facing])
            if (
                distance < _MUCH_NEARER / np.linalg.norm(floor)
                and np.mean(away > distance + 0.15) < 0.01
            ):
                return True
    return False
