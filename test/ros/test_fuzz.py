"""Ten thousand messages, malformed and valid, through the real node over DDS."""

import array
import struct
from copy import deepcopy
from itertools import count

import numpy as np
import pytest

from mirror_perception.messages import COMPRESSED_IMAGE
from mirror_perception.messages.images import depth_from
from mirror_perception.ros.messages import to_ros
from support.messages import compressed_color, compressed_depth, jpeg_claiming, png_claiming
from support.ros import new_namespace, node_command, peer, quick, running
from support.walls import CAMERA, mirror_scene

COLOR, DEPTH = (np.ascontiguousarray(picture[::2, ::2]) for picture in mirror_scene())
OUTPUTS = ("depth/image", "points", "scan", "markers")
SMALL = CAMERA.resized((80, 60))
SIZES = (0, 1, 2, 59, 61, 79, 81, 160, 8192, 8193, 2**31, 2**32 - 1)
NUMBERS = (0.0, -1.0, 1e-30, 0.3, 40.0, 1e30, np.inf, -np.inf, np.nan)
TEXTS = (
    "",
    "rgb8",
    "mono8",
    "yuv422",
    "16UC1",
    "32FC1",
    "8UC3",
    "jpeg",
    "equidistant",
    "%s{é}" * 99,
)
FORMATS = (*TEXTS, "32FC1; compressedDepth", "16UC1; compressedDepth rvl", "; compressedDepth x")
CLAIMS = (png_claiming(60000, 60000), png_claiming(9000, 9, np.uint16), jpeg_claiming(65000, 65000))


def pick(rng, options):
    return options[rng.integers(len(options))]


def spoil(rng, message):
    """Changes one field at random."""
    names = [n for n in message.get_fields_and_field_types() if n not in ("r", "p")]
    name = pick(rng, names)
    if name == "header":
        message.header.frame_id = pick(rng, ("optical", *TEXTS[:2]))
        message.header.stamp.sec = pick(rng, (0, -1, 2**31 - 1, -(2**31), 7))
        message.header.stamp.nanosec = pick(rng, SIZES)
    elif name == "roi":
        setattr(message.roi, pick(rng, ("x_offset", "width", "height")), pick(rng, SIZES))
    elif name == "k":
        message.k[pick(rng, (0, 2, 4, 5))] = pick(rng, NUMBERS)
    elif name == "d":
        message.d = array.array("d", rng.choice(NUMBERS[:6], pick(rng, (1, 4, 5, 8, 30))))
    elif name == "data":
        message.data = array.array("B", spoilt_bytes(rng, bytes(message.data)))
    elif name == "is_bigendian":
        message.is_bigendian = 1
    else:
        is_text = isinstance(getattr(message, name), str)
        setattr(
            message, name, pick(rng, (FORMATS if name == "format" else TEXTS) if is_text else SIZES)
        )


def spoilt_bytes(rng, data):
    cut, claim = int(rng.integers(len(data) + 1)), pick(rng, CLAIMS)
    huge_rvl = bytes(12) + struct.pack("<II", pick(rng, SIZES), pick(rng, SIZES)) + data[20:]
    flipped = data[:cut] + rng.bytes(8) + data[cut + 8 :]
    return pick(
        rng, (data[:cut], rng.bytes(len(data)), flipped, claim, bytes(12) + claim, huge_rvl)
    )


@pytest.mark.parametrize(("transport", "total"), [("raw", 6000), ("compressed", 4000)])
def test_every_valid_pair_after_bad_messages_is_answered(tmp_path, wall_model, transport, total):
    rng, clock, namespace, log = (
        np.random.default_rng(total),
        count(100),
        new_namespace(),
        tmp_path / "log",
    )

    def valid():
        metres = rng.random() < 0.5
        # One depth image that comes again and again is a frozen camera.
        millimetres = DEPTH + np.uint16((seconds := next(clock)) % 2)
        depth = np.float32(millimetres / 1000) if metres else millimetres
        messages = client.messages(COLOR, depth, SMALL, seconds)
        if transport == "compressed":
            head = {"header": messages["depth/image"].header}
            for topic, fields in (
                ("rgb/image", packed_color),
                ("depth/image", pick(rng, packed_depths[seconds % 2])),
            ):
                messages[topic] = to_ros(COMPRESSED_IMAGE, deepcopy(head) | fields)
        return {topic: deepcopy(message) for topic, message in messages.items()}

    packed_color = compressed_color(COLOR)
    packed_depths = [
        [compressed_depth(d, c) for d in (mm, np.float32(mm / 1000)) for c in ("png", "rvl")]
        for mm in (DEPTH, DEPTH + 9)
    ]
    with (
        running(node_command(namespace, *quick(wall_model)), log) as node,
        peer(namespace, 20, OUTPUTS) as client,
    ):
        client.ask(valid())
        sent = 0
        while sent < total:
            for _ in range(rng.integers(1, 4)):
                bad = valid()
                for message in bad.values():
                    for _ in range(rng.integers(3)):
                        spoil(rng, message)
                client.send({topic: bad[topic] for topic in rng.permutation(list(bad)).tolist()})
                sent += len(bad)
            info = (good := valid()).pop("rgb/camera_info")
            client.send({"rgb/camera_info": info} | good)
            answers = client.until(lambda stamp=info.header.stamp: client.answers(stamp))
            depth = depth_from(answers["depth/image"])
            assert depth.shape == DEPTH.shape
            sent += 3
            for messages in client.received.values():
                messages.clear()
        assert node.poll() is None
    assert node.returncode == 0
    assert "Traceback" not in log.read_text()
