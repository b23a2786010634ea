"""Measures each place that may be a mirror in all its views, and decides whether it is one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from tqdm import tqdm

from mirror_perception.core.pose import rigid
from mirror_perception.correction.lidar import BeamCaster, Beams
from mirror_perception.mapping.alignment import find_wall
from mirror_perception.mapping.barrier import Barrier
from mirror_perception.mapping.entries import wall_margins
from mirror_perception.mapping.grid import MARGIN
from mirror_perception.mapping.surface import Surface
from mirror_perception.survey.hypotheses import Hypotheses, Hypothesis, Placed
from mirror_perception.survey.keyframes import Fit, Keyframe
from mirror_perception.survey.recording import Recording
from mirror_perception.survey.symmetry import Twins
from mirror_perception.survey.verdicts import Evidence, Verdict, judge, overrule
from mirror_perception.survey.views import SAME_PLACE, covered, lattice, project, spread
from mirror_perception.survey.votes import Votes, corners_within, rectangle
from mirror_perception.survey.walls import walls_in

COVERED = 0.7
"""The share of a surface that must lie in another, to be the same."""
_JUDGED = 0.3, 0.15
"""A view judges a surface if it sees through this share of it, or these square metres."""
_RAGGED = 0.3
"""The share of its area for which an outline that is no rectangle counts."""
_LEAST_WALL = 0.12
_PROUD = 0.015
"""Metres by which a mirror usually stands before its wall."""
_STRETCH, _FEWEST_OF_A_WALL = 8.0, 3
"""Metres of a wall that are looked at together, and the views that must have shown it."""


@dataclass(frozen=True, eq=False)
class Finding:
    surface: Surface
    verdict: Verdict
    reason: str
    evidence: Evidence
    views: Sequence[Keyframe] = ()
    """Those that show it."""


def find_mirrors(recording: Recording, known: Sequence[Surface], frame: str) -> list[Finding]:
    """`known` are the surfaces of an earlier map."""
    keyframes, paths = recording.keyframes, [drive.path for drive in recording.drives]
    findings: list[Finding] = []

    def keep(finding: Finding) -> None:
        if reason := overrule(finding.surface, paths, known):
            finding = replace(finding, verdict=Verdict.REJECTED, reason=reason)
        if _is_news(finding, findings):
            same = [each for each in findings if _are_same(each, finding)]
            hits = max(each.evidence.hits for each in (finding, *same))
            finding = replace(finding, evidence=replace(finding.evidence, hits=hits))
            findings[:] = [*(each for each in findings if each not in same), finding]
            if finding.verdict is Verdict.ACCEPTED:
                detected.explain(finding.surface)

    detected = Hypotheses([Placed(view, each) for view in keyframes for each in view.detections])
    for hypothesis in _with_progress(detected, "Measuring"):
        for finding in _of_detections(hypothesis, recording, frame):
            keep(finding)
    mirrors = _caster(findings)
    walls = Hypotheses(
        [Placed(view, each) for view in keyframes for each in walls_in(view, mirrors)]
    )
    for hypothesis in _with_progress(walls, "Searching walls"):
        for finding in _of_wall(hypothesis, recording, frame):
            keep(finding)
    findings = [each for each in findings if not _is_reflection(each, findings)]
    for finding in (each for each in findings if each.verdict is Verdict.ACCEPTED):
        _describe(finding.surface, finding.views)
    return findings


def _with_progress(hypotheses: Hypotheses, title: str) -> Iterator[Hypothesis]:
    with tqdm(desc=title, total=len(hypotheses.waiting), unit="patch", leave=False) as progress:
        for hypothesis in hypotheses:
            yield hypothesis
            progress.update(np.count_nonzero(~hypotheses.waiting) - progress.n)


def _of_detections(found: Hypothesis, recording: Recording, frame: str) -> list[Finding]:
    bounds = found.bounds
    trial = rectangle(found.pose, bounds + np.array([[-MARGIN], [MARGIN]]), frame)
    votes = Votes.of(trial, recording.keyframes, found.members)
    if pieces := votes.pieces():
        pieces = [_with_free_ends(piece, votes, recording) for piece in pieces]
        return [_judged(piece, found.members, votes, recording) for piece in pieces]
    if len(found.members) < 2 or np.ptp(bounds, axis=0).min() < SAME_PLACE:
        return []
    solid = (
        rectangle(found.pose, bounds, frame),
        Verdict.REJECTED,
        "the depth shows something solid",
    )
    return [Finding(*solid, Evidence(), [each.keyframe for each in found.members])]


def _with_free_ends(piece: Surface, votes: Votes, recording: Recording) -> Surface:
    """Beside a wardrobe the depth passes behind the plane too, so only symmetry shows its ends."""
    widest, bounds = votes.widest(piece), piece.bounds
    is_free = (np.abs(widest.bounds - bounds)[:, 0] > SAME_PLACE) | ~votes.is_walled(piece)
    if not is_free.any():
        return piece
    twins = Twins.of(widest, _showing(widest, votes), recording)
    bounds[is_free, 0] = twins.ends(bounds[:, 0])[is_free]
    is_same = np.allclose(bounds, piece.bounds) or np.ptp(bounds[:, 0]) < SAME_PLACE
    return piece if is_same else votes.reshaped(piece, corners_within(bounds))


def _showing(surface: Surface, votes: Votes) -> list[Keyframe]:
    through = votes.shares(surface.outline)[0]
    shows = (through > _JUDGED[0]) | (through * surface.grid.area > _JUDGED[1])
    return list(compress(votes.views, shows))


def _of_wall(wall: Hypothesis, recording: Recording, frame: str) -> Iterator[Finding]:
    if len(wall.members) < _FEWEST_OF_A_WALL:
        return
    ((left, low), (right, high)), pose = wall.bounds, wall.pose @ rigid((0, 0, 0), (0, 0, _PROUD))
    for start in np.arange(left, max(right - _STRETCH / 2, left + 0.1), _STRETCH / 2):
        bounds = np.array([(start, low), (min(start + _STRETCH, right), high)])
        votes = Votes.of(rectangle(pose, bounds, frame), recording.keyframes, [])
        findings = (_judged(hole, [], votes, recording) for hole in votes.holes())
        yield from (each for each in findings if _is_worth_listing(each))


def _is_worth_listing(hole: Finding) -> bool:
    """Most holes in a wall are doorways, and a ragged one is a gap between two things."""
    is_plain = len(hole.surface.outline) == 4 and hole.verdict is Verdict.DOUBTFUL
    return is_plain or hole.verdict is Verdict.ACCEPTED


def _judged(
    surface: Surface, members: Sequence[Placed], votes: Votes, recording: Recording
) -> Finding:
    (through, found), views = votes.shares(surface.outline), _showing(surface, votes)
    hits = set(compress(votes.views, found > 0.5 * through)).intersection(views)
    own = [each.detection for each in members if each.overlaps(surface)]
    twins = Twins.of(surface, views, recording)
    evidence = Evidence(
        hits=len(hits),
        views=sum(view.is_clear or view in hits for view in views),
        planes=sum(each.fit is Fit.PLANE for each in own),
        doorways=sum(each.fit is Fit.DOORWAY for each in own),
        detections=len(own),
        twins=twins.share,
        telling_twins=int(twins.is_telling.sum()),
        sill=votes.sill(surface),
    )
    surface.confidence = max((each.confidence for each in own), default=twins.share or 0.0)
    return Finding(surface, *judge(evidence), evidence, views)


def _is_news(finding: Finding, findings: Sequence[Finding]) -> bool:
    """Whether it is of a new place, settles a doubt, shows much more of a mirror, or gives a
    ragged one its plain outline."""
    same = [each for each in findings if _are_same(each, finding)]
    mirrors = [each.surface for each in same if each.verdict is Verdict.ACCEPTED]
    areas = (each.grid.area * (1 if len(each.outline) == 4 else _RAGGED) for each in mirrors)
    is_better = COVERED * finding.surface.grid.area > max(areas, default=0)
    return not same or (finding.verdict is Verdict.ACCEPTED and is_better)


def _are_same(first: Finding, second: Finding) -> bool:
    pair = first.surface, second.surface
    return max(covered(*pair), covered(*pair[::-1])) > COVERED


def _caster(findings: Sequence[Finding]) -> BeamCaster:
    return BeamCaster([Barrier.of(f.surface) for f in findings if f.verdict is Verdict.ACCEPTED])


def _is_reflection(finding: Finding, findings: Sequence[Finding]) -> bool:
    """Whether it was seen mostly in another mirror."""
    if not finding.views:
        return False
    cameras = np.array([view.position for view in finding.views])
    ranges = np.linalg.norm(rays := lattice(finding.surface).mean(axis=0) - cameras, axis=1)
    others = _caster([each for each in findings if each is not finding])
    hits = others.first_hits(Beams(cameras, rays / ranges[:, None]), ranges - SAME_PLACE)
    return bool(np.isfinite(hits).mean() > COVERED)


def _describe(surface: Surface, views: Sequence[Keyframe]) -> None:
    """What the node needs to know of a saved surface: its wall, and whether it returns readings."""
    middle = lattice(surface).mean(axis=0)
    nearest = sorted(views, key=lambda each: np.linalg.norm(each.position - middle))
    walls, holes = [], []
    for keyframe in spread(nearest[:24], 8):
        seen = project(surface, keyframe)
        if (glass := seen.glass & seen.leaks).any():
            holes.append(seen.view.coarse.wide_holes[glass].mean())
        if wall := find_wall(surface, seen.to_camera, seen.view, 0.08):
            walls.append(wall[1][0])
    surface.holes = float(np.median(holes or [0]))
    # The frames of a wardrobe's doors lie in its plane too, but are nothing to be aligned to.
    if len(walls) > 1 and sorted(wall_margins(surface))[1] >= _LEAST_WALL:
        surface.wall = float(np.clip(np.median(walls), -0.06, 0.06))
