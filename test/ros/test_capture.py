from dataclasses import replace

import numpy as np
import pytest
from std_msgs.msg import Header

from mirror_perception.errors import InputError
from mirror_perception.geometry.camera import Camera
from mirror_perception.ros.cameras import camera_from, info_message
from mirror_perception.ros.capture import Capture
from mirror_perception.ros.images import image_message
from mirror_perception.settings import NodeSettings

CAMERA = Camera(64, 48, 50.0, 50.0, 31.5, 23.5, (0.0,) * 5)


def capture(depth_frame="color", depth_camera=None, depth_shape=(48, 64)):
    return Capture(
        image_message(Header(frame_id="color"), np.zeros((48, 64, 3), np.uint8)),
        image_message(Header(frame_id=depth_frame), np.full(depth_shape, 20000, np.uint16)),
        info_message(Header(), CAMERA),
        depth_camera and info_message(Header(), depth_camera),
        arrival=0.0,
    )


@pytest.mark.parametrize(
    "unregistered", [capture(depth_frame="ir"), capture(depth_camera=replace(CAMERA, fx=35.0))]
)
def test_unregistered_depth_is_refused_unless_the_user_vouches_for_it(unregistered):
    with pytest.raises(InputError, match=r"align_depth\.enable:=true"):
        unregistered.frame(NodeSettings())
    assert unregistered.frame(NodeSettings(assume_registered=True))[0].size == (64, 48)


def test_the_colour_info_serves_for_smaller_depth():
    frame, source = capture(depth_shape=(24, 32)).frame(NodeSettings())
    info = info_message(Header(), frame.camera, source)
    assert (info.width, info.height, info.k[0], info.p[2]) == (32, 24, 25.0, 15.5)


def test_depth_scale_sets_the_unit():
    frame, _ = capture().frame(NodeSettings(depth_scale=0.0001))
    assert frame.depth.metres == pytest.approx(2.0)


def test_binning_and_a_region_of_interest_move_the_intrinsics():
    info = info_message(Header(), CAMERA)
    info.binning_x = info.binning_y = 2
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 16, 4, 32, 24
    assert camera_from(info) == Camera(16, 12, 25.0, 25.0, 7.5, 9.5, (0.0,) * 5)
