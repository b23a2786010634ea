import numpy as np
import pytest

from mirror_training.scenes.cases import case_shot
from mirror_training.scenes.ray_caster import RayCaster
from mirror_training.scenes.render import pinhole


@pytest.mark.parametrize("case", ["wall", "corner"])
def test_its_depth_and_mirrors_are_the_path_tracers(case):
    ours, theirs = (
        case_shot(case, pinhole(96, 72, 62), 1, np.random.default_rng(0), *renderer).view
        for renderer in ([RayCaster], [])
    )
    assert theirs.mask.any()
    assert np.mean(ours.mask == theirs.mask) > 0.99
    assert np.mean(np.abs(ours.apparent_depth - theirs.apparent_depth) < 0.03) > 0.95
