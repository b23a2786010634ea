"""Saving: beside users, other nodes, wrong poses and `kill -9`."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml

from mirror_perception import MapFile, Pose, SurfaceMap
from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import rigid
from support.gallery import MIRROR, WALL, Gallery, Robot, at

OTHER = (WALL, 5.4, 6.6, 0.3, 1.8)
ROOM = Gallery((MIRROR, OTHER))
GLASS = "{kind: glass, from: [0, 9], to: [1, 9], heights: [0, 2]}"
MINE = """# Second floor, café
format: 1   # do not touch
frame: map
surfaces:
    # The façade
    -   name: "façade # 1"
        kind: glass
        from: [0, 9]
        to: [1.50, 9]   # measured
        heights:
          - 0
          - 2
# The end
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "map.yaml"


def finding(path, *places, gallery=ROOM, times=5):
    robot = Robot((file := MapFile(path)).map)
    for y in places:
        robot.see(gallery.shot(at(y=y)), times=times)
    file.sync()
    return file, robot


def found_in(path):
    mirrors = [each for each in SurfaceMap.load(path).mirrors() if each.state.value == "confirmed"]
    return sorted(round(float(each.outline[:, 1].mean())) for each in mirrors)


@pytest.mark.parametrize("pose", [at(), at(3.6)], ids=["3 m", "0.4 m"])
def test_a_saved_mirror_is_solid_in_the_first_frame_after_a_restart(path, pose):
    finding(path, 0)
    shot = ROOM.shot(pose).lit(0)
    assert shot.share_solid(Robot(MapFile(path).map).see(shot, False)) > 0.99


def test_only_confirmed_surfaces_in_the_files_frame_are_saved(path):
    file, robot = finding(path, 0, times=1)
    robot.see(shot := ROOM.shot(at(y=6)), pose=Pose(shot.pose, "odom"), times=5)
    file.sync()
    assert yaml.safe_load(path.read_text()) == {"format": 1, "frame": "map", "surfaces": []}


@pytest.mark.parametrize(
    "text",
    [
        MINE,
        "\ufeff" + MINE.replace("\n", "\r\n"),
        MINE.removesuffix("\n# The end\n"),
        f"format: 1\nsurfaces:\n- {GLASS}  # mine\nframe: map\n",
        f"format: 1\nsurfaces: [{GLASS}]  # mine\n",
        json.dumps({"format": 1, "surfaces": [yaml.safe_load(GLASS)]}, indent=1),
        "format: 1\nsurfaces:  # none yet\n\n# The end\n",
        "format: 1  # and nothing else",
    ],
    ids=range(8),
)
def test_saving_and_removing_keep_every_character_of_the_users(path, text):
    path.write_bytes(text.encode())
    file, robot = finding(path, 0, 6)
    assert found_in(path) == [0, 6]
    for y, left in ((0, [6]), (6, [])):
        robot.see(Gallery(()).shot(at(y=y)), times=8)
        file.sync()
        assert found_in(path) == left
    assert path.read_bytes().decode().split() in (text.split(), [*text.split(), "surfaces:"])
    assert path.read_bytes().startswith(text.encode()[:30]) or "none yet" in text


def test_comments_at_a_found_entry_outlive_it(path):
    file, robot = finding(path, 0, 6)
    text = (
        path.read_text()
        .replace("mirror\n", "mirror  # in\n")
        .replace("}\n", "}  # end\n  # next\n")
    )
    path.write_text(text)
    robot.see(Gallery(()).shot(at()), times=8)
    file.sync()
    assert found_in(path) == [6]
    assert [path.read_text().count(each) for each in ("# in", "# end", "# next")] == [2, 2, 2]


def test_an_edit_takes_effect_and_an_edited_found_surface_becomes_the_users(path):
    file, robot = finding(path, 0)
    path.write_text(path.read_text().replace("kind: mirror", "name: mine\n    kind: mirror"))
    file.sync()
    edited = path.read_text()
    robot.see(Gallery(()).shot(at()), times=10)
    file.sync()
    assert (robot.states(), path.read_text()) == (["declared"], edited)
    path.write_text("format: 1\n")
    file.sync()
    assert robot.states() == []


def test_an_opening_written_over_a_found_surface_removes_it(path):
    file, robot = finding(path, 0)
    opening = "  - {kind: opening, from: [4, -1], to: [4, 1], heights: [0, 2]}\n"
    path.write_text(path.read_text() + opening)
    file.sync()
    assert (robot.states(), found_in(path)) == (["declared"], [])


@pytest.mark.parametrize("broken", ["", "format: 1\nsurfaces:\n  - kind: mirorr\n"])
def test_a_broken_edit_changes_nothing_and_is_not_written_over(path, broken):
    file, robot = finding(path, 0)
    good = path.read_text()
    path.write_text(broken)
    robot.see(ROOM.shot(at(y=6)), times=5)
    with pytest.raises(InputError, match=r"line 3|is empty"):
        file.sync()
    assert (robot.states(), path.read_text()) == (["confirmed"] * 2, broken)
    path.write_text(good)
    file.sync()
    assert found_in(path) == [0, 6]


@pytest.mark.parametrize("error", [(0, 2, 0), (0.8, 0, 0)], ids=["along", "across"])
def test_a_run_under_a_wrong_localisation_keeps_the_files_surfaces(path, error):
    finding(path, 0)
    entry = yaml.safe_load(path.read_text())["surfaces"][0]
    robot = Robot((file := MapFile(path)).map)
    shot = Gallery(()).shot(at(y=-error[1]))
    robot.see(shot, pose=Pose(rigid((0, 0, 0), error) @ shot.pose), times=60)
    assert "confirmed" not in robot.states()
    file.sync()
    assert yaml.safe_load(path.read_text())["surfaces"] == [entry]


def test_relocalising_brings_back_what_the_wrong_pose_took(path):
    finding(path, 0)
    robot, shot = Robot(MapFile(path).map), ROOM.shot(at(y=-3))
    robot.see(shot, pose=Pose(at(), "map", Pose(shot.pose, "odom")), times=10)
    assert robot.states() == []
    robot.see(shot, pose=Pose(shot.pose, "map", Pose(shot.pose, "odom")))
    assert robot.states() == ["confirmed"]


def test_a_mirror_that_has_gone_leaves_the_file_once_another_proves_the_pose(path):
    finding(path, 0, 6)
    finding(path, 0, 6, gallery=Gallery((OTHER,)), times=10)
    assert found_in(path) == [6]


def test_two_nodes_share_their_surfaces_and_keep_one_of_each(path):
    files = MapFile(path), MapFile(path)
    robots = [Robot(file.map) for file in files]
    for y in ((0, 6), (12, 12)):
        for robot, place in zip(robots, y, strict=True):
            gallery = Gallery((MIRROR, OTHER, (WALL, 11.4, 12.6, 0.3, 1.8)))
            robot.see(gallery.shot(at(y=place)), times=5)
        for file in files * 3:
            file.sync()
    assert found_in(path) == [0, 6, 12]
    assert [robot.states() for robot in robots] == [["confirmed"] * 3] * 2
    shot = ROOM.shot(at(y=6)).lit(0)
    assert shot.share_solid(robots[0].see(shot, False)) > 0.98


def test_a_link_and_a_files_mode_are_kept_and_a_read_only_file_is_left(path, tmp_path):
    path.write_text(MINE)
    path.chmod(0o640)
    (tmp_path / "link.yaml").symlink_to(path)
    finding(tmp_path / "link.yaml", 0)
    assert (found_in(path), path.stat().st_mode & 0o777) == ([0], 0o640)
    path.chmod(0o444)
    with pytest.raises(InputError, match="cannot be saved: it is read-only"):
        finding(path, 6)


SAVING = """
import sys
from itertools import count
from mirror_perception import MapFile
from mirror_perception.core.mirror import Kind
from mirror_perception.mapping.entries import Entry, Finding
file = MapFile(sys.argv[1])
for x in map(float, count()):
    outline = (x, 0.0, 0.0), (x, 1.0, 0.0), (x, 1.0, 1.0)
    file.take(file.exchange({1: Entry(Kind.MIRROR, outline, "", Finding(1, 0.9, 0.0))}))
    print(flush=True)
"""


def test_kill_9_at_any_moment_leaves_a_whole_file(path):
    path.write_text(MINE + 20_000 * "# A long file is written for most of the time.\n")
    for delay in np.random.default_rng(0).uniform(0, 0.05, 6):
        with subprocess.Popen(
            [sys.executable, "-c", SAVING, path], stdout=subprocess.PIPE
        ) as saver:
            assert saver.stdout.readline()
            deadline = time.monotonic() + delay
            while time.monotonic() < deadline:
                assert path.read_bytes().count(b"# A long file") == 20_000
            saver.kill()
        assert len(SurfaceMap.load(path).mirrors()) == 2
        assert path.read_text().count("# A long file") == 20_000
