"""A survey's surfaces on a later drive."""

from dataclasses import replace

import pytest

from mirror_perception import Pose, SurfaceMap
from mirror_perception.core.pose import CameraMount, rigid
from support.gallery import WALL, Gallery, Robot, at
from support.lidar import entry

ROOM = Gallery()


def robot_with(start=(WALL, 0.6), end=(WALL, -0.6)):
    found, surfaces = entry(start, end, (0.3, 1.8), wall=0.4), SurfaceMap()
    surfaces.store.take_found(1, replace(found, finding=replace(found.finding, by="survey")))
    return Robot(surfaces)


def test_it_stays_though_the_network_never_finds_it():
    robot, shot = robot_with(), ROOM.shot(at())
    assert shot.share_solid(robot.see(shot, False, times=120)) > 0.98


def test_neither_a_spilling_mask_nor_a_poor_pose_changes_its_entry():
    robot, shot = robot_with(), Gallery(((WALL, -0.6, 1.5, 0.3, 1.8),)).shot(at())
    before = robot.map.store.entries()
    result = robot.see(shot, pose=Pose(rigid((0, 0, 0), (0.05, 0, 0)) @ shot.pose), times=10)
    assert shot.share_solid(result) > 0.98
    assert robot.map.store.is_verified
    assert robot.map.store.entries() == before


def test_it_goes_once_it_has_been_taken_down():
    robot = robot_with()
    robot.see(Gallery(()).shot(at()), times=10)
    assert robot.states() == []


def test_a_mirror_on_the_back_of_its_wall_is_another():
    robot = robot_with((WALL + 0.1, -0.6), (WALL + 0.1, 0.6))
    robot.see(ROOM.shot(at()), times=10)
    assert [mirror.outline[:, 0].mean() for mirror in robot.map.mirrors()] == pytest.approx(
        [WALL + 0.1, WALL], abs=0.02
    )


@pytest.mark.parametrize(
    ("room", "is_confirmed"),
    [(Gallery((), door=(0, 1)), False), (Gallery(((WALL, 0, 1, 0.3, 1.8),)), True)],
    ids=["doorway", "mirror"],
)
def test_a_doorway_is_not_confirmed_at_a_glance(room, is_confirmed):
    robot = Robot()
    shot = room.shot(at(x=2.9, y=-3.2, yaw=70, z=0.5))
    mask = shot.mask if is_confirmed else room.doorway_mask(shot.pose)
    frame = replace(robot.frame(shot), mount=CameraMount(0.5))
    for _ in range(12):
        robot.pipeline.process(frame, mask=mask)
    assert ("confirmed" in robot.states()) == is_confirmed
