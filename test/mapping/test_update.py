"""The estimator on exact rooms: the network proposes, and depth decides."""

import numpy as np
import pytest

from support.gallery import DOOR, MIRROR, WALL, Gallery, Robot, at

PARTITION = (-0.4, -6, 0), (0.0, 6, 2.5)
BESIDE = 0.7, 1.5
"""The extent in y of a door 10 cm from the mirror."""


def having_looked_round(room):
    robot = Robot()
    for yaw in range(60, 301, 20):
        robot.see(room.shot(at(2.5, yaw=yaw)), False)
    return robot


def spans(robot):
    ends = (each.outline[:, 1] for each in robot.map.mirrors() if each.is_solid)
    return np.array([(each.min(), each.max()) for each in ends])


def test_a_mirror_that_the_network_never_sees_is_found():
    room = Gallery(boxes=(PARTITION,))
    robot = having_looked_round(room)
    for y in np.linspace(-0.3, 0.3, 6):
        result = robot.see(shot := room.shot(at(y=y)), False)
    assert robot.states() == ["confirmed"]
    assert shot.share_solid(result) > 0.98


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_doorway_is_never_closed(is_marked):
    room = Gallery((), (PARTITION,), DOOR)
    robot = having_looked_round(room)
    for x in np.linspace(0.5, 2.5, 20):
        shot = room.shot(at(x))
        assert shot.is_untouched(robot.see(shot, room.doorway_mask(shot.pose) & is_marked))
    assert robot.states() == []


def test_a_mirror_does_not_grow_over_a_door_beside_it_though_the_mask_does():
    robot = having_looked_round(Gallery(boxes=(PARTITION,)))
    robot.see(Gallery(boxes=(PARTITION,)).shot(at(0.5)), times=5)
    room = Gallery(boxes=(PARTITION,), door=BESIDE)
    shot = room.shot(at(0.5, 0.3))
    both = Gallery(((WALL, MIRROR[1], BESIDE[1], 0.1, 2.0),)).shot(shot.pose).mask
    result = robot.see(shot, both, times=20)
    assert spans(robot) == pytest.approx(np.array([MIRROR[1:3]]), abs=0.06)
    assert (result.depth.raw == shot.depth)[room.doorway_mask(shot.pose)].mean() > 0.9


def test_a_confirmed_mirror_grows_over_glass_that_the_network_leaves_out():
    room = Gallery(((WALL, -0.6, 2.4, 0.3, 1.8),), (PARTITION,))
    robot = having_looked_round(room)
    robot.see(room.shot(at(2.0, -0.3)), times=5)
    for y in np.arange(-0.3, 2.0, 0.2):
        robot.see(room.shot(at(2.0, y)), False)
    assert spans(robot) == pytest.approx(np.array([(-0.6, 2.4)]), abs=0.06)


def test_a_view_from_far_off_at_a_glance_changes_nothing():
    robot = Robot()
    robot.see(Gallery().shot(at()), times=5)
    before = spans(robot)
    shot = Gallery(((WALL, -5, 3, 0.3, 1.8),)).shot(at(3.0, -12, 85))
    robot.see(shot, times=5)
    first = robot.map.mirrors()[0].outline[:, 1]
    assert (first.min(), first.max()) == pytest.approx(before[0], abs=0.01)


def test_a_mirror_that_was_taken_away_opens_when_seen_from_behind():
    room = Gallery(((2.0, -0.6, 0.6, 0.3, 1.8),))
    robot = Robot()
    robot.see(room.shot(at(1.5, yaw=180)))
    robot.see(room.shot(at(0.2)), times=5)
    assert robot.states() == ["confirmed"]
    shot = Gallery(()).shot(at(3.9, yaw=180))
    assert shot.is_untouched(robot.see(shot, times=20))
