"""TF's messages."""

import math

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import rotation_vector
from mirror_perception.messages import Fields, Message, frame_of, stamp_of
from mirror_perception.motion.transform_buffer import TransformBuffer

TRANSFORMS = "/tf", "tf2_msgs/msg/TFMessage"
STATIC_TRANSFORMS = "/tf_static", TRANSFORMS[1]


def add_transforms(buffer: TransformBuffer, message: Message, *, is_static: bool) -> None:
    """Takes in every good one, and then raises if one was bad."""
    fault = None
    for each in message.transforms:
        move, turn = each.transform.translation, each.transform.rotation
        values = move.x, move.y, move.z, turn.x, turn.y, turn.z, turn.w
        child, stamp = each.child_frame_id.lstrip("/"), None if is_static else stamp_of(each)
        try:
            buffer.add(frame_of(each), child, stamp, values)
        except InputError as error:
            fault = error
    if fault is not None:
        raise fault


def transform_fields(stamp: Message | Fields, parent: str, child: str, matrix: Array) -> Fields:
    """A `TransformStamped`. The 3x3 or 4x4 takes points from the child's frame to the parent's."""
    turn = rotation_vector(matrix)
    half = float(np.linalg.norm(turn)) / 2
    quaternion = *(turn * np.sinc(half / np.pi) / 2).tolist(), math.cos(half)
    return {
        "header": {"stamp": stamp, "frame_id": parent},
        "child_frame_id": child,
        "transform": {
            "translation": dict(zip("xyz", matrix[:3, 3:].ravel().tolist(), strict=False)),
            "rotation": dict(zip("xyzw", quaternion, strict=True)),
        },
    }
