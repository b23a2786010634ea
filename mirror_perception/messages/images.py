"""`sensor_msgs/Image` and `CompressedImage` to and from arrays."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.limits import check_size
from mirror_perception.messages import Fields, Message, compressed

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
    # OpenCV names a pattern by its second row and column.
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
"""Bytes per pixel, and the conversion to RGB."""
_DEPTH = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_ENCODING_OF = {
    ("uint8", 3): "rgb8",
    ("uint8", 2): "mono8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
}


def is_compressed(message: Message) -> bool:
    return hasattr(message, "format")


def encoding_of(message: Message) -> str:
    return str(message.format if is_compressed(message) else message.encoding)


def check_color(message: Message) -> None:
    """Refuses all that can be told without reading the pixels."""
    if is_compressed(message):
        compressed.check_color(message)
        return
    if message.encoding not in _COLOR:
        raise _unknown_encoding("colour", message, list(_COLOR), message.encoding in _DEPTH)
    channels = _COLOR[message.encoding][0]
    if channels == 2 and message.width % 2:
        raise InputError(f"a {message.encoding} image cannot have the odd width {message.width}")
    _check_layout(message, "colour", channels)


def check_depth(message: Message) -> None:
    """Refuses all that can be told without reading the pixels."""
    if is_compressed(message):
        compressed.check_depth(message)
        return
    if message.encoding not in _DEPTH:
        raise _unknown_encoding("depth", message, list(_DEPTH), message.encoding in _COLOR)
    _check_layout(message, "depth", np.dtype(_DEPTH[message.encoding]).itemsize)


def color_from(message: Message) -> Array:
    """(H, W, 3) uint8 RGB."""
    check_color(message)
    if is_compressed(message):
        return compressed.color_from(message)
    channels, conversion = _COLOR[message.encoding]
    pixels = _pixels(message, "u1", channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def depth_from(message: Message) -> Array:
    """(H, W) uint16 or float32."""
    check_depth(message)
    if is_compressed(message):
        return compressed.depth_from(message)
    return _pixels(message, _DEPTH[message.encoding], 1)[..., 0]


def labels_from(message: Message) -> Array:
    """(H, W) uint8, of a mask or of materials."""
    _check_layout(message, "label", 1)
    return _pixels(message, "u1", 1)[..., 0]


def image_fields(header: Message, pixels: Array) -> Fields:
    """From RGB, a mask, labels or depth."""
    pixels = np.ascontiguousarray(pixels)
    return {
        "header": header,
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": _ENCODING_OF[pixels.dtype.name, pixels.ndim],
        "step": pixels[0].nbytes,
        "data": pixels.ravel().view(np.uint8),
    }


def _check_layout(message: Message, role: str, pixel_bytes: int) -> None:
    check_size(f"the {role} image", message.width, message.height)
    step, row = message.step, message.width * pixel_bytes
    if step < row:
        raise InputError(f"the {role} image's step is {step} bytes, but a row needs {row}")
    if len(message.data) < (needed := message.height * step):
        raise InputError(
            f"the {role} image has {len(message.data)} bytes, but its size needs {needed}"
        )


def _pixels(message: Message, kind: str, channels: int) -> Array:
    """(H, W, channels) in this machine's byte order. It may share the message's buffer."""
    stored = np.dtype((">" if message.is_bigendian else "<") + kind)
    height, width, step = message.height, message.width, message.step
    rows = np.frombuffer(message.data, np.uint8, height * step).reshape(height, step)
    packed = np.ascontiguousarray(rows[:, : width * channels * stored.itemsize])
    return packed.view(stored).astype(kind, copy=False).reshape(height, width, channels)


def _unknown_encoding(role: str, message: Message, known: list[str], swapped: bool) -> InputError:
    hint = "are the colour and depth topics swapped?" if swapped else f"use {', '.join(known)}"
    return InputError(f"the {role} image has encoding {message.encoding[:40]!r}; {hint}")
