"""A robot cannot drive through a mirror."""

from itertools import pairwise

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import SurfaceState
from mirror_perception.mapping import states
from mirror_perception.mapping.evidence import MEMORY, Cue, Evidence
from mirror_perception.mapping.grid import MOST_ODDS
from mirror_perception.mapping.surface import Surface, flattened

LONGEST_STEP = 1.0
"""Metres from one pose to the next. A longer one is a jump, and no drive."""
_CLEAR_OF_IT = 0.25
"""Metres that the robot must get from the plane, on both sides."""
_HALF_WIDTH = 0.4
"""Metres that a robot clears to either side."""
_WIDEST_DOOR = 1.5
_TALLEST_ROBOT = 2.0
_POSE_ERROR = 0.1


def passage_through(surface: Surface, path: Array) -> float | None:
    """The u at which an (N, 3) path of the camera goes through it, if it does."""
    local = flattened(path, surface.pose)
    gaps = local[:, 2]
    (left, low), (right, high) = surface.bounds
    for first, last in pairwise(np.flatnonzero(np.abs(gaps) > _CLEAR_OF_IT).tolist()):
        if gaps[first] * gaps[last] > 0:
            continue
        part = local[first : last + 1]
        u, v, _ = part[np.abs(part[:, 2]).argmin()]
        is_drive = np.linalg.norm(np.diff(part, axis=0), axis=1).max() < LONGEST_STEP
        # The robot's body reaches from the floor to its camera.
        is_level = low < v < high + _TALLEST_ROBOT
        if is_drive and is_level and left + _POSE_ERROR < u < right - _POSE_ERROR:
            return float(u)
    return None


def open_passage(surface: Surface, u: float) -> None:
    """A door opens whole, and a wall of mirrors where the robot went."""
    if surface.state is SurfaceState.CONFIRMED and np.ptp(surface.bounds[:, 0]) > _WIDEST_DOOR:
        grid = surface.grid
        surface.grid = grid.updated(*2 * [-2 * MOST_ODDS * (np.abs(grid.u - u) < _HALF_WIDTH)])
        return
    states.open_up(surface)
    # It counts as a room without symmetry does, so that later views can outweigh it.
    against = Evidence()
    against.add(Cue.MISSING_IN_ROOM, 1, MEMORY)
    against.add(Cue.TWINS_IN_ROOM, 0, MEMORY)
    surface.evidence = surface.evidence.joined(against)
