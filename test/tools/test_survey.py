from heapq import merge

import numpy as np
import pytest

from mirror_perception.core.pose import transformed
from mirror_perception.correction.keepout import FREE, OCCUPIED, UNKNOWN, GridLayout
from mirror_perception.recordings.nav_map import NavMap
from support.bags import read_bag, write_bag
from support.drives import (
    BARE,
    ORIGIN,
    SLIDE,
    TURN,
    command,
    drive_bag,
    drive_records,
    spans,
    survey,
)
from support.lidar import AHEAD

FOUND = pytest.approx(("mirror", 4, 4, -0.6, 0.6), abs=0.06)
_GLASS = "- {kind: glass, from: [2, 4], to: [3, 4], heights: [0, 2]}"
DECLARED = f"# Ours\r\nformat: 1\r\nsurfaces:\r\n{_GLASS}\r\n"
LAYOUT = GridLayout((-2.03, -7.01), 0.04, (350, 300))


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return drive_bag(tmp_path_factory.mktemp("drive") / "bag")


def at(nav_map, *points):
    columns, rows = np.rint(nav_map.layout.cells(np.array(points))).astype(int).T
    return nav_map.cells[rows, columns].tolist()


def lidar_map(path, shift=0.0):
    """As a lidar would have made it: the mirror is a gap, with the room's image behind it."""
    x, y = np.moveaxis(LAYOUT.origin + (np.indices(LAYOUT.shape)[::-1].T + 0.5) * 0.04, 2, 0)
    x, y = x.T + shift, y.T
    phantom, next_room = (abs(y) < 0.55) & (x < 8), (y > 1.4) & (y < 2.3) & (x < 5.5)
    free = (x > 0) & ((x < 4) | phantom | next_room) | (np.hypot(x - 9, y - 6) < 0.6)
    walls = (abs(x) < 0.05) | (abs(x - 4) < 0.05) & ~phantom & ~next_room
    walls |= (abs(x - 8) < 0.05) & (abs(y) < 0.55) | (abs(x - 5.5) < 0.05) & (y > 1.4) & (y < 2.3)
    NavMap(LAYOUT, np.select([walls, free], [OCCUPIED, FREE], UNKNOWN)).write(path)
    return path


def test_the_mirror_is_mapped_and_kept_out_and_the_doorway_is_not(bag, tmp_path, capsys):
    assert survey(tmp_path, bag) == 0
    assert "Mirrors: 1 found, 0 doubtful" in capsys.readouterr().out
    assert spans(tmp_path / "map.yaml") == [FOUND]
    mask = NavMap.read(tmp_path / "keepout.yaml")
    assert at(mask, (4, 0), (4, 1.8), (2, 0)) == [OCCUPIED, UNKNOWN, UNKNOWN]

    options = "--mirror-model", "none", "--material-model", "none", "--lidar-topic", "scan"
    assert (
        command(
            "run", bag, "--map-file", tmp_path / "map.yaml", "--out", tmp_path / "out", *options
        )
        == 0
    )
    written = read_bag(tmp_path / "out")
    before, after = (written[topic] for topic in ("/scan", "/mirror_perception/lidar/scan"))
    assert [scan.header for scan in before] == [scan.header for scan in after]
    facing = int(np.argmin([abs(y - 0.3) for _, y, _ in SLIDE]))
    assert (before[facing].ranges[AHEAD], after[facing].ranges[AHEAD]) == pytest.approx(
        (6.8, 2.8), abs=0.04
    )
    assert (written["/mirror_perception/keepout"][-1].data == OCCUPIED).sum() > 24


def test_a_users_nav_map_loses_its_phantom_room_and_nothing_else(bag, tmp_path):
    theirs = lidar_map(tmp_path / "floor.yaml")
    before = theirs.with_suffix(".pgm").read_bytes()
    assert survey(tmp_path / "out", bag, "--nav-map", theirs) == 0
    mask, copy = (NavMap.read(tmp_path / "out" / f"{name}.yaml") for name in ("keepout", "nav_map"))
    assert mask.layout == copy.layout == LAYOUT
    assert at(copy, (4, 0), (6, 0), (8, 0)) == [OCCUPIED, UNKNOWN, UNKNOWN]
    assert at(copy, (2, 0), (4, 1.8), (5, 1.8), (9, 6), (5.5, 1.8)) == [*4 * [FREE], OCCUPIED]
    assert theirs.with_suffix(".pgm").read_bytes() == before


def test_a_nav_map_of_another_frame_is_refused(bag, tmp_path, capsys):
    assert survey(tmp_path / "out", bag, "--nav-map", lidar_map(tmp_path / "f.yaml", 0.8)) == 1
    assert "of the walls that were seen" in capsys.readouterr().err
    assert not list((tmp_path / "out").iterdir())


def test_it_adds_to_a_map_file_once_and_leaves_the_users_text(bag, tmp_path):
    (tmp_path / "ours.yaml").write_bytes(DECLARED.encode())
    assert survey(tmp_path / "first", bag, "--map-file", tmp_path / "ours.yaml") == 0
    first = tmp_path / "first" / "map.yaml"
    assert first.read_bytes().startswith(DECLARED.encode())
    assert spans(first) == [FOUND, ("glass", 2, 3, 4, 4)]
    assert survey(tmp_path / "second", bag, "--map-file", first) == 0
    assert (tmp_path / "second" / "map.yaml").read_bytes() == first.read_bytes()


def test_an_opening_keeps_a_rejected_mirror_out(bag, tmp_path, capsys):
    text = DECLARED.replace("glass, from: [2, 4], to: [3, 4]", "opening, from: [4, -1], to: [4, 1]")
    (tmp_path / "ours.yaml").write_text(text)
    assert survey(tmp_path / "out", bag, "--map-file", tmp_path / "ours.yaml") == 0
    assert "0 found, 0 doubtful, 1 rejected" in capsys.readouterr().out


def test_neither_an_input_nor_a_reviewed_map_is_written_over(bag, tmp_path, capsys):
    assert survey(tmp_path, bag) == 0
    assert survey(tmp_path, bag, "--map-file", tmp_path / "map.yaml") == 1
    assert "would replace" in capsys.readouterr().err
    (tmp_path / "map.yaml").write_text(DECLARED)
    assert survey(tmp_path, bag) == 1
    assert "map.yaml has been changed" in capsys.readouterr().err


def test_what_one_bag_or_camera_saw_bears_out_what_another_did(tmp_path):
    """Alone, the slide never sees the room that the mirror shows."""
    slide, turn = (
        drive_bag(tmp_path / n, s, lidar=False, room=BARE) for n, s in (("a", SLIDE), ("b", TURN))
    )
    assert (survey(tmp_path / "one", slide), spans(tmp_path / "one" / "map.yaml")) == (0, [])
    assert (survey(tmp_path / "two", slide, turn), spans(tmp_path / "two" / "map.yaml")) == (
        0,
        [FOUND],
    )

    second = drive_records(prefix="/rear", frame="rear", lidar=False)
    both = write_bag(
        tmp_path / "both", merge(drive_records(), second, key=lambda record: record[2])
    )
    assert (survey(tmp_path / "out", both), spans(tmp_path / "out" / "map.yaml")) == (0, [FOUND])
    assert "/rear/depth/image" in (tmp_path / "out" / "report.html").read_text()


def test_odometry_alone_gives_a_map_in_odom_that_joins_no_other(bag, tmp_path, capsys):
    drifting = drive_bag(tmp_path / "bag", tree="odom")
    assert survey(tmp_path / "out", drifting) == 0
    assert "fits this bag, and no other drive" in (tmp_path / "out" / "report.html").read_text()
    ((_, *extent),) = spans(tmp_path / "out" / "map.yaml")
    middle = transformed(np.array([np.mean(extent[:2]), np.mean(extent[2:]), 0]), ORIGIN)
    assert middle == pytest.approx((4, 0, 0), abs=0.05)
    assert survey(tmp_path / "two", bag, drifting) == 1
    assert "has poses in 'odom' only" in capsys.readouterr().err


def test_without_tf_the_motion_comes_from_the_images_and_the_report_says_so(tmp_path):
    turn = [(*SLIDE[-1][:2], yaw) for yaw in range(0, 220, 4)]
    bag = drive_bag(tmp_path / "bag", (*SLIDE, *turn), tree=None)
    assert survey(tmp_path / "out", bag, "--camera-height", 1) == 0
    assert "not for navigation" in (tmp_path / "out" / "report.html").read_text()
    assert "frame: camera_start" in (tmp_path / "out" / "map.yaml").read_text()
    assert spans(tmp_path / "out" / "map.yaml") == [
        pytest.approx(("mirror", 2.8, 2.8, 0.8, 2), abs=0.15)
    ]


def test_a_wrong_lidar_topic_is_named(bag, tmp_path, capsys):
    assert survey(tmp_path, bag, "--lidar-topic", "/laser") == 1
    assert "no LaserScan on /laser; it has: /scan" in capsys.readouterr().err
