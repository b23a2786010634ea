"""`poses.txt`: a line for each frame, with its 3x4 camera-to-world matrix in metres."""

from pathlib import Path

import numpy as np

from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import Pose

POSES = "poses.txt"


def read_poses(path: Path, count: int, frame: str = "map") -> list[Pose]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} must hold one 3x4 matrix a frame: {error}") from error
    poses = []
    for number, line in enumerate(lines, start=1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            if len(words) not in (12, 16):
                raise ValueError(f"a 3x4 matrix has 12 numbers, not {len(words)}")
            rows = np.array(words[:12], float).reshape(3, 4)
            poses.append(Pose(np.vstack([rows, (0, 0, 0, 1)]), frame))
        except (InputError, ValueError) as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    if len(poses) != count:
        raise InputError(f"{path} has {len(poses)} poses for {count} frames")
    return poses
