"""The promises on generated drives, from messages through the node's intake and stream."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mirror_perception.core.settings import CameraSettings
from mirror_perception.messages.intake import Intake
from support.gallery import DOOR, MIRROR, WALL, Gallery, at
from support.messages import image, info, transforms
from support.streams import Rig
from support.walls import CAMERA, mask_of

FAULTS = ("none", "dark", "white", "frozen", "covered", "person", "too near", "no tf", "missed")
NEAR = (2.9, 0.35, 0.85, 0.6, 1.4)
"""A mirror that stands before a part of the other."""
PERSON = (2.2, -0.25, 0), (2.4, 0.05, 1.7)
TOO_NEAR = np.s_[:, 64:90]
episodes = st.lists(st.tuples(st.sampled_from(FAULTS), st.integers(1, 7)), min_size=2, max_size=4)
speeds = st.tuples(st.floats(-0.01, 0.015), st.floats(-0.01, 0.01), st.floats(-0.3, 0.3))


class Drive:
    """At 10 Hz. The network finishes a frame for every `period` that are sent."""

    def __init__(self, rig, has_tf, period, speed):
        self.rig, self.has_tf, self.period, self.speed = rig, has_tf, period, np.array(speed)
        self.intake, self.shots = Intake(0.05, "map", 0, is_live=True), []
        self.intake.infos["rgb"].add(info(CAMERA))

    def go(self, gallery, fault="none", found=None):
        number = len(self.shots)
        pose, now = at(*(self.speed * number + (0.8, 0, 0))), 100 + number / 10
        shot = replace(gallery, boxes=(PERSON,) * (fault == "person")).shot(pose)
        if fault in ("dark", "white"):
            shot = shot.lit(255 * (fault == "white"))
        elif fault == "frozen":
            shot = replace(shot, color=self.shots[-1][0].color)
        elif fault == "covered":
            shot = shot.covered()
        elif fault == "too near":
            clear = ~mask_of(TOO_NEAR)
            shot = replace(shot, depth=shot.depth * clear, mask=shot.mask & clear)
        if self.has_tf and fault != "no tf":
            self.intake.add_transforms(transforms(now, ("odom", "optical", pose)), is_static=False)
        for stream, pixels in (("rgb", shot.color), ("depth", shot.depth)):
            self.intake.add_image(stream, image(pixels, seconds=now), now)
        finds = fault in ("none", "person", "too near", "no tf")
        self.shots.append((shot, fault))
        frame = self.intake.take(now).frame(CameraSettings())[1]
        self.rig.push(frame, shot.mask & finds if found is None else found(pose))
        if number % self.period == self.period - 1:
            self.rig.finish()


@settings(max_examples=30)
@given(episodes, st.booleans(), st.booleans(), st.integers(1, 3), speeds)
def test_a_confirmed_mirror_is_solid_or_depth_is_withheld(
    episodes, has_tf, overlaps, period, speed
):
    gallery = Gallery((MIRROR, NEAR) if overlaps else (MIRROR,))
    # A second of misses in a row is evidence, so those come singly.
    faults = [
        fault for fault, frames in episodes for _ in range(1 if fault == "missed" else frames)
    ]
    with closing(Rig()) as rig:
        drive = Drive(rig, has_tf, period, speed)
        for fault in ["none"] * 12 + faults + ["none"] * 9:
            drive.go(gallery, fault)
    for number, result in rig.published.items():
        (shot, fault), after = drive.shots[number], result.depth.raw
        assert np.array_equal(after[~result.mask], shot.depth[~result.mask])
        assert not (after > shot.depth)[shot.depth > 0].any()
        in_front = ~shot.mask & (shot.true < 1.9)
        assert np.mean(after[in_front] != shot.depth[in_front]) == 0 if in_front.any() else True
        if fault == "too near":
            assert not after[TOO_NEAR].any()
        if fault == "covered":
            assert not after.any()
        elif number >= 12:
            assert np.mean((after / 1000 > shot.true + 0.15)[shot.mask]) < 0.03
    if has_tf and "no tf" not in faults:
        assert set(range(12, len(drive.shots) - 1)) <= set(rig.published)
    assert max(rig.published) >= len(drive.shots) - 2


@settings(max_examples=12)
@given(st.integers(1, 12), st.booleans(), st.integers(1, 3), speeds)
def test_clear_views_open_a_doorway_again(frames, has_tf, period, speed):
    doorway = Gallery((), door=DOOR)
    with closing(Rig()) as rig:
        drive = Drive(rig, has_tf, period, np.divide(speed, 4))
        for _ in range(frames):
            drive.go(Gallery(((WALL, *DOOR, 0.1, 2.0),)))
        for _ in range(36):
            drive.go(doorway)
    last = max(rig.published)
    assert last >= len(drive.shots) - 2
    assert drive.shots[last][0].is_untouched(rig.published[last])
