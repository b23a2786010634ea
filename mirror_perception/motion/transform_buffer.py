"""A TF tree with a short history of each link. tf2_ros needs ROS, and bags must not."""

from bisect import bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import hypot, inf, isfinite

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import rigid, rotation_vector

_HISTORY = 10.0
_LONGEST_GAP = 2.0
"""Seconds between two transforms, beyond which the path between them is not known."""
_LONGEST_EXTRAPOLATION = 0.1
_RESET = 1.0
"""Seconds by which a link's time must run back, to count as a bag that loops."""
_MOST_SAMPLES, _MOST_FRAMES = 5000, 10_000

_Sample = tuple[float, ...]
"""The stamp; x, y and z; and the quaternion's x, y, z and w. Most are never looked up."""


@dataclass
class _Link:
    parent: str
    is_static: bool
    samples: list[_Sample] = field(default_factory=list)


class TransformBuffer:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, parent: str, child: str, stamp: float | None, values: Sequence[float]) -> None:
        """`values` are the translation and the quaternion. A static transform has no stamp."""
        if not all(map(isfinite, values)) or abs(hypot(*values[3:]) - 1) > 0.1:
            raise InputError(f"the transform from {parent!r} to {child!r} is not a rigid motion")
        link, sample = self._links.get(child), (stamp or 0.0, *values)
        if link is None and len(self._links) >= _MOST_FRAMES:
            raise InputError(f"TF has more than {_MOST_FRAMES} frames")
        if (
            link is None
            or stamp is None
            or (link.parent, link.is_static) != (parent, False)
            or stamp < link.samples[-1][0] - _RESET
        ):
            link = self._links[child] = _Link(parent, stamp is None)
        samples = link.samples
        place = bisect_right(samples, (sample[0], inf))
        if place and samples[place - 1][0] == sample[0]:
            del samples[place - 1]
        insort(samples, sample)
        if len(samples) > _MOST_SAMPLES or samples[len(samples) > 1][0] < sample[0] - _HISTORY:
            del samples[0]

    def ancestors(self, frame: str) -> list[str]:
        """The frame, its parent, and so on."""
        path = [frame]
        while (link := self._links.get(path[-1])) and link.parent not in path:
            path.append(link.parent)
        return path

    def moves(self, path: Sequence[str]) -> bool:
        """Whether any link along a part of `ancestors` is dynamic."""
        return any(not self._links[child].is_static for child in path[:-1])

    def reaches(self, path: Sequence[str], stamp: float) -> bool:
        """Whether every link has a transform as new as `stamp`, so that waiting gains nothing."""
        links = (self._links[child] for child in path[:-1])
        return all(link.is_static or link.samples[-1][0] >= stamp for link in links)

    def lookup(self, path: Sequence[str], stamp: float) -> Array | None:
        """The 4x4 from the first frame of `path` to its last. As in tf2, 0 means the latest."""
        matrix = np.eye(4)
        for link in (self._links[child] for child in path[:-1]):
            is_timeless = link.is_static or not stamp
            step = _matrix(link.samples[-1]) if is_timeless else _interpolated(link.samples, stamp)
            if step is None:
                return None
            matrix = step @ matrix
        return matrix

    def held(self, path: Sequence[str], stamp: float) -> Array:
        """The same, from each link's last transform before `stamp`, however old. A localiser's
        corrections are steps: there is nothing between two of them."""
        matrix = np.eye(4)
        for samples in (self._links[child].samples for child in path[:-1]):
            place = bisect_right(samples, (stamp or inf, inf))
            matrix = _matrix(samples[max(place - 1, 0)]) @ matrix
        return matrix


def _interpolated(samples: list[_Sample], stamp: float) -> Array | None:
    later = min(max(bisect_right(samples, (stamp, inf)), 1), len(samples) - 1)
    first, second = samples[max(later - 1, 0)], samples[later]
    nearest = min(first, second, key=lambda sample: abs(sample[0] - stamp))
    off, span = abs(nearest[0] - stamp), second[0] - first[0]
    if off > _LONGEST_EXTRAPOLATION and (span > _LONGEST_GAP or not first[0] < stamp < second[0]):
        return None
    # Two transforms that are close in time say little about the speed.
    if off == 0 or span > _LONGEST_GAP or span < off / 10:
        return _matrix(nearest)
    share, start, end = (stamp - first[0]) / span, _matrix(first), _matrix(second)
    matrix = start @ rigid(share * rotation_vector(start[:3, :3].T @ end[:3, :3]))
    matrix[:3, 3] += share * (end[:3, 3] - start[:3, 3])
    return matrix


def _matrix(sample: _Sample) -> Array:
    axis, length = np.array(sample[4:7]), hypot(*sample[4:7])
    return rigid(axis * 2 * np.arctan2(length, sample[7]) / (length or 1), sample[1:4])
