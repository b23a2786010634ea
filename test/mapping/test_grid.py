import numpy as np
import pytest

from mirror_perception.mapping.grid import FREE, GLASS, MOST_ODDS, WALL, OccupancyGrid, rectangle


def box(left, right, low=0.0, high=1.0):
    return rectangle(np.array([(left, low), (right, high)]))


def grid_with(*boxes):
    grid = OccupancyGrid.around(box(0, 3))
    return grid.updated(np.any([grid.inside(each) for each in boxes], axis=0) * 1.0)


def label(grid, u, v=0.5):
    return grid.labels_at(np.float32([[u]]), np.float32([[v]])).item()


def spans(grid):
    return np.array([(each[:, 0].min(), each[:, 0].max()) for each in grid.pieces])


def test_log_odds_are_clamped_so_that_a_change_shows_soon():
    grid = grid_with(box(0, 1))
    for _ in range(100):
        grid = grid.updated(1.0 * (grid.glass > 0))
    assert grid.glass.max() == MOST_ODDS
    assert grid.updated(np.float32(-MOST_ODDS - 0.1)).area == 0


def test_a_cell_that_is_no_glass_is_wall_or_free_by_where_the_depth_ends():
    grid = grid_with(box(0, 1))
    grid = grid.updated(-1.0 * (grid.u > 1.1), np.where(grid.u > 2, -1, 1))
    assert [label(grid, u) for u in (0.5, 1.5, 2.5)] == [GLASS, WALL, FREE]


def test_what_was_hidden_amid_the_glass_counts_as_glass():
    assert label(grid_with(box(0, 1), box(2, 3)), 1.5) == GLASS


@pytest.mark.parametrize(("start", "pieces"), [(1.1, [(0, 3)]), (1.6, [(1.6, 3), (0, 1)])])
def test_a_joint_leaves_one_piece_and_a_wall_makes_two(start, pieces):
    grid = grid_with(box(0, 1), box(start, 3))
    assert spans(grid.updated(-1.0 * (grid.glass == 0))) == pytest.approx(
        np.array(pieces), abs=0.03
    )


def test_growing_moves_nothing():
    grid = grid_with(box(0, 1))
    grown = grid.including(np.array([(-5, -2), (9, 4)]))
    assert grown.u[0] < -5 < 9 < grown.u[-1]
    assert spans(grown) == pytest.approx(spans(grid))
