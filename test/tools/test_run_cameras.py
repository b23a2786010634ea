"""What real drivers and simulators send, through `run`."""

from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.core.pose import CameraMount, rigid
from mirror_perception.messages import CAMERA_INFO, IMAGE
from mirror_perception.messages.cameras import camera_from, info_fields
from mirror_perception.messages.images import image_fields
from mirror_perception.messages.transforms import STATIC_TRANSFORMS
from mirror_perception.motion.transform_buffer import TransformBuffer
from mirror_perception.tools.main import main
from support.bags import read_bag, write_bag
from support.messages import header, transform_fields
from support.rooms import AHEAD, CAMERA, Room, pose_of

MOUNT, ROOM = CameraMount(0.5, 0.2), Room(3)


@pytest.fixture
def run(tmp_path):
    def run(*options, names=("/c/image", "/d/image"), frame="optical", on_base=None, lens=CAMERA):
        depth, color, _ = ROOM.view(pose_of(MOUNT))
        head, link = (
            header(9, frame),
            ("base_link", frame, pose_of(MOUNT) if on_base is None else on_base),
        )
        info = info_fields(head, lens) | {"p": info_fields(head, CAMERA)["p"]}
        records = [
            (*STATIC_TRANSFORMS, 9, transform_fields(9, link, ("base_link", "laser", np.eye(4)))),
            ("/c/camera_info", CAMERA_INFO, 9, info),
            (names[0], IMAGE, 9, image_fields(head, color)),
            (names[1], IMAGE, 9, image_fields(head, depth)),
        ]
        bag, out = write_bag(tmp_path / "in", records), tmp_path / "out"
        assert main(["run", str(bag), "--out", str(out), *options]) == 0
        return {t.removeprefix("/mirror_perception/"): m[-1] for t, m in read_bag(out).items()}

    return run


def cloud_on_base(results):
    buffer, cloud = TransformBuffer(), results["points"]
    for each in results["/tf_static"].transforms:
        move, turn = each.transform.translation, each.transform.rotation
        values = move.x, move.y, move.z, turn.x, turn.y, turn.z, turn.w
        buffer.add(each.header.frame_id, each.child_frame_id, None, values)
    level = buffer.lookup(buffer.ancestors(results["scan"].header.frame_id), 0)
    assert level == pytest.approx(rigid((0, 0, 0), (0, 0, 0.5)), abs=2e-3)
    matrix = buffer.lookup(buffer.ancestors(cloud.header.frame_id), 0)
    return cloud.data.view("<f4").reshape(-1, 4)[:, :3] @ matrix[:3, :3].T + matrix[:3, 3]


def assert_true(results):
    x, _, z = cloud_on_base(results).T
    assert np.minimum(np.abs(x - 3), np.abs(z)).max() < 0.005
    assert results["scan"].ranges[AHEAD] == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("depth", ["/d/image_rect", "/d/depth_registered"])
def test_rectified_images_are_not_undistorted_again(run, depth):
    lens = replace(CAMERA, fx=290, cx=150, distortion=(0.2, -0.1, 0, 0, 0))
    assert_true(results := run(names=("/c/image_rect_color", depth), lens=lens))
    assert replace(camera_from(results["depth/camera_info"]), distortion=()) == CAMERA


def test_a_frame_that_is_not_optical_gets_one_that_is(run):
    results = run(frame="camera_link", on_base=rigid((0, 0.2, 0), (0, 0, 0.5)))
    assert_true(results)
    assert results["depth/image"].header.frame_id == "mirror_perception_optical"


@pytest.mark.parametrize("taken", ["base_link", "laser", "optical"])
def test_a_frame_of_the_robot_gets_no_second_parent(run, caplog, taken):
    assert_true(results := run("--scan-frame", taken))
    links = {t.child_frame_id: t.header.frame_id for t in results["/tf_static"].transforms}
    assert links == {
        "optical": "base_link",
        "laser": "base_link",
        "mirror_perception_level": "optical",
    }
    assert f"scan_frame {taken!r} is one of the robot's" in caplog.text


def test_a_stated_height_keeps_the_tilt_of_tf(run):
    results = run("--camera-height", "0.5", on_base=pose_of(replace(MOUNT, height=0.0)))
    assert results["scan"].ranges[AHEAD] == pytest.approx(3, abs=0.01)


def test_the_zed_preset_takes_the_older_name(run):
    names = "/zed/zed_node/rgb/image_rect_color", "/zed/zed_node/depth/depth_registered"
    assert_true(run("--camera", "zed", names=names))
