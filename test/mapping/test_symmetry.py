"""Folding what a surface shows back into the room, as keyframes and scans have seen it."""

import numpy as np
import pytest

from mirror_perception import Pose
from mirror_perception.core.pose import transformed
from mirror_perception.mapping.keyframes import Keyframes, Scan
from mirror_perception.mapping.surface import pose_on
from mirror_perception.mapping.symmetry import Twins
from support.gallery import DOOR, WALL, Gallery, at, view_of
from support.hall import RAYS
from support.lidar import ANGLES, MOUNT

ON_WALL = pose_on(np.array([WALL, 0, 1]), np.array([-1.0, 0, 0]), np.array([0, 0, 1.0]))
ROOM = Gallery()
DOORWAY = Gallery((), door=DOOR)


def keyframes_of(room, poses, capacity=8):
    keyframes = Keyframes(capacity)
    for pose in poses:
        keyframes.add(view_of(room.shot(pose)), Pose(pose))
    return keyframes


def twins_of(room, keyframes, heights=(0.5, 1.5)):
    shot = room.shot(at(2.0))
    readings = transformed((RAYS * shot.depth[..., None] / 1000).reshape(-1, 3), shot.pose)
    is_chosen = (readings[:, 0] > WALL + 1) & (readings[:, 2] == readings[:, 2].clip(*heights))
    return Twins.of(readings[is_chosen], shot.pose[:3, 3], ON_WALL, keyframes)


def test_what_a_mirror_shows_has_twins_that_a_plane_elsewhere_would_lack():
    twins = twins_of(ROOM, keyframes_of(ROOM, [at(3.5, yaw=180)]))
    assert twins.is_discriminative.mean() > 0.8
    assert not twins.is_missing.any()


def test_the_room_behind_a_doorway_folds_into_thin_air():
    twins = twins_of(DOORWAY, keyframes_of(DOORWAY, [at(0.0)]))
    assert twins.is_missing.mean() > 0.3
    assert not twins.is_found.any()


def test_where_nothing_was_seen_it_says_nothing():
    twins = twins_of(ROOM, keyframes_of(ROOM, [at(2.0, yaw=90)]))
    assert len(twins.u) > 100
    assert not (twins.is_found | twins.is_missing).any()


def test_a_lidar_bears_witness_at_its_own_height_only():
    beams = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES]) + 1e-9
    keyframes = Keyframes(1)
    keyframes.add_scan(Scan(Pose(MOUNT), beams * ROOM._reach(MOUNT[:3, 3], beams)[:, None]))
    assert twins_of(ROOM, keyframes, (0.25, 0.35)).is_found.mean() > 0.9
    assert not twins_of(ROOM, keyframes).is_found.any()


@pytest.mark.parametrize(("step", "kept"), [(0.01, 1), (1.0, 8)])
def test_keyframes_are_bounded_and_one_place_takes_one(step, kept):
    assert len(keyframes_of(ROOM, [at(y=step * number) for number in range(12)])) == kept


def test_keyframes_of_another_frame_are_forgotten():
    keyframes = keyframes_of(ROOM, [at(), at(y=2)])
    keyframes.add(view_of(ROOM.shot(at())), Pose(at(), "odom"))
    assert len(keyframes) == 1
