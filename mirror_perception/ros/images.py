"""`sensor_msgs/Image` to and from arrays."""

import cv2
import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from mirror_perception.arrays import Array
from mirror_perception.errors import InputError

_COLOR = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
}
"""Bytes per pixel, and the conversion to RGB."""
_DEPTH = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_ENCODING_OF = {
    ("uint8", 3): "rgb8",
    ("uint8", 2): "mono8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
}


def color_from(message: Image) -> Array:
    """(H, W, 3) uint8 RGB."""
    if message.encoding not in _COLOR:
        raise _unknown_encoding("colour", message, list(_COLOR), message.encoding in _DEPTH)
    channels, conversion = _COLOR[message.encoding]
    if channels == 2 and message.width % 2:
        raise InputError(f"a {message.encoding} image cannot have the odd width {message.width}")
    pixels = pixels_of(message, "colour", "u1", channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def depth_from(message: Image) -> Array:
    """(H, W) uint16 or float32."""
    if message.encoding not in _DEPTH:
        raise _unknown_encoding("depth", message, list(_DEPTH), message.encoding in _COLOR)
    return pixels_of(message, "depth", _DEPTH[message.encoding])[..., 0]


def pixels_of(message: Image, role: str, kind: str = "u1", channels: int = 1) -> Array:
    """(H, W, channels) in this machine's byte order. It may share the message's buffer."""
    stored = np.dtype((">" if message.is_bigendian else "<") + kind)
    height, width, step = message.height, message.width, message.step
    row = width * channels * stored.itemsize
    if not height or not width:
        raise InputError(f"the {role} image is empty ({width}x{height})")
    if step < row:
        raise InputError(f"the {role} image's step is {step} bytes, but a row needs {row}")
    if len(message.data) < height * step:
        raise InputError(
            f"the {role} image has {len(message.data)} bytes, but its size needs {height * step}"
        )
    rows = np.frombuffer(message.data, np.uint8, height * step).reshape(height, step)
    values = np.ascontiguousarray(rows[:, :row]).view(stored).astype(kind, copy=False)
    return values.reshape(height, width, channels)


def image_message(header: Header, pixels: Array) -> Image:
    """From RGB, a bool mask, labels or depth."""
    pixels = np.ascontiguousarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels)
    message = Image(
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=_ENCODING_OF[pixels.dtype.name, pixels.ndim],
        step=pixels[0].nbytes,
    )
    # Assigning to `data` would check every byte in Python.
    message.data.frombytes(pixels.data.cast("B"))
    return message


def _unknown_encoding(role: str, message: Image, known: list[str], swapped: bool) -> InputError:
    hint = "are the colour and depth topics swapped?" if swapped else f"use {', '.join(known)}"
    return InputError(f"the {role} image has encoding {message.encoding!r}; {hint}")
