import cv2
import numpy as np
import pytest

from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_training.datasets.labelled import Example, open_source
from mirror_training.datasets.pasting.composites import composite
from mirror_training.datasets.pasting.places import on_wall
from support.data import DOORWAY, demo_frame, small_clip
from support.walls import CAMERA, wall


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return open_source(small_clip(tmp_path_factory.mktemp("pasting") / "clip", [DOORWAY]))


def test_a_mirror_hangs_on_the_wall_and_behind_what_stands_there():
    metres, pillar = wall(3.0, 0.3), np.s_[:, 75:85]
    metres[pillar] = 1.0
    sampled = SampledFrame(np.zeros(metres.shape, bool), metres, CAMERA)
    for seed in range(5):
        place = on_wall(np.random.default_rng(seed), sampled, None, plain=False)
        assert place.plane == pytest.approx(np.array([np.sin(0.3), 0, np.cos(0.3)]) / 3, abs=1e-3)
        assert place.glass.any()
        assert not place.glass[pillar].any()


def pasted(source, kind, seed):
    room = source.read(DOORWAY)
    return composite(np.random.default_rng(seed), kind, room, room)


def behind_the_room(example):
    room = cv2.resize(demo_frame(DOORWAY).depth.metres, example.depth.shape[::-1])
    return example.depth - room


@pytest.mark.parametrize("seed", range(4))
def test_no_reflection_is_in_front_of_its_wall(source, seed):
    example = pasted(source, "mirror", seed)
    assert example.mask.any()
    assert np.nanpercentile(behind_the_room(example)[example.mask], 10) > -0.2


@pytest.mark.parametrize(("kind", "is_deep"), [("opening", True), ("picture", False)])
def test_look_alikes_are_no_mirrors_and_only_an_opening_has_depth_behind_it(source, kind, is_deep):
    example = pasted(source, kind, 1)
    assert not example.mask.any()
    assert (np.mean(behind_the_room(example) > 0.3) > 0.005) == is_deep


def test_a_real_mirrors_content_is_pasted(source):
    room, red = source.read(DOORWAY), np.full((200, 200, 3), 20, np.uint8)
    red[::2, :, 0] = 250
    photo = Example(red, mask=np.ones((200, 200), bool))
    plain, real = (
        composite(np.random.default_rng(0), "mirror", room, room, donor) for donor in (None, photo)
    )
    assert np.array_equal(plain.mask, real.mask)
    assert np.abs(real.color.astype(int) - plain.color)[real.mask].mean() > 10


def test_a_seed_gives_one_composite(source):
    first, second = (pasted(source, "mirror", 3) for _ in range(2))
    assert np.array_equal(first.color, second.color)
