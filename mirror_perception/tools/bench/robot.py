"""TF and a lidar to go with a video."""

import numpy as np

from mirror_perception.core.pose import rigid
from mirror_perception.core.topics import OPTICAL_FRAME
from mirror_perception.messages import Fields, Message
from mirror_perception.messages.transforms import transform_fields
from mirror_perception.tools.bench.camera import Video
from mirror_perception.tools.bench.video import on_base

RATE, LIDAR_RATE = 30, 40
_BEAMS, _ROOMS_A_ROW, _ROOM = 1081, 45, 10.0


def mounts(video: Video) -> Fields:
    """The lidar is as high as the camera, so that it meets the mirror."""
    camera = on_base(video.mount)
    links = (OPTICAL_FRAME, camera), ("laser", rigid((0, 0, 0), camera[:3, 3]))
    return {"transforms": [transform_fields({}, "base_link", *link) for link in links]}


def moves(video: Video, number: int, stamp: Message | Fields, room: int = 0) -> Fields:
    pose = video.frames[number].pose
    assert pose is not None
    base = pose.matrix @ np.linalg.inv(on_base(video.mount))
    base[:2, 3] += _ROOM * np.array(divmod(room, _ROOMS_A_ROW))
    links = ("map", "odom", np.eye(4)), ("odom", "base_link", base)
    return {"transforms": [transform_fields(stamp, *link) for link in links]}


def scan() -> Fields:
    """Of 270 degrees, in which every beam reaches past the mirror."""
    step = np.radians(270) / (_BEAMS - 1)
    return {
        "header": {"frame_id": "laser"},
        "angle_min": float(np.radians(-135)),
        "angle_increment": float(step),
        "time_increment": 0.75 / LIDAR_RATE / _BEAMS,
        "range_min": 0.1,
        "range_max": 30.0,
        "ranges": np.full(_BEAMS, 9.0),
    }
