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
from mirror_training.scenes import building
from mirror_training.scenes.drive_bag import LIDAR_RANGE, START, Route
from mirror_training.scenes.render import Renderer

PLAN, CELL, NEAR_ENOUGH = building.PLAN, 0.05, 0.1
X, Y = (np.arange(-LIDAR_RANGE, side + LIDAR_RANGE, CELL) + CELL / 2 for side in PLAN.size)
UNKNOWN = -1
TOPICS = {"raw": "/scan", "corrected": "/mirror_perception/lidar/scan"}


def score_map(path: Path) -> str:
    solid = [each.outline[:, :2] for each in SurfaceMap.load(path).mirrors() if each.is_solid]
    found = [_ends(each) for each in solid]
    errors = {
        name: min((_error(each, PLAN.glass_of(name)) for each in found), default=np.inf)
        for name in PLAN.mirrors
    }
    doors = [PLAN.ends_of(*door[:3]) for door in PLAN.doorways]
    closed = sum(any(_blocks(each, door) for each in found) for door in doors)
    right = [error for error in errors.values() if error <= NEAR_ENOUGH]
    lines = [f"{name:<22}{error:.3f} m" for name, error in errors.items()]
    lines.append(f"Both ends within {NEAR_ENOUGH} m: {len(right)} of {len(errors)} mirrors")
    lines.append(f"Surfaces: {len(found)}. Doorways closed: {closed} of {len(doors)}")
    return "\n".join(lines)


def _ends(corners: Array) -> Array:
    gaps = np.linalg.norm(corners[:, None] - corners, axis=2)
    return corners[list(np.unravel_index(gaps.argmax(), gaps.shape))]


def _error(found: Array, true: Array) -> float:
    return min(float(np.linalg.norm(each - true, axis=1).max()) for each in (found, found[::-1]))


def _blocks(surface: Array, door: Array) -> bool:
    """Whether any of it is within 0.5 m before or behind the doorway, and 10 cm within a jamb."""
    along = (door[1] - door[0]) / (width := np.linalg.norm(door[1] - door[0]))
    u, gap = (
        np.array([along, along[::-1] * (1, -1)])
        @ (np.linspace(surface[0], surface[1], 200) - door[0]).T
    )
    return bool(((np.abs(gap) < 0.5) & (u > NEAR_ENOUGH) & (u < width - NEAR_ENOUGH)).any())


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
