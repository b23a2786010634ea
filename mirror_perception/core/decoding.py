"""Encoded images, from a file or a message, as arrays."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError


def decode_image(data: bytes, flags: int, failure: str) -> Array:
    """`flags` are OpenCV's, and `failure` is the error's message."""
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(failure)
    return image
