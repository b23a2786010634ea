import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import Depth
from mirror_perception.core.pose import CameraMount
from mirror_perception.correction.beams import BEAMS, FIRST_ANGLE, STEP, Band
from mirror_perception.correction.depth import obstacles
from mirror_perception.correction.scan import Scanner
from mirror_perception.motion.floor_estimator import FloorEstimator
from support.floors import WALL, floor_depth, level_rays
from support.walls import CAMERA

BAND, AHEAD = Band(0.05, 1.2, 5.0), BEAMS // 2
NO_MASK = np.zeros((120, 160), bool)
TABLE = (0.0, 9), (-9, 9), (0.7, 0.75)


def level_scan(*arguments):
    return Scanner().scan(*arguments)


@settings(max_examples=25)
@given(st.floats(0.1, 1.6), st.floats(-0.6, 1.2), st.floats(-3, 3), st.integers(0, 99))
def test_each_beam_is_its_nearest_point_in_the_band(height, pitch, roll, seed):
    metres = np.float32(np.random.default_rng(seed).uniform(0.3, 7, (24, 32)))
    metres = metres.repeat(5, axis=0).repeat(5, axis=1)
    x, y, z = (level_rays(pitch, roll) * metres[..., None]).reshape(-1, 3).T
    reach, beam = np.hypot(x, y), np.rint((np.arctan2(y, x) - FIRST_ANGLE) / STEP).astype(int)
    counts = (z + height > 0.05 + 0.015 * reach) & (z + height < 1.2) & (reach < 5)
    counts &= (beam >= 0) & (beam < BEAMS)
    expected = np.full(BEAMS, np.inf)
    np.minimum.at(expected, beam[counts], reach[counts])
    expected = expected.clip(0.0505)
    scan = level_scan(metres, CAMERA, CameraMount(height, pitch, roll), BAND)
    # A point on the border of two beams may fall to either.
    assert np.sum(~np.isclose(np.where(np.isnan(scan), np.inf, scan), expected, atol=1e-3)) <= 2


def test_what_the_robot_fits_under_is_not_in_the_scan():
    beam = (2.0, 2.1), (-9, 9), (1.3, 1.5)
    metres = floor_depth(1.0, boxes=[beam, WALL])
    assert level_scan(metres, CAMERA, CameraMount(1.0), BAND)[AHEAD] == pytest.approx(4, abs=0.01)
    assert level_scan(metres, CAMERA, CameraMount(1.0), Band(0.05, 1.4, 5))[AHEAD] == pytest.approx(
        2, abs=0.01
    )


def test_a_wall_that_gives_no_reading_is_unknown_not_free():
    metres = floor_depth(0.5)
    assert level_scan(metres, CAMERA, CameraMount(0.5), BAND)[AHEAD] == np.inf
    metres[metres > 3] = np.nan
    assert np.isnan(level_scan(metres, CAMERA, CameraMount(0.5), BAND)).all()


def test_too_near_is_passed_on_unless_it_is_the_floor():
    stance, metres = CameraMount(0.12, 0.3), floor_depth(0.12, 0.3, boxes=[WALL])
    metres[metres < 0.25] = -np.inf
    scan = level_scan(obstacles(Depth(metres), []), CAMERA, stance, BAND)
    assert scan[AHEAD] == pytest.approx(4, abs=0.01)
    metres[15:25] = -np.inf
    scan = level_scan(obstacles(Depth(metres), []), CAMERA, stance, BAND)
    assert scan[AHEAD] == pytest.approx(0.2, abs=0.02)


def watched(*views):
    estimator = FloorEstimator()
    for metres in views:
        for _ in range(120):
            estimator.measure(NO_MASK, Depth(metres), CAMERA)
    return estimator.mount


@pytest.mark.parametrize(
    "stance", [(0.2, 0.26, 0), (0.1, 0, 0), (1.3, 0.6, -0.05), (0.4, -0.1, 0.1)]
)
def test_the_stance_is_measured_from_the_floor(stance):
    found = watched(floor_depth(*stance, boxes=[WALL], noise=0.002))
    assert (found.height, found.pitch, found.roll) == pytest.approx(stance, abs=0.012)


def test_a_table_that_fills_the_view_does_not_stay_or_become_the_floor():
    floor, table = floor_depth(1.2, 0.5), floor_depth(1.2, 0.5, boxes=[TABLE])
    assert watched(floor, table).height == pytest.approx(1.2, abs=0.01)
    assert watched(table, floor).height == pytest.approx(1.2, abs=0.01)


def test_a_lower_level_beside_the_floor_does_not_become_the_floor():
    upper, lower = floor_depth(0.5, 0.5), floor_depth(1.0, 0.5)
    assert watched(upper, np.vstack([lower[:90], upper[90:]])).height == pytest.approx(
        0.5, abs=0.01
    )


def test_a_wall_alone_gives_no_stance():
    assert watched(np.full((120, 160), 2, np.float32)) is None


@pytest.mark.parametrize("size", [(1280, 720), (1921, 1081)])
@pytest.mark.parametrize("column", [600, 601, 602])
def test_a_large_image_keeps_a_wire_one_pixel_wide_and_drops_a_speck(size, column):
    camera = Camera(*size, 900, 900, size[0] / 2, size[1] / 2)
    metres = np.full(size[::-1], 3, np.float32)
    metres[:, column], metres[::2, column - 1] = 1.5, np.nan
    metres[size[1] // 2 :, size[0] // 2][:2] = 1
    scan = level_scan(metres, camera, CameraMount(0.5), BAND)
    bearing = np.arctan2(camera.cx - column, camera.fx)
    assert scan[AHEAD] == pytest.approx(3, abs=0.01)
    assert np.nanmin(scan) == pytest.approx(1.5 / np.cos(bearing), abs=0.005)
    assert FIRST_ANGLE + STEP * np.nanargmin(scan) == pytest.approx(bearing, abs=0.7 * STEP)
