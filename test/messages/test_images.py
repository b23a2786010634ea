import cv2
import numpy as np
import pytest

from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.messages import IMAGE
from mirror_perception.messages.images import color_from, depth_from
from support.messages import image, made

RGB = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
OPAQUE = np.full((4, 6, 1), 255, np.uint8)


def message(pixels, encoding, padding=0, **fields):
    rows = [row.tobytes() + bytes(padding) for row in pixels]
    layout = {"height": len(pixels), "width": pixels.shape[1], "step": len(rows[0])}
    data = np.frombuffer(b"".join(rows) + bytes(padding), np.uint8)
    return made(IMAGE, {"encoding": encoding, "data": data} | layout | fields)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("rgba8", np.dstack([RGB, OPAQUE])),
        ("bgra8", np.dstack([RGB[..., ::-1], OPAQUE])),
    ],
)
def test_every_channel_order_gives_the_same_picture(encoding, pixels, padding):
    assert np.array_equal(color_from(message(pixels, encoding, padding)), RGB)


@pytest.mark.parametrize(
    ("encoding", "red"), [("yuv422", (90, 81, 240, 81)), ("yuv422_yuy2", (81, 90, 81, 240))]
)
def test_yuv_red_is_red(encoding, red):
    color = color_from(message(np.uint8(red).reshape(1, 2, 2), encoding))
    assert np.abs(color.astype(int) - (255, 0, 0)).max() <= 2


def test_mono_is_grey():
    grey = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
    assert np.array_equal(color_from(message(grey, "mono8")), np.dstack([grey] * 3))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("encoding", "kind"), [("16UC1", "u2"), ("mono16", "u2"), ("32FC1", "f4")])
def test_depth_is_read_in_either_byte_order(encoding, kind, order):
    values = np.array([[1, 2000], [300, 0]])
    depth = depth_from(message(values.astype(order + kind), encoding, 1, is_bigendian=order == ">"))
    assert depth.dtype == kind
    assert np.array_equal(depth, values)


def test_one_scene_is_the_same_metres_in_every_encoding():
    units, metres = np.uint16([[2000, 0, 65535]]), np.float32([[2, np.nan, np.nan]])
    for pixels, encoding in ((units, "16UC1"), (units, "mono16"), (metres, "32FC1")):
        depth = Depth(depth_from(message(pixels, encoding)))
        np.testing.assert_allclose(depth.metres, metres)
        assert image(depth.raw).encoding == encoding.replace("mono16", "16UC1")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"height": 5}, "has 72 bytes, but its size needs 90"),
        ({"width": 0}, "empty"),
        ({"step": 6}, "step"),
        ({"width": 8193}, "too large"),
        ({"width": 6000, "height": 6000}, "too large"),
    ],
)
def test_a_malformed_image_is_refused_with_the_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        color_from(message(RGB, "rgb8", **fields))


def test_swapped_topics_and_unknown_encodings_are_told_apart():
    with pytest.raises(InputError, match="swapped"):
        depth_from(message(RGB, "rgb8"))
    with pytest.raises(InputError, match="'nv21'; use rgb8"):
        color_from(message(RGB, "nv21"))


@pytest.mark.parametrize(
    ("pixels", "encoding", "data"),
    [
        (np.uint8([[255, 0]]), "mono8", b"\xff\x00"),
        (np.uint16([[1, 2, 3]])[:, ::2], "16UC1", b"\x01\x00\x03\x00"),
        (np.float32([[1]]), "32FC1", b"\x00\x00\x80\x3f"),
    ],
)
def test_arrays_go_out_packed(pixels, encoding, data):
    sent = image(pixels)
    assert (sent.encoding, sent.step, bytes(sent.data)) == (encoding, len(data), data)
