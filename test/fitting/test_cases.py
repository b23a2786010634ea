"""The cases of the depth benchmark, three rendered rooms of each."""

import numpy as np
import pytest

from mirror_training.scenes.cases import CASES, case_shot
from mirror_training.scenes.render import pinhole
from support.walls import process

CAMERA = pinhole(256, 192, 62)
FALSE_DETECTIONS = ("picture", "doorway")


def result_of(case, room):
    shot = case_shot(case, CAMERA, 1, np.random.default_rng([9, room]))
    return shot, process(shot.depth, shot.given, camera=CAMERA, color=shot.view.color)


def results(case):
    return [result_of(case, room) for room in range(3)]


@pytest.mark.parametrize("room", range(3))
@pytest.mark.parametrize("case", [case for case in CASES if case not in FALSE_DETECTIONS])
def test_each_mirror_is_found_once_and_made_solid_at_its_glass(case, room, request):
    if (case, room) == ("corner", 1):
        reason = "one mirror shows no edge of its own, and gets the plane of the counter's front"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    shot, result = result_of(case, room)
    errors = np.abs(result.depth.metres - shot.view.true_depth)[shot.view.mask]
    assert np.mean(errors < 0.05) > 0.9
    assert len(result.mirrors) == len(shot.view.planes)


def test_a_picture_stays_in_the_mask_and_keeps_its_depth():
    for shot, result in results("picture"):
        assert np.array_equal(result.depth.raw, shot.depth)
        assert np.array_equal(result.mask, shot.given)


def test_a_doorway_leaves_the_mask_and_stays_open():
    opened = [
        np.array_equal(result.depth.raw, shot.depth)
        and not result.mask.any()
        and not result.mirrors
        for shot, result in results("doorway")
    ]
    assert opened == [True] * 3
