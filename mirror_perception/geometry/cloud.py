"""A point cloud that is small enough for a costmap, and loses no thin obstacle."""

import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.geometry.camera import Camera, ray_images

_FARTHEST = 1000.0


def thinned_cloud(metres: Array, camera: Camera, color: Array, count: int) -> tuple[Array, Array]:
    """(N, 3) points and their (N, 3) colours: the nearest reading in each of about `count` cells
    of the image. `color` shows the same view as the (H, W) `metres`, at any size."""
    (height, width), area = metres.shape, max(metres.size / count, 1)
    high = min(round(area**0.5), height)
    wide = min(max(round(area / high), 1), width)
    down, across = -(-height // high), -(-width // wide)
    padded = np.full((down * high, across * wide), np.inf, np.float32)
    np.copyto(padded[:height, :width], metres, where=metres > 0)
    cells = padded.reshape(down, high, across, wide).swapaxes(1, 2).reshape(down * across, -1)

    nearest = cells.argmin(axis=1)
    depth = cells[np.arange(len(cells)), nearest]
    filled = np.flatnonzero(depth < _FARTHEST)
    nearest, depth = nearest[filled], depth[filled]
    rows, columns = (
        filled // across * high + nearest // wide,
        filled % across * wide + nearest % wide,
    )
    x, y = (rays[rows, columns] for rays in ray_images(camera))
    colors = color[rows * color.shape[0] // height, columns * color.shape[1] // width]
    return np.column_stack([x * depth, y * depth, depth]), colors
