"""Fields as rclpy's messages."""

import array
import importlib
import re
from functools import cache
from typing import Any

import numpy as np

from mirror_perception.messages import Fields, Message


@cache
def message_class(name: str) -> Any:
    """Of a name such as sensor_msgs/msg/Image."""
    package, *_, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def to_ros(name: str, fields: Fields) -> Message:
    return _filled(message_class(name)(), fields)


def _filled(message: Message, fields: Fields) -> Message:
    for name, value in fields.items():
        default = getattr(message, name)
        if isinstance(value, dict):
            _filled(default, value)
        elif isinstance(default, array.array):
            # Assigning would check every element in Python: 100 ms for an image.
            default.frombytes(np.ascontiguousarray(value, default.typecode).view(np.uint8).data)
        elif isinstance(default, list):
            (kind,) = re.findall(r"\w+/\w+", message.get_fields_and_field_types()[name])
            setattr(message, name, [to_ros(kind, item) for item in value])
        else:
            setattr(message, name, value)
    return message
