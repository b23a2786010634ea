"""Map files as people write them, and the surfaces that they declare."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mirror_perception import Frame, MotionLostError, Pipeline, Settings, SurfaceMap
from mirror_perception.core.errors import InputError
from support.gallery import DOOR, WALL, Gallery, Robot, at
from support.walls import CAMERA

FORMAT_1 = Path(__file__).parent / "files" / "format_1.yaml"
HEAD = "format: 1\nframe: map\nsurfaces:\n"


def declared(tmp_path, *surfaces):
    """Each is a kind, x, and extents in y and z."""
    line = "  - {{kind: {0}, from: [{1}, {2}], to: [{1}, {3}], heights: [{4}, {5}]}}\n".format
    (path := tmp_path / "map.yaml").write_text(HEAD + "".join(line(*each) for each in surfaces))
    return SurfaceMap.load(path)


def alone(surface_map, shot):
    frame = Frame(shot.color, shot.depth, CAMERA, pose=shot.pose)
    return Pipeline(Settings("none", "none"), surface_map).process(frame)


def summary(path):
    mirrors = SurfaceMap.load(path).mirrors()
    return [(m.kind.value, m.state.value, m.name, m.outline.round(2).tolist()) for m in mirrors]


def test_format_1_opens_whole():
    found, wall, glass, opening = summary(FORMAT_1)
    corners = [[4, -0.9, 0.1], [4, 0.7, 0.1], [4, 0.7, 2.1], [4, -0.9, 2.1]]
    assert wall == ("mirror", "declared", "gym wall", corners)
    assert glass == ("glass", "declared", "", [[1, 2, 0], [3, 2, 0], [3, 2, 2.4], [1, 2, 2.4]])
    assert opening[:2] == ("opening", "declared")
    assert (found[:2], found[3][0]) == (("mirror", "confirmed"), [4.66, 0.05, 0.24])
    first = SurfaceMap.load(FORMAT_1).mirrors()[0]
    assert (first.id, first.confidence) == (11, 0.942)


def test_a_survey_of_0_6_opens_whole_and_is_kept_as_it_is():
    path = FORMAT_1.with_name("format_1_surveyed.yaml")
    ((kind, state, _, corners),) = summary(path)
    assert (kind, state) == ("mirror", "confirmed")
    assert np.ptp(corners, axis=0) == pytest.approx((0, 1.2, 1.6), abs=0.05)
    (entry,) = SurfaceMap.load(path).store.entries().values()
    assert entry.is_from_survey


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "---\n" + text.replace("glass", "Glass").replace("frame: map", "frame: /map"),
        lambda text: text.replace("[0.1, 2.1]", '["2.1", 1e-1]').rstrip(),
    ],
)
def test_a_file_as_editors_save_it_gives_the_same_map(tmp_path, change):
    (tmp_path / "map.yaml").write_bytes(change(FORMAT_1.read_text()).encode())
    assert summary(tmp_path / "map.yaml") == summary(FORMAT_1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format: 1", "format: 2", "line 2: format is 2"),
        ("heights: [0.1", "height: [0.1", "line 9: 'height' is not known; did you mean heights"),
        ("[4.0, -0.9]", "[4,0, -0,9]", "line 7: expected 2 numbers, not 4; decimals take a point"),
        ("[4.0, -0.9]", "[4 m, -0.9]", "line 7: '4 m' is not a number"),
        ("[4.0, -0.9]", "[.nan, -0.9]", "line 7: '.nan' is not a number"),
        ("[4.0, -0.9]", "[4000, -900]", "line 5: .* use metres"),
        ("[4.0, -0.9]", "[4.0, 0.7]", "line 5: this surface has no area"),
        ("[4.0, -0.9]", "[4.0, -0.9", "line 7 to 8: this is not YAML"),
        ("    to: [4.0, 0.7]\n", "", "line 5: a surface needs either"),
        ("kind: glass", "kind: window", "line 10: kind is 'window'"),
        ("  - kind: glass", "    kind: glass", "line 10: kind is given twice"),
        ("[3, 2, 2.4]", "[3, 2.5, 2.4]", "line 10: this outline is not flat"),
        ("[3, 2, 0], [3, 2, 2.4]", "[3, 2, 2.4], [3, 2, 0]", "line 10: this surface has no area"),
        ("    to:", "\tto:", "line .*8: this is not YAML"),
        ("[4.0, -0.9]", "[" * 500, "line 7: this is nested too deeply"),
        ("gym", "caf\udce9", "line 5: this is not UTF-8"),
    ],
    ids=lambda text: text[:20].encode(errors="replace").decode(),
)
def test_a_fault_is_named_by_its_line(tmp_path, old, new, cause):
    text = FORMAT_1.read_text().replace(old, new)
    (tmp_path / "map.yaml").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=f"map.yaml, {cause}"):
        SurfaceMap.load(tmp_path / "map.yaml")


@pytest.mark.parametrize("pose", [at(), at(3.6), at(2.5, -1.5, 50)], ids=["far", "near", "oblique"])
def test_a_declared_mirror_is_solid_with_no_network(tmp_path, pose):
    shot = Gallery().shot(pose)
    result = alone(declared(tmp_path, ("mirror", WALL, -0.6, 0.6, 0.3, 1.8)), shot)
    assert shot.share_solid(result) > 0.98
    assert np.array_equal(result.depth.raw[~shot.mask], shot.depth[~shot.mask])


@pytest.mark.parametrize("pose", [at(0.5), at(3.5, yaw=180)], ids=["front", "back"])
def test_glass_is_solid_from_both_sides_and_the_nearest_wins(tmp_path, pose):
    walls = [("glass", x, -0.5, 0.5, 0, 2) for x in (1.5, 2.0, 2.5)]
    shot = Gallery(()).shot(pose)
    result = alone(declared(tmp_path, *walls), shot)
    assert result.depth.metres[30:90, 20:140] == pytest.approx(1.0, abs=0.002)
    assert np.array_equal(result.depth.raw[:, :6], shot.depth[:, :6])
    assert [mirror.kind.value for mirror in result.mirrors] == ["glass"]


def test_the_map_alone_withholds_depth_without_a_pose(tmp_path):
    shot = Gallery().shot(at())
    with pytest.raises(MotionLostError, match="no mirror model, and no pose in 'map'"):
        alone(declared(tmp_path, ("mirror", WALL, -0.6, 0.6, 0.3, 1.8)), replace(shot, pose=None))


def test_a_declared_surface_outlasts_all_evidence_and_gets_no_twin(tmp_path):
    robot = Robot(declared(tmp_path, ("mirror", WALL, -0.6, 0.6, 0.3, 1.8)))
    robot.see(Gallery().shot(at()), times=5)
    for x in np.arange(1, 5, 0.1):
        robot.see(Gallery((), door=DOOR).shot(at(x + 0.001)))
    assert robot.states() == ["declared"]
    assert robot.map.mirrors()[0].outline[:, 0] == pytest.approx(WALL)


def test_nothing_in_an_opening_is_a_mirror_but_one_beyond_it_is(tmp_path):
    shot, robot = Gallery().shot(at()), Robot(declared(tmp_path, ("opening", WALL, -1, 1, 0, 2)))
    result = robot.see(shot, times=5)
    assert shot.is_untouched(result)
    assert [each.reason for each in result.rejections] == ["it lies in a declared opening"]
    robot = Robot(declared(tmp_path, ("opening", 2.5, -1, 1, 0, 2)))
    assert shot.share_solid(robot.see(shot, times=5)) > 0.98


def test_a_thousand_surfaces_give_the_result_of_the_one_in_view(tmp_path):
    mirror, shot = ("mirror", WALL, -0.6, 0.6, 0.3, 1.8), Gallery().shot(at())
    others = [("glass", 5 + n // 30, n % 30 - 15, n % 30 - 14.2, 0, 2) for n in range(999)]
    one, many = (alone(declared(tmp_path, mirror, *rest), shot) for rest in ([], others))
    assert np.mean(one.depth.raw == many.depth.raw) > 0.995
