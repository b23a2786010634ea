"""Scores a map file of the rendered building, and the lidar that it corrects, with OctoMap.

Usage: building.py MAP_FILE [BAG DRIVE SEED]. BAG is what `run --lidar-topic /scan` made of the
bag that `mirror-training render --scene DRIVE --seed SEED` wrote.
"""

import sys
from pathlib import Path

import numpy as np
import octomap

from mirror_perception.core.arrays import Array
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.mapping.view import dilated
from mirror_perception.messages import stamp_of
from mirror_perception.recordings.bags.reading import open_bag
from mirror_training.evaluation.floor_plans import NEAR_ENOUGH, closed_doorways, ends_of, errors
from mirror_training.scenes import building
from mirror_training.scenes.drive_bag import LIDAR_RANGE, START, Route
from mirror_training.scenes.render import Renderer

PLAN = building.PLAN
CELL = 0.05
X, Y = (np.arange(-LIDAR_RANGE, side + LIDAR_RANGE, CELL) + CELL / 2 for side in PLAN.size)
UNKNOWN = -1
TOPICS = {"raw": "/scan", "corrected": "/mirror_perception/lidar/scan"}


def score_map(path: Path) -> str:
    found = [ends_of(each.outline) for each in SurfaceMap.load(path).mirrors() if each.is_solid]
    off = errors(PLAN, found)
    right = sum(error <= NEAR_ENOUGH for error in off.values())
    closed = len(closed_doorways(PLAN, found))
    lines = [f"{name:<22}{error:.3f} m" for name, error in off.items()]
    lines.append(f"Both ends within {NEAR_ENOUGH} m: {right} of {len(off)} mirrors")
    lines.append(f"Surfaces: {len(found)}. Doorways closed: {closed} of {len(PLAN.doorways)}")
    return "\n".join(lines)


def lidar_maps(bag_path: Path, drive: str, seed: int) -> dict[str, Array]:
    """(Y, X) labels from every third scan, at the true poses. `true` stops at the glass."""
    route = Route(building.path(drive, seed), building.RATE)
    renderer = Renderer(building.furnished(seed)[0])
    trees = {name: octomap.OcTree(CELL) for name in (*TOPICS, "true")}

    def insert(name: str, seconds: float, ranges: Array | None = None) -> None:
        beams = route.beams(seconds)
        ranges = renderer.ranges(beams.origins, beams.directions)[0] if ranges is None else ranges
        heard = ranges <= LIDAR_RANGE
        points = beams.origins[heard] + beams.directions[heard] * ranges[heard, None]
        points[:, 2] = CELL / 2
        trees[name].insertPointCloud(points, np.array([*beams.origins.mean(axis=0)[:2], CELL / 2]))

    with open_bag(bag_path) as bag:
        for name, topic in TOPICS.items():
            for record in list(bag.records([topic]))[::3]:
                insert(name, seconds := stamp_of(scan := record.message()) - START, scan.ranges)
                if name == "raw":
                    insert("true", seconds)
    centres = np.stack(np.meshgrid(X, Y, [CELL / 2]), axis=-1).reshape(-1, 3)
    return {name: tree.getLabels(centres).reshape(len(Y), len(X)) for name, tree in trees.items()}


def phantom(labels: Array, true: Array) -> Array:
    """The cells that are mapped, though they lie over 10 cm from any that could be seen."""
    return np.asarray((labels != UNKNOWN) & ~dilated(true != UNKNOWN, 2))


if __name__ == "__main__":
    print(score_map(Path(sys.argv[1])))
    if len(sys.argv) > 2:
        maps = lidar_maps(Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
        raw, corrected = (phantom(maps[name], maps["true"]).sum() * CELL**2 for name in TOPICS)
        less = 1 - corrected / raw
        print(f"Phantom area: {raw:.1f} m2 raw, {corrected:.2f} corrected; {less:.1%} less")
