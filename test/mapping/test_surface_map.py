"""What puts a surface into the map, and what takes it out."""

from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.core.pose import Pose
from mirror_perception.detection.picture import Picture, PictureMonitor
from support.gallery import DOOR, MIRROR, WALL, Gallery, Robot, at
from support.walls import mask_of, mirror_scene

ROOM, DOORWAY, BARE = Gallery(), Gallery((), door=DOOR), Gallery(())


def knowing(gallery=ROOM, pose=None, **options):
    robot = Robot(**options)
    robot.see(gallery.shot(at() if pose is None else pose), times=10)
    return robot


def test_a_mirror_found_once_stays_through_the_next_four_frames():
    robot, shot = Robot(), ROOM.shot(at())
    results = [robot.see(shot, mask) for mask in (None, False, False, False, False, None)]
    assert [shot.share_solid(result) > 0.98 for result in results] == [True] * 6
    assert {mirror.id for result in results for mirror in result.mirrors} == {1}


def test_a_single_detection_fades_within_a_second_even_out_of_view():
    robot = Robot()
    robot.see(ROOM.shot(at()))
    assert robot.states() == ["tentative"]
    robot.see(ROOM.shot(at(yaw=180)), times=11)
    assert robot.states() == []


def test_a_confirmed_mirror_outlasts_any_time_out_of_view_and_is_solid_in_the_dark():
    robot, away = knowing(), ROOM.shot(at(yaw=180))
    for stamp in (100, 10_000):
        robot.pipeline.process(replace(robot.frame(away), stamp=stamp), mask=away.mask)
    shot = ROOM.shot(at(2.0, 0.8, -20)).lit(0)
    assert shot.share_solid(robot.see(shot, False)) > 0.98


@pytest.mark.parametrize("has_tf", [True, False])
@pytest.mark.parametrize("fault", ["dark", "white", "featureless", "frozen"])
def test_a_blind_camera_is_no_evidence(fault, has_tf):
    robot, first = Robot(has_tf=has_tf), ROOM.shot(at())
    robot.see(first, times=10)
    for step in range(50):
        shot = ROOM.shot(at(1 + 0.02 * step))
        level = {"dark": 0, "white": 255, "featureless": 120}.get(fault)
        shot = replace(shot, color=first.color) if level is None else shot.lit(level)
        result = robot.see(shot, False)
        assert shot.share_solid(result) > 0.97
    assert result.picture.value == fault


@pytest.mark.parametrize("place", [(1.0, 0.0), (-0.5, 0.5)])
def test_the_networks_misses_are_no_evidence_while_the_depth_shows_a_mirror(place):
    robot = knowing()
    robot.see(ROOM.shot(at(*place)), False, times=30)
    assert robot.states() == ["confirmed"]


def test_a_reflection_with_its_twin_in_view_keeps_a_mirror_that_the_network_misses():
    gallery, pose = Gallery(boxes=(((3.2, -0.2, 0), (3.6, 0.5, 1.5)),)), at(2.0, -1.2, 30)
    robot = knowing(gallery, pose)
    robot.see(gallery.shot(pose), False, times=40)
    assert robot.states() == ["confirmed"]


def test_a_mirrored_door_is_passable_while_open_and_solid_once_seen_shut():
    shut = Gallery(((WALL, *DOOR, 0.1, 2.0),))
    robot, opened = knowing(shut), DOORWAY.shot(at())
    assert opened.is_untouched(robot.see(opened, times=21))
    assert robot.states() == ["open"]
    result = robot.see(shot := shut.shot(at()))
    assert shot.share_solid(result) > 0.98
    assert [mirror.id for mirror in result.mirrors] == [1]


def test_the_middle_door_of_three_opens_and_shuts_alone():
    left, middle, right = ((WALL, y, y + 0.8, 0.1, 2.0) for y in (-1.2, -0.4, 0.4))
    shut, ajar = Gallery((left, middle, right)), Gallery((left, right), door=(-0.4, 0.4))
    robot, shot = knowing(shut), ajar.shot(at())
    result = robot.see(shot, times=25)
    assert shot.share_solid(result) > 0.98
    assert (result.depth.raw == shot.depth)[ajar.doorway_mask(at())].mean() > 0.9
    assert robot.states() == ["confirmed"] * 2
    robot.see(shut.shot(at()), times=3)
    assert robot.states() == ["confirmed"]


def test_a_mirror_that_is_taken_off_its_wall_leaves_the_map():
    robot = knowing()
    robot.see(BARE.shot(at()), times=6)
    assert robot.states() == []


def test_driving_through_a_surface_opens_it_even_in_the_dark():
    robot = knowing(Gallery(((WALL, *DOOR, 0.1, 2.0),)))
    for x in np.arange(1, 4.8, 0.1):
        robot.see(DOORWAY.shot(at(x + 0.001)).lit(0), False)
    assert robot.states() == ["open"]


def test_driving_along_a_surface_leaves_it():
    robot = knowing()
    for y in np.arange(-2, 2, 0.1):
        robot.see(ROOM.shot(at(3.7, y, 90)).lit(0), False)
    assert robot.states() == ["confirmed"]


@pytest.mark.parametrize("has_tf", [True, False])
def test_one_large_false_mask_and_a_short_approach_leave_no_wall(has_tf):
    hatch = Gallery((), (((2, -9, 0), (2.1, -0.45, 3)), ((2, 0.45, 0), (2.1, 9, 3))))
    robot, first = Robot(has_tf=has_tf), hatch.shot(at(0.6))
    false = mask_of(np.s_[:, 35:125])
    assert false.mean() == pytest.approx(0.56, abs=0.01)
    robot.see(first, false)
    for x in np.linspace(0.6, 0.76, 15):
        result = robot.see(shot := hatch.shot(at(x)))
    assert shot.is_untouched(result)


def faintly(robot, shot):
    pipeline, frame = robot.pipeline, robot.frame(shot)
    seen = replace(pipeline.detect(frame, mask=shot.mask & False), faint=lambda: shot.mask)
    view = pipeline.locate(frame)
    return pipeline.correct(frame, view, pipeline.update(view, pipeline.fit(frame, view, seen)))


def test_a_faint_detection_is_solid_only_once_the_depth_has_borne_it_out():
    robot = Robot()
    robot.see(ROOM.shot(at(2.5, yaw=180)))
    results = [faintly(robot, shot := ROOM.shot(at(1 + 0.06 * step))) for step in range(12)]
    assert not any(result.mask.any() for result in results[:2])
    assert shot.share_solid(results[-1]) > 0.98
    assert robot.states() == ["confirmed"]


def test_a_faint_detection_keeps_a_known_mirror():
    robot, shot = knowing(), ROOM.shot(at())
    assert shot.share_solid([faintly(robot, shot) for _ in range(30)][-1]) > 0.98


def with_confidence(robot, shot, confidence):
    pipeline, frame = robot.pipeline, robot.frame(shot)
    view = pipeline.locate(frame)
    found = pipeline.fit(frame, view, pipeline.detect(frame, mask=shot.mask))
    sightings = found.detections.sightings
    sightings[:] = (replace(s, mirror=replace(s.mirror, confidence=confidence)) for s in sightings)
    return pipeline.correct(frame, view, pipeline.update(view, found))


@pytest.mark.parametrize("move", [-0.5, 0.5])
def test_one_fit_on_another_plane_is_outvoted_but_many_move_the_mirror(move):
    robot, before = knowing(), ROOM.shot(at())
    # The same pixels, with all of the room nearer or farther.
    scale = 1 + move / 3
    after = replace(before, depth=np.uint16(before.depth * scale), true=before.true * scale)
    assert before.share_solid(with_confidence(robot, after, 0.85)) > 0.9
    results = [with_confidence(robot, after, 0.85) for _ in range(30)]
    assert after.share_solid(results[-1]) > 0.98
    assert [mirror.is_solid for mirror in robot.map.mirrors()].count(True) == 1


def test_a_mirror_that_slides_before_another_hides_it_and_both_stay():
    robot = knowing()
    for y in np.linspace(-0.9, 0, 10):
        shot = Gallery((MIRROR, (2.5, y - 0.25, y + 0.25, 0.7, 1.3))).shot(at())
        result = robot.see(shot)
    near = shot.mask & (shot.true < 2)
    assert result.depth.metres[near] == pytest.approx(1.5, abs=0.05)
    result = robot.see(shot.lit(0), False)
    assert np.mean(np.abs(result.depth.metres[near] - 1.5) < 0.05) > 0.98
    robot.see(shot := ROOM.shot(at()), times=25)
    assert shot.share_solid(robot.see(shot.lit(0), False)) > 0.98


@pytest.mark.parametrize("returns", [True, False], ids=["reflection", "nothing"])
@pytest.mark.parametrize("person", [np.s_[:, 70:90], np.s_[35:, 62:84]])
def test_a_person_who_is_too_near_to_read_is_not_filled(person, returns):
    robot, shot = Robot(), ROOM.shot(at())
    shot = replace(shot, depth=shot.depth * (returns | ~shot.mask))
    robot.see(shot, times=5)
    blocked = replace(shot, depth=shot.depth * ~mask_of(person), mask=shot.mask & ~mask_of(person))
    for result in (robot.see(blocked), robot.see(blocked.lit(0), False)):
        assert not result.depth.raw[person].any()
        # Where the glass returns nothing either, nothing shows where the person's head is.
        beside = replace(blocked, mask=blocked.mask & (returns | ~mask_of(np.s_[:, 60:92])))
        assert beside.share_solid(result) > 0.97


def test_a_mirror_that_returns_nothing_is_solid_from_the_map():
    robot, shot = Robot(), ROOM.shot(at())
    robot.see(replace(shot, depth=shot.depth * ~shot.mask), times=5)
    shot = ROOM.shot(at(2.0, 0.3))
    shot = replace(shot, depth=shot.depth * ~shot.mask).lit(0)
    assert shot.share_solid(robot.see(shot, False)) > 0.98


def test_a_hole_in_a_wall_is_not_filled_with_a_mirror_behind_that_wall():
    robot, shot = knowing(), Gallery(boxes=(((2, -9, 0), (2.1, 9, 3)),)).shot(at())
    shot.depth[50:66, 70:86] = 0
    assert shot.is_untouched(robot.see(shot))


def test_panes_of_a_wall_of_thirty_metres_are_one_surface():
    gym = Gallery(tuple((WALL, y + 0.02, y + 1.48, 0.3, 2.1) for y in np.arange(-15, 15, 1.5)))
    robot = Robot()
    for y in np.arange(-15, 15.1, 0.5):
        robot.see(gym.shot(at(0.5, y)))
    (wall,) = robot.map.mirrors()
    assert np.ptp(wall.outline[:, 1]) == pytest.approx(30, abs=0.15)
    assert wall.outline[:, 0] == pytest.approx(WALL, abs=0.03)
    shot = gym.shot(at(3.6, -9)).lit(0)
    assert shot.share_solid(robot.see(shot, False, Pose(shot.pose))) > 0.98


def test_two_mirrors_with_a_doorway_between_them_stay_two():
    gallery = Gallery(((WALL, -1.5, -0.5, 0.3, 1.8), (WALL, 0.5, 1.5, 0.3, 1.8)), door=(-0.4, 0.4))
    robot, shot = knowing(gallery, at(0.5)), gallery.shot(at(1.5, 0.2)).lit(0)
    result = robot.see(shot, False)
    assert robot.states() == ["confirmed"] * 2
    assert shot.share_solid(result) > 0.98
    assert (result.depth.raw == shot.depth)[gallery.doorway_mask(shot.pose)].all()


@pytest.mark.parametrize("bad", [0, 3])
def test_one_garbled_depth_image_does_not_make_a_still_picture_frozen(bad):
    monitor, (color, depth) = PictureMonitor(), mirror_scene()
    scales = [0.003 if number == bad else 0.001 for number in range(6)]
    verdicts = [monitor.judge(color, depth * scale, n / 10) for n, scale in enumerate(scales)]
    assert verdicts[-2:] == [Picture.CLEAR] * 2
