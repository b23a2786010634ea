"""The two rates, with a network that answers only when the test lets it."""

import queue
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from mirror_perception.core.errors import ModelError
from mirror_perception.core.materials import MIRROR
from mirror_perception.core.states import State
from mirror_perception.fitting.locate import locate
from mirror_perception.pipeline import Observation
from mirror_perception.ros.health import Health
from mirror_perception.ros.stream import Stream
from support.hall import pose, shot

WOOD = 43


class Rig:
    materials_wanted = True

    def __init__(self, max_age=60.0, apart=False, **options):
        self.segmenter = SimpleNamespace(labels_apart=apart, label=self.label)
        self.health, self.shots, self.published, self.materials = Health(max_age), [], {}, {}
        self._orders, self._begun, self._woken = (
            queue.Queue(),
            queue.Queue(),
            threading.Semaphore(0),
        )
        self.stream = Stream(self, self, self.health, self._woken.release, **options)

    def close(self):
        self._orders.put(ModelError("closed"))
        self.stream.close()

    def observe(self, frame, materials):
        self._begun.put(None)
        if error := self._orders.get():
            raise error
        (mask,) = (now.mask for now in self.shots if now.frame is frame)
        seen = SimpleNamespace(materials=self.label(frame) if materials else None)
        return Observation(seen, locate(mask, frame.depth.metres, frame.camera, frame.color))

    def label(self, frame):
        return np.full(frame.size[::-1], WOOD, np.uint8)

    def publish(self, label, frame, result):
        self.published[label] = result

    def publish_materials(self, label, materials):
        self.materials[label] = materials

    def send(self, count=1, age=0.0):
        for _ in range(count):
            was_idle = self.stream.mirrors.is_idle
            self.shots.append(shot(pose(yaw=0.5 * len(self.shots))))
            self.stream.push(len(self.shots) - 1, self.shots[-1].frame, time.monotonic() - age)
            if was_idle:
                self._begun.get(timeout=60)

    def finish(self, error=None):
        self._orders.put(error)
        self.wait()
        if not self.stream.mirrors.is_idle:
            self._begun.get(timeout=60)

    def wait(self):
        assert self._woken.acquire(timeout=60)
        self.stream.poll()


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
    rig.stream.forget()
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
