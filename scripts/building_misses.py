"""Counts the views of each of the rendered building's mirrors that two models find, with no map.

Usage: building_misses.py FOLDER BEFORE AFTER. Every second frame is used.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.pose import transformed
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.mapping.view import dilated
from mirror_perception.recordings.folder import FrameFolder, Layer
from mirror_perception.recordings.images import read_depth
from mirror_perception.recordings.poses import POSES, read_poses
from mirror_training.scenes.building import PLAN

IN_VIEW, FOUND, FALSE = 0.01, 0.5, 0.005
"""Shares: of the image that a mirror must fill, of it in the mask, and of a false mask."""


def on_mirror(points: Array, name: str) -> Array:
    start, end = PLAN.glass_of(name)
    along = ((points - start) @ (end - start) / np.square(end - start).sum()).clip(0, 1)
    return np.asarray(
        np.linalg.norm(points - start - along[:, None] * (end - start), axis=1) < 0.05
    )


def main(path: Path, models: list[str]) -> None:
    folder, truths = FrameFolder(path), Layer(path / "truth")
    finders = [Segmenter(Settings(model, "none")) for model in models]
    poses, views, false = read_poses(path / POSES, len(folder.names)), defaultdict(list), []
    for name, pose in zip(tqdm(folder.names[::2]), poses[::2], strict=True):
        frame, truth = folder.read(name), Depth(read_depth(truths[name])).metres
        assert frame.camera is not None
        masks, glass = np.array([each.segment(frame).mask for each in finders]), np.isfinite(truth)
        rays = frame.camera.rays(*np.nonzero(glass))
        points = transformed(rays * truth[glass][:, None], pose.matrix)[:, :2]
        for mirror in PLAN.mirrors:
            if (own := on_mirror(points, mirror)).sum() > IN_VIEW * glass.size:
                views[mirror].append(masks[:, glass][:, own].mean(axis=1) > FOUND)
        false.append((masks & ~dilated(glass, 5)).mean(axis=(1, 2)) > FALSE)
    for mirror, found in views.items():
        print(f"{mirror:<22}{len(found):4} views, found in", *np.sum(found, axis=0))
    every = np.vstack(list(views.values()))
    missed = every[~every[:, 0]]
    print(f"{len(every)} views, found in", *every.sum(axis=0))
    print(f"Of the {len(missed)} that the first missed, the others find", *missed.sum(axis=0)[1:])
    print(f"Frames with a false mask, of {len(false)}:", *np.sum(false, axis=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
