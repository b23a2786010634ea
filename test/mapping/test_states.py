"""What the classifier's answers do to a surface."""

import pytest

from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.mapping import states
from mirror_perception.mapping.classifier import Chances
from mirror_perception.mapping.entries import surface_of
from mirror_perception.mapping.evidence import Cue, Evidence
from support.lidar import entry

MIRROR = Chances(0.99, 0, 0.01, 0)
PROBABLY = Chances(0.7, 0, 0.3, 0)
DOORWAY = Chances(0.01, 0, 0.99, 0)
GLASS = Chances(0.01, 0.98, 0.01, 0)


@pytest.fixture
def surface():
    surface = surface_of(entry((4, 1), (4, -1), wall=0.4), 1, "map")
    surface.state = SurfaceState.CANDIDATE
    return surface


def show(surface, chances, times=1, is_detected=True, cues=(), has_edge=True):
    view = Evidence()
    view.add(Cue.ON_PLANE, 0)
    view.add(Cue.LOWER_EDGE, has_edge)
    for cue in cues:
        view.add(cue, 1)
    for _ in range(times):
        states.weigh(surface, view, is_detected, lambda _: chances)
    return surface.state.value


def test_a_likely_detection_is_solid_at_once_but_only_a_sure_one_is_confirmed(surface):
    assert show(surface, PROBABLY) == "tentative"
    assert show(surface, PROBABLY, times=50) == "tentative"
    assert show(surface, MIRROR) == "confirmed"


def test_a_hole_is_not_solid_before_symmetry_has_confirmed_it(surface):
    assert show(surface, MIRROR, times=10, is_detected=False) == "candidate"
    assert show(surface, MIRROR, is_detected=False, cues=[Cue.TWINS_IN_ROOM]) == "confirmed"


def test_what_could_be_a_doorway_needs_symmetry_however_sure_the_classifier_is(surface):
    assert show(surface, MIRROR, times=10, has_edge=False) == "tentative"
    assert show(surface, MIRROR, cues=[Cue.TWINS_IN_ROOM], has_edge=False) == "confirmed"


def test_a_doorway_is_never_solid_however_often_it_is_detected(surface):
    assert {show(surface, DOORWAY) for _ in range(50)} == {"candidate"}


def test_one_view_against_a_confirmed_mirror_is_not_enough(surface):
    show(surface, MIRROR, times=10)
    assert show(surface, DOORWAY) == "confirmed"
    assert show(surface, DOORWAY, times=6) == "open"


@pytest.mark.parametrize(("sill", "state"), [([Cue.SILL], "confirmed"), ([], "candidate")])
def test_glass_needs_a_sill(surface, sill, state):
    assert show(surface, GLASS, 10, False, [Cue.DETECTED_AS_GLASS, Cue.FRAMED, *sill]) == state
    assert (surface.kind is Kind.GLASS) == bool(sill)


def test_a_doubt_about_a_shelf_weighs_less_than_one_about_a_doorway():
    assert Chances(0.4, 0, 0, 0.6).barrier > states.LIKELY > Chances(0.4, 0, 0.6, 0).barrier
