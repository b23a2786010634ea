from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.core.camera import Camera
from mirror_perception.core.errors import InputError

CAMERA = Camera(640, 480, 500.0, 400.0, 319.5, 239.5)


def test_rays_follow_the_pinhole_model():
    rays = CAMERA.rays(np.array([39.5]), np.array([569.5]))
    assert rays.tolist() == [[0.5, -0.5, 1.0]]


def test_rays_undo_lens_distortion():
    # x = 0.4 is pushed out by 1 + 0.1 * 0.4 ** 2.
    camera = replace(CAMERA, distortion=(0.1, 0, 0, 0, 0))
    rays = camera.rays(np.array([239.5]), np.array([319.5 + 500 * 0.4 * 1.016]))
    assert rays[0] == pytest.approx([0.4, 0, 1], abs=1e-5)


def test_scaling_keeps_the_centre_in_the_centre():
    assert CAMERA.scaled_to((320, 240)) == Camera(320, 240, 250.0, 200.0, 159.5, 119.5)


def test_another_aspect_ratio_is_never_stretched():
    with pytest.raises(InputError, match=r"640x480.*1280x720"):
        CAMERA.scaled_to((1280, 720))


@pytest.mark.parametrize("change", [{"fx": 0}, {"cx": np.nan}, {"distortion": (0.1,)}])
def test_an_unusable_calibration_is_refused(change):
    with pytest.raises(InputError):
        replace(CAMERA, **change)


@pytest.mark.parametrize(
    "lens",
    [((), "plumb_bob"), ((-0.1, 0.02, 0.001, 0, 0), "plumb_bob"), ((0.02, 0, 0, 0), "equidistant")],
)
def test_a_point_projects_to_the_pixel_whose_ray_it_is_on(lens):
    camera = Camera(640, 480, 500.0, 505.0, 320.0, 240.0, *lens)
    pixels = np.array([(40, 240, 400), (60, 320, 600)])
    assert np.array(camera.project(3 * camera.rays(*pixels))) == pytest.approx(pixels, abs=0.05)
