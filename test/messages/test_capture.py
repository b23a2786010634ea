from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import CameraSettings
from mirror_perception.messages.cameras import Infos, camera_from, info_fields
from mirror_perception.messages.capture import Capture
from support.messages import image, info

CAMERA = Camera(64, 48, 50.0, 50.0, 31.5, 23.5, (0.0,) * 5)
WIDE = Camera(128, 72, 80.0, 80.0, 66.0, 34.0)
DEFAULTS = CameraSettings()


def picture(camera):
    """Red and green give each pixel's direction."""
    x, y = ray_images(camera)
    return np.uint8(np.dstack([128 + 120 * x, 128 + 120 * y, 0 * x]).round())


def capture(color=CAMERA, depth=CAMERA, infos=(True, False), frame="optical", seconds=1.0):
    return Capture(
        image(picture(color)),
        image(np.full(depth.size[::-1], 20000, np.uint16), frame, seconds),
        *(
            Infos(info(camera)) if sent else Infos()
            for camera, sent in zip((color, depth), infos, strict=True)
        ),
    )


def test_unregistered_depth_is_refused_unless_the_user_vouches_for_it():
    with pytest.raises(InputError, match=r"align_depth\.enable:=true"):
        capture(frame="ir").frame(DEFAULTS)
    assert capture(frame="ir").frame(CameraSettings(assume_registered=True))[1].size == (64, 48)


@pytest.mark.parametrize("infos", [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("size", [(32, 24), (16, 12)])
def test_either_info_serves_for_smaller_depth(infos, size):
    small = CAMERA.resized(size)
    label, frame = capture(depth=small, infos=infos).frame(DEFAULTS)
    fields = info_fields(None, frame.camera, label.info)
    assert (fields["width"], fields["height"]) == frame.size == size
    assert (fields["k"][0], fields["p"][2]) == pytest.approx((small.fx, small.cx))


@pytest.mark.parametrize(
    ("color", "depth"),
    [
        (WIDE, CAMERA),
        (replace(CAMERA, fx=40.0, fy=40.0), CAMERA),
        (
            replace(WIDE, distortion=(0.1, -0.05, 0, 0, 0)),
            replace(CAMERA, distortion=(-0.05, 0, 0, 0, 0)),
        ),
    ],
)
def test_another_view_is_mapped_through_both_cameras(color, depth):
    _, frame = capture(color, depth, infos=(True, True)).frame(DEFAULTS)
    assert np.abs(frame.color.astype(int) - picture(depth))[4:-4].max() <= 2


def test_what_the_colour_camera_does_not_see_is_grey():
    _, frame = capture(CAMERA, WIDE, infos=(True, True)).frame(DEFAULTS)
    assert (frame.color[:, :8] == 128).all()


@pytest.mark.parametrize("infos", [(True, False), (False, True)])
def test_another_aspect_is_never_stretched(infos):
    with pytest.raises(InputError, match="128x72 but depth is 64x48: publish a camera info"):
        capture(WIDE, CAMERA, infos).frame(DEFAULTS)


def test_the_latest_info_that_fits_is_used_and_one_that_does_not_is_named():
    pair, longer = capture(infos=(False, False)), replace(CAMERA, fx=51.0)
    pair.depth_infos.add(info(WIDE))
    with pytest.raises(InputError, match="info is for 128x72 but the image is 64x48"):
        pair.frame(DEFAULTS)
    for camera in (CAMERA, longer, WIDE):
        pair.color_infos.add(info(camera))
    assert pair.frame(DEFAULTS)[1].camera == longer


def test_depth_scale_sets_the_unit():
    _, frame = capture().frame(CameraSettings(depth_scale=0.0001))
    assert frame.depth.metres == pytest.approx(2.0)


def test_binning_and_a_region_of_interest_move_the_intrinsics():
    message = info(CAMERA)
    message.binning_x = message.binning_y = 2
    message.roi = replace(message.roi, x_offset=16, y_offset=4, width=32, height=24)
    assert camera_from(message) == Camera(16, 12, 25.0, 25.0, 7.5, 9.5, (0.0,) * 5)


@pytest.mark.parametrize("change", [{"fx": 1.0}, {"fy": 1e30}, {"cx": 1e9}, {"width": 70000}])
def test_an_info_that_no_camera_has_is_refused(change):
    with pytest.raises(InputError, match=r"not calibrated|too large"):
        camera_from(info(replace(CAMERA, **change)))


def test_raw_colour_is_mapped_to_rectified_depth():
    lens = replace(CAMERA, distortion=(0.3, -0.1, 0, 0, 0))
    _, frame = capture(lens, CAMERA, (True, True)).frame(DEFAULTS)
    inner = np.s_[6:-6, 6:-6]
    assert np.abs(frame.color.astype(int) - picture(CAMERA))[inner].max() <= 1
    assert np.abs(picture(lens).astype(int) - picture(CAMERA))[inner].max() > 2


def test_orbbecs_eight_fisheye_coefficients():
    message = info(CAMERA)
    message.distortion_model, message.d = "equidistant", np.array([1, 2, 0, 0, 3, 4, 0, 0]) / 100
    assert Infos(message).fitting(CAMERA.size)[1].distortion == (0.01, 0.02, 0.03, 0.04)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_colour(pattern):
    tile = np.uint8([{"r": 200, "g": 120, "b": 30}[letter] for letter in pattern]).reshape(2, 2)
    message = image(np.tile(tile, (24, 32)))
    message.encoding = f"bayer_{pattern}8"
    assert (replace(capture(), color=message).frame(DEFAULTS)[1].color == (200, 120, 30)).all()
