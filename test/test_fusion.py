"""The point of it all, through a mapper that is not ours and with the model that ships."""

import runpy
from types import SimpleNamespace

import pytest

from support.data import ROOT


@pytest.mark.slow
def test_octomap_loses_the_phantom_room_and_keeps_the_doorway(pipeline):
    pytest.importorskip("octomap", reason="it has no wheel for this machine")
    script = SimpleNamespace(**runpy.run_path(ROOT / "scripts" / "fused_walk.py"))
    maps = script.fuse(script.PASSING, pipeline)
    assert maps.phantom(maps.raw) > 10
    assert maps.phantom(maps.corrected) < 0.05 * maps.phantom(maps.raw)
    assert script.mirror_occupied(maps.raw) < 0.05
    assert script.mirror_occupied(maps.corrected) > 0.95
    assert script.doorway_free(maps.corrected) > 0.98
