import numpy as np
import pytest

from mirror_perception.core.materials import INDEX_OF
from mirror_training.scenes.clips import random_shots
from mirror_training.scenes.render import Renderer, pinhole
from mirror_training.scenes.scene import Finish, Light, Scene, box, look_at, sheet
from mirror_training.scenes.sensor import measure
from support.walls import CAMERA, process

WIDE = (-9, 9)


@pytest.fixture(scope="module")
def view():
    """From 2 m before a mirror on a white wall, with a red wall 3 m behind the camera."""
    parts = [
        box(Finish("paint", np.full(3, 0.8)), WIDE, (-0.2, -0.001), WIDE),
        box(Finish("wood", np.array([0.8, 0.05, 0.05])), WIDE, (5, 5.2), WIDE),
        sheet(Finish("mirror", np.full(3, 0.9)), (0, 0, 1), 1.0, 0.5),
    ]
    scene = Scene(parts, [Light(np.array([0, 2.5, 2.0]), np.full(3, 9.0))])
    return Renderer(scene).view(pinhole(80, 60, 90), look_at((0, 2, 1), (0, 0, 1)))


def test_the_mask_and_plane_are_exact(view):
    expected = np.zeros((60, 80), bool)
    expected[25:35, 30:50] = True
    assert np.array_equal(view.mask, expected)
    assert view.planes[1].normal == pytest.approx((0, 0, -1))
    assert view.planes[1].distance == pytest.approx(2)
    assert (view.materials[~expected] == INDEX_OF["paint"]).all()


def test_the_mirror_shows_what_is_behind_the_camera_in_colour_and_depth(view):
    assert view.true_depth == pytest.approx(2, abs=0.002)
    assert view.apparent_depth[view.mask] == pytest.approx(7, abs=0.002)
    red, green, _ = view.color[30, 40].astype(int)
    assert red > 2 * green


@pytest.mark.parametrize(("response", "median"), [("reflection", 7000), ("nothing", 0)])
def test_the_sensor_reports_the_reflection_or_nothing(view, response, median):
    depth = measure(np.random.default_rng(0), view.apparent_depth, view.mask, response)
    assert np.median(depth[view.mask]) == pytest.approx(median, abs=150)
    assert np.median(depth[~view.mask]) == pytest.approx(2000, abs=10)


def test_mirrors_in_furnished_rooms_are_corrected_to_their_true_depth():
    right = total = 0
    for shot in random_shots(CAMERA, count=9, samples=1, seed=7):
        view, depth = shot.view, shot.depth
        error = np.abs(process(depth, view.mask).depth.metres - view.true_depth)[view.mask]
        right, total = right + (error < 0.05).sum(), total + error.size
    assert total > 5000
    assert right / total > 0.9
