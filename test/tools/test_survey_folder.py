"""`survey` and `label` on a frame folder."""

import shutil

import numpy as np
import pytest

from mirror_perception.core.pose import rigid
from mirror_perception.recordings.images import read_mask
from support.data import iou
from support.drives import GLASS, SLIDE, TURN, command, shot, spans, survey
from support.gallery import write_folder

SHOTS = [shot(stop) for stop in (*SLIDE, *TURN)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("frames"), SHOTS)


@pytest.fixture
def frames(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "frames")


def test_its_survey_labels_it_and_its_terms_carry_over(frames, tmp_path):
    (frames / "terms.txt").write_text("For the hotel alone.")
    assert survey(tmp_path / "site", frames) == 0
    map_file = tmp_path / "site/map.yaml"
    assert spans(map_file) == [pytest.approx(("mirror", 4, 4, *GLASS), abs=0.06)]
    assert command("label", frames, "--map-file", map_file, "--out", tmp_path / "out") == 0
    masks = [read_mask(path) for path in sorted(tmp_path.glob("out/mask/*"))]
    assert iou(np.array(masks), np.array([each.mask for each in SHOTS])) > 0.9
    assert (tmp_path / "out/terms.txt").read_text() == "For the hotel alone.\n"


def test_a_bad_frame_is_named_and_the_rest_is_surveyed(frames, tmp_path, capsys, caplog):
    (frames / "depth/1.png").write_text("cut off")
    assert survey(tmp_path / "site", frames) == 1
    assert "Dropped frame 1:" in caplog.text
    assert "Mirrors: 1 found" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        (np.linalg.inv(SHOTS[0].pose), "the camera is not upright"),
        (rigid((0, 0, 0), (0, 0, -SHOTS[0].pose[2, 3])), "at a height of 0.00 m"),
    ],
    ids=["the first camera's frame", "z from the camera"],
)
def test_poses_whose_z_does_not_rise_from_the_floor_are_refused(
    frames, tmp_path, capsys, world, cause
):
    np.savetxt(frames / "poses.txt", [(world @ each.pose)[:3].ravel() for each in SHOTS])
    assert survey(tmp_path / "site", frames) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "site").exists()


def test_without_poses_the_map_is_in_a_frame_of_its_own(tmp_path):
    frames = write_folder(tmp_path / "frames", SHOTS[8:14])
    (frames / "poses.txt").unlink()
    assert survey(tmp_path / "site", frames) == 0
    assert "frame: camera_start" in (tmp_path / "site/map.yaml").read_text()


def test_photos_cannot_be_surveyed(frames, tmp_path, capsys):
    assert survey(tmp_path / "site", frames / "image") == 1
    assert "nor a frame folder with depth/" in capsys.readouterr().err
