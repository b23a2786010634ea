"""Groups the detections of all keyframes into planes that may be mirrors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import transformed
from mirror_perception.correction.lidar import BeamCaster, Beams
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.barrier import Barrier
from mirror_perception.mapping.grid import PANE_GAP
from mirror_perception.mapping.surface import Surface, flattened, pose_on
from mirror_perception.survey.keyframes import Detection, Fit, Keyframe
from mirror_perception.survey.views import FARTHEST

_UP = np.array([0, 0, 1.0])
_PARALLEL, _UPRIGHT = np.cos(np.radians(20)), np.sin(np.radians(5))
_SAME_PLANE = 0.06, 0.03
"""Metres, and a share of the range."""
_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Placed:
    """A detection in the world."""

    keyframe: Keyframe
    detection: Detection

    @property
    def outline(self) -> Array:
        """Without the corners that run far off along a plane that is seen at a glance."""
        outline = self.detection.outline
        return transformed(outline[outline[:, 2] < 1.5 * FARTHEST], self.keyframe.pose)

    @property
    def normal(self) -> Array:
        return np.asarray(self.keyframe.pose[:3, :3] @ self.detection.normal)

    def overlaps(self, surface: Surface) -> bool:
        corners, (low, high) = flattened(self.outline, surface.pose)[:, :2], surface.bounds
        return bool((corners.max(axis=0) > low).all() and (corners.min(axis=0) < high).all())


@dataclass(frozen=True, eq=False)
class Hypothesis:
    pose: Array
    """4x4, as a surface's."""
    members: list[Placed]

    @property
    def bounds(self) -> Array:
        """(2, 2): the lowest and the highest u and v of the members."""
        points = flattened(np.vstack([each.outline for each in self.members]), self.pose)[:, :2]
        return np.array([points.min(axis=0), points.max(axis=0)])


class Hypotheses:
    """They come the best fit first, so that what a mirror explains can be taken out of the rest."""

    def __init__(self, placed: Sequence[Placed]) -> None:
        near = (each for each in placed if each.detection.outline[:, 2].min() < FARTHEST)
        self._all = sorted(near, key=lambda each: -each.detection.weight)
        self._centres = np.array([each.outline.mean(axis=0) for each in self._all]).reshape(-1, 3)
        self._cameras = np.array([each.keyframe.position for each in self._all]).reshape(-1, 3)
        self.waiting = np.ones(len(self._all), bool)

    def __iter__(self) -> Iterator[Hypothesis]:
        while self.waiting.any():
            seed = int(self.waiting.argmax())
            first, members = self._all[seed], [seed]
            self.waiting[seed] = False
            found = Hypothesis(pose_on(self._centres[seed], first.normal, _UP), [first])
            for _ in range(_ROUNDS):
                if not (new := self._agreeing(found)):
                    break
                self.waiting[new], members = False, members + new
                group = [self._all[number] for number in members]
                found = Hypothesis(_refitted(found.pose, group), group)
            yield Hypothesis(_upright(found.pose), found.members)

    def explain(self, mirror: Surface) -> None:
        """Takes out the detections that were of a mirror, or in it, but were fitted elsewhere."""
        ranges = np.linalg.norm(rays := self._centres - self._cameras, axis=1)
        beams = Beams(self._cameras, rays / ranges[:, None])
        hits = BeamCaster([Barrier.of(mirror)]).first_hits(beams, 1.25 * ranges + 0.3)
        self.waiting &= ~np.isfinite(hits) | (flattened(self._cameras, mirror.pose)[:, 2] < 0)

    def _agreeing(self, found: Hypothesis) -> list[int]:
        (low, high), agreeing = found.bounds + np.array([[-PANE_GAP], [PANE_GAP]]), []
        ranges = np.linalg.norm(self._centres - self._cameras, axis=1)
        allowed, local = (
            _SAME_PLANE[0] + _SAME_PLANE[1] * ranges,
            flattened(self._centres, found.pose),
        )
        is_near = (np.abs(local[:, 2]) < allowed) & (
            np.abs(local[:, 0]) < high[0] - low[0] + FARTHEST
        )
        in_front = flattened(self._cameras, found.pose)[:, 2] > 0
        for number in np.flatnonzero(self.waiting & is_near & in_front).tolist():
            each = self._all[number]
            corners = flattened(each.outline, found.pose)
            touches = (corners[:, :2].max(axis=0) > low) & (corners[:, :2].min(axis=0) < high)
            # A sliver's direction is poorly known, but all of it is near the right plane.
            is_parallel = each.normal @ found.pose[:3, 2] > _PARALLEL or np.ptp(corners[:, 2]) < 0.2
            if touches.all() and is_parallel and np.abs(corners[:, 2]).mean() < allowed[number]:
                agreeing.append(number)
        return agreeing


def _refitted(pose: Array, members: Sequence[Placed]) -> Array:
    """The plane through the rims of all, which outliers do not move."""
    fitted = [each for each in members if each.detection.fit is not Fit.RIM]
    if not fitted:
        return pose
    rims = [transformed(each.detection.support, each.keyframe.pose) for each in fitted]
    counts, shares = np.array([len(rim) for rim in rims]), [e.detection.weight for e in fitted]
    local = flattened(np.vstack(rims), pose)
    design, slopes = np.column_stack([local[:, :2], np.ones(len(local))]), np.zeros(3)
    for scale in (0.1, 0.05, 0.03):
        errors = (local[:, 2] - design @ slopes) / scale
        weights = np.repeat(shares / counts, counts) / (1 + np.square(errors))
        weighted = design.T * weights / weights.sum()
        # What the rims leave open, such as the tilt above one straight edge, stays as it was.
        slopes = np.linalg.solve(
            weighted @ design + np.diag([1e-4, 1e-4, 0]), weighted @ local[:, 2]
        )
    middle = np.average(design, axis=0, weights=weights)
    centre = transformed(np.array([*middle[:2], middle @ slopes]), pose)
    return pose_on(centre, pose[:3, :3] @ unit(np.array([*-slopes[:2], 1])), _UP)


def _upright(pose: Array) -> Array:
    normal = pose[:3, 2]
    return (
        pose_on(pose[:3, 3], unit(normal * (1, 1, 0)), _UP) if abs(normal[2]) < _UPRIGHT else pose
    )
