import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirror_perception import SurfaceMap
from mirror_perception.core.mirror import RangeSource
from mirror_perception.core.pose import rigid
from mirror_perception.mapping.barrier import BarrierFeed
from mirror_perception.messages import LASER_SCAN
from mirror_perception.messages.lidar import LidarFilter
from mirror_perception.messages.transforms import add_transforms
from mirror_perception.motion.tf_poses import TfPoses
from support.lidar import AHEAD, ANGLES, MOUNT, entry, scan_fields
from support.messages import made, transforms

GLASS = entry((2, -1), (2, 1))
ON_GLASS = np.abs(np.degrees(ANGLES)) < 26.5
ORIGIN = rigid((0, 0, 0.4), (500_000.0, -0.5, 0))


class Rig:
    def __init__(self, *entries, mount=MOUNT, has_map=True):
        self.map, self.poses, self.has_map = SurfaceMap(), TfPoses("map"), has_map
        for each in (each for each in entries if each.finding):
            self.map.store.take_found(1, each)
        self.map.declare([each for each in entries if not each.finding])
        self.feed, self.lidar = BarrierFeed(self.map.store), LidarFilter(self.poses)
        add_transforms(
            self.poses.buffer, transforms(0, ("base_link", "laser", mount)), is_static=True
        )

    def move(self, seconds=1.0, x=0.0, y=0.0, yaw=0.0):
        base = np.linalg.inv(ORIGIN) @ rigid((0, 0, yaw), (x, y, 0))
        links = [("map", "odom", ORIGIN), ("odom", "base_link", base)][not self.has_map :]
        add_transforms(self.poses.buffer, transforms(seconds, *links), is_static=False)
        return self

    def scan(self, raw=9.0, seconds=1.0, sweep=0.0, **fields):
        self.lidar.take(self.feed.changes())
        return self.lidar.ranges(made(LASER_SCAN, scan_fields(raw, seconds, sweep) | fields))


def crossing(start, end, origins, bearings):
    """The range to a segment of the floor plan, and how far within its ends that is."""
    along, rays = np.subtract(end, start), np.array([np.cos(bearings), np.sin(bearings)])
    gap = np.reshape(start, (2, 1)) - origins
    turn = rays[0] * along[1] - rays[1] * along[0] + 1e-12
    ranges, share = ((gap[0] * each[1] - gap[1] * each[0]) / turn for each in (along, rays))
    return ranges, np.minimum(share, 1 - share) * np.linalg.norm(along)


coordinates = st.tuples(*2 * [st.integers(-60, 60).map(lambda n: n / 10 + 0.013)])
segments = st.lists(st.tuples(coordinates, coordinates).filter(lambda s: s[0] != s[1]), max_size=4)
motions = st.tuples(*3 * [st.integers(-10, 10).map(lambda n: n / 100)])


@given(segments, st.integers(-31, 31), motions, st.booleans(), st.integers(0, 99))
def test_each_beam_ends_on_the_nearest_surface_or_is_untouched(walls, yaw, motion, flipped, seed):
    mount = rigid((np.pi * flipped, 0, 0), (0, 0, 0.3))
    rig = Rig(*(entry(*wall) for wall in walls), mount=mount).move(1.0, yaw=yaw / 10)
    rig.move(1.1, *motion[:2], yaw / 10 + motion[2])
    raw = np.random.default_rng(seed).uniform(0.2, 9, 360).astype(np.float32)
    ranges, share = rig.scan(raw, sweep=0.1), np.linspace(0, 1, 360)

    bearings = yaw / 10 + share * motion[2] + ANGLES * (-1 if flipped else 1)
    expected, is_close_call = raw.astype(float), np.zeros(360, bool)
    for wall in walls:
        reach, within = crossing(*wall, np.outer(motion[:2], share), bearings)
        expected = np.where((reach > 0) & (within > 0), np.minimum(expected, reach), expected)
        is_close_call |= (abs(within) < 0.02) | (abs(reach - raw) < 0.05) | (abs(reach) < 0.12)
    changed = ~is_close_call & (expected < raw)
    assert ranges[changed] == pytest.approx(expected[changed], abs=0.02)
    assert ranges[~is_close_call & ~changed].tobytes() == raw[~is_close_call & ~changed].tobytes()
    assert (ranges <= raw).all()


@pytest.mark.parametrize("silence", [np.inf, np.nan, 0.0, 26.0])
def test_a_beam_without_a_return_ends_on_the_glass(silence):
    ranges = Rig(GLASS).move().scan(silence)
    assert ranges[ON_GLASS] == pytest.approx(2 / np.cos(ANGLES[ON_GLASS]), abs=1e-3)
    assert ranges[~ON_GLASS].tobytes() == np.full(307, silence, np.float32).tobytes()


@pytest.mark.parametrize("reading", [-np.inf, 0.05, 1.2, 2.01])
def test_too_near_and_what_is_before_the_glass_stay(reading):
    raw = np.full(360, reading, np.float32)
    assert Rig(GLASS).move().scan(raw).tobytes() == raw.tobytes()


def test_a_dropout_on_a_wall_that_hides_the_glass_is_not_filled():
    raw = np.ones(360, np.float32)
    raw[AHEAD - 2 : AHEAD + 3] = np.nan
    assert Rig(GLASS).move().scan(raw).tobytes() == raw.tobytes()


def test_beams_pass_below_a_high_mirror_and_a_tilted_lidar_meets_it():
    high = entry((2, -1), (2, 1), heights=(0.9, 2))
    assert (Rig(high).move().scan() == 9).all()
    tilted = Rig(high, mount=rigid((0, -0.5, 0), (0, 0, 0.3))).move().scan()
    assert tilted[AHEAD] == pytest.approx(2 / np.cos(0.5), abs=1e-3)


@pytest.mark.parametrize(("wall", "last"), [(None, 26), (0, 27), (0.3, 32)])
def test_a_found_mirror_reaches_over_its_wall_and_a_declared_one_is_exact(wall, last):
    rig = Rig(entry((2, -1), (2, 1), wall=wall)).move()
    assert np.flatnonzero(rig.scan() < 9).max() - AHEAD == pytest.approx(last, abs=bool(wall))
    on_wall = np.where(ON_GLASS, 9, np.abs(2.06 / np.cos(ANGLES)).clip(max=9)).astype(np.float32)
    assert rig.scan(on_wall)[~ON_GLASS].tobytes() == on_wall[~ON_GLASS].tobytes()


def test_an_opening_cuts_a_found_mirror_but_no_declared_one():
    opening = entry((2.1, -0.3), (2.1, 0.3), (0, 2), "opening")
    found = Rig(entry((2, -1), (2, 1), wall=0), opening).move().scan()
    assert (found[AHEAD], found[AHEAD + 20]) == pytest.approx((9, 2.128), abs=1e-3)
    assert Rig(GLASS, opening).move().scan()[AHEAD] == pytest.approx(2)


def test_a_mirror_without_a_plane_gives_no_range():
    rig = Rig(entry((2, -1), (2, 1), wall=0)).move()
    next(iter(rig.map.store)).source = RangeSource.RIM
    assert np.array_equal(np.isnan(rig.scan()), ON_GLASS)


def test_a_surface_that_goes_lets_the_beams_through_again():
    rig = Rig(GLASS).move()
    assert rig.scan()[AHEAD] == pytest.approx(2)
    rig.map.declare([])
    assert (rig.scan() == 9).all()


def test_late_odometry_is_bridged_but_not_for_long():
    rig = Rig(GLASS).move()
    assert (rig.scan(seconds=1.3, sweep=0.1)[AHEAD], rig.lidar.fault) == (pytest.approx(2), "")
    assert (rig.scan(seconds=2.0) == 9).all()
    assert "no pose for 'laser'" in rig.lidar.fault


def test_before_there_is_a_map_frame_scans_pass_and_the_reason_is_given():
    rig = Rig(GLASS, has_map=False).move()
    assert (rig.scan() == 9).all()
    assert "no pose in 'map'" in rig.lidar.fault


@pytest.mark.parametrize(
    "fields", [{"ranges": np.float32([])}, {"angle_increment": np.nan}, {"range_max": 0.0}]
)
def test_a_senseless_scan_passes_and_is_named(fields):
    rig = Rig(GLASS).move()
    assert (rig.scan(**fields) == 9).all()
    assert rig.lidar.fault.startswith("the scan")
