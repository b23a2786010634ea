"""The cloud, the scan and the scan's transform, as messages."""

import math

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import rotation_vector
from mirror_perception.correction import beams
from mirror_perception.messages import Fields, Message

_FLOAT32 = 7
_POINT_FIELDS = [
    {"name": name, "offset": 4 * position, "datatype": _FLOAT32, "count": 1}
    for position, name in enumerate(("x", "y", "z", "rgb"))
]


def cloud_fields(header: Message, points: Array, colors: Array) -> Fields:
    """From (N, 3) metres and (N, 3) RGB, which is packed into a float as PCL and RViz expect."""
    records = np.zeros((len(points), 4), "<f4")
    records[:, :3] = points
    data = records.view(np.uint8)
    data[:, 12:15] = colors[:, ::-1]
    return {
        "header": header,
        "height": 1,
        "width": len(points),
        "fields": _POINT_FIELDS,
        "point_step": 16,
        "row_step": data.size,
        "data": data.ravel(),
        "is_dense": True,
    }


def scan_fields(header: Message, frame: str, ranges: Array, farthest: float) -> Fields:
    return {
        "header": {"stamp": header.stamp, "frame_id": frame},
        "angle_min": beams.FIRST_ANGLE,
        "angle_max": -beams.FIRST_ANGLE,
        "angle_increment": beams.STEP,
        "range_min": beams.NEAREST,
        "range_max": farthest,
        "ranges": ranges,
    }


def transform_fields(stamp: Message, parent: str, child: str, rotation: Array) -> Fields:
    """A `TransformStamped`. The 3x3 takes points from the child's frame to the parent's."""
    turn = rotation_vector(rotation)
    half = float(np.linalg.norm(turn)) / 2
    quaternion = *(turn * np.sinc(half / np.pi) / 2).tolist(), math.cos(half)
    return {
        "header": {"stamp": stamp, "frame_id": parent},
        "child_frame_id": child,
        "transform": {"rotation": dict(zip("xyzw", quaternion, strict=True))},
    }
