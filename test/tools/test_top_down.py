import numpy as np

from mirror_perception.core.colors import SOLID
from mirror_perception.tools.report.top_down import top_down
from support.walls import CAMERA, mask_of, wall


def rows_in(picture, color):
    return np.nonzero(np.abs(picture.astype(int) - color).max(axis=2) < 30)[0]


def test_the_phantom_room_lies_behind_the_wall_and_then_is_gone():
    mask, red = mask_of(), (226, 50, 40)
    before, after = top_down(np.where(mask, 4.0, wall()), wall(), mask, CAMERA, (400, 300))
    camera_row = 292
    phantom, solid = (
        camera_row - rows_in(*pair).mean() for pair in [(before, red), (after, SOLID)]
    )
    assert abs(phantom / solid - 2) < 0.05
    assert len(rows_in(after, red)) == 0


def test_a_frame_without_readings_gives_an_empty_map():
    nothing = np.full_like(wall(), np.nan)
    before, after = top_down(nothing, nothing, mask_of(), CAMERA, (400, 300))
    assert before.shape == (300, 400, 3)
    assert np.array_equal(before, after)
