"""Messages as drivers and image_transport make them. They need no ROS."""

import struct
import zlib
from itertools import groupby

import cv2
import numpy as np

from mirror_perception.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from mirror_perception.messages import transforms as tf
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.images import image_fields
from mirror_perception.recordings.bags.types import deserialize, serialize


def made(kind, fields):
    """The message as a bag would give it back."""
    return deserialize(kind, serialize(kind, fields))


def header(seconds=1.0, frame="optical"):
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return {"stamp": {"sec": whole, "nanosec": nanoseconds}, "frame_id": frame}


def image(pixels, frame="optical", seconds=1.0):
    return made(IMAGE, image_fields(header(seconds, frame), pixels))


def info(camera, frame="optical"):
    return made(CAMERA_INFO, info_fields(header(frame=frame), camera))


def transform_fields(seconds, *links):
    """Of a TFMessage. Each link is a parent, a child and a 4x4."""
    stamp = header(seconds)["stamp"]
    return {"transforms": [tf.transform_fields(stamp, *link) for link in links]}


def transforms(seconds, *links):
    return made("tf2_msgs/msg/TFMessage", transform_fields(seconds, *links))


def compressed(fields):
    return made(COMPRESSED_IMAGE, fields)


def packed(format_, data):
    return {"format": format_, "data": np.frombuffer(data, np.uint8)}


def encoded(pixels, suffix):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def compressed_color(rgb, codec="png"):
    return packed(f"rgb8; {codec} compressed bgr8", encoded(rgb[..., ::-1], f".{codec}"))


def compressed_depth(depth, codec="png"):
    encoding, a, b = "16UC1", 0.0, 0.0
    if depth.dtype == np.float32:
        # The plugin's defaults: a quantisation of 100 and a range of 10 m.
        encoding, a = "32FC1", 100.0 * 101
        b = 1 - a / 10
        depth = np.where(depth < 10, a / depth + b, 0).astype(np.uint16)
    payload = rvl(depth) if codec == "rvl" else encoded(depth, ".png")
    return packed(
        f"{encoding}; compressedDepth {codec}".strip(), struct.pack("<iff", 0, a, b) + payload
    )


def rvl(depth):
    runs = [list(run) for _, run in groupby(depth.ravel().tolist(), bool)]
    runs = [[]] * bool(runs[0][0]) + runs + [[]] * (not runs[-1][0])
    numbers, previous, digits = [], 0, ""
    for zeros, readings in zip(runs[::2], runs[1::2], strict=True):
        numbers += len(zeros), len(readings)
        for value in readings:
            step, previous = value - previous, value
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
    for number in numbers:
        *lower, highest = reversed(f"{number:o}")
        digits += "".join(f"{int(digit) + 8:x}" for digit in lower) + highest
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", *depth.shape[::-1]) + words.astype("<u4").tobytes()


def png_claiming(width, height, dtype=np.uint8):
    data = encoded(np.zeros((1, 1), dtype), ".png")
    chunk = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


def jpeg_claiming(width, height):
    data = encoded(np.zeros((8, 8, 3), np.uint8), ".jpg")
    size = data.index(b"\xff\xc0") + 5
    return data[:size] + struct.pack(">HH", height, width) + data[size + 4 :]
