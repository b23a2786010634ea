"""Turns a rendered drive into the bag that a robot would have recorded: camera, lidar and TF."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import count
from operator import itemgetter
from pathlib import Path

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import rigid, rotation_vector
from mirror_perception.correction.lidar import Beams
from mirror_perception.messages import CAMERA_INFO, COMPRESSED_IMAGE, LASER_SCAN, Fields
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS, transform_fields
from mirror_perception.recordings.bags.reading import Record
from mirror_perception.recordings.bags.types import serialize
from mirror_perception.recordings.bags.writing import write_records
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.poses import POSES, read_poses
from mirror_training.scenes.render import Renderer

START = 1000.0
"""The stamp of the first frame."""
LIDAR = rigid((0, 0, np.pi), (-0.2, 0, 0.3))
"""On the base, which is below the camera."""
ANGLES = np.radians(np.arange(-180, 180, 0.5))
SWEEP, LIDAR_RANGE, _LIDAR_NOISE = 0.1, 12.0, 0.01
DRIFT = 0.02
"""Odometry overstates every move and every turn by this much."""
NOISE = 0.02, np.radians(0.3)
"""The deviation of a localiser's corrections."""
_ODOMETRY_RATE = 30

_Record = tuple[float, str, str, Fields]


@dataclass(frozen=True, eq=False)
class Route:
    stops: Array
    """(N, 3): x, y and yaw at each frame."""
    rate: float

    @property
    def seconds(self) -> float:
        return (len(self.stops) - 1) / self.rate

    def pose(self, seconds: float) -> Array:
        """The base's true 4x4."""
        times = np.arange(len(self.stops)) / self.rate
        x, y, yaw = (np.interp(seconds, times, column) for column in self.stops.T)
        return rigid((0, 0, yaw), (x, y, 0))

    def beams(self, seconds: float) -> Beams:
        """Of the sweep that begins then."""
        last = seconds + SWEEP * (1 - 1 / len(ANGLES))
        return Beams.of(ANGLES, self.pose(seconds) @ LIDAR, self.pose(last) @ LIDAR)


def write_drive(
    out: Path, frames: Path, route: Route, renderer: Renderer, seed: int, fix_every: float = 1.0
) -> None:
    """A localiser corrects the odometry every `fix_every` seconds, and at the end."""
    folder = FrameFolder(frames)
    optical = np.linalg.inv(route.pose(0)) @ read_poses(frames / POSES, len(folder.names))[0].matrix
    mounts = [("base_link", "camera_optical", optical), ("base_link", "laser", LIDAR)]
    streams = (
        [(0.0, *STATIC_TRANSFORMS, _transforms(0.0, mounts))],
        _odometry(route, np.random.default_rng([seed, 3]), fix_every),
        _camera(folder, route.rate),
        _lidar(route, renderer, np.random.default_rng([seed, 4])),
    )
    records = (
        Record(topic, kind, _nanoseconds(seconds), bytes(serialize(kind, fields)))
        for seconds, topic, kind, fields in merge(*streams, key=itemgetter(0))
    )
    write_records(out, records)


def _odometry(route: Route, rng: np.random.Generator, fix_every: float) -> Iterator[_Record]:
    odometry, before = np.eye(4), route.pose(0)
    ticks = round(route.seconds * _ODOMETRY_RATE)
    for tick in range(ticks + 1):
        step = np.linalg.inv(before) @ (before := route.pose(seconds := tick / _ODOMETRY_RATE))
        odometry = odometry @ rigid(rotation_vector(step) * (1 + DRIFT), step[:3, 3] * (1 + DRIFT))
        if tick % round(fix_every * _ODOMETRY_RATE) == 0 or tick == ticks:
            error = rigid((0, 0, rng.normal(0, NOISE[1])), (*rng.normal(0, NOISE[0], 2), 0))
            origin = before @ error @ np.linalg.inv(odometry)
        links = [("map", "odom", origin), ("odom", "base_link", odometry)]
        yield seconds, *TRANSFORMS, _transforms(seconds, links)


def _camera(folder: FrameFolder, rate: float) -> Iterator[_Record]:
    assert folder.camera is not None
    layers = (
        ("color/image_raw/compressed", "image/{}.jpg", "rgb8; jpeg compressed bgr8", b""),
        (
            "depth/image_raw/compressedDepth",
            "depth/{}.png",
            "16UC1; compressedDepth png",
            bytes(12),
        ),
    )
    for number, name in enumerate(folder.names):
        header = _header(seconds := number / rate, "camera_optical")
        yield seconds, "/camera/color/camera_info", CAMERA_INFO, info_fields(header, folder.camera)
        for topic, file, encoding, start in layers:
            data = np.frombuffer(start + (folder.path / file.format(name)).read_bytes(), np.uint8)
            fields = {"header": header, "format": encoding, "data": data}
            yield seconds, f"/camera/{topic}", COMPRESSED_IMAGE, fields


def _lidar(route: Route, renderer: Renderer, rng: np.random.Generator) -> Iterator[_Record]:
    for seconds in count(0.0, SWEEP):
        if seconds + SWEEP > route.seconds:
            return
        beams = route.beams(seconds)
        ranges = renderer.ranges(beams.origins, beams.directions)[1]
        ranges += rng.normal(0, _LIDAR_NOISE, len(ranges))
        yield (
            seconds + SWEEP,
            "/scan",
            LASER_SCAN,
            {
                "header": _header(seconds, "laser"),
                "angle_min": ANGLES[0],
                "angle_max": ANGLES[-1],
                "angle_increment": ANGLES[1] - ANGLES[0],
                "time_increment": SWEEP / len(ANGLES),
                "scan_time": SWEEP,
                "range_min": 0.1,
                "range_max": LIDAR_RANGE,
                "ranges": np.where(ranges < LIDAR_RANGE, ranges, np.inf),
            },
        )


def _transforms(seconds: float, links: list[tuple[str, str, Array]]) -> Fields:
    stamp = _header(seconds, "")["stamp"]
    return {"transforms": [transform_fields(stamp, *link) for link in links]}


def _header(seconds: float, frame: str) -> Fields:
    stamp = dict(zip(("sec", "nanosec"), divmod(_nanoseconds(seconds), 10**9), strict=True))
    return {"stamp": stamp, "frame_id": frame}


def _nanoseconds(seconds: float) -> int:
    return round((START + seconds) * 1e9)
