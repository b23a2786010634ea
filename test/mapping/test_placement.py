"""Odometry that drifts, and world frames that appear, jump and get lost."""

import numpy as np
import pytest

from mirror_perception import MotionLostError, Pose
from mirror_perception.core.pose import rigid
from support.gallery import WALL, Gallery, Robot, at

ROOM = Gallery(door=(1.0, 1.9))
ORIGIN = rigid((0, 0, 0.4), (1.0, -0.5, 0))
NONE = np.eye(4)


def in_map(true, drift=NONE, correction=NONE):
    odometry = np.linalg.inv(ORIGIN) @ drift @ true
    return Pose(correction @ ORIGIN @ odometry, "map", Pose(odometry, "odom"))


def drive_away_and_back(robot, drift):
    """14 m, over which the drift builds up. Returns its 4x4 at the end."""
    for share, y in enumerate([*np.linspace(0, -7, 20), *np.linspace(-7, 0, 20)], start=1):
        error = rigid((0, 0, drift[2] * share / 40), (*np.multiply(drift[:2], share / 40), 0))
        robot.see(shot := ROOM.shot(at(y=y, yaw=180)), pose=in_map(shot.pose, error))
    return error


def assert_one_mirror_and_an_open_door(robot, shot, result):
    assert shot.share_solid(result) > 0.97
    assert (result.depth.raw == shot.depth)[ROOM.doorway_mask(shot.pose)].mean() > 0.99
    assert robot.states() == ["confirmed"]


@pytest.mark.parametrize("light", [True, False], ids=["lit", "dark"])
@pytest.mark.parametrize("closes", [False, True], ids=["drift", "loop closure"])
@pytest.mark.parametrize("drift", [(0.3, 0.3, 0.02), (-0.3, -0.25, -0.03)])
def test_drift_and_a_loop_closure_leave_no_twin_and_close_no_door(drift, closes, light):
    robot, shot = Robot(), ROOM.shot(at())
    robot.see(shot, pose=in_map(shot.pose), times=5)
    error = drive_away_and_back(robot, drift)
    pose = in_map(shot.pose, error, np.linalg.inv(error) if closes else NONE)
    result = robot.see(shot, pose=pose) if light else robot.see(shot.lit(0), False, pose)
    assert_one_mirror_and_an_open_door(robot, shot, result)


def test_a_loop_closure_moves_what_was_found_just_before_it():
    robot, shot = Robot(), ROOM.shot(at())
    error = drive_away_and_back(robot, (0.4, -0.3, 0.03))
    robot.see(shot, pose=in_map(shot.pose, error), times=5)
    away = ROOM.shot(at(yaw=10)).covered()
    robot.see(away, pose=in_map(away.pose, error, np.linalg.inv(error)))
    (mirror,) = robot.map.mirrors()
    assert mirror.outline[:, 0] == pytest.approx(WALL, abs=0.04)
    assert mirror.outline[:, 1].max() == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize("jump", [rigid((0, 0, 0.05), (0.2, 0.1, 0)), rigid((0, 0, 2), (9, 3, 0))])
def test_a_jump_at_a_mirror_that_fills_the_view_does_not_move_it_off_the_robot(jump):
    robot = Robot()
    for x in np.linspace(1, 3.6, 14):
        shot = ROOM.shot(at(x))
        robot.see(shot, shot.mask & (x < 3), in_map(shot.pose))
    assert shot.share_solid(robot.see(shot, False, in_map(shot.pose, correction=jump))) == 1
    assert robot.states() == ["confirmed"]


def test_a_result_from_before_a_jump_is_placed_by_the_pose_after_it():
    robot, shot, jump = Robot(), ROOM.shot(at()), rigid((0, 0, 0), (0, 3, 0))
    pipeline, frame = robot.pipeline, robot.frame(shot, in_map(shot.pose, np.linalg.inv(jump)))
    view = pipeline.locate(frame)
    late = pipeline.fit(frame, view, pipeline.detect(frame, mask=shot.mask))
    now = pipeline.locate(robot.frame(shot, in_map(shot.pose, np.linalg.inv(jump), jump)))
    pipeline.update(view, late)
    assert shot.share_solid(pipeline.correct(frame, now)) > 0.98
    assert robot.map.mirrors()[0].outline[:, 1].max() == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize("start", ["odom", "the images"])
def test_what_was_found_before_the_map_frame_came_moves_into_it(start):
    robot, shot = Robot(has_tf=False), ROOM.shot(at())
    robot.see(shot, pose=in_map(shot.pose).odometry if start == "odom" else None, times=5)
    assert (robot.map.is_localised, robot.states()) == (False, [])
    result = robot.see(shot.lit(0), False, in_map(shot.pose))
    assert_one_mirror_and_an_open_door(robot, shot, result)
    assert robot.map.mirrors()[0].outline[:, 0] == pytest.approx(WALL, abs=0.03)


def test_depth_is_withheld_while_tf_is_lost_unless_the_map_is_empty():
    robot, bare, shot = Robot(has_tf=False), Gallery(()).shot(at()), ROOM.shot(at())
    robot.see(bare, pose=in_map(bare.pose))
    assert bare.is_untouched(robot.see(bare))
    robot.see(shot, pose=in_map(shot.pose), times=5)
    for _ in range(30):
        with pytest.raises(MotionLostError, match="TF has no pose"):
            robot.see(shot, False)
    assert_one_mirror_and_an_open_door(
        robot, shot, robot.see(shot.lit(0), False, in_map(shot.pose))
    )
