import numpy as np
import pytest

from mirror_perception import Frame, Pipeline, Settings
from mirror_perception.mapping.surface import lifted
from mirror_perception.survey.findings import find_mirrors
from mirror_perception.survey.keyframes import Keyframe
from mirror_perception.survey.recording import Recording
from mirror_perception.survey.symmetry import Twins
from mirror_perception.survey.verdicts import Verdict
from support.gallery import WALL, Gallery, at
from support.walls import CAMERA


def accepted_spans(shots, masks, spool):
    recording = Recording(spool, pipeline := Pipeline(Settings("none", "none")))
    for time, (shot, mask) in enumerate(zip(shots, masks, strict=True)):
        frame = Frame(shot.color, shot.depth, CAMERA)
        seen = pipeline.fit(frame, None, pipeline.detect(frame, mask=mask))
        recording.keyframes.append(keyframe := Keyframe.of(spool, "", time, frame, seen, True))
        keyframe.pose = shot.pose
    found = [f.surface for f in find_mirrors(recording, [], "map") if f.verdict is Verdict.ACCEPTED]
    return sorted(sorted(lifted(each.bounds, each.pose)[:, 1]) for each in found)


def test_a_doorway_between_two_mirrors_stays_open_though_one_mask_takes_it_in(tmp_path):
    room = Gallery(((WALL, -1.4, -0.6, 0.3, 1.8), (WALL, 0.6, 1.4, 0.3, 1.8)), door=(-0.4, 0.4))
    shots = [room.shot(at(0.2, y)) for y in np.linspace(-0.4, 0.4, 8)]
    across = Gallery(((WALL, -1.4, 1.4, 0.3, 1.8),)).shot(shots[0].pose).mask
    with (tmp_path / "spool").open("w+b", buffering=0) as spool:
        spans = accepted_spans(shots, [across, *(shot.mask for shot in shots[1:])], spool)
    assert np.array(spans) == pytest.approx(np.array([(-1.4, -0.6), (0.6, 1.4)]), abs=0.06)


@pytest.mark.parametrize("ends", [(0, 8), (6.5, 7.5), (6, 8)])
def test_symmetry_gives_a_wardrobes_ends_however_far_the_masks_spilled(ends):
    u = np.linspace(0, 9, 1800)
    is_glass = (u > 6) & (u < 8)
    assert Twins(u, is_glass, is_glass).ends(np.array(ends)) == pytest.approx((6, 8), abs=0.01)
