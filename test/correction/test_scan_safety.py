"""Unknown is never free, and the floor is never an obstacle."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import DepthUnitError
from mirror_perception.core.pose import CameraMount
from mirror_perception.core.states import State
from mirror_perception.correction.beams import BEAMS, FIRST_ANGLE, STEP, beam_of
from support.rooms import AHEAD, CAMERA, Robot, Room, pose_of

BOX = (2, -0.3, 0), (2.3, 0.3, 0.6)
WITH_AND_WITHOUT_TF = pytest.mark.parametrize("has_tf", [True, False])


def without(number):
    return lambda depth, shown: np.where(shown == number, np.float32("nan"), depth)


def painted(window, value):
    def spoil(depth, _):
        depth[window] = value
        return depth

    return spoil


@st.composite
def boxes(draw):
    x, y = draw(st.floats(0.8, 3.2)), draw(st.floats(-1.5, 1.2))
    return (x, y, 0), (x + 0.3, y + draw(st.floats(0.05, 0.8)), draw(st.floats(0.02, 2.2)))


@settings(max_examples=120)
@given(
    mount=st.builds(
        CameraMount,
        st.floats(0.15, 1.5),
        st.sampled_from([-0.2, 0, 0.1, 0.3, 0.6, 1.2]),
        st.sampled_from([0, 0, 0.1, np.pi / 2, -np.pi / 2, np.pi, 0.8]),
    ),
    room=st.builds(Room, st.floats(3.6, 9), st.lists(boxes(), max_size=3)),
    has_tf=st.booleans(),
    black=st.integers(0, 5),
    seed=st.integers(0, 99),
)
def test_no_beam_passes_through_an_obstacle_or_ends_on_the_floor(mount, room, has_tf, black, seed):
    def spoil(depth, shown):
        rng, depth = np.random.default_rng(seed), without(black)(depth, shown)
        depth[rng.random(depth.shape) < 0.03] = np.nan
        specks = tuple(rng.integers(depth.shape, size=(15, 2)).T)
        depth[specks] *= rng.uniform(0.2, 0.7, 15)
        return depth

    robot, pose = Robot(mount, has_tf=has_tf), pose_of(mount)
    scan, (depth, _, shown) = robot.see(room, spoil=spoil), room.view(pose)
    points = np.dstack([*ray_images(CAMERA), np.ones_like(depth)]) * depth[..., None]
    # Beams are in the frame that is published, right or wrong.
    level, heights = points @ robot.result.mount.rotation.T, points @ pose[2, :3] + mount.height
    beams, ranges = beam_of(level[..., 0], level[..., 1]), np.hypot(level[..., 0], level[..., 1])

    in_band = (heights > 0.2) & (heights < 1.1) & (ranges < 4.8) & (beams >= 0) & (beams < BEAMS)
    for number in range(len(room.boxes)):
        # A hole under three degrees high may be a blank border, or the shadow of an edge.
        seen, fewest = in_band & (shown == number), 40 if number == black else 15
        for beam in np.flatnonzero(np.bincount(beams[seen]) > fewest)[2:-2]:
            limit = np.median(ranges[seen & (beams == beam)]) + 0.1 if number != black else 5
            assert not scan[beam] > limit
    for beam in np.flatnonzero(np.isfinite(scan)):
        there = (np.abs(beams - beam) <= 2) & (np.abs(ranges - scan[beam]) < 0.15)
        assert (heights[there] > 0.03).any()
    if has_tf and mount.pitch < 0.35 and not room.boxes:
        assert not np.isnan(scan[AHEAD])


@pytest.mark.parametrize("patch", [np.s_[135:155, 110:210], np.s_[170:215, 30:120]])
def test_a_shiny_patch_does_not_hide_the_floor(patch):
    scan = Robot(CameraMount(0.4, 0.2), has_tf=False).see(Room(), spoil=painted(patch, 4.0))
    assert (np.nanmin(scan), scan[AHEAD]) == pytest.approx((4, 4), abs=0.02)


@pytest.mark.parametrize("turn", [(1.22, 0), (0, np.pi), (0, np.pi / 2), (0.2, -np.pi / 2)])
def test_a_steep_or_turned_camera_is_right_with_tf_and_else_unknown(turn):
    mount, room = CameraMount(1.0, *turn), Room(7, [BOX])
    assert np.isnan(Robot(mount, has_tf=False).see(room)[AHEAD])
    assert Robot(mount).see(room)[AHEAD] == pytest.approx(
        np.nan if turn[0] > 1 else 2, 0.01, nan_ok=True
    )


@pytest.mark.parametrize("turn", [(0, np.pi), (0.3, np.pi / 2), (1.0, 0)])
def test_a_turn_that_is_given_without_a_height_is_used(turn):
    robot = Robot(CameraMount(1.0, *turn), has_tf=False, stated=CameraMount(None, *turn))
    robot.see(Room(7, [BOX]))
    assert robot.result.mount.height == pytest.approx(1, abs=0.01)


@WITH_AND_WITHOUT_TF
@pytest.mark.parametrize("length", [0.02, 0.3])
def test_a_low_obstacle_stays_when_it_sinks_below_the_view(has_tf, length):
    robot = Robot(CameraMount(0.6), has_tf=has_tf)
    room = Room(4, [((2, -0.3, 0), (2 + length, 0.3, 0.25))], half_width=1.5)
    for x in np.arange(0, 1.75, 0.05):
        assert robot.see(room, x)[AHEAD] == pytest.approx(2 - x, abs=0.06)
    empty = Room(4, half_width=1.5)
    assert robot.see(empty, 1.7)[AHEAD] < 0.4
    for x in np.arange(1.7, 0.6, -0.05):
        scan = robot.see(empty, x)
    assert np.nanmin(scan[AHEAD - 20 : AHEAD + 20]) > 3


def test_a_low_obstacle_is_still_there_after_a_look_to_the_side():
    robot, room = Robot(CameraMount(0.6)), Room(4, [((2, -0.3, 0), (2.1, 0.3, 0.25))])
    for x, yaw in [(0.8, 0), (1.6, 0), (1.6, 1.5), (1.6, 3), (1.6, 0)]:
        scan = robot.see(room, x, yaw)
    assert scan[AHEAD] == pytest.approx(0.4, abs=0.03)


def test_a_person_who_was_approached_and_has_left_is_gone():
    robot, person = Robot(CameraMount(0.6)), ((2, -0.2, 0), (2.3, 0.2, 1.8))
    for x in np.arange(0, 1.7, 0.1):
        robot.see(Room(4, [person]), x)
    assert np.nanmin(robot.see(Room(4), 1.6)) == pytest.approx(2.4, abs=0.02)


@pytest.mark.parametrize("wall", [4, 7])
@pytest.mark.parametrize("box", [BOX, ((0.6, -0.1, 0), (0.7, 0.1, 0.5))])
def test_a_thing_that_returns_nothing_is_unknown(wall, box):
    scan = Robot(CameraMount(0.4)).see(Room(wall, [box]), spoil=without(0))
    assert np.isnan(scan[AHEAD - 12 : AHEAD + 12]).all()
    assert scan[AHEAD + 40] > 4


def test_a_floor_or_trousers_that_return_nothing_hide_no_obstacle():
    carpet, legs = ((0, -4, 0), (4, 4, 0.001)), ((1.5, -0.2, 0), (1.7, 0.2, 0.9))
    room = Room(4, [carpet, legs, ((1.5, -0.2, 0.9), (1.7, 0.2, 1.8))])
    scan = Robot(CameraMount(0.6)).see(
        room, spoil=lambda *both: without(1)(without(0)(*both), both[1])
    )
    assert (scan[AHEAD], scan[AHEAD + 30]) == pytest.approx((1.5, 4.14), abs=0.02)


def test_without_tf_a_doorway_is_open_but_a_box_by_a_wall_on_the_ceiling_is_not():
    walls = (
        ((4, -4, 0), (4.1, -0.5, 2.5)),
        ((4, 0.5, 0), (4.1, 4, 2.5)),
        ((4, -1, 2), (4.1, 1, 2.5)),
    )
    assert Robot(CameraMount(1.0), has_tf=False).see(Room(9, walls))[AHEAD] == np.inf
    room = Room(9, [((3, -0.3, 0), (3.3, 1.5, 0.6))], half_width=1.5)
    robot = Robot(CameraMount(1.4, 0, np.pi), has_tf=False)
    assert np.isnan(robot.see(room)[AHEAD])
    assert robot.result.mount.height == pytest.approx(1.1, abs=0.01)
    only_its_top = Room(8, [((1.3, -0.2, 0), (1.7, 0.2, 0.7))])
    assert np.isnan(robot.see(only_its_top)[AHEAD])


def test_a_black_thing_that_just_shows_at_the_bottom_is_no_blank_border():
    room = Room(9, [((0.85, -0.2, 0), (1.15, 0.2, 0.6))])
    assert np.isnan(Robot(CameraMount(0.83, -0.2)).see(room, spoil=without(0))[AHEAD])


def test_a_hanging_thing_that_returns_nothing_is_not_free():
    room = Room(7, [((2, -0.3, 0.5), (2.1, 0.3, 0.9))])
    assert np.isnan(Robot(CameraMount(0.4)).see(room, spoil=without(0))[AHEAD])


def test_the_end_of_the_sensors_range_and_blank_borders_leave_a_corridor_free():
    def spoil(depth, _):
        depth[depth > 8] = depth[:21] = depth[-4:] = np.nan
        return depth

    assert Robot(CameraMount(0.4)).see(Room(30), spoil=spoil)[AHEAD] == np.inf


def test_too_near_is_an_obstacle_that_nav2_takes():
    robot = Robot(CameraMount(0.4))
    scan = robot.see(Room(), spoil=painted(np.s_[:, 140:180], -np.inf))
    assert robot.sent["scan"]["range_min"] < scan[AHEAD] <= 0.25
    assert robot.cloud[:, 0].min() == pytest.approx(0.2)


@pytest.mark.parametrize("side", [1, 2])
def test_specks_are_no_obstacles_but_thin_things_are(side):
    def spoil(depth, _):
        for row, column in np.random.default_rng(0).integers((238, 318), size=(40, 2)):
            depth[row : row + side, column : column + side] = 0.3 + (row + column) % 30 / 20
        return depth

    pole, bar = ((2, -0.7, 0), (2.02, -0.68, 2)), ((3, 0.5, 0.7), (3.02, 1.5, 0.72))
    robot = Robot(CameraMount(0.4))
    scan, bearings = (
        robot.see(Room(4, [pole, bar]), spoil=spoil),
        FIRST_ANGLE + STEP * np.r_[:BEAMS],
    )
    assert np.nanmin(scan) == pytest.approx(2.12, abs=0.02)
    assert scan[(bearings > 0.2) & (bearings < 0.44)].max() < 3.4
    above_floor = robot.cloud[robot.cloud[:, 2] > -0.35]
    assert above_floor[:, 0].min() == pytest.approx(2, abs=0.01)


def test_the_robots_deck_is_left_out():
    room, mount = Room(3, [((0.05, -0.25, 0), (0.35, 0.25, 0.3))]), CameraMount(0.45, 0.35)
    assert Robot(mount).see(room)[AHEAD] < 0.36
    robot = Robot(mount, scan_min_range=0.5)
    assert robot.see(room)[AHEAD] == pytest.approx(3, abs=0.01)
    assert np.hypot(*robot.cloud.T[:2]).min() >= 0.5


@WITH_AND_WITHOUT_TF
@pytest.mark.parametrize(
    ("kind", "scale"), [(np.float32, 0.001), (np.uint16, 0.0001), (np.uint16, 0.0002)]
)
def test_depth_in_another_unit_is_never_free_space(has_tf, kind, scale):
    mount, room = CameraMount(0.4), Room(2)
    robot, said = Robot(mount, has_tf=has_tf), ""
    for _ in range(3):
        try:
            assert np.isnan(robot.see(room, spoil=lambda depth, _: kind(depth / scale))).all()
            said = robot.pipeline.floor.advice
        except DepthUnitError as error:
            said = str(error)
        assert f"depth_scale {scale:g} would fit" in said
    robot = Robot(mount, has_tf=has_tf)
    scan = robot.see(room, spoil=lambda depth, _: Depth(kind(depth / scale), scale))
    assert scan[AHEAD] == pytest.approx(2, abs=0.01)


def test_a_view_into_a_hall_is_believed_once_the_floor_has_been_seen():
    robot = Robot(CameraMount(0.4))
    robot.see(Room())
    assert robot.see(Room(), spoil=lambda depth, _: np.full_like(depth, 9))[AHEAD] == np.inf


def test_floats_in_metres_stay_so_under_the_scale_of_16_bits():
    assert Depth(np.full((4, 4), 2, np.float32), 0.001).metres[0, 0] == 2
    millimetres = Depth(np.full((4, 4), 2000, np.float32), 0.001)
    assert millimetres.encode(millimetres.metres)[0, 0] == pytest.approx(2000)


def test_empty_depth_stops_the_scan():
    robot = Robot(CameraMount(0.4))
    assert robot.see(Room(), spoil=lambda depth, _: np.zeros(depth.shape, np.uint16)) is None
    assert (robot.result.view.depth_fault.state, robot.sent) == (State.NO_DEPTH, {})
    assert robot.see(Room())[AHEAD] == pytest.approx(4, abs=0.01)


@WITH_AND_WITHOUT_TF
@pytest.mark.parametrize(
    ("step", "noise", "stops_by"), [(0.05, 0, 10), (0, 0.003, 33), (0, 0, None)]
)
def test_repeated_depth_stops_the_scan_except_in_a_still_simulation(has_tf, step, noise, stops_by):
    robot, room = Robot(CameraMount(0.4), has_tf=has_tf), Room()
    first = room.view(pose_of(robot.mount))[0]
    first = np.float32(first * np.random.default_rng(0).normal(1, noise, first.shape))
    scans = [robot.see(room, step * n, spoil=lambda *_: first) for n in range(stops_by or 35)]
    assert (scans[1] is None, scans[-1] is None) == (False, bool(stops_by))
    if stops_by:
        assert robot.result.view.depth_fault.state is State.FROZEN_DEPTH
        assert robot.see(room, 0.3) is not None
