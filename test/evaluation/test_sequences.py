import numpy as np
import pytest

from mirror_perception import Pipeline, Settings, SurfaceMap
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_training.evaluation.sequences import track
from mirror_training.scenes.render import pinhole
from mirror_training.scenes.walks import FRAMES, walk
from support.data import small_clip
from support.models import training

CAMERA = pinhole(160, 120, 62)


@pytest.mark.parametrize(
    ("name", "start"),
    [("approach", FRAMES - 48), pytest.param("person", 12, marks=pytest.mark.slow)],
)
def test_a_rendered_walk_keeps_its_mirror_solid_and_forgets_a_false_one(name, start):
    shots = walk(name, CAMERA, 1, np.random.default_rng(0), range(start, start + 48))
    frames = (
        (
            Frame(shot.view.color, Depth(shot.depth), CAMERA),
            shot.given,
            np.where(shot.view.mask, shot.view.true_depth, np.nan),
        )
        for shot in shots
    )
    scores = track(Pipeline(Settings("none", "none"), SurfaceMap()), frames)
    assert scores.right > 0.95 * scores.total > 0
    assert (scores.ids, scores.withheld) == ({1}, 0)
    assert scores.trace <= 15


def test_a_video_without_poses_is_refused(tmp_path, capsys):
    clip = small_clip(tmp_path / "clip")
    assert training("evaluate", clip, "--sequence", "--masks", clip / "mask") == 1
    assert "poses.txt must hold" in capsys.readouterr().err
