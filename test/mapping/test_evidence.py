import numpy as np
import pytest

from mirror_perception.mapping.evidence import MEMORY, Cue, Evidence


def view_of(**cues):
    evidence = Evidence()
    for name, value in cues.items():
        evidence.add(Cue[name.upper()], value)
    return evidence


def test_a_poor_view_counts_for_less():
    total = view_of(on_plane=1).joined(view_of(on_plane=0).scaled(0.25))
    assert total.mean(Cue.ON_PLANE) == pytest.approx(0.8)
    assert total.views == 1.25


def test_new_views_displace_old_ones_but_not_what_they_say_nothing_of():
    total = view_of(on_plane=1, sill=1).scaled(MEMORY)
    for _ in range(40):
        total = total.joined(view_of(on_plane=0))
    assert total.views == pytest.approx(MEMORY)
    assert total.mean(Cue.ON_PLANE) < 0.01
    assert total.mean(Cue.SILL) == 1


def test_a_cue_that_was_not_measured_differs_from_one_that_is_zero():
    assert not np.array_equal(view_of(sill=0).features(), Evidence().features())


def test_leaving_the_network_out_keeps_the_depth_and_the_original():
    evidence = view_of(detected=1, sill=0.5)
    assert np.array_equal(evidence.without_network().features(), view_of(sill=0.5).features())
    assert evidence.mean(Cue.DETECTED) == 1
