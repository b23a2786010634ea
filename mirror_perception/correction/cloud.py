"""A point cloud that is small enough for a costmap, and loses no thin obstacle."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.correction.specks import is_speck

_FARTHEST = np.float32(1000).view(np.uint32)


def thinned_cloud(metres: Array, camera: Camera, color: Array, count: int) -> tuple[Array, Array]:
    """(N, 3) points and their (N, 3) colours: the nearest reading in each of about `count` cells
    of the (H, W) float32 `metres`. `color` shows the same view, at any size."""
    area = max(metres.size / count, 1)
    high = min(round(area**0.5), len(metres))
    rows, columns = _nearest(metres, high, max(round(area / high), 1))
    height, width = metres.shape
    pixels = rows * width + columns
    real = ~is_speck(metres, camera, pixels)
    seen = pixels = pixels[real]
    x, y, z = (image.take(pixels) for image in (*ray_images(camera), metres))
    if color.shape[:2] != metres.shape:
        high, wide = color.shape[:2]
        seen = rows[real] * high // height * wide + columns[real] * wide // width
    return np.array([x * z, y * z, z]).T, color.reshape(-1, 3).take(seen, axis=0)


def _nearest(metres: Array, high: int, wide: int) -> tuple[Array, Array]:
    """Rows and columns, for each cell that has a reading.

    As unsigned integers, positive floats keep their order and come before NaN and -Inf. Their
    last bits, worth micrometres, carry the row, so that a fast minimum also says where it lies.
    """
    height, width = metres.shape
    down, across, row_bits = -(-height // high), -(-width // wide), (1 << high.bit_length()) - 1
    best, bits = np.full((down, across * wide), _FARTHEST), metres.view(np.uint32)
    # A row of each cell at a time, which stays in the cache.
    for row in range(high):
        keys = bits[row::high] | row_bits
        keys ^= row_bits - row
        part = best[: len(keys), :width]
        np.minimum(part, keys, out=part)
    best = best.ravel()
    places = best.reshape(-1, wide).argmin(axis=1) + np.arange(0, best.size, wide)
    places = places[best[places] < _FARTHEST]
    band, columns = np.divmod(places, across * wide)
    return band * high + (best[places] & row_bits), columns
