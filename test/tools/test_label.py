import numpy as np
import pytest

from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_mask
from support.data import iou
from support.drives import ROOM, SLIDE, TURN, command, drive_bag, shot

MAP = """format: 1
surfaces:
  - {kind: mirror, from: [4, -0.7], to: [4, 0.7], heights: [0.1, 1.9]}
  - {kind: glass, from: [4, 1.4], to: [4, 2.3], heights: [0, 2]}
# Surveyed with compact. Not for sale.
"""


@pytest.fixture
def label(tmp_path):
    def label(*options, text=MAP, **drive):
        (tmp_path / "map.yaml").write_text(text)
        bag, map_file = drive_bag(tmp_path / "bag", **drive), tmp_path / "map.yaml"
        return command("label", bag, "--map-file", map_file, "--out", tmp_path / "out", *options)

    return label


def test_every_frame_gets_the_glass_without_its_wall_or_the_stool_before_it(label, tmp_path):
    assert label() == 0
    folder, shots = FrameFolder(tmp_path / "out"), [shot(stop) for stop in (*SLIDE, *TURN)]
    masks = np.array([read_mask(folder.layer("mask")[name]) for name in folder.names])
    true = np.array([each.mask for each in shots])
    assert not (masks & ~true).any()
    assert masks.sum() > 0.98 * true.sum()
    assert np.array_equal(folder.read(folder.names[7]).depth.raw, shots[7].depth)
    assert np.loadtxt(folder.path / "poses.txt")[7] == pytest.approx(
        shots[7].pose[:3].ravel(), abs=1e-5
    )
    assert "made with compact. Not for sale." in (folder.path / "terms.txt").read_text()


def test_declared_glass_is_written_for_the_frames_that_show_it(label, tmp_path):
    assert label() == 0
    folder = FrameFolder(tmp_path / "out")
    glass = folder.layer("glass")
    assert folder.names[0] not in glass
    before_it = shot(SLIDE[-3])
    pane = ROOM.doorway_mask(before_it.pose)
    assert iou(read_mask(glass[folder.names[len(SLIDE) - 3]]), pane) > 0.9


def test_frames_can_be_thinned(label, tmp_path):
    assert label("--every", 20) == 0
    assert FrameFolder(tmp_path / "out").names == ["000000", "000020", "000040"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"tree": "odom"}, "poses in 'odom' only"), ({"text": "format: 1"}, "has no mirror")],
)
def test_masks_that_would_be_wrong_are_not_written(label, tmp_path, capsys, options, cause):
    assert label(**options) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
