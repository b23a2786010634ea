import numpy as np

from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.recordings.images import write_image
from mirror_training.evaluation.conditions import close_up, with_borders, with_holes_of
from support.walls import CAMERA, mask_of, wall

FRAME = Frame(np.zeros((120, 160, 3), np.uint8), Depth(wall()), CAMERA)


def test_a_close_up_is_the_mirror_with_a_margin_and_no_depth():
    frame, label = close_up(FRAME, mask_of())
    assert (frame.size, frame.depth, label.sum()) == ((90, 90), None, 3600)
    assert close_up(FRAME, mask_of(np.s_[:8, :8])) is None


def test_holes_are_cut_from_each_pattern_in_turn(tmp_path):
    for name, pattern in (("1", [[0, 900]]), ("2", [[900, 65535]])):
        write_image(tmp_path / "depth" / f"{name}.png", np.uint16(pattern))
    cut = with_holes_of(tmp_path)
    holes = [np.isnan(cut(FRAME, mask_of())[0].depth.metres[0, [0, -1]]).tolist() for _ in range(3)]
    assert holes == [[True, False], [False, True], [True, False]]


def test_borders_are_wider_in_depth_and_black_and_white_by_turns():
    blank = with_borders()
    first, second = (blank(FRAME, mask_of())[0] for _ in range(2))
    assert (first.color[0, 80, 0], second.color[0, 80, 0], second.color[5, 80, 0]) == (0, 255, 0)
    assert np.isnan(second.depth.metres[[5, 60], 80]).tolist() == [True, False]
