import numpy as np
import pytest

from mirror_perception.core.pose import Pose, rigid
from mirror_perception.survey.smoothing import PoseSmoother

X = np.arange(0, 20.01, 0.1)


def smoothed(odometry, shifts):
    """Along x. A shift of None is a pose in odom alone."""
    smoother, poses = PoseSmoother("map"), []
    for time, (x, shift) in enumerate(zip(odometry, shifts, strict=True)):
        pose = Pose(rigid((0, 0, 0), (x, 0, 0)), "odom")
        poses.append(
            pose if shift is None else Pose(rigid((0, 0, 0), (x + shift, 0, 0)), "map", pose)
        )
        smoother.add(time, poses[-1])
    smoother.finish()
    return np.array([smoother.corrected(time, pose)[0, 3] for time, pose in enumerate(poses)])


def test_a_loop_closure_is_spread_over_the_path_before_it():
    shifts = np.where(X < 19.95, 0, -0.6)
    assert smoothed(1.03 * X, shifts) == pytest.approx(X, abs=0.07)


def test_the_first_correction_places_what_came_before_it():
    assert smoothed(X - 5, [None if x < 3 else 5 for x in X]) == pytest.approx(X, abs=1e-6)


def test_a_wrong_initial_pose_is_undone():
    assert smoothed(X, np.where(X < 2, 7, 0)) == pytest.approx(X, abs=1e-6)
