"""Runs the map's estimator over a recording, and lists what it holds at the end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import IN_OPENING, NEAR_OPENING, Kind
from mirror_perception.core.pose import Pose
from mirror_perception.mapping import states
from mirror_perception.mapping.entries import surface_of
from mirror_perception.mapping.map_format import Document
from mirror_perception.mapping.passage import passage_through
from mirror_perception.mapping.surface import LEAST_SLACK, Surface
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.survey.rays import RayBundle
from mirror_perception.survey.recording import Recording
from mirror_perception.survey.views import covered

_KEYFRAMES = 1024
_PASSES = "Mapping", "Checking"
"""In the second, each view is tested against the room as the whole drive saw it."""
_SMALLEST = 0.04
"""Square metres, of a surface that is listed but not accepted."""


class Verdict(Enum):
    ACCEPTED = "accepted"
    DOUBTFUL = "doubtful"
    REJECTED = "rejected"


@dataclass(frozen=True, eq=False)
class Finding:
    surface: Surface
    verdict: Verdict
    reason: str


def find_mirrors(recording: Recording, earlier: Document) -> list[Finding]:
    """The found surfaces of an `earlier` map keep their ids. Each has a finding, unless it has
    become part of another."""
    surface_map = SurfaceMap(earlier.frame, _KEYFRAMES, most_drift=LEAST_SLACK)
    store = surface_map.store
    for number, entry in earlier.found.items():
        store.take_found(number, entry)
    store.take_declared([each for each in earlier.declared if each.kind is not Kind.OPENING])
    for title in _PASSES:
        _replay(recording, surface_map, title)
    for surface in (each for each in store if each.is_confirmed and each in store):
        store.drop_reflections(surface)

    declared = (surface_of(each, 0, earlier.frame) for each in earlier.declared)
    openings = [each for each in declared if each.kind is Kind.OPENING]
    listed = filter(None, (_finding(each) for each in store if not each.is_declared))
    findings = [_overruled(each, recording.paths, openings) for each in listed]
    confirmed = [each for each in store if each.is_confirmed or each.is_declared]
    for number, entry in earlier.found.items():
        surface = surface_of(entry, number, earlier.frame)
        if sum(covered(surface, each) for each in confirmed) < 1 / 2:
            findings = [each for each in findings if each.surface.id != number]
            findings.append(Finding(surface, Verdict.REJECTED, "it is no longer there"))
    return findings


def _replay(recording: Recording, surface_map: SurfaceMap, title: str) -> None:
    for item in tqdm(recording.timeline, title, unit="view", leave=False):
        if isinstance(item, RayBundle):
            surface_map.add_scan(Pose(item.pose, surface_map.frame), item.ends.read()[1])
            continue
        view = item.view(surface_map.frame)
        surface_map.move_to(view.pose, view.stamp)
        surface_map.update(view, item.proposals(view))


def _finding(surface: Surface) -> Finding | None:
    """None for what is not worth a look, such as a doorway that no network took for a mirror."""
    if surface.is_confirmed and (surface.kind is Kind.MIRROR or surface.is_stored):
        return Finding(surface, Verdict.ACCEPTED, "the depth bears it out")
    if not surface.has_plane or surface.grid.area < _SMALLEST or surface.evidence.views < 1:
        return None
    if surface.chances.reflector > states.LIKELY and not surface.is_confirmed:
        reason = "the depth passes through it, as it would at a window, and does not prove a mirror"
        return Finding(surface, Verdict.DOUBTFUL, reason)
    if surface.is_confirmed or states.is_seen_as_glass(surface):
        reason = "the network sees glass here, and the depth passes through it"
        return Finding(replace(surface, kind=Kind.GLASS), Verdict.DOUBTFUL, reason)
    if surface.detections > len(_PASSES):
        return Finding(surface, Verdict.REJECTED, "what it shows is not the room before it")
    return None


def _overruled(finding: Finding, paths: Sequence[Array], openings: Sequence[Surface]) -> Finding:
    surface = finding.surface
    if any(covered(surface, each, NEAR_OPENING) > 1 / 2 for each in openings):
        return Finding(surface, Verdict.REJECTED, IN_OPENING)
    if any(passage_through(surface, path) is not None for path in paths):
        return Finding(surface, Verdict.REJECTED, "the robot drove through it")
    return finding
