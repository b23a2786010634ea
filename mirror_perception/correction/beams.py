"""The scan's beams, and the nearest reading of each in a band of heights above the floor."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images, size_of
from mirror_perception.core.pose import CameraMount
from mirror_perception.correction.specks import is_speck

FIRST_ANGLE, STEP, BEAMS = -math.pi / 2, math.radians(0.5), 361
"""The same for every camera and mount: SLAM takes a laser's layout from its first scan."""
NEAREST = 0.05
_RISE = 0.015
"""Of the band's bottom, per metre of range. Far floor is noisy, and a robot rocks."""
_ENOUGH_PIXELS = 640 * 480
"""They give each beam about four columns."""
_SPECKS_AT_ONCE = (1, 16, 64, 256)


@dataclass(frozen=True)
class Band:
    """Metres."""

    lowest: float
    highest: float
    farthest: float
    nearest: float = 0.0
    """What is nearer is the robot itself."""

    def bottom_at(self, ranges: Array) -> Array:
        return np.asarray(self.lowest + _RISE * ranges)


def beam_of(ahead: Array, left: Array) -> Array:
    """It may be outside the scan."""
    return np.asarray(np.rint((np.arctan2(left, ahead) - FIRST_ANGLE) / STEP).astype(np.int16))


def nearest_readings(metres: Array, camera: Camera, mount: CameraMount, band: Band) -> Array:
    """(2, BEAMS): the level range and the height above the floor; Inf and NaN if there is none."""
    if (step := round((metres.size / _ENOUGH_PIXELS) ** 0.5)) > 1:
        metres = _nearest_rows(_nearest_rows(metres, step).T, step).T
        camera = camera.resized(size_of(metres))
    table, found = _table(camera, mount, band), np.full((2, BEAMS), [[np.inf], [np.nan]])
    depth = metres.take(table.pixels)
    with np.errstate(over="ignore", invalid="ignore"):
        ranges = depth * table.reach
        ranges[~((depth >= table.enters) & (depth <= table.leaves))] = np.inf

    def nearest(span: slice, count: int) -> Array:
        if count == 1:
            return np.array([span.start + ranges[span].argmin()])
        order = ranges[span].argpartition(np.arange(count := min(count, len(ranges[span]))))
        return np.asarray(span.start + order[:count])

    pending = table.spans
    for count in _SPECKS_AT_ONCE:
        if not pending:
            break
        places = np.concatenate([nearest(span, count) for span in pending])
        places = places[np.isfinite(ranges[places])]
        specks = is_speck(metres, camera, table.pixels[places])
        beams, wrong = table.beams[places], np.zeros(BEAMS, int)
        np.add.at(wrong, beams, specks)
        # So many specks in one beam are something, such as a net.
        real = places[~specks | (wrong[beams] == _SPECKS_AT_ONCE[-1])][::-1]
        found[:, table.beams[real]] = ranges[real], depth[real] * table.up[real] + mount.height
        ranges[places[specks]] = np.inf
        is_open = (wrong == count) & np.isinf(found[0])
        pending = [span for span in pending if is_open[table.beams[span.start]]]
    return found


def _nearest_rows(metres: Array, step: int) -> Array:
    """The nearest reading of each `step` rows, so that nothing thin is lost."""
    nearest = metres[::step].copy(order="K")
    for rows in (metres[start::step] for start in range(1, step)):
        np.fmin(nearest[: len(rows)], rows, out=nearest[: len(rows)])
    return nearest


@dataclass(frozen=True, eq=False)
class _Table:
    """Pixels whose rays meet the band, sorted by beam, so that a frame costs a few passes."""

    pixels: Array
    beams: Array
    reach: Array
    up: Array
    """Of each: its level range, and its rise, per metre of depth."""
    enters: Array
    leaves: Array
    """The depths between which its ray is in the band."""
    spans: list[slice]
    """Of each beam that has pixels."""


@lru_cache(maxsize=1)
def _table(camera: Camera, mount: CameraMount, band: Band) -> _Table:
    assert mount.height is not None
    x, y = (rays.ravel() for rays in ray_images(camera))
    ahead, left, up = (a * x + b * y + c for a, b, c in mount.rotation.tolist())
    beams = beam_of(ahead, left)
    pixels = np.argsort(beams, kind="stable")
    pixels = pixels[slice(*np.searchsorted(beams[pixels], (0, BEAMS)))]
    reach, up, beams = np.hypot(ahead, left)[pixels], up[pixels], beams[pixels]

    low, high = band.lowest - mount.height, band.highest - mount.height
    with np.errstate(divide="ignore", invalid="ignore"):
        enters, leaves = band.nearest / reach, band.farthest / reach
        # Each bound is slope * depth >= limit.
        for slope, limit in ((up - _RISE * reach, low), (-up, -high)):
            crossing = limit / slope
            enters = np.where(slope >= 0, np.fmax(enters, crossing), enters)
            leaves = np.where(slope < 0, np.fmin(leaves, crossing), leaves)
    can_meet = enters <= leaves
    pixels, beams, reach, up, enters, leaves = (
        each[can_meet] for each in (pixels, beams, reach, up, enters, leaves)
    )
    starts = np.flatnonzero(np.diff(beams, prepend=-1)).tolist()
    spans = list(map(slice, starts, [*starts[1:], len(beams)]))
    return _Table(pixels, beams, reach, up, enters, leaves, spans)
