"""Scores the map on a rendered tour, with odometry that drifts and a loop closure.

Usage: tour.py FOLDER, as `mirror-training render --scene tour` writes it.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import MotionLostError
from mirror_perception.core.pose import Pose, rigid, rotation_vector
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.mapping.map_file import MapFile
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder, Layer
from mirror_perception.recordings.images import read_depth
from mirror_perception.recordings.poses import POSES, read_poses
from mirror_training.scenes.tour import PLAN, RATE

DRIFT = 0.02
"""Odometry overstates every move and every turn by this much."""
NOISE = 0.02, np.radians(0.3)
"""The deviation of a localiser's corrections, which come once a second."""
IN_RANGE = 8.0
"""Metres. The rendered sensor reads to 10 m, and its noise here is already 8 cm."""
ORIGIN = rigid((0, 0, 0.4), (1.0, -0.5, 0))
"""Of odom, in the map."""


def drifting(true: list[Array], is_localised: Iterable[bool]) -> Iterator[Pose]:
    rng, odometry, origin = np.random.default_rng(0), np.linalg.inv(ORIGIN) @ true[0], ORIGIN
    for number, localised in enumerate(is_localised):
        step = np.linalg.inv(true[max(number - 1, 0)]) @ true[number]
        odometry = odometry @ rigid(rotation_vector(step) * (1 + DRIFT), step[:3, 3] * (1 + DRIFT))
        if localised:
            believed = rigid((0, 0, rng.normal(0, NOISE[1]))) @ true[number]
            believed[:3, 3] = true[number][:3, 3] + (*rng.normal(0, NOISE[0], 2), 0)
            origin = believed @ np.linalg.inv(odometry)
        yield Pose(origin @ odometry, "map", Pose(odometry, "odom"))


@dataclass
class Tour:
    folder: FrameFolder
    segmenter: Segmenter

    def drive(self, surfaces: SurfaceMap, names: list[str], poses: Iterable[Pose]) -> str:
        pipeline = Pipeline(surface_map=surfaces, segmenter=self.segmenter)
        truths, right, total = Layer(self.folder.path / "truth"), np.zeros(2), np.zeros(2)
        for name, pose in zip(tqdm(names, leave=False), poses, strict=True):
            stamp = self.folder.names.index(name) / RATE
            frame = replace(self.folder.read(name), stamp=stamp, pose=pose)
            truth = Depth(read_depth(truths[name])).metres
            glass = np.array([truth < IN_RANGE, np.isfinite(truth)])
            total += glass.sum(axis=(1, 2))
            with suppress(MotionLostError):
                after = pipeline.process(frame, materials=False).depth
                assert after is not None
                right += (glass & (np.abs(after.metres - truth) <= 0.05)).sum(axis=(1, 2))
        near, every = right / total
        return f"within 5 cm: {near:.1%} of the glass up to {IN_RANGE:g} m, {every:.1%} of all"


def census(surfaces: SurfaceMap) -> str:
    solid = [mirror.outline for mirror in surfaces.mirrors() if mirror.is_solid]

    def count(ends: Array, inset: float, reach: float) -> int:
        """Of the surfaces within `reach` of the line's middle part."""
        along = (ends[1] - ends[0]) / (length := np.linalg.norm(ends[1] - ends[0]))
        local = [
            (each[:, :2] - ends[0]) @ np.array([along, along[::-1] * (1, -1)]).T for each in solid
        ]
        near = [each[:, 0] for each in local if np.abs(each[:, 1]).mean() < reach]
        return sum(each.max() > inset and each.min() < length - inset for each in near)

    counts = [count(PLAN.ends_of(*mirror[:4]), 0.2, 0.5) for mirror in PLAN.mirrors.values()]
    doors = [count(PLAN.ends_of(*door[:3]), 0.15, 0.5) for door in PLAN.doorways]
    return (
        f"{doors.count(0)} of {len(doors)} doorways open, {counts.count(1)} of {len(counts)} "
        f"mirrors are one surface, {len(solid)} surfaces"
    )


def main(path: Path, scratch: Path) -> None:
    folder = FrameFolder(path)
    tour, names = Tour(folder, Segmenter(Settings(material_model="none"))), folder.names
    true = [pose.matrix for pose in read_poses(path / POSES, len(names))]
    dark, numbers = sum(name.endswith("lit") for name in names), np.arange(len(names))
    lift = PLAN.ends_of(*PLAN.mirrors["lift"][:4]).mean(axis=0)
    in_lift = dark + int(np.argmin([np.linalg.norm(each[:2, 3] - lift) for each in true[dark:]]))

    def report(title: str, file: MapFile, part: slice, poses: Iterable[Pose]) -> None:
        scores = tour.drive(file.map, names[part], poses)
        file.sync()
        print(f"{title}: {scores}; {census(file.map)}", flush=True)

    def restart(title: str, source: str, part: slice, every: int = RATE) -> None:
        file = MapFile(shutil.copy(scratch / source, scratch / "copy.yaml"))
        report(title, file, part, drifting(true[part], (numbers[part] - part.start) % every == 0))

    poses = list(drifting(true, (numbers >= dark) & ((numbers - dark) % RATE == 0)))
    gap = np.linalg.norm(poses[dark - 1].position - true[dark - 1][:3, 3])
    print(f"{len(names) / RATE:.0f} s. The loop closes by {gap:.2f} m.")
    file = MapFile(scratch / "map.yaml")
    report("First round", file, np.s_[: dark + 1], poses[: dark + 1])
    shutil.copy(file.path, scratch / "first.yaml")
    report("Second round, in the dark", file, np.s_[dark + 1 :], poses[dark + 1 :])
    restart("The same after a restart", "map.yaml", np.s_[dark:])
    restart("Restarted 0.4 m from the lift's mirror", "map.yaml", np.s_[in_lift : in_lift + 1])
    restart("Restarted with the first round's file", "first.yaml", np.s_[dark:])
    restart("Restarted with odometry alone", "map.yaml", np.s_[dark:], every=len(names))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
