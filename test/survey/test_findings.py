from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mirror_perception import Frame, Pipeline, Settings
from mirror_perception.mapping.map_format import parse_map
from mirror_perception.mapping.map_text import new_map_text
from mirror_perception.mapping.surface import lifted
from mirror_perception.survey.findings import Verdict, find_mirrors
from mirror_perception.survey.recording import Recording
from mirror_perception.survey.stored_view import StoredView
from support.drives import BARE, SLIDE, TURN, drive_bag, spans, survey
from support.gallery import DOOR, WALL, Gallery, at, view_of
from support.walls import CAMERA


@pytest.fixture
def spool(tmp_path):
    with (tmp_path / "spool").open("w+b", buffering=0) as file:
        yield file


def findings_of(spool, shots, masks, glass=None):
    pipeline = Pipeline(Settings("none", "none"))
    recording = Recording(spool, pipeline)
    for shot, mask in zip(shots, masks, strict=True):
        frame = Frame(shot.color, shot.depth, CAMERA)
        seen = replace(pipeline.detect(frame, mask=mask), glass=glass and glass(shot))
        view = view_of(shot)
        stored = StoredView.of(
            spool, "", view, shot.color, pipeline.fit(frame, view, seen).proposals
        )
        stored.pose = shot.pose
        recording.timeline.append(stored)
    return find_mirrors(recording, parse_map(new_map_text("map"), Path()))


def accepted_spans(findings):
    found = [each.surface for each in findings if each.verdict is Verdict.ACCEPTED]
    return np.array(sorted(sorted(lifted(each.bounds, each.pose)[:, 1]) for each in found))


def test_a_doorway_between_two_mirrors_stays_open_though_one_mask_takes_it_in(spool):
    room = Gallery(((WALL, -1.4, -0.6, 0.3, 1.8), (WALL, 0.6, 1.4, 0.3, 1.8)), door=(-0.4, 0.4))
    shots = [room.shot(at(0.2, y)) for y in np.linspace(-0.4, 0.4, 8)]
    across = Gallery(((WALL, -1.4, 1.4, 0.3, 1.8),)).shot(shots[0].pose).mask
    findings = findings_of(spool, shots, [across, *(shot.mask for shot in shots[1:])])
    assert accepted_spans(findings) == pytest.approx(np.array([(-1.4, -0.6), (0.6, 1.4)]), abs=0.06)


@pytest.mark.parametrize("probability", [0, 0.9])
def test_a_framed_hole_gets_a_doubtful_card_if_the_network_sees_glass_there(spool, probability):
    room = Gallery((), door=DOOR)
    shots = [room.shot(at(0.2, y)) for y in np.linspace(-0.4, 0.4, 8)]

    def glass(shot):
        return np.float32(probability * room.doorway_mask(shot.pose))

    findings = findings_of(spool, shots, [shot.mask for shot in shots], glass)
    cards = [(each.verdict.value, each.surface.kind.value) for each in findings]
    assert cards == [("doubtful", "glass")] * bool(probability)


def test_a_later_survey_drops_a_mirror_that_has_gone(tmp_path):
    assert survey(tmp_path / "first", drive_bag(tmp_path / "before")) == 0
    earlier = tmp_path / "first" / "map.yaml"
    assert len(spans(earlier)) == 1
    after = drive_bag(
        tmp_path / "after", (*SLIDE, *TURN), lidar=False, room=replace(BARE, mirrors=())
    )
    assert survey(tmp_path / "second", after, "--map-file", earlier) == 0
    assert spans(tmp_path / "second" / "map.yaml") == []
