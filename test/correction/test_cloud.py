import numpy as np
import pytest

from mirror_perception.correction.cloud import thinned_cloud
from support.walls import CAMERA

COLOR = np.zeros((12, 16, 3), np.uint8)


@pytest.mark.parametrize("size", [(320, 240), (640, 480), (848, 480), (1280, 720), (2048, 1536)])
def test_any_camera_gives_about_the_count_and_keeps_a_wire_one_pixel_wide(size):
    metres, camera = np.full(size[::-1], 3, np.float32), CAMERA.resized(size)
    metres[-40:, -1], metres[101:141, 203], metres[100, 203] = 1.5, 1.0, np.nan
    points, _ = thinned_cloud(metres, camera, COLOR, 20_000)
    assert len(points) == pytest.approx(20_000, rel=0.1)
    near = points[points[:, 2] < 3]
    assert set(np.rint(camera.project(near)[1])) == {203, size[0] - 1}
    assert np.rint(camera.project(near)[0]).min() == 101
    assert set(near[:, 2]) == {1.0, 1.5}


def test_what_is_no_reading_is_no_point():
    metres = np.float32([[np.nan, np.inf, -np.inf, 3e38, 2.0]]).repeat(9, axis=0)
    assert thinned_cloud(metres, CAMERA.resized((5, 9)), COLOR, 100)[0][:, 2].tolist() == [2.0] * 9
