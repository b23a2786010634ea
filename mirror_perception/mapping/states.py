"""Moves a surface between its states, by what the classifier makes of its evidence."""

from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.mapping.classifier import Classifier
from mirror_perception.mapping.evidence import Cue, Evidence
from mirror_perception.mapping.surface import MOST_TRUST, Surface

LIKELY = 1 / 2
"""A detection is solid at once from here on. A false wall counts as much as a missed mirror."""
SURE = 0.93
_SYMMETRIC = 0.35
"""By how much found twins must lead missing ones, to bear a mirror out."""
_SEEN_WELL = 0.5
"""The log-odds that a cell needs to be confirmed with its surface."""
_DOUBTFUL = 0.25
"""Below this, a view speaks against a confirmed surface."""
FEWEST_VIEWS = 2.5
"""Good views that it takes to confirm a surface."""
_LIFETIME = 1.0
"""Seconds of clear views for which a detection lasts, unless it is repeated or confirmed."""
_OPEN_FOR = 600.0
"""Seconds for which a surface that has opened is still listed."""


def weigh(surface: Surface, latest: Evidence, is_detected: bool, classify: Classifier) -> None:
    """Takes in a view's evidence. `is_detected` says whether the network proposed it there."""
    chances = classify(latest)
    if is_detected and not surface.is_solid and chances.barrier > SURE:
        # A mirrored door has been shut. What was seen while it was open no longer holds.
        surface.evidence = Evidence()
    surface.detections += is_detected
    surface.evidence = surface.evidence.joined(latest)
    surface.chances = classify(surface.evidence)
    if surface.state is SurfaceState.CONFIRMED:
        _weigh_confirmed(surface, latest, chances.barrier, classify)
        return
    # Earlier views overrule this one only where they show a way for the robot.
    is_way = surface.chances.opening > surface.chances.solid
    if max(surface.chances.at_first_sight, 0 if is_way else chances.at_first_sight) < LIKELY:
        if surface.state is SurfaceState.TENTATIVE:
            surface.state = SurfaceState.CANDIDATE
    elif is_detected:
        surface.state = SurfaceState.TENTATIVE
        surface.lifetime = _LIFETIME
    confirm_if_sure(surface)


def confirm_if_sure(surface: Surface) -> None:
    evidence = surface.evidence
    if not surface.has_plane or evidence.views < FEWEST_VIEWS or surface.chances.barrier < SURE:
        return
    if surface.chances.reflector > SURE and is_supported(evidence, surface.detections > 0):
        kind = Kind.MIRROR
    elif is_seen_as_glass(surface) and evidence.mean(Cue.SILL) > SURE:
        # Without a sill it could be a door.
        kind = Kind.GLASS
    else:
        return
    # At a glance, a few pixels of a mask can reach metres along a wall.
    grid = surface.grid
    grid = grid.with_glass((grid.glass > 0) & (grid.glass < _SEEN_WELL), 0)
    if grid.pieces:
        surface.grid = grid
        surface.largest_outline = grid.pieces[0]
        surface.kind = kind
        surface.state = SurfaceState.CONFIRMED
        surface.trust = MOST_TRUST / 2


def is_supported(evidence: Evidence, is_detected: bool) -> bool:
    """Whether the depth bears a mirror out. A network's word needs only that it is no doorway."""
    return evidence.symmetry > _SYMMETRIC or (is_detected and evidence.footing > 1 / 2)


def is_undecided(surface: Surface, latest: Evidence, is_detected: bool) -> bool:
    """Whether more views like the latest could confirm it, or end it while it is tentative."""
    is_young = surface.evidence.views < FEWEST_VIEWS and surface.chances.reflector > LIKELY
    is_young &= is_detected or surface.evidence.symmetry > 0
    is_gaining = is_young and surface.has_plane and latest.views > 1 / 2
    return is_gaining or (surface.state is SurfaceState.TENTATIVE and not is_detected)


def is_ruled_out(surface: Surface) -> bool:
    """Whether it is a candidate that several views have spoken against."""
    if surface.is_listed or surface.evidence.views < FEWEST_VIEWS:
        return False
    lacks_symmetry = not surface.detections and surface.evidence.symmetry <= 0
    return lacks_symmetry or surface.chances.barrier < 1 - SURE


def is_seen_as_glass(surface: Surface) -> bool:
    """Whether a network takes it for glass, and the depth shows a hole in a frame."""
    mean = surface.evidence.mean
    return min(mean(Cue.DETECTED_AS_GLASS), mean(Cue.FRAMED) ** 2, 1 - mean(Cue.ON_PLANE)) > 1 / 2


def open_up(surface: Surface) -> None:
    """It is gone, for now. It keeps its id and its outline, in case it is a door."""
    was_confirmed = surface.state in (SurfaceState.CONFIRMED, SurfaceState.OPEN)
    surface.state = SurfaceState.OPEN if was_confirmed else SurfaceState.CANDIDATE
    surface.lifetime = _OPEN_FOR
    surface.evidence = Evidence()


def _weigh_confirmed(
    surface: Surface, latest: Evidence, barrier: float, classify: Classifier
) -> None:
    """Only the depth can speak against it: a network may never see what a survey has found."""
    by_depth = max(barrier, classify(latest.without_network()).barrier)
    if by_depth < _DOUBTFUL:
        surface.trust -= latest.views
    elif by_depth > 1 / 2:
        surface.trust = min(surface.trust + latest.views, MOST_TRUST)
    if surface.trust <= 0:
        open_up(surface)
        surface.evidence = latest
    elif surface.kind is Kind.GLASS and surface.chances.reflector > SURE:
        surface.kind = Kind.MIRROR
