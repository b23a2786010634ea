import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mirror_perception.core.errors import InputError
from mirror_perception.messages.images import check_color, check_depth, color_from, depth_from
from support.data import MIRROR, demo_frame
from support.messages import (
    compressed,
    compressed_color,
    compressed_depth,
    encoded,
    jpeg_claiming,
    packed,
    png_claiming,
)

FRAME = demo_frame(MIRROR)
RGB, DEPTH = FRAME.color[::4, ::4], FRAME.depth.raw[::4, ::4]
NO_QUANTISATION = bytes(12)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        (compressed_color(RGB, "png"), 0),
        (compressed_color(RGB, "tiff"), 0),
        (compressed_color(RGB, "jpeg"), 3),
        (packed("jpeg", encoded(RGB[..., ::-1], ".jpg")), 3),
        (packed("rgb8; png compressed rgb8", encoded(RGB, ".png")), 0),
    ],
)
def test_compressed_colour_is_the_same_picture(fields, error):
    assert np.abs(color_from(compressed(fields)).astype(int) - RGB).mean() <= error


@pytest.mark.parametrize("codec", ["png", "rvl", ""])
def test_compressed_depth_is_decoded_in_both_encodings(codec):
    assert np.array_equal(depth_from(compressed(compressed_depth(DEPTH, codec))), DEPTH)
    metres = FRAME.depth.metres[::4, ::4]
    decoded = depth_from(compressed(compressed_depth(metres, codec)))
    assert decoded.dtype == np.float32
    np.testing.assert_allclose(decoded, metres, atol=0.01)


def test_rvl_as_image_transports_own_encoder_writes_it():
    data = NO_QUANTISATION + struct.pack("<II", 4, 2) + bytes.fromhex("69f38a23cfe81a1100000031")
    depth = depth_from(compressed(packed("16UC1; compressedDepth rvl", data)))
    assert depth.tolist() == [[0, 0, 1000, 1003], [998, 0, 65535, 0]]


@given(
    arrays(
        np.uint16, array_shapes(min_dims=2, max_dims=2), elements=st.just(0) | st.integers(0, 65535)
    )
)
def test_rvl_gives_back_any_image(depth):
    assert np.array_equal(depth_from(compressed(compressed_depth(depth, "rvl"))), depth)


def test_a_16_bit_png_on_the_colour_transport_is_depth_too():
    fields = packed("16UC1; png compressed ", encoded(DEPTH, ".png"))
    assert np.array_equal(depth_from(compressed(fields)), DEPTH)


@pytest.mark.parametrize(
    ("read", "fields", "cause"),
    [
        (
            depth_from,
            packed("16UC1; jpeg compressed mono8", encoded(RGB, ".jpg")),
            "JPEG.*compressedDepth",
        ),
        (depth_from, compressed_color(RGB), "not a 16-bit grey PNG"),
        (depth_from, compressed_depth(DEPTH, "zfp"), "zfp'; use compressedDepth with png or rvl"),
        (
            depth_from,
            compressed_depth(DEPTH) | {"format": "32FC1; compressedDepth"},
            "quantisation",
        ),
        (color_from, compressed_depth(DEPTH), "swapped"),
        (color_from, packed("h264", b"\0\0\0\1" * 9), "not an image"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(read, fields, cause):
    with pytest.raises(InputError, match=cause):
        read(compressed(fields))


@pytest.mark.parametrize("kept", [0, 0.001, 0.5])
@pytest.mark.parametrize(
    ("read", "fields"),
    [
        (color_from, compressed_color(RGB, "jpeg")),
        (color_from, compressed_color(RGB, "png")),
        (depth_from, compressed_depth(DEPTH, "png")),
        (depth_from, compressed_depth(DEPTH, "rvl")),
    ],
)
def test_a_payload_that_was_cut_off_is_refused(read, fields, kept):
    with pytest.raises(InputError, match="cut off"):
        read(compressed(fields | {"data": fields["data"][: int(kept * len(fields["data"]))]}))


@pytest.mark.parametrize("size", [(8193, 8), (6000, 6000), (10000, 10000), (60000, 60000)])
def test_a_claim_of_a_huge_size_is_refused_before_anything_is_decoded(size):
    claims = [
        (check_color, "png", png_claiming(*size)),
        (check_color, "jpeg", jpeg_claiming(*size)),
        (check_depth, "16UC1; compressedDepth", NO_QUANTISATION + png_claiming(*size, np.uint16)),
        (
            check_depth,
            "16UC1; compressedDepth rvl",
            NO_QUANTISATION + struct.pack("<III", *size, 0),
        ),
    ]
    for check, format_, data in claims:
        with pytest.raises(InputError, match=r"too large.*8192 a side and 25 megapixels"):
            check(compressed(packed(format_, data)))
