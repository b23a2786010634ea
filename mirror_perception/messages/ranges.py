"""The cloud, the scan and the keep-out grid, as messages."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.correction import beams
from mirror_perception.correction.keepout import GridLayout
from mirror_perception.messages import Fields, Message

_FLOAT32 = 7
_POINT_FIELDS = [
    {"name": name, "offset": 4 * position, "datatype": _FLOAT32, "count": 1}
    for position, name in enumerate(("x", "y", "z", "rgb"))
]


def cloud_fields(header: Message, points: Array, colors: Array) -> Fields:
    """From (N, 3) metres and (N, 3) RGB, which is packed into a float as PCL and RViz expect."""
    records = np.zeros((len(points), 4), "<f4")
    data = records.view(np.uint8)
    # NumPy copies three long columns several times as fast as many short rows.
    for axis in range(3):
        records[:, axis], data[:, 14 - axis] = points[:, axis], colors[:, axis]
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


def grid_fields(header: Fields, layout: GridLayout, cells: Array) -> Fields:
    position = dict(zip("xy", layout.origin, strict=True))
    info = {"resolution": layout.resolution, "height": layout.shape[0], "width": layout.shape[1]}
    origin = {"position": position, "orientation": {"w": 1.0}}
    return {"header": header, "info": info | {"origin": origin}, "data": cells.ravel()}
