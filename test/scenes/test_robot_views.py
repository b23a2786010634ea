import numpy as np
import pytest

from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_training.evaluation.depth import is_false_wall
from mirror_training.evaluation.places import PlaceScores
from mirror_training.scenes.render import pinhole
from mirror_training.scenes.robot_views import PLACES, robot_shot
from support.scores import rows_of


@pytest.mark.parametrize("name", PLACES)
def test_a_place_has_a_mirror_unless_it_is_bare_and_the_camera_is_low(name):
    shot = robot_shot(name, pinhole(48, 36, 72), 1, np.random.default_rng(0))
    view, is_bare = shot.view, name.startswith("bare") or name in ("doorway", "hatch")
    assert view.mask.any() != is_bare
    assert 0.2 <= view.pose[2, 3] <= 1.1
    assert np.nanmin(view.true_depth) > 0.1

    scores, sensed = PlaceScores(), Depth(shot.depth).metres
    truth = np.where(view.mask, view.true_depth, np.nan)
    for after in (sensed, np.where(view.mask, truth, sensed)):
        scores.add(name, sensed, after, truth)
    expected = "- 2 of 2" if is_bare else "1 of 2 -"
    assert rows_of(scores.summary(), "views, by case")[name] == expected.split()


def seen_by_a_robot(place):
    """A frame of a place that was not trained on, and its exact view."""
    camera = pinhole(320, 240, 72)
    shot = robot_shot(place, camera, 1, np.random.default_rng(3))
    return Frame(shot.view.color, Depth(shot.depth), camera), shot.view


@pytest.mark.parametrize("place", ["lift", "gym", "wardrobe", "corridor"])
def test_a_low_camera_finds_a_mirror_solid(pipeline, place):
    frame, view = seen_by_a_robot(place)
    error = (pipeline.process(frame).depth.metres - view.true_depth)[view.mask]
    assert np.mean(np.abs(error) <= 0.1) >= 0.8


@pytest.mark.parametrize("place", ["bare-lift", "bare-corridor", "doorway", "hatch"])
def test_a_low_camera_finds_no_wall_where_there_is_no_mirror(pipeline, place):
    frame, _ = seen_by_a_robot(place)
    assert not is_false_wall(frame.depth.metres, pipeline.process(frame).depth.metres)
