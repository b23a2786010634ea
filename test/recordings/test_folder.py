import shutil

import numpy as np
import pytest
from PIL import Image

from mirror_perception.core.errors import InputError
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import write_image
from support.data import MIRROR, small_clip
from support.messages import png_claiming


@pytest.fixture
def clip(tmp_path):
    return small_clip(tmp_path / "clip", [MIRROR])


def add(clip, image, depth):
    shutil.copy(clip / "image" / f"{MIRROR}.jpg", clip / "image" / image)
    shutil.copy(clip / "depth" / f"{MIRROR}.png", clip / "depth" / depth)


def test_names_as_people_give_them_are_read_in_natural_order(clip):
    add(clip, "10.JPG", "10.PNG")
    add(clip, "9.jpeg", "9.png")
    add(clip, "caf\u00e9 1.jpg", "cafe\u0301 1.png")
    for stray in ("Thumbs.db", "._9.jpeg", "notes.txt"):
        (clip / "image" / stray).write_text("stray")
    folder = FrameFolder(clip)
    assert folder.names == ["9", "10", MIRROR, "caf\u00e9 1"]
    assert [folder.read(name).size for name in folder.names] == [(640, 480)] * 4


@pytest.mark.parametrize("layer", ["image", "depth"])
def test_a_missing_partner_is_named(clip, layer):
    add(clip, "7.jpg", "7.png")
    next(clip.glob(f"{layer}/7.*")).unlink()
    folder = FrameFolder(clip)
    assert "7" in folder.names
    with pytest.raises(InputError, match=f"{layer} has no image named 7"):
        folder.read("7")


def test_two_files_for_one_frame_are_not_guessed_between(clip):
    write_image(clip / "image" / f"{MIRROR}.png", np.zeros((480, 640, 3), np.uint8))
    with pytest.raises(InputError, match="same frame"):
        FrameFolder(clip).read(MIRROR)


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.ones((480, 640), np.uint8), "16-bit"),
        (np.ones((360, 640), np.uint16), "aspect ratio"),
    ],
)
def test_unusable_depth_is_refused(clip, depth, cause):
    write_image(clip / "depth" / f"{MIRROR}.png", depth)
    with pytest.raises(InputError, match=cause):
        FrameFolder(clip).read(MIRROR)


@pytest.mark.parametrize("layer", ["image", "depth"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_file_that_was_cut_off_is_refused(clip, layer, kept):
    path = next(clip.glob(f"{layer}/*"))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="cut off"):
        FrameFolder(clip).read(MIRROR)


def test_a_file_that_claims_a_huge_size_is_refused(clip):
    (clip / "depth" / f"{MIRROR}.png").write_bytes(png_claiming(30000, 30000, np.uint16))
    with pytest.raises(InputError, match="too large"):
        FrameFolder(clip).read(MIRROR)


def test_smaller_depth_sets_the_frames_size(clip):
    write_image(clip / "depth" / f"{MIRROR}.png", np.ones((240, 320), np.uint16))
    frame = FrameFolder(clip).read(MIRROR)
    assert frame.size == frame.camera.size == (320, 240)


def test_webp_is_read_and_a_cut_off_one_is_named(tmp_path):
    clip = small_clip(tmp_path / "clip", [MIRROR])
    color, path = FrameFolder(clip).read(MIRROR).color, clip / "image" / f"{MIRROR}.webp"
    (clip / "image" / f"{MIRROR}.jpg").unlink()
    Image.fromarray(color).save(path, lossless=True)
    assert np.array_equal(FrameFolder(clip).read(MIRROR).color, color)
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="cut off"):
        FrameFolder(clip).read(MIRROR)
