from pathlib import Path

import numpy as np
import pytest

from mirror_training.datasets.compact_samples import CompactSamples
from mirror_training.datasets.inventory import Entry, without_calibration_frames
from mirror_training.datasets.labelled import Example, Source
from mirror_training.datasets.views import random_view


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


def test_mining_favours_errors_within_a_kind_and_keeps_each_kinds_share():
    samples = CompactSamples(entries(10, True) + entries(10, False))
    errors = np.full(20, 0.01)
    even = samples.chances(errors)
    errors[-1] = 100
    mined = samples.chances(errors)
    assert mined[:10] == pytest.approx(even[:10])
    assert mined[-1] / mined[-2] == pytest.approx(4 / 0.3, rel=0.01)


def test_a_small_folders_pictures_are_drawn_more_often():
    chances = CompactSamples(entries(100, True) + entries(4, True, "b")).chances(
        np.full(104, np.nan)
    )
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
    samples = CompactSamples(entries(100, True) + entries(4, False) + entries(500, None))
    chances = samples.chances(np.full(604, np.nan))
    assert chances[0] == pytest.approx(chances[100])
    assert chances[104:].sum() == pytest.approx(0.04 / (0.33 + 0.14 + 0.04))
