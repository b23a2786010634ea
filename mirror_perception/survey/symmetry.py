"""Tests what was seen in a surface against the room before it, as other views show that.

Folded back at a mirror, each reading lands on something real. Folded back at a doorway, the next
room lands in mid-air.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_limits
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import transformed
from mirror_perception.correction.lidar import BeamCaster
from mirror_perception.mapping.barrier import Barrier
from mirror_perception.mapping.surface import Surface, flattened
from mirror_perception.mapping.view import eroded
from mirror_perception.survey.keyframes import Keyframe
from mirror_perception.survey.rays import Fan
from mirror_perception.survey.recording import Recording
from mirror_perception.survey.views import FARTHEST, lattice, project, shows_through, spread

_SAMPLES, _MOST_SOURCES, _MOST_WITNESSES = 120, 12, 60
_HEIGHTS = 0.2, 2.2
"""Metres. The floor and the ceiling are their own images in any upright plane."""
_BEHIND, _FARTHEST, _ROBOT = (0.3, 5.0), 6.0, 0.8
_LIDAR_NEAR = 3.5
_SLACK = 0.1, 0.05
"""Metres, and a share of the distance from the plane."""
_FEWEST = 30


@dataclass(frozen=True, eq=False)
class Twins:
    """Of the readings in a surface that other views could check."""

    u: Array
    """Where each passed through the surface."""
    has_twin: Array
    is_telling: Array
    """Whether its twin means anything. A wall that runs on through a doorway is its own twin,
    wherever it is folded."""

    @classmethod
    def of(cls, surface: Surface, sources: Sequence[Keyframe], recording: Recording) -> "Twins":
        """`sources` show the surface."""
        folded = [_from_camera(surface, each) for each in spread(sources, _MOST_SOURCES)]
        folded += [np.empty((0, 4)), *_from_lidar(surface, recording.sweeps)]
        u, points = (rows := np.vstack(folded))[:, 0], rows[:, 1:]
        gaps = flattened(points, surface.pose)[:, 2]
        slack = _SLACK[0] + _SLACK[1] * gaps
        shifted = points - surface.pose[:3, 2] * np.minimum(4 * slack, gaps - 0.1)[:, None]
        votes = np.zeros((2, 2 * len(points)))
        for keyframe in _witnesses(points, surface, recording.keyframes) if len(points) else ():
            votes += _witnessed(np.vstack([points, shifted]), np.tile(slack, 2), keyframe)
        (has, shifted_has), (lacks, shifted_lacks) = votes.reshape(2, 2, len(points))
        checked, has_twin = has + lacks > 0, has >= lacks
        return cls(
            u[checked], has_twin[checked], (has_twin & (shifted_lacks > shifted_has))[checked]
        )

    @property
    def share(self) -> float | None:
        """None if too few could be checked."""
        return float(self.has_twin.mean()) if len(self.u) >= _FEWEST else None

    def ends(self, ends: Array) -> Array:
        """The two u at which the symmetry ends. Each of `ends` stays, if it is as good."""
        telling = self.u[self.is_telling & (ends[0] < self.u) & (self.u < ends[1])]
        middle = float(np.median(telling) if len(telling) >= _FEWEST else ends.mean())
        return np.array([self._end(middle, end) for end in ends])

    def _end(self, middle: float, end: float) -> float:
        way = np.sign(end - middle)
        order = np.argsort(way * self.u)
        order = order[way * (self.u[order] - middle) > 0]
        totals = np.append(0, (self.is_telling * 1.0 - ~self.has_twin)[order].cumsum())
        present = totals[np.searchsorted(way * self.u[order], way * end)]
        best = int(totals.argmax())
        return float(self.u[order[best - 1]]) if best and totals[best] > present + _FEWEST else end


def _witnesses(points: Array, surface: Surface, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    positions = np.array([each.position for each in keyframes])
    is_near = np.linalg.norm(positions - points.mean(axis=0), axis=1) < _FARTHEST
    near = np.flatnonzero(is_near & (flattened(positions, surface.pose)[:, 2] > 0)).tolist()
    return [keyframes[number] for number in spread(near, _MOST_WITNESSES)]


def _from_camera(surface: Surface, keyframe: Keyframe) -> Array:
    seen = project(surface, keyframe)
    with np.errstate(invalid="ignore"):
        usable = eroded(shows_through(seen) & seen.glass) & (seen.view.metres < FARTHEST)
    rows, columns = np.nonzero(usable)
    readings = keyframe.camera.rays(rows, columns) * seen.view.metres[rows, columns, None]
    points = transformed(readings, keyframe.pose)
    heights = points[:, 2] - keyframe.floor
    return _folded(
        surface, points[(heights > _HEIGHTS[0]) & (heights < _HEIGHTS[1])], keyframe.position
    )


def _from_lidar(surface: Surface, sweeps: Sequence[Fan]) -> list[Array]:
    """It sees straight into a mirror that the camera only ever passes at a glance."""
    caster, middle, folded = BeamCaster([Barrier.of(surface)]), lattice(surface).mean(axis=0), []
    places = np.array([each.pose[:3, 3] for each in sweeps]).reshape(-1, 3)
    is_near = np.linalg.norm((places - middle)[:, :2], axis=1) < _LIDAR_NEAR
    near = np.flatnonzero(is_near & (flattened(places, surface.pose)[:, 2] > 0)).tolist()
    for number in spread(near, _MOST_SOURCES):
        beams, lengths = sweeps[number].beams()
        ends = beams.origins + beams.directions * lengths[:, None]
        through = np.isfinite(caster.first_hits(beams, lengths))
        folded.append(_folded(surface, ends[through], places[number]))
    return folded


def _folded(surface: Surface, points: Array, sensor: Array) -> Array:
    """(N, 4): u and the folded point, of a sample that leaves out the robot's own reflection."""
    local, eye = (
        flattened(points, surface.pose) * (1, 1, -1),
        flattened(sensor[None], surface.pose)[0],
    )
    local = local[(local[:, 2] > _BEHIND[0]) & (local[:, 2] < _BEHIND[1])]
    u = eye[0] + (local[:, 0] - eye[0]) * eye[2] / (eye[2] + local[:, 2])
    twins = transformed(local, surface.pose)
    rows = np.column_stack([u, twins])[np.linalg.norm((twins - sensor)[:, :2], axis=1) > _ROBOT]
    return np.asarray(rows[:: 1 + len(rows) // _SAMPLES])


def _witnessed(points: Array, slack: Array, keyframe: Keyframe) -> Array:
    """(2, N) bool: the points at which this view shows something, and those it sees past."""
    local, camera = transformed(points, np.linalg.inv(keyframe.pose)), keyframe.camera
    (x, y, z), (wide, high), votes = local.T, ray_limits(camera), np.zeros((2, len(points)), bool)
    shown = (np.abs(x) < wide / 1.15 * z) & (np.abs(y) < high / 1.15 * z) & (z < _FARTHEST)
    if not shown.any():
        return votes
    rows, columns = np.rint(camera.project(local[shown])).astype(int)
    pixels = rows.clip(0, camera.height - 1), columns.clip(0, camera.width - 1)
    # A reflection says nothing of what is there.
    metres = np.where(
        np.isfinite(keyframe.mirror_depths)[keyframe.regions.read()], np.nan, keyframe.view().metres
    )
    kernel, room = np.ones((9, 9), np.uint8), slack[shown] + tolerance(z[shown])
    nearest = cv2.erode(np.nan_to_num(metres, nan=1e3), kernel)[pixels]
    farthest = cv2.dilate(np.nan_to_num(metres), kernel)[pixels]
    votes[0, shown] = (nearest < z[shown] + room) & (farthest > z[shown] - room)
    votes[1, shown] = (nearest > z[shown] + 2 * room) & np.isfinite(metres[pixels])
    return votes
