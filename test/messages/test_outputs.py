"""What consumers get, read back from the bytes."""

import numpy as np
import pytest

from mirror_perception import Pipeline, SurfaceMap
from mirror_perception.core.settings import CameraSettings
from mirror_perception.messages.cameras import Infos
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.outputs import TOPICS, Outputs
from support.floors import WALL, floor_depth
from support.messages import image, info, made
from support.walls import CAMERA, GLASS, mask_of, wall

NO_MIRROR = mask_of(np.s_[:0])
TILT = np.radians(15)


class Outlet:
    name = "/front/mirror_perception"

    def __init__(self, topics):
        self.sent, self.transforms, self.wants = {}, [], topics.__contains__

    def send(self, topic, fields):
        self.sent[topic] = made(TOPICS[topic], fields)

    def send_transform(self, fields, is_static):
        self.transforms.append(made("geometry_msgs/msg/TransformStamped", fields))


def published(raw, mask=NO_MIRROR, topics=TOPICS, frames=1, **settings):
    color = np.full((*raw.shape, 3), (200, 100, 50), np.uint8)
    chosen, surface_map = CameraSettings("none", "none", **settings), SurfaceMap()
    outputs, pipeline = (
        Outputs(outlet := Outlet(topics), chosen, surface_map),
        Pipeline(chosen, surface_map),
    )
    capture = Capture(image(color), image(raw), Infos(info(CAMERA)), Infos())
    for _ in range(frames):
        label, frame = capture.frame(chosen)
        outputs.publish(label, frame, pipeline.process(frame, mask=mask))
    return outlet


def points_of(cloud):
    return cloud.data.view("<f4").reshape(cloud.width, cloud.point_step // 4)[:, :3]


def hits_of(scan):
    """(N, 2) in the level frame."""
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    assert angles[-1] == pytest.approx(scan.angle_max, abs=1e-5)
    hit = np.isfinite(scan.ranges)
    return (scan.ranges * [np.cos(angles), np.sin(angles)])[:, hit].T


def test_a_mirror_is_solid_in_the_cloud_and_the_scan():
    raw = wall()
    raw[GLASS] = 4.5
    sent = published(raw, mask_of(), camera_height=1.0).sent
    assert points_of(sent["points"])[:, 2] == pytest.approx(2, abs=0.02)
    assert sent["points"].data[12:15].tolist() == [50, 100, 200]
    assert len(hits_of(sent["scan"])) > 110
    assert hits_of(sent["scan"])[:, 0] == pytest.approx(2, abs=0.02)
    clear, outline = sent["markers"].markers
    assert (clear.action, outline.type, outline.id) == (clear.DELETEALL, outline.LINE_STRIP, 1)
    assert outline.points[0] == outline.points[-1]


@pytest.mark.parametrize("reading", [4.5, np.nan, np.inf])
def test_a_mirror_without_a_plane_is_still_an_obstacle_at_its_rim(reading):
    raw = np.full((120, 160), np.nan, np.float32)
    raw[GLASS], raw[:4] = reading, 2.0
    sent = published(raw, mask_of(), camera_height=1.0).sent
    assert [mirror.depth_corrected for mirror in sent["mirrors"].mirrors] == [False]
    assert np.isnan(sent["depth/image"].data.view("<f4").reshape(120, 160)[GLASS]).all()
    assert points_of(sent["points"])[:, 2] == pytest.approx(2, abs=0.02)
    assert sent["points"].width >= mask_of().sum()
    assert np.sum(np.abs(hits_of(sent["scan"])[:, 1]) < 0.4) > 40
    assert hits_of(sent["scan"])[:, 0] == pytest.approx(2, abs=0.02)


def test_a_mirror_with_no_rim_is_an_unknown_direction_and_a_person_before_it_stays():
    raw = np.full((120, 160), np.nan, np.float32)
    raw[GLASS], raw[45:90, 72:88] = 5.0, 2.5
    sent = published(raw, mask_of(), frames=2, camera_height=1.0).sent
    after = sent["depth/image"].data.view("<f4").reshape(120, 160)
    assert np.array_equal(np.isfinite(after), raw == 2.5)
    assert [len(mirror.outline.points) for mirror in sent["mirrors"].mirrors] == [0]
    assert hits_of(sent["scan"])[:, 0] == pytest.approx(2.5, abs=0.01)
    assert not np.isinf(sent["scan"].ranges).any()


@pytest.mark.parametrize("stated", [{}, {"camera_height": 0.2, "camera_pitch": TILT}])
def test_a_low_camera_that_looks_down_marks_nothing_on_a_bare_floor(stated):
    bare = published(floor_depth(0.2, TILT, noise=0.002), **stated).sent["scan"]
    assert len(hits_of(bare)) == 0
    assert np.isposinf(bare.ranges).sum() > 100
    brick = (1.0, 1.2), (0.2, 0.3), (0, 0.1)
    hits = hits_of(published(floor_depth(0.2, TILT, boxes=[brick]), **stated).sent["scan"])
    assert len(hits) > 8
    assert np.abs(hits - (1.1, 0.25)).max() < 0.11


@pytest.mark.parametrize(
    "mask", [NO_MIRROR, mask_of(np.s_[70:100, 50:110])], ids=["missed", "masked"]
)
def test_no_obstacle_rises_from_a_glossy_floor(mask):
    raw = floor_depth(0.5, TILT, boxes=[WALL])
    raw[70:100, 50:110] *= 2.5
    sent = published(raw, mask, camera_height=0.5, camera_pitch=TILT).sent
    assert hits_of(sent["scan"])[:, 0].min() > 3.9
    _, y, z = points_of(sent["points"]).T
    above_floor = 0.5 - y * np.cos(TILT) - z * np.sin(TILT)
    assert above_floor[z < 3.5].max() < 0.02


def test_the_transform_lays_the_scan_on_the_cloud_and_is_sent_once():
    post = (2.0, 2.05), (0.5, 0.55), (0, 2)
    outlet = published(floor_depth(0.6, 0.2, 0.1, boxes=[post]), frames=3)
    (placed,), scan = outlet.transforms, outlet.sent["scan"]
    assert (placed.header.frame_id, placed.child_frame_id) == ("optical", scan.header.frame_id)
    assert scan.header.frame_id == "front/mirror_perception_level"
    q, hit = placed.transform.rotation, np.append(hits_of(scan)[0], 0)
    optical = hit + 2 * np.cross([q.x, q.y, q.z], np.cross([q.x, q.y, q.z], hit) + q.w * hit)
    assert hit[:2] == pytest.approx((2.0, 0.52), abs=0.05)
    assert np.linalg.norm(points_of(outlet.sent["points"]) - optical, axis=1).min() < 0.03


def test_only_what_is_wanted_is_made():
    assert list(published(wall(), topics=["points"]).sent) == ["points"]


def test_depth_without_readings_gives_no_cloud_and_no_scan():
    sent = published(np.zeros((120, 160), np.uint16)).sent
    assert set(TOPICS) - set(sent) == {"points", "scan", "materials", "materials/color"}


def test_without_a_floor_every_beam_is_unknown():
    assert np.isnan(published(wall()).sent["scan"].ranges).all()
