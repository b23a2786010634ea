from pathlib import Path

import numpy as np
import pytest

from mirror_perception.core.errors import InputError
from mirror_training.datasets.inventory import Entry, without_calibration_frames
from mirror_training.datasets.labelled import Example, Source
from mirror_training.datasets.mixture import Mixture
from mirror_training.datasets.views import cut, random_view


def source(count, name="a", **flags):
    return Source(Path(name), [str(number) for number in range(count)], None, **flags)


def entries(count, has_mirror, name="a"):
    return count * [Entry(source(count, name), "", False, has_mirror, frozenset(), 0)]


@pytest.mark.parametrize(
    ("count", "left_out"), [(7, []), (12, [7]), (100, [*range(42, 48), *range(90, 96)])]
)
def test_runs_of_real_frames_are_kept_for_calibration(count, left_out):
    kept = without_calibration_frames(source(count)).names
    assert [number for number in range(count) if str(number) not in kept] == left_out
    assert len(without_calibration_frames(source(count, rendered=True)).names) == count


def test_a_folder_can_list_the_frames_that_are_kept_back(tmp_path):
    (tmp_path / "held_out.txt").write_text("\ufeff1 \r\n\r\n3", encoding="utf-8")
    assert without_calibration_frames(source(5, tmp_path)).names == ["0", "2", "4"]
    with pytest.raises(InputError, match="lists '3', which is not the name of a frame"):
        without_calibration_frames(source(3, tmp_path))


def test_a_teacher_softens_a_label_and_stands_in_for_a_missing_one():
    everywhere, color = np.full((3, 4), 255, np.uint8), np.zeros((3, 4, 3), np.uint8)
    example = Example(
        color, mask=everywhere == 0, taught_mirror=everywhere, taught_glass=everywhere
    )
    view = cut(example, (4, 3))
    assert (view["mask"].mean(), view["glass"].mean()) == pytest.approx((0.3, 1))


def test_a_small_folders_pictures_are_drawn_more_often():
    chances = Mixture(entries(100, True) + entries(4, True, "b")).chances
    assert chances[-1] / chances[0] == pytest.approx(5)


def test_colour_depth_and_mask_stay_in_register_whatever_their_sizes():
    def block(scale):
        return np.kron(np.pad(np.ones((4, 3), bool), ((3, 5), (4, 9))), np.ones((scale,) * 2, bool))

    color = np.dstack(3 * [np.uint8(220 * block(40))])
    example = Example(color, np.float32(1 + 3 * block(20)), block(10))
    for seed in range(30):
        view = random_view(np.random.default_rng(seed), example, (20, 15))
        share = view["mask"].reshape(15, 4, 20, 4).mean((1, 3))
        light = view["image"].reshape(15, 14, 20, -1).mean((1, 3))
        depth = view["depth"].reshape(15, 8, 20, 8).max((1, 3))
        assert share.any()
        assert np.median(light[share == 1]) > np.median(light[share == 0]) + 10
        assert not ((depth > 0) & (depth < 3))[share == 1].any()


def test_a_few_pictures_of_one_kind_give_way_to_others_with_masks_only():
    chances = Mixture(entries(100, True) + entries(4, False) + entries(500, None)).chances
    assert chances[0] == pytest.approx(chances[100])
    assert chances[104:].sum() == pytest.approx(0.04 / (0.37 + 0.15 + 0.04))
