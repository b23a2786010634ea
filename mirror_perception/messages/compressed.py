"""image_transport's `compressed` and `compressedDepth`. `images` calls each check first."""

import struct

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.decoding import decode_image
from mirror_perception.core.errors import InputError
from mirror_perception.core.limits import check_encoded
from mirror_perception.messages import Message, rvl

_COLOR, _DEPTH = "the compressed colour image", "the compressed depth image"
_HEADER = struct.Struct("<iff")
"""Before a compressedDepth payload: an enum, and the A and B of depth = A / (value - B)."""
_DEPTH_ENCODINGS = ("16UC1", "mono16", "32FC1")
_JPEG = b"\xff\xd8"
_PNG_DEPTH = slice(24, 26), b"\x10\x00"
"""Where a PNG's header says 16 bits of grey."""


def check_color(message: Message) -> None:
    data = bytes(message.data)
    if "compressedDepth" in message.format or _is_depth_png(data):
        raise InputError(f"{_COLOR} holds depth; are the colour and depth topics swapped?")
    check_encoded(_COLOR, data)


def check_depth(message: Message) -> None:
    encoding, codec, payload = _depth_parts(message)
    if payload.startswith(_JPEG):
        raise InputError(
            "the depth image is a JPEG, which cannot hold depth; use the compressedDepth "
            "transport, or check that the colour and depth topics are not swapped"
        )
    if encoding not in _DEPTH_ENCODINGS or codec not in ("png", "rvl"):
        raise InputError(
            f"{_DEPTH} has format {message.format[:60]!r}; use compressedDepth with png or rvl, "
            f"of {', '.join(_DEPTH_ENCODINGS)}"
        )
    if codec == "rvl":
        rvl.checked_size(payload)
        return
    check_encoded(_DEPTH, payload)
    if not _is_depth_png(payload):
        raise InputError(f"{_DEPTH} is not a 16-bit grey PNG; use the compressedDepth transport")


def color_from(message: Message) -> Array:
    pixels = _decode(_COLOR, bytes(message.data), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    # The format's last word is the order in which the channels went into OpenCV's encoder.
    return pixels if "compressed rgb" in message.format else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def depth_from(message: Message) -> Array:
    encoding, codec, payload = _depth_parts(message)
    values = (
        rvl.decode(payload) if codec == "rvl" else _decode(_DEPTH, payload, cv2.IMREAD_ANYDEPTH)
    )
    if encoding != "32FC1":
        return values
    _, a, b = _HEADER.unpack_from(message.data)
    if not (0 < a < np.inf and np.isfinite(b)):
        raise InputError(f"{_DEPTH} has no usable quantisation: A is {a:g} and B is {b:g}")
    with np.errstate(divide="ignore", over="ignore"):
        metres = np.float32(a) / (values.astype(np.float32) - np.float32(b))
    return np.where(values > 0, metres, np.float32("nan"))


def _depth_parts(message: Message) -> tuple[str, str, bytes]:
    """The encoding, the codec and its payload."""
    before, transport, codec = message.format.partition("compressedDepth")
    if not transport:
        # `compressed` is lossless too when it holds a 16-bit PNG.
        return "" if "32FC1" in before else "16UC1", "png", bytes(message.data)
    return before.strip("; "), codec.strip() or "png", bytes(message.data)[_HEADER.size :]


def _is_depth_png(data: bytes) -> bool:
    return data.startswith(b"\x89PNG") and data[_PNG_DEPTH[0]] == _PNG_DEPTH[1]


def _decode(subject: str, data: bytes, flags: int) -> Array:
    return decode_image(data, flags, f"{subject} is cut off or damaged")
