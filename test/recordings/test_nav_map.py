import numpy as np
import pytest
from PIL import Image

from mirror_perception.core.errors import InputError
from mirror_perception.recordings.nav_map import NavMap

SAVED = """image: floor.pgm
mode: trinary
resolution: 0.05
origin: [-1.25, 2, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.25
"""
PIXELS, CELLS = np.uint8([[0, 205, 254], [254, 254, 0]]), [[0, 0, 100], [100, -1, 0]]


def saved(folder, text=SAVED, pixels=PIXELS, name="floor.pgm"):
    Image.fromarray(pixels).save(folder / name)
    (folder / "floor.yaml").write_bytes(text.encode())
    return folder / "floor.yaml"


def test_a_map_savers_map_is_read_and_written_with_unknown_as_unknown(tmp_path):
    NavMap.read(saved(tmp_path)).write(tmp_path / "copy: 1.yaml")
    copy = NavMap.read(tmp_path / "copy: 1.yaml")
    assert (copy.cells.tolist(), copy.layout.origin) == (CELLS, (-1.25, 2))
    assert "free_thresh: 0.196" in (tmp_path / "copy: 1.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "pixels", "name"),
    [
        ("\ufeff" + SAVED.replace("\n", "\r\n"), PIXELS, "floor.pgm"),
        (SAVED.replace("trinary", "Trinary"), PIXELS, "floor.pgm"),
        (SAVED.replace("0.05", "5e-2").replace("pgm", "png"), np.dstack(3 * [PIXELS]), "floor.png"),
        (
            SAVED.replace("negate: 0", "negate: true").replace(".25\n", ".19\n"),
            ~PIXELS,
            "floor.pgm",
        ),
    ],
)
def test_other_ways_of_saving_give_the_same(tmp_path, text, pixels, name):
    assert NavMap.read(saved(tmp_path, text, pixels, name)).cells.tolist() == CELLS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SAVED.replace("2, 0]", "2, 0.3]"), "yaw of 0"),
        (SAVED.replace("0.05", "0,05"), "resolution"),
        (SAVED.replace("floor.pgm", "gone.pgm"), "gone.pgm cannot be read"),
        ("format: 1\nsurfaces: []\n", "not a Nav2 map"),
    ],
)
def test_a_bad_one_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        NavMap.read(saved(tmp_path, text))
