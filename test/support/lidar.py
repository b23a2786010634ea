"""Scans of an exact room, and surfaces for them to meet."""

import numpy as np

from mirror_perception.core.mirror import Kind
from mirror_perception.core.pose import rigid
from mirror_perception.mapping.entries import Entry, Finding, upright_outline
from support.messages import header

ANGLES = np.radians(np.arange(-180, 180))
MOUNT = rigid((0, 0, 0), (0, 0, 0.3))
AHEAD = 180


def entry(start, end, heights=(0.1, 2.0), kind="mirror", wall=None):
    """With `wall`, the metres of it on each side, it is a found one."""
    finding = None if wall is None else Finding(1, 0.9, 0.0, (0.0, *4 * [wall]) * bool(wall))
    return Entry(Kind(kind), upright_outline(start, end, heights), finding=finding)


def scan_fields(ranges, seconds=1.0, sweep=0.0):
    return {
        "header": header(seconds, "laser"),
        "angle_min": float(ANGLES[0]),
        "angle_max": float(ANGLES[-1]),
        "angle_increment": float(np.radians(1)),
        "time_increment": sweep / (len(ANGLES) - 1),
        "range_min": 0.1,
        "range_max": 25.0,
        "ranges": np.broadcast_to(np.float32(ranges), ANGLES.shape).copy(),
    }
