"""Poses and mounts from TF, as the node and bags get them."""

import numpy as np
import pytest

from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import rigid
from mirror_perception.core.settings import CameraSettings
from mirror_perception.messages.intake import Intake
from support.gallery import OPTICAL, at
from support.messages import image, info, transforms
from support.walls import CAMERA, mirror_scene

MOUNT = rigid((0, 0.2, 0), (0.1, 0, 0.5)) @ OPTICAL
ORIGIN = rigid((0, 0, 0.4), (1.0, -0.5, 0))


def base(seconds):
    return rigid((0, 0, 2.9 + seconds), (seconds, 2, 0))


def intake_with(world="map", is_live=True):
    intake = Intake(0.05, world, 0.2, is_live=is_live)
    intake.infos["rgb"].add(info(CAMERA))
    intake.add_transforms(transforms(0, ("base_link", "optical", MOUNT)), is_static=True)
    return intake


def odometry(intake, *stamps, parent="odom"):
    for stamp in stamps:
        intake.add_transforms(
            transforms(stamp, (parent, "base_link", base(stamp))), is_static=False
        )


def pair(intake, seconds):
    for stream, pixels in zip(("rgb", "depth"), mirror_scene(), strict=True):
        intake.add_image(stream, image(pixels, seconds=seconds), seconds)


def frame_at(intake, seconds, **settings):
    pair(intake, seconds)
    return intake.take(seconds + 1).frame(CameraSettings(**settings))[1]


def test_the_pose_is_interpolated_and_a_late_transform_is_waited_for():
    odometry(intake := intake_with(), 0.9, 1.0)
    pair(intake, 1.04)
    assert intake.take(1.1) is None
    odometry(intake, 1.1)
    pose = intake.take(1.15).placement.pose
    assert pose.frame == "odom"
    assert pose.matrix == pytest.approx(base(1.04) @ MOUNT)


def test_the_wait_is_bounded_and_a_stale_transform_gives_no_pose():
    odometry(intake := intake_with(), 0.9, 1.0)
    for seconds in (1.05, 1.5):
        pair(intake, seconds)
        assert intake.take(seconds + 0.19) is None
        pose = intake.take(seconds + 0.21).placement.pose
        assert pose is None if seconds == 1.5 else pose.matrix == pytest.approx(base(1.05) @ MOUNT)


def test_frames_that_wait_together_all_come_out_in_order():
    odometry(intake := intake_with(), 1.0)
    for seconds in (1.03, 1.06, 1.09):
        pair(intake, seconds)
        assert intake.take(seconds) is None
    odometry(intake, 1.1)
    assert [intake.take(1.11).stamp for _ in range(3)] == pytest.approx([1.03, 1.06, 1.09])


def test_without_tf_only_the_first_frames_wait():
    pair(intake := intake_with(), 1.0)
    assert intake.take(1.0) is None
    assert intake.take(1.21).placement.pose is None
    pair(intake, 1.3)
    assert intake.take(1.3) is not None


def test_a_correction_is_a_step_that_holds_however_old():
    odometry(intake := intake_with(), 1, 2, 3, 4)
    for stamp, origin in ((0.5, ORIGIN), (3.0, np.eye(4))):
        intake.add_transforms(transforms(stamp, ("map", "odom", origin)), is_static=False)
    before, after = frame_at(intake, 2.0).pose, frame_at(intake, 4.0).pose
    assert (before.frame, before.odometry.frame) == ("map", "odom")
    assert before.matrix == pytest.approx(ORIGIN @ base(2) @ MOUNT)
    assert after.matrix == pytest.approx(after.odometry.matrix)


@pytest.mark.parametrize(
    ("world", "parent", "frame"),
    [("map", "map", "map"), ("world", "world", "world"), ("map", "r1/odom", "r1/odom")],
)
def test_other_trees(world, parent, frame):
    odometry(intake := intake_with(world), 1, 2, parent=parent)
    assert frame_at(intake, 1.5).pose.frame == frame


def test_none_takes_no_pose_from_tf():
    odometry(intake := intake_with("none"), 1, 2)
    assert frame_at(intake, 1.5).pose is None


def test_a_bag_that_loops_does_not_mix_its_two_runs():
    odometry(intake := intake_with(), 5, 6, 7)
    intake.add_transforms(transforms(5.5, ("odom", "base_link", np.eye(4))), is_static=False)
    assert frame_at(intake, 5.55).pose.matrix == pytest.approx(MOUNT)


def test_tf_gives_the_mount_of_a_tilting_head_unless_it_is_stated():
    intake = intake_with()
    for stamp, pitch in ((1, 0.0), (2, 0.6)):
        head = rigid((0, pitch, 0), (0, 0, 1.2)) @ OPTICAL
        intake.add_transforms(transforms(stamp, ("base_link", "optical", head)), is_static=False)
    mount = frame_at(intake, 1.5).mount
    assert (mount.height, mount.pitch, mount.roll) == pytest.approx((1.2, 0.3, 0), abs=1e-3)
    assert frame_at(intake, 1.6, camera_height=0.7).mount.height == 0.7


def test_a_bad_transform_is_named_and_the_good_ones_beside_it_are_kept():
    message = transforms(1, ("odom", "wheel", at()), ("odom", "base_link", base(1)))
    message.transforms[0].transform.rotation.w = np.nan
    with pytest.raises(InputError, match="'odom' to 'wheel'"):
        (intake := intake_with()).add_transforms(message, is_static=False)
    assert frame_at(intake, 1).pose.matrix == pytest.approx(base(1) @ MOUNT)


def test_a_tree_with_a_cycle_gives_no_pose():
    intake = intake_with()
    intake.add_transforms(transforms(0, ("optical", "base_link", at())), is_static=True)
    assert frame_at(intake, 1).pose is None
