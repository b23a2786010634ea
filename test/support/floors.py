"""A camera over a floor, with boxes on it, worked out by formula. x is ahead and z is up."""

import numpy as np

from support.hall import RAYS

WALL = (4.0, 4.2), (-9, 9), (0, 3)


def level_rays(pitch=0.0, roll=0.0):
    right, down = RAYS[..., 0], RAYS[..., 1]
    right, down = (
        right * np.cos(roll) - down * np.sin(roll),
        right * np.sin(roll) + down * np.cos(roll),
    )
    ahead, up = np.cos(pitch) - down * np.sin(pitch), -np.sin(pitch) - down * np.cos(pitch)
    return np.dstack([ahead, -right, up]) + 1e-12


def floor_depth(height, pitch=0.0, roll=0.0, boxes=(), noise=0.0):
    """(H, W) float32 metres. A box is its extents in x, y and z; `noise` is in inverse depth."""
    rays = level_rays(pitch, roll)
    depth = np.where(rays[..., 2] < 0, -height / rays[..., 2], np.inf)
    for box in boxes:
        near, far = np.sort((np.transpose(box) - (0, 0, height))[:, None, None] / rays, axis=0)
        enters = near.max(axis=2)
        depth = np.where(
            (enters > 0) & (enters < far.min(axis=2)), np.minimum(depth, enters), depth
        )
    inverse = 1 / depth + np.random.default_rng(0).normal(0, noise, depth.shape)
    return np.float32(np.where(depth < 12, 1 / np.maximum(inverse, 0.01), np.nan))
