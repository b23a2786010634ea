"""Finds the walls in keyframes. A mirror that the network missed is still a hole in one."""

from collections.abc import Iterator

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import transformed
from mirror_perception.correction.lidar import BeamCaster, Beams
from mirror_perception.mapping.surface import flattened, lifted, pose_on
from mirror_perception.survey.keyframes import Detection, Fit, Keyframe

_STEP, _FARTHEST, _HEIGHTS = 8, 4.5, (0.15, 2.3)
_MOST_WALLS, _TRIALS, _FEWEST_POINTS, _SUPPORT = 3, 48, 40, 12
_LEAST_SIZE = 0.4, 0.6
"""Metres wide and high."""


def walls_in(keyframe: Keyframe, mirrors: BeamCaster) -> Iterator[Detection]:
    """The largest upright planes nearby, other than those that are seen in a known mirror."""
    images = *ray_images(keyframe.camera), keyframe.view().metres
    x, y, z = (image[::_STEP, ::_STEP].ravel() for image in images)
    kept = np.nan_to_num(z, nan=np.inf) < _FARTHEST
    points = transformed(np.column_stack([x * z, y * z, z])[kept], keyframe.pose)
    ranges = np.linalg.norm(rays := points - keyframe.position, axis=1)
    beams = Beams(np.broadcast_to(keyframe.position, rays.shape), rays / ranges[:, None])
    heights = points[:, 2] - keyframe.floor
    is_real = (mirrors.first_hits(beams, ranges) == np.inf) & (heights > _HEIGHTS[0])
    points = points[is_real & (heights < _HEIGHTS[1])]
    rng = np.random.default_rng(0)
    for _ in range(_MOST_WALLS):
        if (
            len(points) < _FEWEST_POINTS
            or (own := _best_line(points, keyframe, rng)).sum() < _FEWEST_POINTS
        ):
            return
        if wall := _detection(points[own], keyframe):
            yield wall
        points = points[~own]


def _best_line(points: Array, keyframe: Keyframe, rng: np.random.Generator) -> Array:
    """RANSAC on the floor plan."""
    first, second = points[rng.integers(len(points), size=(2, _TRIALS)), :2]
    normals = (second - first)[:, ::-1] * (1, -1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    gaps = np.abs(normals @ points[:, :2].T - (normals * first).sum(axis=1, keepdims=True))
    inliers = gaps < 0.01 + 0.5 * tolerance(np.linalg.norm(points - keyframe.position, axis=1))
    inliers[np.linalg.norm(second - first, axis=1) < 0.1] = False
    return np.asarray(inliers[inliers.sum(axis=1).argmax()])


def _detection(points: Array, keyframe: Keyframe) -> Detection | None:
    centre = points.mean(axis=0)
    normal = np.append(np.linalg.eigh(np.cov(points[:, :2].T))[1][:, 0], 0)
    normal *= np.copysign(1, normal @ (keyframe.position - centre))
    pose = pose_on(centre, normal, np.array([0, 0, 1.0]))
    (left, low), (right, high) = np.percentile(flattened(points, pose)[:, :2], (3, 97), axis=0)
    if right - left < _LEAST_SIZE[0] or high - low < _LEAST_SIZE[1]:
        return None
    corners = lifted(np.array([(left, low), (right, low), (right, high), (left, high)]), pose)
    to_camera = np.linalg.inv(keyframe.pose)
    outline, support = (
        transformed(each, to_camera).astype(np.float32)
        for each in (corners, points[:: len(points) // _SUPPORT])
    )
    x, y, z = (to_camera[:3, :3] @ normal).tolist()
    return Detection(Fit.WALL, (x, y, z), outline, support, 1.0, float(len(points)))
