"""From a lidar's scans and TF to corrected ranges. The node and bags both come through here."""

import math
from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import Pose, transformed
from mirror_perception.correction.lidar import BeamCaster, Beams, corrected_ranges
from mirror_perception.mapping.barrier import Barrier, Changes
from mirror_perception.messages import LASER_SCAN, Message, frame_of, stamp_of
from mirror_perception.motion.tf_poses import TfPoses

LIDAR = "lidar/scan", LASER_SCAN
_MOST_BEAMS, _FARTHEST = 100_000, 200.0
_LONGEST_SWEEP = 1.0
"""Seconds. Some drivers fill `time_increment` with nonsense, which is then not used."""


@dataclass(frozen=True, eq=False)
class Sweep:
    frame: str
    """The lidar's own."""
    angles: Array
    ranges: Array
    """float32, as the lidar gave them."""
    nearest: float
    farthest: float
    start: Pose
    end: Pose
    """The lidar's, at its first and its last beam."""

    @classmethod
    def of(cls, scan: Message, poses: TfPoses) -> "Sweep | None":
        """None if TF cannot place it."""
        ranges, limits = np.asarray(scan.ranges, np.float32), (scan.range_min, scan.range_max)
        if not 0 < len(ranges) <= _MOST_BEAMS:
            raise InputError(f"the scan has {len(ranges)} beams; it must have 1 to {_MOST_BEAMS}")
        if not math.isfinite(scan.angle_min + scan.angle_increment) or not limits[0] < limits[1]:
            raise InputError(
                "the scan's angles are not finite, or range_min is not below range_max"
            )
        if (ends := poses.sweep(frame_of(scan), stamp_of(scan), end_of(scan))) is None:
            return None
        angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        return cls(
            frame_of(scan), angles, ranges, max(limits[0], 0), min(limits[1], _FARTHEST), *ends
        )

    def beams(self, frame: str) -> Beams:
        """In the world frame, or in odom."""
        start, end = (p if p.frame == frame else p.smooth for p in (self.start, self.end))
        return Beams.of(self.angles, start.matrix, end.matrix)

    def echoes(self) -> Array:
        """(2, N, 3) float32: where each beam that ended on something began and ended, in the
        lidar's frame at the sweep's start."""
        beams = self.beams(self.start.frame)
        with np.errstate(invalid="ignore"):
            heard = (self.ranges > self.nearest) & (self.ranges <= self.farthest)
        origins = beams.origins[heard]
        ends = np.array([origins, origins + beams.directions[heard] * self.ranges[heard, None]])
        return transformed(ends, np.linalg.inv(self.start.matrix)).astype(np.float32)


def end_of(scan: Message) -> float:
    """The stamp of its last beam. The header's is that of its first."""
    duration, start = scan.time_increment * (len(scan.ranges) - 1), stamp_of(scan)
    return start + (duration if start and abs(duration) < _LONGEST_SWEEP else 0.0)


class LidarFilter:
    def __init__(self, poses: TfPoses) -> None:
        self._poses = poses
        self._barriers: dict[int, Barrier] = {}
        self._casters: dict[str, BeamCaster] = {}
        self.fault = ""
        """Why the last scan could not be corrected, in whole or in part."""
        self._latest: Sweep | None = None

    def take(self, changes: Changes) -> None:
        """It may be called on another thread than `ranges`."""
        if changes:
            barriers = {n: each for n, each in (self._barriers | changes).items() if each}
            frames = {each.frame for each in barriers.values()}
            self._barriers, self._casters = (
                barriers,
                {
                    frame: BeamCaster([each for each in barriers.values() if each.frame == frame])
                    for frame in frames
                },
            )

    def latest_echoes(self) -> tuple[Pose, Array] | None:
        """Of the last scan as it came, for `SurfaceMap.add_scan`."""
        sweep = self._latest
        return None if sweep is None else (sweep.start, sweep.echoes()[1])

    def ranges(self, scan: Message) -> Array:
        """It never refuses a scan: localisation needs scans before anything can be placed."""
        ranges, casters = np.asarray(scan.ranges, np.float32), self._casters
        try:
            sweep = Sweep.of(scan, self._poses)
        except InputError as error:
            self.fault = str(error)
            return ranges
        self._latest = sweep
        frames = {sweep.start.frame, sweep.start.smooth.frame} if sweep else set()
        self.fault = ""
        if sweep is None:
            self.fault = f"TF has no pose for {frame_of(scan)!r} at the scan's stamp"
        elif self._poses.world in casters.keys() - frames:
            self.fault = f"TF has no pose in {self._poses.world!r}, where the saved surfaces are"
        for frame in frames & casters.keys():
            assert sweep is not None
            beams = sweep.beams(frame)
            ranges = corrected_ranges(casters[frame], beams, ranges, sweep.nearest, sweep.farthest)
        return ranges
