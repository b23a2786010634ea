"""Measures what one view says of a surface. Nothing here decides; the classifier weighs it."""

from collections.abc import Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.floor import is_on_floor
from mirror_perception.fitting.readings import Readings, ramp, unit
from mirror_perception.fitting.symmetry import twin_votes
from mirror_perception.mapping.crossing import WALL_RELIEF
from mirror_perception.mapping.evidence import Cue, Evidence
from mirror_perception.mapping.level import Level
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.proposals import Proposal, Proposals, Source
from mirror_perception.mapping.symmetry import Twins
from mirror_perception.mapping.view import dilated, sample_of, shifted

SAMPLES = 200
_ENOUGH = 30
"""Readings from which a share has its full weight."""
_GOOD_PIXEL = 0.05
"""Metres of the surface. A view whose pixels span more counts for less."""
_GOOD_AREA = 300
"""Coarse pixels. So does a view that shows less."""
_NICHE = 0.5
"""Metres: the depth of a shelf, or of a thick wall."""
_FRAME = 2
_WALL = 5
"""Coarse pixels around the glass in which its frame is looked for, and its wall."""
_FOOT_COLUMNS = 16
_FOOT_PROBES = np.array([-0.04, 0.015, 0.03, 0.05, 0.08, 0.15, 0.3])
"""Heights at which the plane is read. The first is under the floor, so it reads the floor."""
_CLEAR_SILL = 0.06
"""Metres."""
_BODY_PROBES = np.array([0.05, 0.15, 0.25])
"""Metres below the camera at which the robot's reflection is looked for."""
_BLURRED_EDGE = 0.03
"""The change of depth over two steps, as a share of it, that only the blur of an edge has."""


def quality_of(seen: Projection, region: Array) -> float:
    """From 0 to 1: how much a view of this coarse region counts."""
    sizes = seen.pixel_size[region & ~seen.hidden]
    return float(np.minimum(np.square(_GOOD_PIXEL / sizes), 1).sum() / max(len(sizes), _GOOD_AREA))


def measure(seen: Projection, region: Array, own: Sequence[Proposal], found: Proposals) -> Evidence:
    """All the cues that need no other view. `own` are this surface's proposals."""
    evidence = Evidence()
    shown = region & ~seen.hidden
    _of_network(evidence, seen, shown, own, found)
    _of_depth(evidence, seen, shown, found.level)
    _of_lower_edge(evidence, seen, shown, found.level)
    _of_foot(evidence, seen, shown, found.level)
    _of_own_symmetry(evidence, seen, shown, found.level)
    _of_own_reflection(evidence, seen, shown, found.level)
    return evidence


def add_twins(evidence: Evidence, twins: Twins, found: Cue, missing: Cue) -> None:
    checked = twins.is_found | twins.is_missing
    _add_share(evidence, found, twins.is_discriminative, checked)
    _add_share(evidence, missing, twins.is_missing, checked)


def add_colors(evidence: Evidence, twins: Twins, colors: Array) -> None:
    """`colors` are (N, 3), of the readings. Neither cue depends on the exposure."""
    is_known = twins.is_found & np.isfinite(twins.color[:, 0])
    if (count := np.count_nonzero(is_known)) < _ENOUGH / 2:
        return
    logs = np.log(np.array([colors[is_known], twins.color[is_known]]) + _ENOUGH)
    greys = logs.mean(axis=2)
    first, second = unit(greys - greys.mean(axis=1, keepdims=True))
    hues = logs - greys[..., None]
    weight = min(count / _ENOUGH, 1)
    evidence.add(Cue.SAME_PATTERN, max(first @ second, 0), weight)
    evidence.add(Cue.OTHER_HUE, np.sqrt(np.abs(hues[0] - hues[1]).sum(axis=1).mean()), weight)


def _add_share(evidence: Evidence, cue: Cue, part: Array, whole: Array) -> None:
    """Its square root, so that a small share still shows."""
    if count := np.count_nonzero(whole):
        share = np.count_nonzero(part & whole) / count
        evidence.add(cue, share**0.5, min(count / _ENOUGH, 1))


def _of_network(
    evidence: Evidence, seen: Projection, shown: Array, own: Sequence[Proposal], found: Proposals
) -> None:
    detections = [each for each in own if each.source is not Source.HOLE]
    for each in detections:
        evidence.add(Cue.STEPPED_RIM, each.stepped, 1 / len(detections))
        evidence.add(Cue.PLANE_CONFIDENCE, each.confidence, 1 / len(detections))
    if not detections and not (found.has_network and seen.view.is_clear):
        return
    _add_share(evidence, Cue.DETECTED, found.mask_of(own, Source.NETWORK), shown)
    _add_share(evidence, Cue.FAINTLY_DETECTED, found.mask_of(own, Source.FAINT), shown)
    if found.glass is not None and shown.any():
        evidence.add(Cue.DETECTED_AS_GLASS, float(found.glass[shown].mean()))


def _of_depth(evidence: Evidence, seen: Projection, shown: Array, level: Level) -> None:
    coarse = seen.view.coarse
    has_reading = np.isfinite(coarse.metres)
    in_range = has_reading | coarse.inner
    _add_share(evidence, Cue.ON_PLANE, seen.on_plane, shown)
    _add_share(evidence, Cue.NO_READING, ~has_reading, shown & in_range)
    with np.errstate(invalid="ignore"):
        _add_share(evidence, Cue.SHALLOW, seen.distance_behind < _NICHE, shown & seen.through)
    area = np.square(seen.depth[shown] / coarse.camera.fx).sum()
    evidence.add(Cue.SIZE, min(float(area) ** 0.5, 1))

    judged = has_reading & ~seen.hidden & ~level.on_floor
    inner = dilated(shown, _FRAME)
    _add_share(evidence, Cue.FRAMED, seen.on_plane, judged & inner & ~(shown & seen.passes))
    _add_share(evidence, Cue.IN_WALL, seen.on_plane, judged & dilated(shown, _WALL) & ~inner)


def _of_lower_edge(evidence: Evidence, seen: Projection, shown: Array, level: Level) -> None:
    """Below a mirror the depth steps back to the plane. Below a doorway it runs on."""
    right, down = np.rint((_FRAME + 1) * unit(level.down[:2])).astype(int).tolist()
    glass = shown & seen.passes
    below = shifted(seen.distance_behind, (down, right))
    with np.errstate(invalid="ignore"):
        is_near = shifted(~glass, (down, right)) & (np.abs(below) < _NICHE / 2)
        is_step = ~(seen.distance_behind < _NICHE)
    edge = glass & is_near
    is_wall = shifted(seen.on_plane & ~level.on_floor, (down, right))
    _add_share(evidence, Cue.LOWER_EDGE, is_wall & is_step, edge)
    if level.floor is not None and len(pixels := sample_of(edge, _ENOUGH)):
        heights = ramp(level.heights(seen.points(pixels)), 0, _NICHE)
        evidence.add(Cue.LOWER_EDGE_HEIGHT, heights.mean(), min(len(pixels) / _FOOT_COLUMNS, 1))


def _of_foot(evidence: Evidence, seen: Projection, shown: Array, level: Level) -> None:
    """Reads the full image, since a sill may be thinner than a coarse pixel."""
    if level.floor is None:
        return
    normal = np.array(seen.plane.normal)
    fall = unit(level.down - normal * (normal @ level.down))
    glass = seen.points(sample_of(shown, _FOOT_COLUMNS))
    drops = level.heights(glass)[:, None] - _FOOT_PROBES
    readings = _read(seen, glass[:, None] + drops[..., None] * fall)
    behind = -(readings.points @ normal + seen.plane.distance)
    heights = level.heights(readings.points)
    with np.errstate(invalid="ignore"):
        is_floor = is_on_floor(heights, 1 / readings.inverse)
        rises = heights - np.where(is_floor[:, :1], heights[:, :1], 0)
        is_at_plane = np.abs(behind) < 2 * WALL_RELIEF + readings.slack / readings.inverse**2
        is_visible = (is_at_plane | (behind > 0))[:, 1:]
        is_open = (is_floor & (behind > 0))[:, 1:]
    is_seen = is_visible[:, :3].any(axis=1)
    if not is_seen.any():
        return
    sills = (ramp(rises, 0, _CLEAR_SILL) * is_at_plane).max(axis=1)
    runs_in = is_open.sum(axis=1) / np.maximum(is_visible.sum(axis=1), 1)
    evidence.add(Cue.SILL, np.median(sills[is_seen]), is_seen.mean())
    evidence.add(Cue.FLOOR_RUNS_IN, np.median(runs_in[is_seen]), is_seen.mean())


def _of_own_symmetry(evidence: Evidence, seen: Projection, shown: Array, level: Level) -> None:
    """Within one view no pose is off, so the test is fine enough to show a door's jamb: folded,
    it would stand out from the wall."""
    with np.errstate(invalid="ignore"):
        is_behind = (seen.distance_behind > WALL_RELIEF) & ~level.on_floor
        is_shallow = seen.distance_behind < _NICHE / 2
    jambs = dilated(shown) & is_behind & is_shallow
    pixels = [sample_of(each, SAMPLES) for each in (shown & is_behind & ~is_shallow, jambs)]
    sampled = seen.view.sampled
    rows, columns = seen.view.camera.project(seen.view.coarse.rays(np.concatenate(pixels)))
    steps = sampled.step * np.array([0, -2, 2])[:, None]
    lines = sampled.read(rows + steps, columns + steps)
    with np.errstate(invalid="ignore"):
        is_sharp = np.abs(lines.inverse[1:] / lines.inverse[0] - 1).max(axis=0) < _BLURRED_EDGE
    plane = -np.array([seen.plane.normal]) / seen.plane.distance
    found, missing = (votes[0] & is_sharp for votes in twin_votes(lines[0], plane, sampled))

    is_jamb = np.arange(len(rows)) >= len(pixels[0])
    _add_share(evidence, Cue.TWINS_IN_VIEW, found, ~is_jamb)
    _add_share(evidence, Cue.MISSING_IN_VIEW, missing, ~is_jamb)
    if is_jamb.any():
        border = np.count_nonzero(shown) ** 0.5
        jamb_pixels = missing[is_jamb].mean() * np.count_nonzero(jambs)
        evidence.add(Cue.JAMB, min(jamb_pixels / max(border, 1), 1) ** 0.5)


def _of_own_reflection(evidence: Evidence, seen: Projection, shown: Array, level: Level) -> None:
    """The robot appears as far behind a mirror as it is before it, wherever it stands."""
    normal = np.array(seen.plane.normal)
    distance = seen.plane.distance
    body = _BODY_PROBES[:, None] * level.down - 2 * distance * normal
    sides = np.array([0, -_NICHE, _NICHE])[:, None, None] * np.cross(normal, level.down)
    if (body[:, 2] < distance).any():
        return
    rows, columns = np.rint(seen.view.coarse.camera.project(body)).astype(int)
    is_inside = (rows >= 0) & (rows < len(shown)) & (columns >= 0) & (columns < shown.shape[1])
    if not (shown & seen.through)[rows[is_inside], columns[is_inside]].any():
        return
    behind = -(_read(seen, body + sides).points @ normal + distance)
    with np.errstate(invalid="ignore"):
        is_there = np.abs(behind - distance) < _NICHE / 2
    # Furniture can stand at that distance too, but is seldom as narrow. One view proves little.
    evidence.add(Cue.OWN_REFLECTION, np.mean(is_there[0] & ~is_there[1:].any(axis=0)), 1 / 2)


def _read(seen: Projection, points: Array) -> Readings:
    """What the camera measures in the direction of (..., 3) points."""
    ahead = np.maximum(points, (-np.inf, -np.inf, 1e-3))
    return seen.view.sampled.read(*seen.view.camera.project(ahead))
