"""Motion from the images, at 30 Hz, with results that come late and seldom."""

from dataclasses import replace

import numpy as np
import pytest

from mirror_perception import Pipeline, Settings, SurfaceMap
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import MotionLostError
from support.hall import pose, shot
from support.walls import mask_of

PERIOD = 6


class Robot:
    """Its network takes six frames for one."""

    def __init__(self):
        self.pipeline = Pipeline(Settings("none", "none"), SurfaceMap())
        self.frames, self.pending = 0, None

    def see(self, now, mask=None):
        pipeline, frame = self.pipeline, replace(now.frame, stamp=self.frames / 30)
        self.view = view = pipeline.locate(frame)
        if self.frames % PERIOD == 0:
            if self.pending:
                pipeline.update(*self.pending)
            seen = pipeline.detect(frame, mask=now.mask if mask is None else mask)
            self.pending = view, pipeline.fit(frame, view, seen)
        self.frames += 1
        return pipeline.correct(frame, view)

    def stay(self, now, results, mask=None):
        return [self.see(now, mask) for _ in range(results * PERIOD)][-1]


def share_solid(now, result):
    return np.mean(np.abs(result.depth.metres - now.glass)[now.mask] < 0.05)


def covered(now):
    """As by somebody's coat."""
    depth = Depth(np.full_like(now.frame.depth.raw, 0.2))
    return replace(now, frame=replace(now.frame, depth=depth), mask=np.zeros_like(now.mask))


def test_the_pose_is_the_cameras():
    robot = Robot()
    for step in range(31):
        robot.see(shot(matrix := pose(0.01 * step, 0.02 * step, 0.5 * step)))
    assert robot.view.pose.epoch == 0
    assert robot.view.pose.matrix == pytest.approx(matrix, abs=0.04)


def test_a_late_result_is_carried_forward_and_extended_as_the_mirror_comes_into_view():
    robot, ids = Robot(), set()
    for step in range(50):
        result = robot.see(now := shot(pose(yaw=step - 39)))
        if step >= PERIOD:
            ids |= {mirror.id for mirror in result.mirrors}
            assert share_solid(now, result) > 0.98
            assert np.array_equal(result.depth.raw[~result.mask], now.frame.depth.raw[~result.mask])
            assert result.mask[~now.mask].mean() < 0.03
    assert len(ids) == 1


def approached():
    robot = Robot()
    for z in np.linspace(0, 2.7, 84):
        now = shot(pose(z=z))
        result = robot.see(now, now.mask & (now.mask.mean() < 0.8))
    return robot, now, result


def test_a_mirror_that_fills_the_view_stays_solid_though_the_network_sees_none():
    robot, now, _ = approached()
    assert now.mask.all()
    result = robot.stay(now, 10, mask=~now.mask)
    assert share_solid(now, result) == 1
    assert [mirror.id for mirror in result.mirrors] == [1]


def test_a_mirror_is_solid_at_once_when_it_comes_back_into_view():
    robot = Robot()
    robot.stay(shot(pose()), 3)
    for yaw in [*range(0, 60, 2), *range(60, 20, -2)]:
        result = robot.see(now := shot(pose(yaw=yaw)))
        assert now.mask.sum() < 200 or share_solid(now, result) > 0.95
    assert [mirror.id for mirror in result.mirrors] == [1]


def test_a_false_detection_on_a_wall_never_enters_the_map():
    robot, now = Robot(), shot(pose(), mirror=None)
    robot.stay(now, 1, mask=mask_of(np.s_[35:85, 55:105]))
    assert not any(robot.see(now).mask.any() for _ in range(2 * PERIOD))


def test_a_mirror_survives_a_miss_but_not_the_opening_of_its_door():
    robot, now = Robot(), shot(pose())
    robot.stay(now, 10)
    nothing = np.zeros_like(now.mask)
    assert share_solid(now, robot.stay(now, 3, mask=nothing)) > 0.98
    wardrobe = Depth(np.float32(np.where(now.mask, now.glass + 0.45, now.frame.depth.raw)))
    opened = replace(now, frame=replace(now.frame, depth=wardrobe))
    assert np.array_equal(robot.stay(opened, 8, mask=nothing).depth.raw, wardrobe.raw)


def test_lost_motion_withholds_depth_until_the_mirror_is_found_again():
    robot = Robot()
    robot.stay(shot(pose()), 3)
    elsewhere = shot(pose(0.8, 1.0, -25))
    for _ in range(PERIOD):
        with pytest.raises(MotionLostError):
            robot.see(elsewhere)
    assert share_solid(elsewhere, robot.see(elsewhere)) > 0.98


def test_lost_motion_with_no_mirror_in_view_withholds_nothing():
    robot = Robot()
    robot.stay(now := shot(pose(), mirror=None), 2)
    assert not robot.see(covered(now)).mask.any()
    assert robot.view.pose.epoch == 1


def test_a_blind_network_does_not_end_the_wait_but_the_same_view_does():
    robot, now, _ = approached()
    for _ in range(3 * PERIOD):
        with pytest.raises(MotionLostError):
            robot.see(covered(now))
    assert share_solid(now, robot.stay(now, 3, mask=~now.mask)) == 1


@pytest.mark.parametrize("frames", [7, 40])
def test_a_covered_lens_withholds_depth_and_the_mirror_is_solid_at_once_after(frames):
    robot, now = Robot(), shot(pose())
    robot.stay(now, 3)
    for _ in range(frames):
        with pytest.raises(MotionLostError):
            robot.see(covered(now))
    assert all(share_solid(now, robot.see(now)) > 0.98 for _ in range(2 * PERIOD))


def test_a_person_in_front_stays_and_is_not_in_the_mask():
    robot, now, person = Robot(), shot(pose()), np.s_[30:, 70:85]
    robot.stay(now, 2)
    depth = now.frame.depth.raw.copy()
    depth[person] = 1.5
    result = robot.see(replace(now, frame=replace(now.frame, depth=Depth(depth))))
    assert (result.depth.raw[person] == 1.5).all()
    assert result.mask.any()
    assert not result.mask[person].any()
