"""The two rates, with a network that answers only when the test lets it."""

import threading
import time
from contextlib import closing

import numpy as np
import pytest

from mirror_perception import Frame
from mirror_perception.core.errors import ModelError, MotionLostError
from mirror_perception.core.materials import MIRROR
from mirror_perception.core.states import State
from mirror_perception.ros import stream
from support import streams
from support.gallery import DOOR, Gallery, at
from support.hall import pose, shot
from support.streams import WOOD
from support.walls import CAMERA

GALLERY = Gallery()


class Rig(streams.Rig):
    def __init__(self, **options):
        super().__init__(**options)
        self.shots = []

    def send(self, count=1, age=0.0):
        for _ in range(count):
            self.shots.append(now := shot(pose(yaw=0.5 * len(self.shots))))
            self.push(now.frame, now.mask, age)


@pytest.fixture
def rig():
    with closing(Rig()) as rig:
        yield rig


def test_nothing_goes_out_before_the_first_result_and_then_every_frame_does(rig):
    rig.send(4)
    assert not rig.published
    rig.finish()
    rig.send(5)
    assert list(rig.published) == [0, 4, 5, 6, 7, 8]
    for number, result in rig.published.items():
        now = rig.shots[number]
        assert result.depth.raw[now.mask] == pytest.approx(now.glass[now.mask], abs=0.05)


def test_a_slow_camera_gets_each_frames_own_result(rig):
    for number in range(3):
        rig.send()
        assert number not in rig.published
        rig.finish()
    assert list(rig.published) == list(rig.materials) == [0, 1, 2]


def test_a_frame_that_waits_for_its_result_goes_out_when_the_next_comes(rig):
    rig.send()
    rig.finish()
    rig.send(2)
    assert list(rig.published) == [0, 1, 2]


def test_segment_every_frame_publishes_only_those():
    with closing(Rig(segment_every_frame=True)) as rig:
        for _ in range(3):
            rig.send(3)
            rig.finish()
        assert list(rig.published) == [0, 2, 5]


def test_a_failed_network_stops_depth_until_it_works_again(rig):
    rig.send(2)
    rig.finish()
    rig.send()
    rig.finish(ModelError("out of memory"))
    rig.send()
    assert "segmentation failed: out of memory" in rig.health.fault(time.monotonic()).message
    rig.finish()
    rig.send()
    assert list(rig.published) == [0, 2, 4]


def test_after_a_break_nothing_of_the_earlier_video_is_used(rig):
    rig.send()
    rig.finish()
    rig.send()
    rig.stream.interrupt()
    rig.send()
    rig.finish()
    assert list(rig.published) == [0]
    rig.finish()
    assert [mirror.id for mirror in rig.published[2].mirrors] == [2]


def test_a_network_that_hangs_is_stuck_until_it_answers(rig):
    rig.send()
    assert rig.stream.stuck_for > 0
    rig.finish()
    assert rig.stream.stuck_for == 0


def test_a_result_that_is_too_old_stops_depth():
    with closing(Rig(max_age=30)) as rig:
        rig.send(age=31)
        rig.send()
        rig.finish()
        rig.send()
        assert not rig.published
        assert rig.health.fault(time.monotonic()).state is State.TOO_SLOW


@pytest.mark.parametrize("apart", [False, True], ids=["one network", "two"])
def test_materials_say_mirror_where_their_frames_mask_does(apart):
    with closing(Rig(apart=apart)) as rig:
        rig.send()
        rig.finish()
        if apart:
            rig.wait()
        assert np.array_equal(rig.materials[0], np.where(rig.published[0].mask, MIRROR, WOOD))


def test_a_material_network_that_fails_or_hangs_is_named_and_depth_goes_on(monkeypatch):
    begun, free = threading.Event(), threading.Event()

    def fail(_):
        raise ModelError("out of memory")

    def hang(_):
        begun.set()
        free.wait(60)

    with closing(Rig(apart=True)) as rig:
        rig.label = fail
        rig.send()
        rig.finish()
        rig.wait()
        assert rig.stream.material_fault == "No materials: out of memory"
        rig.label = hang
        monkeypatch.setattr(stream, "_LEAST_PATIENCE", 0)
        rig.send()
        rig.finish()
        assert begun.wait(60)
        assert "has hung" in rig.stream.material_fault
        free.set()
        assert rig.health.fault(time.monotonic()) is None
        assert list(rig.published) == [0, 1]


class Drive(streams.Rig):
    """With poses and stamps at 30 Hz, and nobody who wants materials."""

    materials_wanted = False

    def go(self, poses, room=GALLERY, finds=True):
        """Returns the numbers of those that the network looked at. It takes no time."""
        judged = []
        for number, matrix in enumerate(poses):
            now = room.shot(matrix)
            frame = Frame(now.color, now.depth, CAMERA, stamp=len(self.sent) / 30, pose=matrix)
            self.push(frame, now.mask & finds)
            if not self.stream.mirrors.is_idle:
                judged.append(number)
                self.finish()
        return judged


@pytest.fixture
def drive():
    with closing(Drive()) as drive:
        yield drive


def test_a_new_mirror_is_confirmed_at_full_rate_and_then_the_network_rests(drive):
    judged = drive.go(120 * [at()])
    assert judged[:3] == [0, 1, 2]
    assert [mirror.state.value for mirror in drive.map.mirrors()] == ["confirmed"]
    assert sum(number > 15 for number in judged) == 1
    assert list(drive.published) == list(range(120))


def test_a_rest_is_not_taken_for_a_network_that_is_too_slow():
    with closing(Drive(max_age=30)) as drive:
        drive.go(15 * [at()])
        drive.stream._basis -= 100
        assert drive.go([at()]) == []
        assert (15 in drive.published, drive.health.fault(time.monotonic())) == (True, None)


def test_the_network_does_not_rest_while_depth_is_withheld(drive, monkeypatch):
    def lost(*_):
        raise MotionLostError("lost")

    drive.go(15 * [at()])
    monkeypatch.setattr(drive.map, "cast", lost)
    assert drive.go(3 * [at()]) == [0, 1, 2]


def test_new_ground_is_looked_at_as_it_comes_into_view(drive):
    drive.go(15 * [at(yaw=90)])
    assert drive.go([at(yaw=90 - 3 * step) for step in range(1, 11)]) == list(range(10))
    assert len(drive.go([at(y=0.04 * step, yaw=60) for step in range(1, 10)])) >= 3


def test_a_view_between_two_that_were_just_judged_needs_no_look(drive):
    drive.go(15 * [at(yaw=90)])
    assert drive.go([at(yaw=yaw) for yaw in (82, 86, 76, 79)]) == [0, 2]


def test_a_mirror_that_appears_before_a_standing_robot_is_looked_at_at_once(drive):
    drive.go(15 * [at()], Gallery(()))
    assert drive.go([at()]) == [0]
    assert [mirror.is_solid for mirror in drive.map.mirrors()] == [True]


def test_a_mirror_in_doubt_is_looked_at_until_it_is_settled(drive):
    drive.go(15 * [at()])
    judged = drive.go(100 * [at()], Gallery((), door=DOOR), finds=False)
    solid_in = [number - 15 for number, result in drive.published.items() if result.mask.any()]
    assert max(solid_in) < 10
    assert set(range(max(solid_in) + 1)) <= set(judged)
    assert not any(mirror.is_solid for mirror in drive.map.mirrors())
