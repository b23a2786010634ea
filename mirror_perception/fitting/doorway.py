"""Tells a doorway from a mirror that reaches the floor."""

from typing import Literal

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.floor import find_floor, heights
from mirror_perception.fitting.plane_fit import Fit
from mirror_perception.fitting.readings import Readings, unit
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_perception.fitting.symmetry import twin_pixels, twin_votes

_SAMPLES = 1200
_LEAST_FLOOR = 0.01
"""The share of a doorway in which the floor shows, at least `_LEAST_REACH` metres behind it."""
_LEAST_REACH = 0.3
_HIGHEST_SILL = 0.02
"""Metres. Anything higher across the foot of an opening is a frame or a wall."""
_PROBES = np.array([-0.03, 0, 0.01, 0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.25])
"""Heights above the floor at which the foot of the opening is read."""
_MOST_LEAN = np.sin(np.radians(4))
_THINNEST_WALL, _THICKEST_WALL = 0.06, 0.3
_FACE = slice(10, 16)
"""Of a line across the rim: the part just outside the border."""
_SURE = 0.9
_FEWEST_VOTES = 10
_STEEP = 0.013
"""Of the depth, per step. Such readings are the blur of an edge, and have no twin."""
_DIMMING = (0.78, 0.955)
"""A mirror's image of the floor is a little darker than the floor."""


def is_doorway(fit: Fit, sampled: SampledFrame, color: Array) -> bool:
    """Whether the floor runs into the region, with no mirror symmetry to explain it."""
    if not len(fit.planes):
        return False
    plane, pixels = fit.planes[0], fit.region.sample(_SAMPLES)
    if (floor := find_floor(sampled)) is None:
        leaves_view = fit.region.hull[:, 1].max() > len(sampled.mask) - 3 * sampled.step
        return bool(leaves_view) and _has_jamb(fit, pixels, sampled)
    inside = sampled.read(*pixels)
    on_floor = _on_floor(inside, floor) & (inside.behind(plane) > 2)
    deep = inside.points @ plane - 1 > _LEAST_REACH * np.linalg.norm(plane)
    # A wall passes through the floor's level too, but does not slope as the floor does.
    above, below = (sampled.read(pixels[0] + way * 5 * sampled.step, pixels[1]) for way in (-1, 1))
    slope = (below.inverse - above.inverse) / ((below.rays - above.rays) @ floor + 1e-9)
    if (
        np.mean(on_floor & deep & (np.abs(slope - 1) < 0.4)) < _LEAST_FLOOR
        or (foot := _foot(fit, floor, sampled)) == "closed"
    ):
        return False

    # Any upright plane mirrors the floor onto itself, so only other things can vote.
    found, missing = _votes(pixels[0][~on_floor], pixels[1][~on_floor], plane, sampled)
    # A jamb is thin, but tells most: mirrored, it would stand out from the wall.
    edges = fit.rim.across[fit.rim.across.valid]
    missing += _votes(*sampled.camera.project(edges.rays), plane, sampled)[1]
    if foot == "unseen":
        # A wrong plane breaks the symmetry of a true mirror too.
        broken = fit.confidence > _SURE and missing > 2 * _FEWEST_VOTES + found
        return broken or _has_jamb(fit, pixels, sampled)
    if missing > _FEWEST_VOTES + 0.02 * found:
        return True
    leans = abs(unit(plane) @ unit(floor)) > _MOST_LEAN
    if found >= _FEWEST_VOTES or leans:
        return False
    blurred_jamb = twin_votes(edges, plane[None], sampled)[1].sum() > _FEWEST_VOTES
    if blurred_jamb or _has_reveal(fit, floor):
        return True
    return not _may_be_image(inside[on_floor], plane, sampled, color)


def _has_jamb(fit: Fit, pixels: tuple[Array, Array], sampled: SampledFrame) -> bool:
    """Whether a tall side runs straight back into the wall, with no twin that stands out."""
    if not fit.established:
        return False
    plane, sharp = fit.planes[0], _unblurred(*pixels, sampled)
    if (
        np.sum(sharp.points @ plane - 1 > 2 * _THICKEST_WALL * np.linalg.norm(plane))
        < len(sharp) / 3
    ):
        return False
    across = unit(np.cross(sampled.axes[0], plane))
    points = sharp.points[twin_votes(sharp, plane[None], sampled)[1][0]]
    side, height, back = (points @ np.array([across, sampled.axes[0], unit(plane)]).T).T
    near = back - 1 / np.linalg.norm(plane) < _THICKEST_WALL
    if near.sum() < _FEWEST_VOTES:
        return False
    lined_up = np.abs(side[near, None] - side[near]) < 0.015
    jamb = np.flatnonzero(near)[lined_up[lined_up.sum(axis=1).argmax()]]
    tall, deep = np.ptp(height[jamb]) > 0.5, np.ptp(back[jamb]) > 0.05
    return bool(len(jamb) >= _FEWEST_VOTES and tall and deep)


def _has_reveal(fit: Fit, floor: Array) -> bool:
    """Whether most of one side runs back into the wall, and ends within a wall's thickness. Far
    off, that is all that shows of a jamb. Beside frameless glass the wall is flat."""
    plane, lines = fit.planes[0], fit.rim.across
    back = (lines.points @ plane - 1) / np.linalg.norm(plane)
    near = (np.abs(back) < _THICKEST_WALL) & ~_on_floor(lines, floor)
    face = np.where(near, back, np.inf)[:, _FACE].min(axis=1, keepdims=True)
    in_wall = near & (back - face > np.fmax(_THINNEST_WALL, lines.slack / lines.inverse**2))
    sideways = fit.rim.outward @ unit(floor[1::-1] * (1, -1))
    sides = (in_wall[way * sideways > 0.9].any(axis=1) for way in (-1, 1))
    return any(len(side) >= _FEWEST_VOTES and side.mean() > 0.6 for side in sides)


def _on_floor(readings: Readings, floor: Array) -> Array:
    return np.asarray(np.abs(heights(readings, floor)) < 0.03 + 0.01 / readings.inverse)


def _foot(fit: Fit, floor: Array, sampled: SampledFrame) -> Literal["open", "closed", "unseen"]:
    """What there is where the region's plane meets the floor."""
    plane, rim = fit.planes[0], fit.rim
    lower_edge = (rim.outward @ unit(floor[:2]) > 0.7) & (np.abs(rim.edge.behind(plane)) < 1.5)
    if (lower_edge & (heights(rim.edge, floor) > 0.12)).sum() > 0.08 * len(rim):
        return "closed"

    glass = fit.glass.rays[::3] / (fit.glass.rays[::3] @ plane)[:, None]
    fall = unit(unit(floor) - unit(plane) * (unit(plane) @ unit(floor)))
    feet = glass + fall * ((1 - glass @ floor) / max(fall @ floor, 1e-3))[:, None]
    probes = feet - _PROBES[:, None, None] * fall
    lines = sampled.read(*sampled.camera.project(np.maximum(probes, (-np.inf, -np.inf, 0.01))))
    behind, rises = lines.behind(plane), heights(lines, floor)
    visible = behind > -4
    seen = visible.mean(axis=1) > 0.15
    before = np.median(rises[0, visible[0]]) if seen[0] else 0.0
    rises = np.where(behind < 3, rises - before, 0)
    highest = max(_HIGHEST_SILL, 0.4 * float(sampled.tolerance(np.median(feet[:, 2]))))
    if any(np.median(rises[row, visible[row]]) > highest for row in np.flatnonzero(seen)):
        return "closed"
    return "open" if seen[:3].any() else "unseen"


def _votes(rows: Array, columns: Array, plane: Array, sampled: SampledFrame) -> tuple[int, int]:
    """How many of the pixels have a real twin, and how many have empty space in its place."""
    found, missing = twin_votes(_unblurred(rows, columns, sampled), plane[None], sampled)
    return int(found.sum()), int(missing.sum())


def _unblurred(rows: Array, columns: Array, sampled: SampledFrame) -> Readings:
    steps = 2 * sampled.step * np.array([(0, 0, 0, 1, -1), (0, 1, -1, 0, 0)])[..., None]
    around = sampled.read(rows + steps[0], columns + steps[1])
    change = np.fmax.reduce(np.abs(around.inverse / around.inverse[0] - 1)) / 2
    return around[0][change < _STEEP]


def _may_be_image(floor: Readings, plane: Array, sampled: SampledFrame, color: Array) -> bool:
    """Whether the floor behind the plane looks like its twin in a mirror, or cannot be compared."""
    rows, columns, depths = (values[0] for values in twin_pixels(floor, plane[None], sampled))
    seen = np.abs(sampled.metres[rows, columns] / depths - 1) < 0.05
    if seen.sum() < _FEWEST_VOTES:
        return True
    scale = np.divide(color.shape[:2], sampled.mask.shape)[:, None]
    own = sampled.clamp(*sampled.camera.project(floor.rays[seen]))[:2]
    image, twin = (
        color[tuple((pixels * scale).astype(int))] + 1.0
        for pixels in (np.array(own), np.array([rows[seen], columns[seen]]))
    )
    # Light that fades into another room does so gradually. A mirror dims near and far alike.
    ratios = (image / twin)[np.argsort(floor.points[seen] @ plane)]
    near, middle, _ = (np.median(part) for part in np.array_split(ratios, 3))
    return bool(_DIMMING[0] < near < _DIMMING[1] and abs(near - middle) < 0.05)
