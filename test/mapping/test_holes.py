from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.mapping.holes import holes_in_walls
from mirror_perception.mapping.level import Level
from support.gallery import Gallery, at, view_of


def holes_of(shot):
    view = view_of(shot)
    return holes_in_walls(view, Level.of(view))


@pytest.mark.parametrize("yaw", [0, 20])
def test_a_mirror_is_one_hole_on_its_walls_plane(yaw):
    shot = Gallery().shot(at(yaw=yaw))
    (hole,) = holes_of(shot)
    assert (hole.mask & shot.mask).sum() / (hole.mask | shot.mask).sum() > 0.95
    assert hole.crossing.plane.distance == pytest.approx(3, abs=0.02)


def test_the_gaps_along_edges_in_a_reflection_do_not_cut_it_up():
    shot = Gallery().shot(at())
    shot.depth[:, 60:100:8] *= ~shot.mask[:, 60:100:8]
    (hole,) = holes_of(shot)
    assert hole.mask[shot.mask].mean() > 0.95


def test_a_black_screen_is_no_hole():
    shot = Gallery().shot(at())
    assert holes_of(replace(shot, depth=shot.depth * ~shot.mask)) == []


@pytest.mark.parametrize("yaw", np.arange(0, 360, 45))
def test_a_room_without_an_opening_has_none(yaw):
    room = Gallery((), (((3, -0.5, 0), (3.5, 0.5, 0.8)),))
    assert holes_of(room.shot(at(yaw=yaw))) == []
