import numpy as np
import pytest

from mirror_perception.core.errors import InputError
from mirror_perception.core.topics import CAMERAS, Topics, info_beside
from mirror_perception.messages.finding import find_topics
from support.messages import compressed, compressed_color, image, info
from support.walls import CAMERA

RGB, DEPTH = np.zeros((4, 4, 3), np.uint8), np.ones((4, 4), np.uint16)
INFO = info(CAMERA)


@pytest.mark.parametrize("preset", CAMERAS.values(), ids=CAMERAS)
def test_the_registered_pair_is_found_among_a_drivers_other_images(preset):
    images = {
        preset.rgb: image(RGB),
        f"{preset.rgb}/compressed": compressed(compressed_color(RGB)),
        preset.depth: image(DEPTH),
        "/unregistered/image": image(DEPTH, "ir"),
        "/infrared/image": image(RGB[..., 0], "ir"),
        "/mirror_perception/depth/image": image(DEPTH),
    }
    infos = info_beside(preset.rgb), info_beside(preset.depth)
    found = find_topics(images, dict.fromkeys(infos, INFO), Topics())
    assert found == Topics(preset.rgb, preset.depth, *infos)


def test_two_cameras_are_listed_and_one_name_settles_it():
    images = {
        f"/{s}/{t}": image(p, s)
        for s in ("front", "rear")
        for t, p in (("rgb", RGB), ("depth", DEPTH))
    }
    infos = {"/rear/calibration": info(CAMERA, "rear")}
    with pytest.raises(InputError, match=r"/front/rgb --depth-topic /front/depth\n.*/rear/depth$"):
        find_topics(images, infos, Topics())
    found = find_topics(images, infos, Topics(rgb="rear/rgb"))
    assert (found.depth, found.depth_info) == ("/rear/depth", "/rear/calibration")


@pytest.mark.parametrize(
    ("images", "named", "cause"),
    [
        ({"/a": image(RGB)}, Topics(), r"no depth image.*align_depth.*\n  /a \(rgb8, optical\)"),
        ({"/a": image(RGB)}, Topics(rgb="/b"), "no image on /b"),
        ({"/a/i": image(RGB), "/b/i": image(DEPTH)}, Topics(), "no camera info on /a/camera_info"),
    ],
)
def test_what_is_missing_is_named_beside_what_is_there(images, named, cause):
    with pytest.raises(InputError, match=cause):
        find_topics(images, {}, named)
