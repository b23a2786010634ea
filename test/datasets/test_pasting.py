import numpy as np
import pytest

from mirror_perception.geometry.survey import Survey
from mirror_training.datasets.labelled import open_source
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
    survey = Survey(np.zeros(metres.shape, bool), metres, CAMERA)
    for seed in range(5):
        place = on_wall(np.random.default_rng(seed), survey, None)
        assert place.plane == pytest.approx(np.array([np.sin(0.3), 0, np.cos(0.3)]) / 3, abs=1e-3)
        assert place.glass.any()
        assert not place.glass[pillar].any()


def test_composites_are_of_every_kind_and_no_reflection_is_in_front_of_its_wall(source):
    examples = [composite(np.random.default_rng(seed), source) for seed in range(16)]
    kinds = {(example.depth is not None, bool(example.mask.any())) for example in examples}
    assert kinds >= {(True, True), (False, True)}
    assert not all(has_mirror for _, has_mirror in kinds)
    room = demo_frame(DOORWAY).depth.metres
    for example in (each for each in examples if each.depth is not None and each.mask.any()):
        rows, columns = np.nonzero(example.mask)
        walls = room[rows * 480 // 456, columns * 640 // 608]
        assert np.nanpercentile(example.depth[example.mask] - walls, 10) > -0.2


def test_a_seed_gives_one_composite(source):
    first, second = (composite(np.random.default_rng(3), source) for _ in range(2))
    assert np.array_equal(first.color, second.color)
