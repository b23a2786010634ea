from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.core.patches import Patches
from mirror_perception.correction.keepout import OCCUPIED, UNKNOWN, keepout_grid
from mirror_perception.mapping.barrier import Barrier
from mirror_perception.mapping.entries import Entry, surface_of
from support.lidar import entry


def barrier(each):
    return Barrier.of(surface_of(each, 1, "map"))


def blocked(*entries, height=1.2):
    """The centres of the cells that are kept out."""
    layout, cells = keepout_grid([barrier(each) for each in entries], height)
    assert set(np.unique(cells)) <= {OCCUPIED, UNKNOWN}
    return layout.origin + (np.argwhere(cells == OCCUPIED)[:, ::-1] + 0.5) * layout.resolution


def test_a_surface_is_a_thin_line_that_ends_where_it_does():
    points = blocked(entry((4, -0.9), (4, 0.7)))
    assert points.min(axis=0) == pytest.approx((3.95, -0.9), abs=0.051)
    assert points.max(axis=0) == pytest.approx((4.05, 0.7), abs=0.051)


def test_no_planner_slips_through_a_slanting_one():
    layout, cells = keepout_grid([barrier(entry((0, 0), (3, 2.2)))], 1.2)
    inner = cells[25:-45, 25:-45]
    below = np.zeros(inner.shape, bool)
    below[0, -1] = True
    assert not Patches(inner != OCCUPIED).touching(below)[-1, 0]
    assert layout.origin == (-1, -1)


def test_only_what_a_robot_can_touch_counts():
    high = entry((4, 0), (4, 1), (1.3, 2.0))
    floor = Entry(Kind.GLASS, ((0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)))
    assert not len(blocked(high, floor))
    assert len(blocked(high, height=1.5))
    leaning = Entry(Kind.MIRROR, ((0, 0, 0), (0, 1, 0), (2, 1, 2), (2, 0, 2)))
    assert blocked(leaning)[:, 0].max() == pytest.approx(1.2, abs=0.08)


def test_an_opening_clears_what_was_found_and_not_what_was_declared():
    opening = entry((4.2, -0.4), (4.2, 0.4), (0, 2), "opening")
    assert np.abs(blocked(entry((4, -1), (4, 1), wall=0), opening)[:, 1]).min() > 0.35
    assert np.abs(blocked(entry((4, -1), (4, 1)), opening)[:, 1]).min() < 0.05


def test_a_surface_is_left_out_until_it_is_confirmed():
    tentative = replace(barrier(entry((4, -1), (4, 1), wall=0)), state=SurfaceState.TENTATIVE)
    assert (keepout_grid([tentative], 1.2)[1] == UNKNOWN).all()


def test_surfaces_that_lie_far_apart_give_a_coarser_grid_and_not_a_huge_one():
    far = [barrier(entry((x, x), (x, x + 1))) for x in (0, 9e6)]
    cells = keepout_grid(far, 1.2)[1]
    assert cells.size <= 16_000_000
    assert (cells == OCCUPIED).sum() >= 2
